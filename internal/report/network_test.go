package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/report/document"
)

func TestAddressesAreListedOnlyIfTheirHostsDiffer(t *testing.T) {
	lines := func(a, b string) document.Facts {
		return networkFacts(connections.Counts{Addresses: []connections.Address{{Address: a}, {Address: b}}})
	}
	assert.Empty(t, lines("127.0.0.1:4000", "127.0.0.1:4001"))
	assert.Len(t, lines("127.0.0.1:4000", "127.0.0.2:4000"), 2)
	assert.Len(t, lines("[::1]:4000", "[::2]:4000"), 2)
}

func TestAGroupsLineSaysHowLongTrainbotHeldItUp(t *testing.T) {
	behind := result.Group{Coverage: result.Coverage{Checked: time.Second, Own: 3 * time.Second}}
	assert.Contains(t, describeGroup("slow", behind), "held up by trainbot for 75% of its time")
	assert.NotContains(t, describeGroup(result.Unimpaired, behind), "held up")
	assert.NotContains(t,
		describeGroup("4g", result.Group{Coverage: result.Coverage{Checked: time.Minute, Own: time.Second}}), "held up")
	assert.NotContains(t, describeGroup("empty", result.Group{}), "held up")
}
