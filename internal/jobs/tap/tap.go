// Package tap stands between real clients and a server. It passes all bytes on, and checks a copy of them.
//
// Each connection is relayed by goroutines of its own, which only queue that copy. One goroutine does all the checks,
// so they never take more than one core from a game on the same machine.
package tap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/version"
	"example.com/trainbot/internal/bots/recorder"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/incidents"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

const (
	pace = 100 * time.Millisecond
	// The checks have fallen behind when so much waits for them.
	maxQueuedBytes, maxJobs = 64 << 20, 1 << 16
	// lastWait is how long the end waits for a diff that is under way.
	lastWait = 2 * time.Second
	// maxLeaves bounds the findings about clients that merely left.
	maxWarnings, maxLeaves = 50, 1000
	// witnessName is not a run's default, or the two witnesses would lock each other out when bots are the clients.
	witnessName = "trainbot-tap-witness"
)

// Config describes a tap.
type Config struct {
	// Of Spec count the target's URL, Duration, OutDir, Known, the hooks for news and progress, which must all be set,
	// and what Bot and Group say about checking. Bot.StallAfter must be set.
	engine.Spec
	// Listen is a HOST:PORT.
	Listen string
	// Dialer reaches the server. Its Header is added to what a client sends.
	Dialer wire.Dialer
	// NoWitness keeps the tap from ever joining the server itself.
	NoWitness bool
}

// Tap listens for clients.
type Tap struct {
	config       Config
	address      wire.Address
	listener     net.Listener
	incidents    *incidents.List
	recorder     *recorder.Recorder
	witness      client.Options
	witnessTurns *rate.Limiter
	scheme       atomic.Pointer[sim.Scheme]
	// Each relay holds relays for reading, so that the end can wait for them and keep new ones out.
	relays sync.RWMutex

	jobs      chan func()
	queued    atomic.Int64
	maxQueued int64

	// mu is held during each job, and the rest belongs to it.
	mu   sync.Mutex
	open []*connection
	// total lacks what the open connections know.
	total result.Result
	// interval has the metrics since the last sample.
	metrics, interval metrics.Window
	series            result.Series
	lastNumber        int
	// inDoubt is set if the server may be gone.
	inDoubt bool
	// noWitness is why there is no snapshot from the witness.
	noWitness        string
	fetching, ending bool
	probe            *client.Probe
	running          context.Context
}

// Listen opens the port. Clients are served once Run is called.
func Listen(config Config) (t *Tap, err error) {
	t = &Tap{config: config, jobs: make(chan func(), maxJobs), maxQueued: maxQueuedBytes}
	if t.address, err = wire.ParseAddress(config.Target.URL); err != nil {
		return nil, err
	}
	if t.address.Encoding() == protocol.MessagePack && config.Bot.TrainData == nil && !config.Bot.OrderOnly {
		return nil, fmt.Errorf("%w; pass --train-data, or --verify order", client.ErrNeedTrainData)
	}
	if t.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	if t.isItself() {
		_ = t.listener.Close()
		return nil, errors.New("--listen is the server's own address, so the tap would pass clients on to itself")
	}
	return t, nil
}

func (t *Tap) isItself() bool {
	own, target := t.listener.Addr().(*net.TCPAddr), t.address.URL()
	server, err := net.ResolveTCPAddr("tcp", target.Host)
	return err == nil && server.Port == own.Port &&
		(server.IP.Equal(own.IP) || own.IP.IsUnspecified() && server.IP.IsLoopback())
}

// URL is where clients connect.
func (t *Tap) URL() string {
	own := url.URL{Scheme: "tcp", Host: t.listener.Addr().String()}
	if t.address.Encoding() == protocol.CBOR {
		own.Scheme = "ws"
	}
	return own.String()
}

