package incident

import (
	"slices"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/reconcile"
)

// maxRecent bounds the reports that a slow bot can still join.
const maxRecent = 256

// Pending is one disagreement at one tick. The bots that saw exactly the same share it, and so one search.
type Pending struct {
	// Report is the one that is searched from.
	Report
	reporters []reporter
	passed    passed
	// settled is set once the search has begun, after which no other report takes the place of Report.
	settled bool

	// entries are the incidents that it has become part of, and accountOf those that are told from its evidence.
	entries, accountOf []*entry
	omitted            bool
}

// reporter is one bot's part in a Pending.
type reporter struct {
	bot           BotID
	snapshotTick  uint32
	diffTick      *uint32
	soon, starved bool
}

// Role is what a report is to the Pending that it belongs to.
type Role int

const (
	// First has opened it. The caller must go on to Place it.
	First Role = iota
	// Better has taken the place of the first, whose search had not begun.
	Better
	// Further only adds to the count.
	Further
)

// Open takes a report in, with no search.
func (l *List) Open(report Report) (*Pending, Role) {
	if b := l.bots[report.Bot]; b != nil && halts(report.Incident) {
		b.halted = true
	}
	r := reporter{report.Bot, report.SnapshotTick, report.DiffTick, isSoon(report.Incident), report.Starved}
	for _, p := range slices.Backward(l.recent) {
		if p.sameAs(report) {
			return p, l.join(p, r, report)
		}
	}
	p := &Pending{Report: report, reporters: []reporter{r}}
	l.waiting = append(l.waiting, p)
	if p.NeedsSearch() {
		l.recent = keepLast(l.recent, p, maxRecent)
	}
	return p, First
}

func halts(i *reconcile.Incident) bool { return i.Kind.IsDesync() && !i.Audit }

// NeedsSearch is false for what has no cause to find, such as a stall.
func (p *Pending) NeedsSearch() bool { return cause.Applies(p.Incident) }

func (p *Pending) sameAs(report Report) bool {
	if p.Kind != report.Kind || p.Audit != report.Audit || p.FirstBadTick != report.FirstBadTick {
		return false
	}
	// Bots give up on one missing id for different reasons, which a gap's detail tells.
	sameSymptom := p.Symptom == report.Symptom && (p.Kind == reconcile.KindGap || p.Detail == report.Detail)
	addsDiff := p.DiffTick == nil && report.DiffTick != nil
	isRepeat := slices.ContainsFunc(p.reporters, func(r reporter) bool { return r.bot == report.Bot })
	return sameSymptom && !addsDiff && !isRepeat
}

func (l *List) join(p *Pending, r reporter, report Report) Role {
	p.reporters = append(p.reporters, r)
	if !p.settled && r.snapshotTick < p.SnapshotTick && r.diffTick != nil {
		// An older replica has more verified ticks behind it, and a snapshot that is beyond doubt.
		report.At = p.At
		p.Report = report
		return Better
	}
	if p.omitted {
		l.omitted[p.Kind]++
	}
	for _, e := range p.entries {
		e.current().addReporter(r, report.At)
	}
	if len(p.entries) > 0 {
		l.noteExplained(r, p.entries[0].Cause)
	}
	return Further
}

// finish lets go of the evidence, which is large and has served.
func (p *Pending) finish() {
	bare := *p.Incident
	bare.Evidence = nil
	p.Incident, p.settled = &bare, true
}
