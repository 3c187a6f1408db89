package playback

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/time/rate"

	"example.com/trainbot/internal/base/version"
	"example.com/trainbot/internal/core/capture"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

// A connection is given so many of the others' joins at once, and then one a second, so that a crowd's joins do not
// each go to all of the crowd.
const joinsAtOnce = 8

// captured is one connection of a capture, on its way into a temporary recording.
type captured struct {
	url    string
	disk   *os.File
	writer *recording.Writer
	// joined is set at its first snapshot, and broken at a frame that could not be decoded.
	joined, broken, ended bool
	// laterJoin is another connection's snapshot, which waits until this one has come as far.
	laterJoin  *reconcile.Snapshot
	laterJoins *rate.Limiter
}

// splitter makes a recording of each connection.
type splitter struct {
	skips []protocol.SkipRule
	all   map[*capture.Connection]*captured
}

// splitCapture gives an input for each of the game's connections, but for those that the server never let in.
func splitCapture(path string, in *bufio.Reader, options Options) (inputs []Input, err error) {
	s := splitter{options.Skips, map[*capture.Connection]*captured{}}
	reading := session.Options{Data: options.Data, OrderOnly: options.OrderOnly, Skips: options.Skips}
	found, err := capture.Read(in, reading, s.add)
	var refusal error
	for _, connection := range found.Connections {
		c := cmp.Or(s.all[connection], new(captured))
		err = cmp.Or(err, c.finish())
		input := Input{Path: fmt.Sprint(path, "#", connection.Number), Connection: connection, end: connection.Err}
		input.Name = filepath.Base(input.Path)
		if !c.ended {
			input.end = cmp.Or(input.end, found.Damage)
		}
		if c.joined || c.broken {
			input.file = c.disk
		} else {
			removeTemp(c.disk)
		}
		if _, turnedAway := errors.AsType[protocol.Rejection](connection.Err); turnedAway {
			refusal = connection.Err
		} else if input.file != nil || input.end != nil {
			inputs = append(inputs, input)
		}
	}
	if err == nil && len(inputs) == 0 {
		err = errors.Join(errors.New("no client in the capture was sent a world"), refusal)
	}
	if err != nil {
		CloseInputs(inputs)
		return nil, err
	}
	// What could not be read may have held more connections, so a damaged capture never passes.
	last := &inputs[len(inputs)-1]
	last.end = cmp.Or(last.end, found.Damage)
	return inputs, nil
}

func (s splitter) add(connection *capture.Connection, record recording.Record) error {
	c := s.all[connection]
	if c == nil {
		disk, err := createTemp()
		if err != nil {
			return err
		}
		header := recording.Header{
			Trainbot: version.String(), Time: record.Time, URL: connection.URL, Skips: s.skips,
			Bot: fmt.Sprint("session-", connection.Number), Client: true,
		}
		c = &captured{url: connection.URL, disk: disk, writer: recording.NewWriter(disk, header)}
		c.laterJoins = rate.NewLimiter(rate.Every(time.Second), joinsAtOnce)
		s.all[connection] = c
	}
	c.writer.Add(record)
	switch record.Kind {
	case recording.KindLoad:
		c.joined = true
		return s.shareJoin(c, record)
	case recording.KindMessage:
		bundle, isBundle := record.Message.(*protocol.TickDiffBundle)
		if isBundle && c.laterJoin != nil && bundle.ServerTick > c.laterJoin.Trains.ServerTick {
			c.addLaterJoin()
		}
	case recording.KindIncident:
		c.broken, c.ended = true, true
	case recording.KindDisconnect:
		c.ended = true
	}
	return nil
}

// shareJoin offers a snapshot to the earlier clients of the same server, as the one to compare with after a desync.
// It is the last that can serve a client that has left.
func (s splitter) shareJoin(joiner *captured, join recording.Record) (err error) {
	for _, c := range s.all {
		if c == joiner || !c.joined || c.writer == nil || c.url != joiner.url {
			continue
		}
		if c.laterJoin == nil && c.laterJoins.AllowN(join.Time, 1) {
			c.laterJoin = &join.Snapshot
		}
		if c.ended {
			err = errors.Join(err, c.finish())
		}
	}
	return err
}

func (c *captured) addLaterJoin() {
	c.writer.Add(recording.Record{Kind: recording.KindReference, Snapshot: *c.laterJoin})
	c.laterJoin = nil
}

func (c *captured) finish() error {
	if c.writer == nil {
		return nil
	}
	if c.laterJoin != nil {
		c.addLaterJoin()
	}
	defer func() { c.writer = nil }()
	return c.writer.Close()
}
