package tap

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

var errBehind = errors.New("the tap fell behind, and passed the rest on unchecked")

// connection is one client's.
type connection struct {
	tap *Tap
	// deaf is set once no more bytes are queued, and behind if that is because the queue was full.
	deaf, behind atomic.Bool
	// writing is set, for the side that sent them, while bytes are on their way to the other.
	writing [2]atomic.Bool
	// endedAt is zero unless one of the two sides ended the connection while it was being checked.
	endedBy session.Side
	endedAt time.Time

	// The rest belongs to the checks. name is empty until there is something to record.
	session    *session.Session
	name, path string
	cursor     *recording.Cursor
	recorder   *recorder.Bot
	incidents  *incidents.Bot
	blame      session.Blame
	account    account
	told       []session.Finding
	// unchecked is why the checks stopped early.
	unchecked error
	over      bool

	// These times are counted in steps of the tap's own timer, so that a pause of the process adds nothing.
	silent, blocked, halted time.Duration
	lastBundle              time.Time
	// offered is the snapshot that the halted replica has been given.
	offered reconcile.Snapshot
	probe   *client.Probe
}

func (t *Tap) newConnection() *connection {
	c, bot := &connection{tap: t}, t.config.Bot
	c.session = session.New(session.Options{
		Data: bot.TrainData, OrderOnly: bot.OrderOnly, Skips: t.config.Group.Skips, Emit: c.take,
	})
	return c
}

func (c *connection) read(side session.Side, at time.Time, data []byte) {
	if c.behind.Load() {
		c.stop(errBehind)
	}
	if c.over {
		return
	}
	c.tap.interval.Count([...]string{metrics.BytesSent, metrics.BytesReceived}[side], int64(len(data)))
	if side == session.Server {
		c.blocked = 0
	}
	c.session.Write(side, at, data)
	if c.session.Ended {
		c.stop(c.session.Err)
	}
}

// closed runs after the last read, once or twice.
func (c *connection) closed() {
	switch {
	case c.behind.Load():
		c.stop(errBehind)
	case c.over || c.name == "":
		return
	case c.endedAt.IsZero():
		c.recorder.Add(recording.Record{Kind: recording.KindDisconnect, Time: time.Now(), Reason: "the tap ended"})
	default:
		c.tap.inDoubt = c.tap.inDoubt || c.endedBy == session.Server
		c.session.Close(c.endedBy, c.endedAt)
	}
	c.stop(c.session.Err)
}

// stop ends the checks. An error says why some of the connection went unchecked.
func (c *connection) stop(err error) {
	if c.over {
		return
	}
	c.begin()
	c.over = true
	c.deaf.Store(true)
	if rejection, is := errors.AsType[protocol.Rejection](err); is {
		c.tap.fail("the server turned a client away: " + rejection.Error())
	} else if err != nil {
		c.unchecked, c.tap.total.LastFailure = err, err.Error()
		c.recorder.Add(recording.Record{Kind: recording.KindDisconnect, Time: time.Now(), Reason: err.Error()})
		c.tap.warn(fmt.Sprintf("%s is no longer checked: %v", c.name, err))
	}
}

// begin gives the connection a name and a file, so that a mere look at the port leaves neither.
func (c *connection) begin() {
	t, bot := c.tap, c.tap.config.Bot
	if c.name != "" {
		return
	}
	for taken := true; taken; {
		t.lastNumber++
		c.name = fmt.Sprint("session-", t.lastNumber)
		c.path = filepath.Join(t.config.OutDir, c.name+".tbrec")
		_, err := os.Lstat(c.path)
		taken = err == nil
	}
	var err error
	if c.recorder, err = t.recorder.Session(c.name, c.path); err != nil {
		c.path, t.total.LostOutput = "", err
		t.warn(err.Error())
	}
	c.incidents = t.incidents.Bot(t.total.Bots.Started, c.name, c.recorder, c.evidence)
	c.cursor = recording.NewCursor(nil, recording.Options{
		OrderOnly: bot.OrderOnly, OnIncident: c.report,
		OnTick: func(tick reconcile.Tick, _ *reconcile.Replica) {
			c.account.tickClosed(tick.Verified)
			if tick.Verified {
				c.incidents.Verified(tick.Number)
			}
		},
	})
	_ = c.cursor.Feed(recording.Record{Kind: recording.KindHeader, Header: new(t.header(c.name))}) // it cannot fail
	t.total.Bots.Started++
	t.open = append(t.open, c)
}

