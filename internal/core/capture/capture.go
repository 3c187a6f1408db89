// Package capture finds the game's connections in a pcap or pcapng file, and gives the records of each. It reads the
// file once, and its memory does not grow with the file's length.
package capture

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/reassembly"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/recording"
)

const (
	// MaxConnections bounds the game's connections in one file.
	MaxConnections = 5000
	// A packet counts as missed once so many pages of 1,900 bytes wait behind it, or behind all such packets.
	maxPagesPerConnection, maxPages = 8 << 10, 24 << 10
	// Each time that so many connections have begun, those that were silent all the while are forgotten.
	sweepEvery = 50_000
)

// Capture is what a file held.
type Capture struct {
	// Connections are the game's, in the order in which they were recognised. There is at least one.
	Connections []*Connection
	// Damage says why the file could not be read to its end, or is nil.
	Damage error
}

// Emit gets each record of a connection, from the client's handshake on. An error ends the reading.
type Emit func(*Connection, recording.Record) error

// reader follows every TCP connection of a file.
type reader struct {
	Capture
	options   session.Options
	emit      Emit
	err       error
	assembler *reassembly.Assembler
	// byRoute is keyed by the route from the client. current is the connection of the packet in hand.
	byRoute map[route]*Connection
	current *Connection
	// begun counts all connections, and the others those of which it cannot be told whether they are the game's.
	begun, encrypted, compressed int
	lastSweep                    time.Time
}

// Read reads a file of which Is holds. It does not use options.Emit.
func Read(in *bufio.Reader, options session.Options, emit Emit) (Capture, error) {
	packets, err := openPackets(in)
	if err != nil {
		return Capture{}, fmt.Errorf("the capture's header cannot be read: %w", err)
	}
	r := &reader{options: options, emit: emit, byRoute: map[route]*Connection{}}
	r.assembler = reassembly.NewAssembler(reassembly.NewStreamPool(r))
	r.assembler.MaxBufferedPagesPerConnection, r.assembler.MaxBufferedPagesTotal = maxPagesPerConnection, maxPages
	for err == nil && r.err == nil {
		var s segment
		if s, err = packets.next(); err == nil {
			r.take(s)
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		r.Damage = fmt.Errorf("the capture is cut off after packet %d", packets.count)
	} else if err != nil && !errors.Is(err, io.EOF) {
		r.Damage = fmt.Errorf("the capture is damaged after packet %d (%w)", packets.count, err)
	}
	r.assembler.FlushAll()
	if r.err == nil && len(r.Connections) == 0 {
		r.err = r.whyNoGame(packets)
	}
	return r.Capture, r.err
}

func (r *reader) whyNoGame(p *packets) error {
	none := fmt.Sprintf("the capture has no connection of the game in its %s", text.Plural(p.count, "packet"))
	switch {
	case r.Damage != nil:
		return fmt.Errorf("%s: %w", none, r.Damage)
	case p.truncated > 0:
		return fmt.Errorf("%s, of which %d are cut short; capture whole packets (tcpdump -s 0)", none, p.truncated)
	case r.compressed > 0:
		return fmt.Errorf("%s. It has a connection that cannot be read: %w", none, session.ErrCompressed)
	case r.encrypted > 0:
		return fmt.Errorf("%s. It has %s with TLS, which cannot be read: capture behind the proxy that ends TLS, "+
			"or let the client play through trainbot tap", none, text.Plural(r.encrypted, "connection"))
	case p.count > 0 && r.begun == 0:
		return fmt.Errorf("%s, and no TCP that trainbot can read on its link, of type %d", none, p.link)
	}
	return fmt.Errorf("%s; capture on the interface and port that the game uses, from before the client joins", none)
}

func (r *reader) take(s segment) {
	c, from := r.byRoute[s.route], session.Client
	if c == nil {
		c, from = r.byRoute[s.route.reverse()], session.Server
	}
	switch {
	case s.SYN && s.ACK && (c == nil || c.serverStart != s.Seq+1): // a client may use its port again
		c = r.begin(s.route.reverse(), s.Ack, s.Seq+1, s.at)
	case s.SYN, c == nil && len(s.Payload) == 0:
		return
	case c == nil: // the capture lacks its opening, and the client speaks first
		c, from = r.begin(s.route, s.Seq, s.Ack, s.at), session.Client
	}
	c.lastSeen = s.at
	c.recognise(s.Payload)
	if !c.ignored && !s.SYN {
		r.assemble(c, from, layers.TCP{BaseLayer: s.BaseLayer, Seq: s.Seq, FIN: s.FIN, RST: s.RST})
	}
}

// begin takes the sequence number of each side's first byte. The assembler is told both at once, so that it notices a
// missed packet even if that is the first.
func (r *reader) begin(toServer route, clientStart, serverStart uint32, at time.Time) *Connection {
	r.begun++
	if r.begun%sweepEvery == 0 {
		r.assembler.FlushCloseOlderThan(r.lastSweep)
		maps.DeleteFunc(r.byRoute, func(_ route, c *Connection) bool { return c.lastSeen.Before(r.lastSweep) })
		r.lastSweep = at
	}
	c := &Connection{reader: r, serial: r.begun, toServer: toServer, serverStart: serverStart, lastSeen: at}
	delete(r.byRoute, toServer.reverse())
	r.byRoute[toServer] = c
	r.assemble(c, session.Client, layers.TCP{SYN: true, Seq: clientStart - 1})
	r.assemble(c, session.Server, layers.TCP{SYN: true, Seq: serverStart - 1})
	return c
}

// assemble names the connection by its serial number. By its addresses, the assembler would take it for an earlier one
// that was reset.
func (r *reader) assemble(c *Connection, from session.Side, tcp layers.TCP) {
	r.current = c
	flow := gopacket.NewFlow(gopacket.EndpointType(c.serial), []byte{byte(from)}, []byte{byte(1 - from)})
	r.assembler.AssembleWithContext(flow, &tcp, stream{c})
}

// New implements reassembly.StreamFactory.
func (r *reader) New(_, _ gopacket.Flow, _ *layers.TCP, _ reassembly.AssemblerContext) reassembly.Stream {
	return stream{r.current}
}
