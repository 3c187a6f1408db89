package refserver_test

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// memoryServer is a server in a synctest bubble, whose clients are bare replicas.
type memoryServer struct {
	*refserver.Server
	t       *testing.T
	clients []*memoryClient
	reports []faults.Report
}

func inMemory(t *testing.T, config refserver.Config, test func(*memoryServer)) {
	synctest.Test(t, func(t *testing.T) {
		m := &memoryServer{t: t}
		config.OnFault = func(report faults.Report) { m.reports = append(m.reports, report) }
		var err error
		m.Server, err = refserver.New(config)
		require.NoError(t, err)
		defer func() { require.NoError(t, m.Close()) }()
		test(m)
	})
}

func (m *memoryServer) serve() {
	synctest.Wait()
	m.ServeRequests()
	synctest.Wait()
}

func (m *memoryServer) step(ticks int) {
	for range ticks {
		m.Tick()
		m.serve()
	}
}

// connect sends a handshake, which the next serve answers.
func (m *memoryServer) connect(encoding protocol.Encoding) *memoryClient {
	c := &memoryClient{encoding: encoding, requests: make(chan []byte), closed: make(chan struct{})}
	m.clients = append(m.clients, c)
	m.Accept(c)
	c.send(&protocol.Handshake{Identity: fmt.Sprint("steam:", len(m.clients))})
	return c
}

func (m *memoryServer) join(encoding protocol.Encoding) *memoryClient {
	c := m.connect(encoding)
	m.serve()
	return c
}

// problems lists what the clients have noticed.
func (m *memoryServer) problems() (all []string) {
	for _, c := range m.clients {
		if c.problem != "" {
			all = append(all, c.problem)
		}
	}
	return all
}

// memoryClient is the server's end of a connection, and takes in each frame as it is written.
type memoryClient struct {
	wire.Conn // nil, for the methods that a server does not call
	encoding  protocol.Encoding
	requests  chan []byte
	closed    chan struct{}
	closing   sync.Once
	// blocked makes writes wait, as on a full socket.
	blocked atomic.Bool
	frames  atomic.Int64

	snapshot reconcile.Snapshot
	replica  *reconcile.Replica
	problem  string
}

func (c *memoryClient) send(request protocol.Request) {
	c.requests <- c.encoding.EncodeCall(request.Tag(), 1, request)
	synctest.Wait()
}

func (c *memoryClient) Encoding() protocol.Encoding { return c.encoding }
func (c *memoryClient) ClientAddr() string          { return "memory" }

func (c *memoryClient) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return nil
}

func (c *memoryClient) ReadFrame() ([]byte, error) {
	select {
	case frame := <-c.requests:
		return frame, nil
	case <-c.closed:
		return nil, net.ErrClosed
	}
}

func (c *memoryClient) WriteFrame(frame []byte) error {
	if c.blocked.Load() {
		<-c.closed
		return net.ErrClosed
	}
	c.frames.Add(1)
	envelope, err := c.encoding.Decode(frame, nil)
	switch {
	case c.problem != "" || (err == nil && envelope.Event == nil):
	case err != nil:
	case c.replica != nil:
		c.replica.Receive(envelope.Event)
	case c.snapshot.Take(envelope.Event) && c.snapshot.Complete():
		c.replica, err = reconcile.Load(c.snapshot, reconcile.Options{Data: world.TrainData()})
	}
	if err != nil {
		c.problem = err.Error()
	} else if c.problem == "" && c.replica != nil && c.replica.Halted() {
		c.problem = fmt.Sprint("halted at ", c.replica.Applied())
	}
	return nil
}
