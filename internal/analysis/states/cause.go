package states

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	maxDifferences = 500
	dumpMore       = "dump every field of every train at every tick, to see what goes wrong first"

	// The fields of a dump that no hash covers.
	fieldNodeIDs, fieldTarget, fieldDockPending = "node_ids", "target", "dock_pending"
)

// difference is the first line that differs, and what came after it.
type difference struct {
	line *line
	*reading
	data *sim.TrainData
	// later counts the lines since. states are the program's from that line on, if it gives them whole.
	later  int
	states []reconcile.Snapshot
	// shifted is a line that has the state of the tick before or after its own, which is shiftedTo.
	shifted   *line
	shiftedTo uint32
	// judged is set once a real hash has shown whether the stream was right at the line.
	judged, enough bool
}

func (d *difference) noteTiming(replica *reconcile.Replica, next *line) {
	tick := replica.Applied().Tick()
	for _, l := range []*line{d.line, next} {
		beside := l != nil && (l.tick()+1 == tick || l.tick() == tick+1) && !l.empty()
		if beside && d.shifted == nil && d.later == 0 && l.read(replica).agrees() {
			d.shifted, d.shiftedTo = l, tick
		}
	}
}

func (c *Comparison) incident(total *result.Result) result.Incident {
	d, tick := c.found, c.found.line.tick()
	where := fmt.Sprintf("line %d of %s", d.line.number, c.name)
	incident, why := c.search()
	incident.Detail, incident.Hint = where+" differs from the replica", ""
	incident.LastGoodTick, incident.FirstBadTick, incident.DiffTick = c.start.Applied().Tick(), tick, &tick
	incident.Diff = d.diff[:min(len(d.diff), maxDifferences)]
	incident.DiffOmitted = len(d.diff) - len(incident.Diff)
	// If the stream's own hash is wrong as well, these are the server's states, and the search has the right words.
	if !c.streamWrong {
		why = d.causeInProgram(why, incident)
		why.Guess = cmp.Or(why.Guess, c.guessEvent(why.Train))
	} else if !why.Known() {
		why = &cause.Cause{Kind: cause.Unknown, Text: "the server's own hash is wrong by then", Next: dumpMore}
	}
	why.Evidence, why.Also = strings.TrimSuffix(where+"; "+why.Evidence, "; "), nil
	found := cause.Findings(incident, why)[0]
	return result.Incident{
		Incident: found.Incident, Cause: why, Against: c.name, Bots: 1, Time: total.Started,
		Physics: why.Is(cause.Physics), Known: total.Plan.Known.Accept(why),
	}
}

// guessEvent names the last event that replaced or deleted a train since the program was right.
func (c *Comparison) guessEvent(train *protocol.GUID) (guess string) {
	for _, message := range c.messages {
		event, isSnapshot := message.(*protocol.TrainSnapshot)
		if !isSnapshot || train == nil || event.Subject() != *train {
			continue
		}
		if tick, _ := event.Order(); tick <= c.found.line.tick() {
			guess = fmt.Sprintf("the program did not apply this train's snapshot event of tick %d as it was sent", tick)
		}
	}
	return guess
}

// search takes the program for a server that sent this stream with hashes of its own states. The cause is nil if the
// lines do not say enough for that.
func (c *Comparison) search() (*reconcile.Incident, *cause.Cause) {
	d, plain := c.found, &reconcile.Incident{Kind: reconcile.KindMismatch}
	if len(d.states) == 0 || len(c.messages) == maxMessages {
		return plain, nil
	}
	messages := withHashesOf(d.states, c.messages)
	evidence := &reconcile.Evidence{Checkpoint: c.start, Messages: messages, Reference: &d.states[0]}
	var mismatch *reconcile.Incident
	options := recording.Options{OnIncident: func(i *reconcile.Incident) {
		if i.Kind == reconcile.KindMismatch {
			mismatch = i
		}
	}}
	_, err := recording.Replay(recording.FromEvidence(evidence), options)
	if err != nil || mismatch == nil || mismatch.FirstBadTick != d.line.tick() {
		return plain, nil
	}
	mismatch.Others = &reconcile.Others{SnapshotRight: !c.streamWrong}
	defer func() { mismatch.Others = nil }() // there are no other bots to report on
	mismatch.Evidence.Pairs = reconcile.PairsOf(d.states, messages)
	return mismatch, cause.FindInProgram(mismatch, d.data)
}

func withHashesOf(states []reconcile.Snapshot, messages []protocol.Message) []protocol.Message {
	messages = slices.Clone(messages)
	for i, message := range messages {
		if sent, isBundle := message.(*protocol.TickDiffBundle); isBundle {
			bundle := *sent
			bundle.UnitsHash, bundle.RailGraphHash = protocol.DummyHash, protocol.DummyHash
			covered := func(s reconcile.Snapshot) bool { return s.Trains.ServerTick+1 == bundle.ServerTick }
			if at := slices.IndexFunc(states, covered); at >= 0 {
				bundle.UnitsHash = states[at].Trains.UnitsHash
				bundle.RailGraphHash = states[at].Rails.Snapshot.GraphHash
			}
			messages[i] = &bundle
		}
	}
	return messages
}

