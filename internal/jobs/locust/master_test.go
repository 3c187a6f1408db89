package locust_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"github.com/stretchr/testify/require"
	"github.com/tinylib/msgp/msgp"

	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/locust"
)

// fields is the data of a message to the worker.
type fields = map[string]any

// reply has the fields of all the worker's messages.
type reply struct {
	Serial, Bots, Has int
	Job               bool
	Msg, State        string
	UserCount         int `json:"user_count"`
	Stats             []struct {
		Method, Name string
		Requests     int `json:"num_requests"`
	}
	Errors map[string]struct {
		Method, Name, Error string
		Occurrences         int
	}
	Trainbot struct {
		Finished, Checked bool
		ExitCode          int `json:"exit_code"`
		Reason            string
	}
}

// master plays Locust and the locustfile to one worker. It knows the worker by its messages alone.
type master struct {
	t        *testing.T
	listener net.Listener
	socket   net.Conn
	zmq      *zmq4.Conn
	// node is the worker's identity on this connection.
	node string
	// reports holds every stats message so far.
	reports []reply
	spawns  int

	interrupt context.CancelFunc
	exitCode  chan int
	jobs      chan locust.Job
	runs      chan *engine.Run
}

// newMaster starts a worker whose jobs all become the given run, and greets it as worker 7.
func newMaster(t *testing.T, worker locust.Worker, spec engine.Spec) *master {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	m := &master{
		t: t, listener: listener,
		exitCode: make(chan int, 1), jobs: make(chan locust.Job, 8), runs: make(chan *engine.Run, 8),
	}
	worker.Master, worker.Log = listener.Addr().String(), func(line string) { t.Log(line) }
	if worker.Silence == 0 {
		worker.Silence = time.Minute
	}
	if worker.Prepare == nil {
		worker.Prepare = func(job locust.Job) (engine.Spec, locust.Started, error) {
			m.jobs <- job
			return spec, func(r *engine.Run) func() { m.runs <- r; return func() {} }, nil
		}
	}
	ctx, interrupt := context.WithCancel(t.Context())
	m.interrupt = interrupt
	go func() {
		m.exitCode <- worker.Run(ctx)
		close(m.exitCode)
	}()
	t.Cleanup(func() {
		for range m.exitCode { // the context has ended the worker
		}
		_, _ = listener.Close(), m.socket.Close()
	})
	m.accept()
	return m
}

func (m *master) accept() {
	var err error
	m.socket, err = m.listener.Accept()
	require.NoError(m.t, err)
	require.NoError(m.t, m.socket.SetDeadline(time.Now().Add(time.Minute)))
	m.zmq, err = zmq4.Open(m.socket, null.Security(), zmq4.Router, zmq4.SocketIdentity("master"), true, nil)
	require.NoError(m.t, err)
	m.await("client_ready")
	m.send("ack", fields{"index": 7})
}

func (m *master) send(kind string, data any) {
	frame, err := msgp.AppendIntf(nil, []any{kind, data, m.node})
	require.NoError(m.t, err)
	require.NoError(m.t, m.zmq.SendMsg(zmq4.NewMsg(frame)))
}

// await returns the next message of a kind.
func (m *master) await(kind string) reply {
	m.t.Helper()
	for {
		got, data := m.receive()
		if got == "stats" {
			m.reports = append(m.reports, data)
		}
		if got == kind {
			return data
		}
	}
}

func (m *master) receive() (kind string, data reply) {
	m.t.Helper()
	received, err := m.zmq.RecvMsg()
	require.NoError(m.t, err)
	parts, _, err := msgp.ReadArrayHeaderBytes(received.Bytes())
	require.NoError(m.t, err)
	require.EqualValues(m.t, 3, parts)
	var text bytes.Buffer
	toJSON(m.t, &text, received.Bytes())
	var raw json.RawMessage
	require.NoError(m.t, json.Unmarshal(text.Bytes(), &[]any{&kind, &raw, &m.node}))
	if strings.HasPrefix(string(raw), "{") {
		require.NoError(m.t, json.Unmarshal(raw, &data))
	}
	return kind, data
}

// toJSON converts one value. msgp's own conversion refuses the integer keys of Locust's histograms.
func toJSON(t *testing.T, out *bytes.Buffer, data []byte) (rest []byte) {
	switch msgp.NextType(data) {
	case msgp.ArrayType:
		n, rest, err := msgp.ReadArrayHeaderBytes(data)
		require.NoError(t, err)
		out.WriteString("[")
		for i := range n {
			out.WriteString(strings.Repeat(",", int(min(i, 1))))
			rest = toJSON(t, out, rest)
		}
		out.WriteString("]")
		return rest
	case msgp.MapType:
		n, rest, err := msgp.ReadMapHeaderBytes(data)
		require.NoError(t, err)
		out.WriteString("{")
		for i := range n {
			var key bytes.Buffer
			rest = toJSON(t, &key, rest)
			out.WriteString(strings.Repeat(",", int(min(i, 1))) + `"` + strings.Trim(key.String(), `"`) + `":`)
			rest = toJSON(t, out, rest)
		}
		out.WriteString("}")
		return rest
	}
	value, rest, err := msgp.ReadIntfBytes(data)
	require.NoError(t, err)
	require.NoError(t, json.NewEncoder(out).Encode(value))
	out.Truncate(out.Len() - 1) // the line break
	return rest
}

// spawn orders a number of users for the master's job of that number.
func (m *master) spawn(job, users int) {
	m.spawns++
	m.send("spawn", fields{
		"timestamp": float64(m.spawns), "user_classes_count": fields{"Trainbot": users},
		"host": "ws://shown", "parsed_options": fields{"trainbot_job_number": job},
	})
}

// grant answers the worker's next question, and returns that question.
func (m *master) grant(job string, numbers ...any) reply {
	ask := m.await("trainbot_ask")
	m.send("trainbot_grant", fields{"serial": ask.Serial, "job": job, "numbers": numbers})
	return ask
}

const plainJob = `{"host": "ws://game", "flags": {"seed": ["3"]}, "files": {"a": "eA=="}}`

// start runs plainJob with a bot for each number.
func (m *master) start(numbers ...any) *engine.Run {
	m.spawn(1, len(numbers))
	m.grant(plainJob, numbers...)
	require.Equal(m.t, len(numbers), m.await("spawning_complete").UserCount)
	return <-m.runs
}

// awaitReport returns the first report from now on that meets a condition.
func (m *master) awaitReport(meets func(reply) bool) reply {
	for {
		if report := m.await("stats"); meets(report) {
			return report
		}
	}
}

func checked(r reply) bool  { return r.Trainbot.Checked }
func finished(r reply) bool { return r.Trainbot.Finished }

// total adds up one row of the statistics over all reports, as Locust does.
func (m *master) total(method, name string) (sum int) {
	for _, report := range m.reports {
		for _, row := range report.Stats {
			if row.Method == method && row.Name == name {
				sum += row.Requests
			}
		}
	}
	return sum
}

// failures adds up the table of failures over all reports.
func (m *master) failures() map[string]int {
	all := map[string]int{}
	for _, report := range m.reports {
		for _, failure := range report.Errors {
			all[failure.Method+" "+failure.Name] += failure.Occurrences
		}
	}
	return all
}