// Run serves clients until the duration is over or the context ends, and then closes their connections.
func (t *Tap) Run(ctx context.Context) result.Result {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	relaying, cut := context.WithCancel(running)
	t.assemble(running)
	go t.check()
	if t.address.Encoding() == protocol.CBOR {
		go t.serveNative(relaying)
	} else {
		go t.serveGame(relaying)
	}
	t.keepTime(func(passed time.Duration) bool {
		return ctx.Err() != nil || t.config.Duration > 0 && passed >= t.config.Duration
	})
	cutShort := ctx.Err() != nil && t.config.Duration > 0
	_ = t.listener.Close()
	t.keepTime(func(passed time.Duration) bool {
		return passed >= lastWait || t.config.NoWitness || !slices.ContainsFunc(t.open, (*connection).awaitsDiff)
	})
	cut()
	t.relays.Lock()
	t.incidents.Finish()
	giveUp := time.AfterFunc(lastWait, stop)
	defer giveUp.Stop()
	t.do(func() { t.ending = true })
	t.keepTime(func(time.Duration) bool { return len(t.open) == 0 })
	t.lookForServer()
	t.do(t.sample)
	t.jobs <- nil
	t.incidents.Close()
	_ = t.recorder.Close() // it has no recording of a whole run
	final := t.observe()
	final.Running, final.CutShort = false, cutShort
	return final
}

func (t *Tap) assemble(running context.Context) {
	config := &t.config
	t.running, t.total = running, result.Result{
		URL: t.address.String(), Target: result.TargetURL, Tapped: true, Started: time.Now(), Running: true,
		OrderOnly: config.Bot.OrderOnly, Plan: result.Plan{Duration: config.Duration, Known: config.Known},
	}
	config.Group.WitnessName = witnessName
	t.recorder, _ = recorder.New(recorder.Config{ // only the recording of a whole run can fail
		Dir: config.OutDir, Header: t.header, Warn: func(text string) { t.offer(func() { t.warn(text) }) },
	})
	list := incidents.Config{Recorder: t.recorder, OnIncident: config.Hooks.Incident}
	t.witness = client.Options{Group: client.NewGroup(config.Group), Dial: config.Dialer.Dial}
	list.Known = config.Known
	t.witnessTurns = rate.NewLimiter(rate.Every(witnessRest), witnessBurst)
	if config.NoWitness {
		t.noWitness = "the witness is turned off"
	} else {
		list.StartProbe = func() *client.Probe {
			t.probe = client.StartProbe(t.address, t.witness)
			return t.probe
		}
	}
	t.incidents = incidents.New(list)
	for _, warning := range config.Warnings {
		t.warn(warning)
	}
}

func (t *Tap) header(name string) recording.Header {
	return recording.Header{
		Trainbot: version.String(), Time: time.Now().UTC(), URL: t.address.String(), Bot: name, Client: true,
		Skips: t.config.Group.Skips, GapWindow: t.config.Bot.GapWindow, Scheme: t.scheme.Load(), Tapped: true,
	}
}

// check does the jobs, up to a nil one.
func (t *Tap) check() {
	for job := <-t.jobs; job != nil; job = <-t.jobs {
		t.mu.Lock()
		job()
		t.mu.Unlock()
	}
}

// offer queues a job if there is room.
func (t *Tap) offer(job func()) bool {
	select {
	case t.jobs <- job:
		return true
	default:
		return false
	}
}

// do waits until a job has had its turn.
func (t *Tap) do(job func()) {
	done := make(chan struct{})
	t.jobs <- func() {
		defer close(done)
		job()
	}
	<-done
}

// keepTime runs the timer until a job, which it asks at each step, says so. The steps wait in the same queue as the
// bytes, so a backlog is never taken for silence.
func (t *Tap) keepTime(isOver func(passed time.Duration) bool) {
	start, ticker := time.Now(), time.NewTicker(pace)
	defer ticker.Stop()
	for step, over := 1, false; ; step++ {
		if t.do(func() { over = isOver(time.Since(start)) }); over {
			return
		}
		<-ticker.C
		t.jobs <- t.passTime
		if step%int(time.Second/pace) == 0 {
			t.do(t.sample)
			t.incidents.UpdateScopes()
			t.config.Hooks.Progress(t.observe())
		}
	}
}