// take handles one record of the session.
func (c *connection) take(record recording.Record) {
	c.begin()
	t, first := c.tap, c.cursor.Replica() == nil
	c.account.until = cmp.Or(c.account.until, record.Time)
	if _, isBundle := record.Message.(*protocol.TickDiffBundle); isBundle {
		c.timeBundle(record.Time)
	}
	c.check(record)
	switch record.Kind {
	case recording.KindLoad:
		if first {
			c.account.spend(&c.account.sums.Joining, record.Time)
			t.total.Bots.Joined++
			t.config.Hooks.Note(fmt.Sprintf("%s joined at tick %d", c.name, record.Snapshot.Trains.ServerTick))
		} else {
			t.total.Resyncs++
		}
		c.silent = 0
		t.share(record.Snapshot, c)
	case recording.KindMessage:
		c.incidents.Overhear(record.Message)
	case recording.KindDisconnect:
		c.disconnected(record.Reason)
	}
	c.review()
}

// check saves a record, and gives it to the replica.
func (c *connection) check(record recording.Record) {
	if record.Kind != recording.KindIncident { // report saves that
		c.recorder.Add(record)
	}
	if err := c.cursor.Feed(record); err != nil {
		c.stop(err)
		return
	}
	c.blame.Note(record, c.cursor.Replica())
	if record.Kind == recording.KindLoad {
		c.halted, c.offered = 0, reconcile.Snapshot{}
		c.incidents.Loaded(record.Snapshot.Watermark())
		found, _ := c.cursor.Result() // a failure of Feed does not stay
		c.tap.scheme.CompareAndSwap(nil, found.Scheme)
	}
}

func (c *connection) disconnected(reason string) {
	if r := c.cursor.Replica(); r != nil {
		r.End()
	}
	if reason != "" {
		c.tap.fail(reason)
	}
}

func (c *connection) report(seen *reconcile.Incident) {
	r := c.cursor.Replica()
	if seen.Kind == reconcile.KindProtocol && seen.Evidence == nil && r != nil {
		refused := seen.Refused
		seen = r.Report(seen.Kind, seen.Detail)
		seen.Refused = refused
	}
	bare := *seen // the list goes on to add to it, while this waits to be written
	bare.Evidence = nil
	record := recording.Record{Kind: recording.KindIncident, Time: time.Now(), Incident: &bare}
	c.recorder.Add(record)
	c.blame.Note(record, r)
	before := c.tap.probe
	c.incidents.Report(incident.Report{Incident: seen})
	if c.tap.probe != before {
		c.probe = c.tap.probe
	}
}

// evidence hands over a copy of what the replica holds, for the search into another connection's incident.
func (c *connection) evidence() (incident.Peer, bool) {
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	if c.cursor.Replica() == nil {
		return incident.Peer{}, false
	}
	held := c.cursor.Replica().Report(reconcile.KindMismatch, "")
	return incident.Peer{SnapshotTick: held.SnapshotTick, Tick: held.FirstBadTick, Evidence: held.Evidence}, true
}

// passTime runs at each step of the tap's timer, and reports whether the connection has nothing left to show.
func (c *connection) passTime() (done bool) {
	if c.behind.Load() {
		c.stop(errBehind)
	}
	if !c.over {
		c.watch()
	}
	if c.hasHalted() {
		c.halted += pace
		c.review()
	}
	if c.probe != nil {
		pairs, ended := c.probe.Pairs()
		if len(pairs) > 0 {
			c.recorder.Add(recording.Record{Kind: recording.KindPairs, Pairs: pairs})
		}
		if ended {
			c.probe = nil
		}
	}
	return c.over && !c.awaitsDiff() && c.probe == nil
}

// watch tells a server that has gone silent from a client that does not read, and so holds the stream up.
func (c *connection) watch() {
	limit, r := c.tap.config.Bot.StallAfter, c.cursor.Replica()
	reaches := func(waited *time.Duration, limit time.Duration) bool {
		*waited += pace
		return *waited >= limit && *waited-pace < limit
	}
	switch {
	case c.writing[session.Server].Load():
		if reaches(&c.blocked, limit) {
			c.blame.Add(session.StoppedReading)
		}
	case r != nil:
		if reaches(&c.silent, limit) {
			r.End()
			c.report(r.Report(reconcile.KindStall, fmt.Sprint("no bundle for ", limit)))
		}
	case c.session.Greeted && !c.session.Joined && c.session.Err == nil:
		if reaches(&c.silent, client.DefaultJoinTimeout) {
			c.report(outage(fmt.Sprint("a client's handshake brought no snapshot for ", client.DefaultJoinTimeout)))
		}
	}
}

func outage(detail string) *reconcile.Incident {
	return &reconcile.Incident{Kind: reconcile.KindOutage, Detail: detail, Diff: []reconcile.Difference{}}
}
