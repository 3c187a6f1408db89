// Package states compares the states that another program has dumped, a client or a server, with the replica's.
package states

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	// After a difference, so many lines or ticks more are read as evidence for its cause.
	laterLines, laterTicks = 40, 1000
	// maxMessages bounds what is kept between two lines. Past it, no cause is searched for.
	maxMessages = 20_000
)

// Comparison reads a states file once, while it follows one source after another.
type Comparison struct {
	name  string
	lines *userfile.Lines
	// next is the line that waits for its tick. It is nil at the end of the file.
	next                        *line
	compared, outside, backward int
	unknownField                error
	warnings                    []string

	replica *reconcile.Replica
	// start is the replica where it last agreed with a line, or began. messages are those since.
	start    *reconcile.Checkpoint
	messages []protocol.Message
	// streamWrong is set once one of the stream's own hashes has not matched this replica.
	streamWrong bool
	found       *difference
}

// New starts on a file in JSON Lines, gzipped or not.
func New(name string, in io.Reader) (*Comparison, error) {
	lines, err := userfile.NewLines(in)
	if err != nil {
		return nil, err
	}
	c := &Comparison{name: name, lines: lines}
	if err := c.advance(); err != nil {
		return nil, err
	} else if c.next == nil {
		return nil, errors.New("it has no state")
	}
	return c, nil
}

func (c *Comparison) advance() error {
	for last := c.next; ; c.backward++ {
		c.next = nil
		content, err := c.lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		var l *line
		var unknown error
		if err == nil {
			l, unknown, err = parseLine(content, c.unknownField == nil)
		}
		if err != nil {
			return c.badLine(err, last != nil)
		}
		l.number, c.unknownField = c.lines.Number, cmp.Or(c.unknownField, unknown)
		if last == nil || l.tick() >= last.tick() {
			c.next = l
			return nil
		}
	}
}

// badLine lets a file end in the middle of a line, as it does when its program stops.
func (c *Comparison) badLine(err error, afterOthers bool) error {
	if afterOthers && c.lines.Unfinished() {
		c.warnings = append(c.warnings, fmt.Sprintf("%s is cut off after %s", c.name, text.Plural(c.read(), "state")))
		return nil
	}
	return fmt.Errorf("line %d is not a state, which is one JSON object on a line: %w", c.lines.Number, err)
}

func (c *Comparison) read() int { return c.compared + c.outside + c.backward }

// Follow compares the lines whose ticks a source has. Its error is about the states: a replay reports the source's.
func (c *Comparison) Follow(source recording.Source, options recording.Options) error {
	if c.found != nil {
		return nil
	}
	options.IgnoreHashes = true
	cursor := recording.NewCursor(source, options)
	for step := range cursor.Steps() {
		if replica := cursor.Replica(); replica != c.replica {
			c.changeReplica(replica)
		}
		switch {
		case c.replica == nil || c.replica.World() == nil:
		case step.Record != nil && step.Record.Kind == recording.KindMessage:
			c.keep(step.Record.Message)
		case step.Hash != nil:
			if err := c.endTick(step.Step); err != nil {
				return err
			}
		}
		if c.found != nil && c.found.enough {
			break
		}
	}
	return nil
}

// changeReplica lets a difference gather evidence past a resync. The new replica's hashes say nothing about it.
func (c *Comparison) changeReplica(replica *reconcile.Replica) {
	c.replica = replica
	if c.found != nil {
		c.found.judged = true
		return
	}
	c.streamWrong = false
	c.startHere()
}

func (c *Comparison) startHere() {
	c.start, c.messages = nil, nil
	if c.replica != nil {
		c.start, _ = c.replica.Checkpoint() // a replica that has halted closes no more ticks
	}
}

func (c *Comparison) keep(message protocol.Message) {
	if len(c.messages) < maxMessages {
		c.messages = append(c.messages, message)
	}
}

func (c *Comparison) endTick(step reconcile.Step) error {
	tick, world := step.ID.Tick(), c.replica.World()
	hashed := step.Hash.UnitsHash != protocol.DummyHash
	if hashed && (c.found == nil || !c.found.judged) && step.Hash.UnitsHash != world.TrainsHash(c.replica.Scheme()) {
		c.streamWrong = true
	}
	if err := c.compareUpTo(tick); err != nil {
		return err
	}
	if d := c.found; d != nil {
		d.judged = d.judged || hashed
		d.noteTiming(c.replica, c.next)
		past := tick - d.line.tick()
		d.enough = d.judged && past > 0 && (c.next == nil || d.later > laterLines || past > laterTicks)
	}
	return nil
}

func (c *Comparison) compareUpTo(tick uint32) error {
	for c.next != nil && c.next.tick() <= tick {
		if c.next.tick() < tick || c.next.empty() {
			c.outside++
		} else {
			c.compare(c.next)
		}
		if err := c.advance(); err != nil && c.found == nil {
			return err
		}
	}
	return nil
}

func (c *Comparison) compare(l *line) {
	r := l.read(c.replica)
	if c.found == nil {
		c.compared++
		if r.agrees() {
			c.startHere()
			return
		}
		c.found = &difference{line: l, reading: r, data: c.replica.World().Data()}
	} else {
		c.found.later++
	}
	d := c.found
	if l == d.shifted && r.agrees() { // nothing moved between the two ticks
		d.shifted = nil
	}
	if n := len(d.states); r.whole && (l == d.line || (n > 0 && d.states[n-1].Trains.ServerTick < l.tick())) {
		state := playback.SnapshotOf(c.replica)
		state.Trains.Snapshots, state.Trains.UnitsHash = r.trains, sim.HashTrains(c.replica.Scheme(), r.trains)
		d.states = append(d.states, state)
	}
}

// AddTo puts the outcome into a result, ahead of the stream's own incidents.
func (c *Comparison) AddTo(total *result.Result) error {
	for c.next != nil && c.found == nil {
		c.outside++
		if err := c.advance(); err != nil {
			return err
		}
	}
	goal := result.Goal{What: "states", Planned: c.compared + c.backward, Checked: c.compared, All: true}
	switch {
	case c.found != nil:
		incident := c.incident(total)
		total.Incidents = append([]result.Incident{incident}, total.Incidents...)
		if incident.Known && c.next != nil {
			goal.Planned, goal.Why = goal.Planned+1, "the lines after a known difference follow from it"
		}
	case c.compared == 0:
		goal.Planned, goal.Why = c.read(), "no line has both a tick of the replica's and something to compare"
	case c.backward > 0:
		goal.Why = "some lines go back to an earlier tick; sort them, and give each world a file of its own"
	case c.outside > 0:
		c.warnings = append(c.warnings, fmt.Sprintf("%s has %s with no state, or at ticks that the replica lacks",
			c.name, text.Plural(c.outside, "line")))
	}
	if c.unknownField != nil {
		c.warnings = append(c.warnings, fmt.Sprintf("%s has a field that is not compared (%v)", c.name, c.unknownField))
	}
	total.Goals, total.Warnings = total.Goals.With(goal), append(total.Warnings, c.warnings...)
	return nil
}
