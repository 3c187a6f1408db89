package botset_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine/botset"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol/wire"
)

const tick = botset.TickTime

var twoTrains = world.Config{Preset: "loop", Trains: 2}

// setup is what a test changes about the rig.
type setup struct {
	fault   string
	bot     client.Options
	groupOf func(index int) string
}

// rig is a set of real bots and the reference server, joined by pipes in virtual time.
type rig struct {
	*botset.Set
	t         *testing.T
	clock     *clock.Run
	server    *refserver.Server
	incidents *incidents.List
	// frozen keeps the server from ticking, and deaf from answering.
	frozen, deaf bool

	mu        sync.Mutex
	dialError error
	links     []wire.Conn
}

func withRig(t *testing.T, s setup, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		world := refserver.Config{World: twoTrains}
		if s.fault != "" {
			fault, err := faults.Parse(s.fault)
			require.NoError(t, err)
			world.Faults = append(world.Faults, fault)
		}
		reference, err := refserver.New(world)
		require.NoError(t, err)
		files, err := recorder.New(recorder.Config{})
		require.NoError(t, err)
		r := &rig{t: t, clock: clock.Start(), server: reference}
		r.incidents = incidents.New(incidents.Config{Recorder: files, OnIncident: func(result.Incident) {}})
		s.bot.Name, s.bot.Dial = "bot", r.dial
		r.Set = botset.New(botset.Config{
			URL: "ws://127.0.0.1:1", // it only picks the encoding of the pipes
			Bot: s.bot, GroupOf: s.groupOf, Clock: r.clock, TPS: 20,
			Incidents: r.incidents, Recorder: files, Warn: func(client.Warning) {},
		})
		defer func() {
			r.Abort()
			r.incidents.Close()
			_ = files.Close()
			require.NoError(t, r.server.Close())
		}()
		test(t, r)
	})
}

func (r *rig) dial(_ context.Context, address wire.Address) (wire.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.dialError != nil {
		return nil, r.dialError
	}
	clientEnd, serverEnd := fixture.Pipe(address.Encoding(), 256, 256)
	r.links = append(r.links, serverEnd)
	r.server.Accept(serverEnd)
	return clientEnd, nil
}

// failDials makes new connections fail, or with nil succeed again.
func (r *rig) failDials(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dialError = err
}

// cut closes the server's end of a connection, counted in the order of dialling.
func (r *rig) cut(link int) {
	r.mu.Lock()
	conn := r.links[link]
	r.mu.Unlock()
	require.NoError(r.t, conn.Close())
	synctest.Wait()
}

func (r *rig) restartServer() {
	fresh, err := refserver.New(refserver.Config{World: twoTrains})
	require.NoError(r.t, err)
	r.mu.Lock()
	old := r.server
	r.server = fresh
	r.mu.Unlock()
	require.NoError(r.t, old.Close())
}

// resize adds bots one at a time, so that a bot's first connection has its index.
func (r *rig) resize(size int) {
	for n := min(r.Size()+1, size); n <= size; n++ {
		require.NoError(r.t, r.Resize(n, r.clock.Now()))
		r.serve()
	}
}

func (r *rig) serve() {
	synctest.Wait()
	if !r.deaf {
		r.server.ServeRequests()
		synctest.Wait()
	}
}

// run lets time pass as the engine would, with a sample each second.
func (r *rig) run(d time.Duration) {
	for range d / tick {
		time.Sleep(tick)
		if !r.frozen {
			r.server.Tick()
		}
		r.serve()
		if r.clock.Now()%time.Second == 0 {
			r.Sample(nil)
		}
	}
}

// finish ends the run, and returns what it has found.
func (r *rig) finish() (result result.Result) {
	ended := r.Finish()
	for {
		synctest.Wait()
		select {
		case <-ended:
			r.Sample(nil)
			r.Fill(&result)
			r.incidents.Settle()
			result.Incidents, _ = r.incidents.All()
			return result
		default:
			r.run(tick)
		}
	}
}

// errorsOf counts the errors of one class in a finished run.
func errorsOf(result result.Result, class string) int64 {
	return result.Totals.Counter(metrics.Errors + "{" + class + "}")
}
