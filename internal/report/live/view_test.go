package live

import (
	"strings"
	"testing"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/reconcile"
)

func TestTheLiveViewFitsItsTerminalAndHonoursNoColor(t *testing.T) {
	p := Progress{Command: "load", Done: 0.5}
	p.Elapsed, p.Series = 5*time.Second, []result.Point{{Bots: 1, TickGap: 50}, {Bots: 2, TickGap: 100}}
	p.Incidents = []result.Incident{{Incident: reconcile.Incident{Kind: reconcile.KindProtocol,
		Detail: "\x1b[2J" + strings.Repeat("x", 200)}}}
	plain := liveView(p, 60, false)
	assert.NotContains(t, plain, "\x1b")
	assert.Contains(t, plain, "100 ms      ▄▇")
	assert.Less(t, lipgloss.Width(liveView(p, 60, true)), 60)
}
