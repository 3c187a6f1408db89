package capture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/reassembly"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
)

// maxBeforeHandshake is how much a connection may carry before it is taken for other traffic.
const maxBeforeHandshake = 256 << 10

// The reasons for which a connection cannot be checked to its end that lie with the capture.
var (
	ErrMissed = errors.New("the capture missed a packet that the server sent, which is not the server's fault; " +
		"capture whole packets with a larger buffer (tcpdump -s 0 -B 65536), or use trainbot tap")
	ErrNoJoin = errors.New("the capture lacks the client's join, so it has no snapshot to start from; " +
		"start to capture, in both directions, before joining")
)

var (
	// bundleMark is the tag of a tick's bundle after its length, as both wires have it.
	bundleMark = append([]byte{byte(len(bundleTag))}, bundleTag...)
	bundleTag  = new(protocol.TickDiffBundle).Tag()
	tlsRecord  = regexp.MustCompile(`^[\x16\x17]\x03[\x00-\x04]`)
)

// Connection is one of the game's connections.
type Connection struct {
	// Number counts from 1.
	Number int
	// URL is the server's, without path or query. It is empty if the capture lacks the join.
	URL string
	// Err says why the rest of what the server sent cannot be checked, or is nil.
	Err error
	// MissedRequests is set if the capture lacks some of what the client sent. Its requests then end there.
	MissedRequests bool

	reader      *reader
	serial      int
	toServer    route
	serverStart uint32
	lastSeen    time.Time
	session     *session.Session
	webSocket   bool
	hasBundles  bool
	bytes       int
	// ignored is set once there is nothing more to read.
	ignored bool
}

// recognise knows the game by its bundles, where no handshake was seen.
func (c *Connection) recognise(payload []byte) {
	if c.Number == 0 && bytes.Contains(payload, bundleMark) {
		c.hasBundles = true
	}
	if c.Number == 0 && c.hasBundles && c.ignored {
		c.list()
		c.Err = ErrNoJoin
	}
}

func (c *Connection) list() {
	r := c.reader
	r.Connections = append(r.Connections, c)
	c.Number = len(r.Connections)
	if c.Number > MaxConnections {
		r.err = fmt.Errorf("the capture has more than the limit of %d connections of the game; "+
			"filter it by the client's address", MaxConnections)
	}
}

func (c *Connection) ignore() {
	c.ignored, c.session = true, nil
	c.recognise(nil)
}

// open decides by a connection's first bytes whether it could be the game's, on which the client speaks first. A plain
// HTTP request is turned down here, so that its headers are not taken for the game's secrets.
func (c *Connection) open(from session.Side, first []byte) {
	c.webSocket = first[0] == 'G'
	plainHTTP := bytes.Contains(first, []byte("\r\n\r\n")) && !bytes.Contains(bytes.ToLower(first), []byte("websocket"))
	if tlsRecord.Match(first) {
		c.reader.encrypted++
	}
	if from == session.Server || first[0] != 0 && (!c.webSocket || plainHTTP) {
		c.ignore()
		return
	}
	options := c.reader.options
	options.Emit = c.emit
	c.session = session.New(options)
}

func (c *Connection) emit(record recording.Record) {
	if c.Number == 0 && c.session.Greeted {
		c.list()
		c.URL = "tcp://" + c.toServer.destination()
		if c.webSocket {
			c.URL = "ws://" + c.toServer.destination()
		}
	}
	if c.Number != 0 && c.reader.err == nil {
		c.reader.err = c.reader.emit(c, record)
	}
}

func (c *Connection) write(from session.Side, data []byte, ends bool) {
	if len(data) > 0 && c.bytes == 0 {
		c.open(from, data)
	}
	if c.session == nil {
		return
	}
	c.bytes += len(data)
	c.session.Write(from, c.lastSeen, data)
	if ends {
		c.session.Close(from, c.lastSeen)
	}
	c.Err = c.session.Err
	switch {
	case errors.Is(c.Err, session.ErrNoTrainData):
		c.reader.err = c.Err
	case errors.Is(c.Err, session.ErrCompressed):
		c.reader.compressed++
		c.ignore()
	case c.Number == 0 && (c.session.Ended || c.bytes > maxBeforeHandshake):
		c.ignore()
	}
}

func (c *Connection) miss(from session.Side) {
	switch {
	case c.Number == 0:
		c.ignore()
	case from == session.Client:
		c.MissedRequests = true
	default:
		c.Err = cmp.Or(c.Err, ErrMissed)
		c.ignore()
	}
}

// stream is a connection as the assembler sees it.
type stream struct{ *Connection }

func (s stream) GetCaptureInfo() gopacket.CaptureInfo {
	return gopacket.CaptureInfo{Timestamp: s.lastSeen}
}

func (stream) Accept(
	*layers.TCP, gopacket.CaptureInfo, reassembly.TCPFlowDirection, reassembly.Sequence, *bool,
	reassembly.AssemblerContext,
) bool {
	return true
}

func (s stream) ReassembledSG(bytes reassembly.ScatterGather, _ reassembly.AssemblerContext) {
	direction, _, ends, skipped := bytes.Info()
	length, _ := bytes.Lengths()
	from, data := session.Client, bytes.Fetch(length)
	if direction == reassembly.TCPDirServerToClient {
		from = session.Server
	}
	if skipped != 0 && !s.ignored {
		s.miss(from)
	}
	s.recognise(data)
	if !s.ignored && (from == session.Server || !s.MissedRequests) {
		s.write(from, data, ends)
	}
}

func (s stream) ReassemblyComplete(reassembly.AssemblerContext) bool {
	s.ignore()
	return true
}
