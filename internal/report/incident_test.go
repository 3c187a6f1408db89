package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

func weightIncident(c *cause.Cause) *result.Incident {
	train := &protocol.GUID{1}
	return &result.Incident{Cause: c, Bots: 1,
		Incident: reconcile.Incident{Kind: reconcile.KindMismatch, FirstBadTick: 44, Diff: []reconcile.Difference{
			{Train: train, Field: "speed", Local: []byte("1"), Server: []byte("1.0000000000000002"), Ulps: 1},
			{Train: train, Field: "cars", Local: []byte(`[{"id":1},{"id":2,"weight":5}]`),
				Server: []byte(`[{"id":1},{"id":2,"weight":6}]`), Root: c.Known()},
		}}}
}

func TestAnAccountLeadsWithTheCauseAndItsRootField(t *testing.T) {
	lines := strings.Split(Account(weightIncident(&cause.Cause{Kind: cause.SilentChange, Field: "cars",
		Text: "car 2 grew\x1b[2J", Evidence: "reproduces it"})), "\n")
	assert.Regexp(t, `^mismatch at tick 44: car 2 grew[^\x1b]*$`, lines[0])
	assert.Equal(t, []string{"  cause     silent_change, root field cars", "  evidence  reproduces it"}, lines[1:3])
	assert.Regexp(t, `cars +local \[1\] weight 5 +server \[1\] weight 6 +root$`, lines[6])
	assert.Regexp(t, `speed .* follows, 1 ulp$`, lines[7])
}

func TestAnUnknownCauseLeavesTheSymptomInTheHeadline(t *testing.T) {
	account := Account(weightIncident(&cause.Cause{Kind: cause.Unknown, Text: "ruled out: ids"}))
	assert.Regexp(t, `^mismatch at tick 44: train \S+ differs in speed, cars\n  cause     unknown: ruled out: ids\n`,
		account)
	assert.Contains(t, account, " 1 ulp")
	assert.NotContains(t, account, "follows")
}
