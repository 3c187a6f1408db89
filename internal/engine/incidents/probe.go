package incidents

import (
	"math/bits"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// overheardBots pass their events on to a probe, beside the bot that reported, which may be rejoining.
const overheardBots = 4

// Overhear passes an event on to the probe, if one is under way. It takes no lock of the list's.
func (b *Bot) Overhear(event protocol.Message) {
	if b.id.Index < overheardBots || b.overheard.Load() {
		if probe := b.list.probe.Load(); probe != nil {
			probe.Overhear(event)
		}
	}
}

// isDue counts a report, and picks the 1st, 2nd, 4th, 8th and so on of those that look alike. So a new bug gets full
// attention at once, however often an old one repeats.
func (l *List) isDue(report *reconcile.Incident) bool {
	look := incident.LookOf(report)
	l.looks[look]++
	return bits.OnesCount(l.looks[look]) == 1
}

// probeFor returns the probe under way, or starts one for a report that is due. It is nil if the report gets none.
func (l *List) probeFor(report *reconcile.Incident, due bool) *client.Probe {
	hasWorld := report.Evidence != nil && report.Evidence.Data != nil
	if l.config.StartProbe == nil || report.Kind != reconcile.KindMismatch || !hasWorld {
		return nil
	}
	if running := l.probe.Load(); running != nil {
		if _, ended := running.Pairs(); !ended {
			return running
		}
	}
	if !due {
		return nil
	}
	probe := l.config.StartProbe()
	if l.finishing {
		probe.Finish()
	}
	l.probe.Store(probe)
	return probe
}

// Finish cuts the probes short, since the run is ending.
func (l *List) Finish() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.finishing = true
	if probe := l.probe.Load(); probe != nil {
		probe.Finish()
	}
}

// pairs reports false while a job's probe is under way.
func (j *job) pairs() ([]reconcile.Pair, bool) {
	if j.probe == nil {
		return nil, true
	}
	return j.probe.Pairs()
}