func (t *Tap) passTime() {
	var open []*connection
	for _, c := range t.open {
		done := c.passTime()
		findings := c.blame.Findings(c.name, c.path)
		for _, finding := range findings {
			if !slices.Contains(c.told, finding) {
				t.config.Hooks.Note(finding.String())
			}
		}
		c.told = findings
		if !done {
			open = append(open, c)
			continue
		}
		c.addTo(&t.total)
		c.incidents.Ended()
		t.total.LostOutput = cmp.Or(t.total.LostOutput, c.recorder.Close())
	}
	t.open = open
}

// connected leaves out the connections that are open only because they wait for a diff.
func (t *Tap) connected() int {
	return len(slices.DeleteFunc(slices.Clone(t.open), func(c *connection) bool { return c.over }))
}

// sample closes an interval of the metrics.
func (t *Tap) sample() {
	point := result.Point{At: time.Since(t.total.Started), Bots: t.connected()}
	if gap := t.interval.Avg(metrics.TickGap); gap > 0 {
		point.TPS, point.TickGap = 1000/gap, t.interval.Trend(metrics.TickGap).Percentile(99)
	}
	// A client that has only just come has had no time to be sent a tick.
	point.HasTPS = point.TPS > 0 || (point.Bots > 0 && result.Latest(t.series.Points).Bots > 0)
	t.series.Add(point)
	t.interval.Elapsed = point.At - t.metrics.Elapsed
	t.metrics.Add(&t.interval)
	t.interval.Reset()
}

// lookForServer keeps a server that has died from passing, although no client has tried it since.
func (t *Tap) lookForServer() {
	var inDoubt bool
	if t.do(func() { inDoubt = t.inDoubt }); !inDoubt {
		return
	}
	server, err := t.dial(context.Background())
	if err == nil {
		_ = server.Close()
		return
	}
	detail := fmt.Sprintf("%s could not be reached when the tap ended: %s", t.address, secret.Hide(err.Error()))
	own := t.recorder.Attach(0, new(client.Options))
	t.incidents.Bot(-1, "", own, nil).Report(incident.Report{Incident: outage(detail)})
}

// fail notes why a client got no service.
func (t *Tap) fail(why string) {
	t.total.LastFailure = why
	t.warn(why)
}

func (t *Tap) warn(text string) {
	if len(t.total.Warnings) < maxWarnings && !slices.Contains(t.total.Warnings, text) {
		t.total.Warnings = append(t.total.Warnings, text)
		t.config.Hooks.Warning(text)
	}
}

// observe returns what has been seen so far.
func (t *Tap) observe() result.Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.total
	r.Started, r.Elapsed = r.Started.UTC(), time.Since(r.Started)
	r.Scheme, r.Connected = t.scheme.Load(), t.connected()
	if r.Bots.Started == 0 {
		r.LastFailure = cmp.Or(r.LastFailure, "no client connected to "+t.URL())
	}
	r.Metrics, r.Series, r.Clients = t.metrics.Stats(), slices.Clone(t.series.Points), slices.Clip(r.Clients)
	for _, c := range t.open {
		c.addTo(&r)
	}
	r.Incidents, r.Omitted = t.incidents.All()
	return r
}

func (c *connection) addTo(r *result.Result) {
	found, _ := c.cursor.Result() // a failure of Feed does not stay
	r.Stats, r.Data = r.Stats.Add(result.StatsOf(found.Stats)), cmp.Or(r.Data, found.Data)
	r.Skipped = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Skipped, found.Skipped))))
	r.Coverage = new(cmp.Or(r.Coverage, new(result.Coverage)).Add(c.coverage()))
	for _, finding := range c.blame.Findings(c.name, c.path) {
		if finding.Did != session.Left || len(r.Clients) < maxLeaves {
			r.Clients = append(r.Clients, finding)
		}
	}
	goal := result.Goal{What: "connections", All: true, Planned: 1}
	switch {
	case c.unchecked != nil:
		goal.Why = c.name + ": " + c.unchecked.Error()
	case c.hasHalted() && c.cursor.Replica().NewestTick() > c.cursor.Replica().LastGoodTick()+patienceTicks:
		goal.Why = c.name + ": after its desync, no snapshot came to go on from"
	case c.session.Joined:
		goal.Checked = 1
	default:
		return
	}
	r.Goals = r.Goals.With(goal)
}
