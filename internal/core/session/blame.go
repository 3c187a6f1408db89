package session

import (
	"fmt"
	"slices"
	"time"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	// A client has stopped sending if it had kept up a habit of at least so many requests and so much time, and has
	// then been silent for quietTime and for several of its longest pauses.
	habitRequests, habitTime = 5, 2 * time.Second
	quietTime, quietPauses   = 5 * time.Second, 3
	// The game's client gives up this long after a mismatch, so until then an act may still be owed to it.
	gameHoldTicks = 200
)

// Act is something that a client does when it has lost its world.
type Act string

// The acts. A client also leaves when its player has had enough.
const (
	Left           Act = "left"
	Resynced       Act = "resynced"
	StoppedSending Act = "stopped sending"
	StoppedReading Act = "stopped reading"
)

// Stream is what is known of what a client had been sent.
type Stream string

// What a stream can be.
const (
	Right     Stream = "right"
	Wrong     Stream = "wrong"
	Unchecked Stream = "unchecked"
)

// Finding is a client's act, and whether its stream gave it a reason. Its JSON form is part of the summary.
type Finding struct {
	Session string `json:"session"`
	Did     Act    `json:"did"`
	// Tick is the last one that was right by then.
	Tick   uint32 `json:"tick"`
	Stream Stream `json:"stream"`
	// Command prints the state that the client should have had at Tick.
	Command   string `json:"command,omitempty"`
	Recording string `json:"recording,omitempty"`
}

// RecordedAt returns the finding for a session whose recording has this path, or with "" has none.
func (f Finding) RecordedAt(path string) Finding {
	f.Recording = path
	if f.Stream == Right && path != "" {
		f.Command = fmt.Sprintf("trainbot replay %s --world-at %d", text.ShellWord(path), f.Tick)
	}
	return f
}

func (f Finding) String() string {
	did := fmt.Sprintf("%s %s after tick %d", f.Session, f.Did, f.Tick)
	switch f.Stream {
	case Wrong:
		return did + ", and its stream had gone wrong: the fault is the server's"
	case Unchecked:
		return did + ", and it is not known whether its stream was right"
	}
	did += " although its stream was right: if it saw a desync, the fault is the client's"
	if f.Command != "" {
		did += ". What its state should have been: " + f.Command
	}
	return did
}

// Blame follows the records of one session, and the replica that they go to. The zero value is ready for use.
type Blame struct {
	findings []Finding
	// now and atRequest have no act: they are the stream at the last record and at the last request.
	now, atRequest Finding
	// asked is set from a request for a snapshot until that has come.
	asked bool
	// probe is set if the client is the witness of another trainbot, whose acts mean nothing.
	probe bool
	// broken is set if the client's stream went wrong although the replica goes on. wasWrong is set if it did so before
	// the last snapshot.
	broken, wasWrong bool

	requests                  int
	firstRequest, lastRequest time.Time
	longestPause, quiet       time.Duration
}

// Note takes a record after the replica has applied it. The replica is nil before the first snapshot.
func (b *Blame) Note(record recording.Record, replica *reconcile.Replica) {
	if record.Kind == recording.KindLoad && b.now.Stream != "" {
		b.wasWrong = b.now.Stream == Wrong
		b.broken, b.asked = b.wasWrong && !b.asked, false // a fresh start of trainbot's own does nothing for the client
	}
	if replica == nil {
		return
	}
	b.broken = b.broken || record.Kind == recording.KindIncident && !record.Incident.Kind.IsDesync()
	b.now = Finding{Tick: replica.LastGoodTick(), Stream: b.judge(replica)}
	switch record.Kind {
	case recording.KindRequest:
		b.noteRequest(record)
	case recording.KindMessage:
		b.quiet = record.Time.Sub(b.lastRequest)
	case recording.KindDisconnect:
		if record.Reason == "" {
			b.Add(Left)
		}
	}
}

func (b *Blame) judge(replica *reconcile.Replica) Stream {
	switch {
	case b.broken, replica.Halted(), replica.Discontinuity() != nil:
		return Wrong
	case replica.Waiting() && replica.NewestTick() > replica.Applied().Tick():
		return Wrong
	case b.wasWrong && replica.Stats().Ticks < gameHoldTicks:
		return Wrong
	case replica.World() == nil || replica.Waiting():
		return Unchecked
	}
	return Right
}

func (b *Blame) noteRequest(record recording.Record) {
	b.probe = b.probe || record.Frame.AsksForSnapshot() && record.Frame.ID == protocol.ProbeID
	if record.Frame.AsksForSnapshot() && !b.asked {
		b.asked = true
		b.Add(Resynced)
	}
	if b.requests++; b.requests == 1 {
		b.firstRequest = record.Time
	} else {
		b.longestPause = max(b.longestPause, record.Time.Sub(b.lastRequest))
	}
	b.lastRequest, b.atRequest, b.quiet = record.Time, b.now, 0
}

// Add notes an act as of the last record. Only the first of its kind on such a stream is kept.
func (b *Blame) Add(act Act) {
	alike := func(f Finding) bool { return f.Did == act && f.Stream == b.now.Stream }
	if b.now.Stream != "" && !slices.ContainsFunc(b.findings, alike) {
		b.findings = append(b.findings, Finding{Did: act, Tick: b.now.Tick, Stream: b.now.Stream})
	}
}

// Findings returns what the client has done so far. The path is the session's recording, or empty.
func (b *Blame) Findings(session, path string) []Finding {
	if b.probe {
		return nil
	}
	findings := slices.Clone(b.findings)
	hadHabit := b.requests >= habitRequests && b.lastRequest.Sub(b.firstRequest) >= habitTime
	if hadHabit && b.quiet > max(quietTime, quietPauses*b.longestPause) {
		// It stopped at some time after its last request, so the stream has to be right up to now.
		stopped := Finding{Did: StoppedSending, Tick: b.atRequest.Tick, Stream: b.now.Stream}
		findings = slices.Insert(findings, 0, stopped)
	}
	for i := range findings {
		findings[i].Session = session
		findings[i] = findings[i].RecordedAt(path)
	}
	return findings
}