// causeInProgram words a cause for a program that was sent a right stream. searched may be nil.
func (d *difference) causeInProgram(searched *cause.Cause, incident *reconcile.Incident) *cause.Cause {
	c := &cause.Cause{Tick: new(d.line.tick())}
	switch {
	case d.shifted != nil:
		c.Kind, c.Rule = cause.HashTiming, "hash_timing/dump"
		c.Text = fmt.Sprintf("the program's line for tick %d has the state of tick %d", d.shifted.tick(), d.shiftedTo)
		c.Next = "write each line where the hash is taken: after the tick's step and events, before the next bundle"
	case len(d.diff) == 0:
		d.explainHash(c)
	case !slices.ContainsFunc(d.diff, func(one reconcile.Difference) bool { return !isRounded(one) }):
		c.Kind, c.Rule, c.Field, c.Train = cause.Encoding, "encoding/rounded", d.diff[0].Field, d.diff[0].Train
		c.Text = fmt.Sprintf("the program's %s is the game's, rounded: %s for %s", c.Field, d.diff[0].Server,
			d.diff[0].Local)
		c.Next = "print a float64 with all of its 17 digits; if the dump does, the program itself loses precision"
	case searched.Is(cause.Physics):
		return searched // a wrong step is the same mistake in any program; no other kind is
	default:
		d.explainField(c, searched, incident)
	}
	return c
}

func (d *difference) explainHash(c *cause.Cause) {
	which, pair := "train", d.hashes.Trains
	if !pair.Differs() {
		which, pair = "rail", d.hashes.Rails
	}
	c.Kind = cause.Unknown
	c.Text = fmt.Sprintf("the program's %s hash is %08x, and the game's %08x", which, pair.Server, pair.Local)
	switch {
	case which == "rail":
		c.Next = "compare the program's rails with those that replay --world-at prints for this tick"
	case d.whole:
		c.Kind, c.Rule, c.Text = cause.Encoding, "encoding/hash", c.Text+", although their trains agree"
		c.Next = "compare the program's hash with docs/spec/hashes.md"
	default:
		c.Next = dumpMore
	}
}

// isRounded reports whether the program's value is the replica's as a float32, or in too few digits for a float64.
func isRounded(d reconcile.Difference) bool {
	const mostDigits = 15
	var ours, theirs float64
	isFloat := sim.FieldNamed(d.Field)&(sim.FieldSpeed|sim.FieldAccumulated) != 0
	if !isFloat || json.Unmarshal(d.Local, &ours) != nil || json.Unmarshal(d.Server, &theirs) != nil {
		return false
	}
	for digits := 4; digits <= mostDigits; digits++ {
		for _, format := range []byte{'g', 'f'} {
			if rounded, _ := strconv.ParseFloat(strconv.FormatFloat(ours, format, digits, 64), 64); rounded == theirs {
				return true
			}
		}
	}
	return float64(float32(ours)) == theirs
}

// explainField says which field the others follow from, and what alone may set it.
func (d *difference) explainField(c, searched *cause.Cause, incident *reconcile.Incident) {
	root := slices.MinFunc(d.diff, func(a, b reconcile.Difference) int { return cmp.Compare(rank(a), rank(b)) })
	c.Field, c.Train = root.Field, root.Train
	ours, theirs := names.PlacesOf(nil).Sides(root)
	c.Text = fmt.Sprintf("for train %s, %s is %s in the program, where the stream leads to %s",
		names.ShortTrain(*root.Train), root.Field, theirs, ours)
	if incident.LastGoodTick+1 < d.line.tick() {
		c.Tick, c.Ticks = nil, &[2]uint32{incident.LastGoodTick + 1, d.line.tick()}
	}
	switch field := sim.FieldNamed(root.Field); {
	case field&(sim.FieldExists|sim.FieldCars|sim.FieldLength) != 0:
		c.Kind = cause.SilentChange
		c.Next = "only a train's snapshot event sets this: see that the program applies each, and changes nothing else"
	case field&sim.MotionFields == 0 && root.Field != fieldNodeIDs:
		c.Kind = cause.Diff
		c.Next = "compare how the program applies a bundle's diffs and a snapshot event with docs/spec/motion.md"
	case searched.Known() && searched.Example != nil: // the program's step, diffs or events may be wrong
		c.Kind, c.Example = cause.Unknown, searched.Example
		c.Next = "make the example a unit test of the program, and compare it with docs/spec/motion.md"
		return
	default:
		c.Kind, c.Next = cause.Unknown, dumpMore
		return
	}
	c.Rule = string(c.Kind) + "/" + c.Field
}

// rank puts first the fields that others follow from. A wrong target or docking flag leads to a wrong motion.
func rank(d reconcile.Difference) sim.Fields {
	return cmp.Or(sim.FieldNamed(d.Field)<<1, sim.FieldSpeed<<1-1)
}
