package tap

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/internal/engine"
	replaying "example.com/trainbot/internal/jobs/replay"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// running is a tap under way. news has each note, warning and incident's kind.
type running struct {
	*Tap
	news chan string
	end  func() result.Result
}

func configFor(t testing.TB, url string, tell func(string)) Config {
	return Config{Listen: "127.0.0.1:0", Spec: engine.Spec{
		Target: engine.Target{URL: url}, OutDir: t.TempDir(),
		Bot: client.Options{TrainData: world.TrainData(), StallAfter: time.Hour},
		Hooks: engine.Hooks{
			Note: tell, Warning: tell, Progress: func(result.Result) {},
			Incident: func(i result.Incident) { tell("incident " + string(i.Kind)) },
		},
	}}
}

func start(t testing.TB, url string, change func(*Tap)) running {
	r := running{news: make(chan string, 1000)}
	var err error
	r.Tap, err = Listen(configFor(t, url, func(text string) { r.news <- text }))
	require.NoError(t, err)
	if change != nil {
		change(r.Tap)
	}
	ctx, stop := context.WithCancel(t.Context())
	final := make(chan result.Result, 1)
	go func() { final <- r.Run(ctx) }()
	r.end = sync.OnceValue(func() result.Result {
		stop()
		return <-final
	})
	t.Cleanup(func() { r.end() })
	return r
}

func (r running) await(t testing.TB, part string) {
	for patience := time.After(time.Minute); ; {
		select {
		case text := <-r.news:
			if strings.Contains(text, part) {
				return
			}
		case <-patience:
			t.Fatalf("the tap never said %q", part)
		}
	}
}

func serve(t *testing.T, scheme string, planted ...string) (*refserver.Server, string) {
	config := refserver.Config{Seed: 1, World: world.Config{Trains: 3}}
	for _, text := range planted {
		fault, err := faults.Parse(text)
		require.NoError(t, err)
		config.Faults = append(config.Faults, fault)
	}
	server, err := refserver.New(config)
	require.NoError(t, err)
	url, err := server.Listen(scheme + "://127.0.0.1:0")
	require.NoError(t, err)
	go server.RunWhenJoined(t.Context(), 100, 1)
	t.Cleanup(func() { _ = server.Close() })
	return server, url
}

// play runs a client for 40 ticks, or up to its first desync.
func play(t *testing.T, url string, data *sim.TrainData) client.Stats {
	bot, err := client.Start(url, client.Options{Name: "player", TrainData: data, Ticks: 40, StopOnDesync: true})
	require.NoError(t, err)
	<-bot.Done()
	return bot.Stats()
}

func replay(t *testing.T, path string) recording.Result {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { _ = file.Close() }()
	source, err := recording.Open(file, nil)
	require.NoError(t, err)
	found, err := recording.Replay(source, recording.Options{})
	require.NoError(t, err)
	assert.Empty(t, found.Warnings)
	return found
}

func findingsOfFirst(r result.Result) (findings []string) {
	for _, f := range r.Clients {
		if f.Session == "session-1" {
			findings = append(findings, string(f.Did)+" "+string(f.Stream))
		}
	}
	return findings
}

func TestTheBlameIsRight(t *testing.T) {
	right, bug := world.TrainData(), []string{"gravity"}
	wrong, err := sim.ParseTrainData([]byte(strings.Replace(right.Text(), `"friction": `, `"friction": 1`, 1)))
	require.NoError(t, err)
	for name, c := range map[string]struct {
		wire     string
		faults   []string
		data     *sim.TrainData
		verdict  verdict.Verdict
		findings []string
	}{
		"healthy":              {"ws", nil, right, verdict.Pass, []string{"left right"}},
		"healthy, on tcp":      {"tcp", nil, right, verdict.Pass, []string{"left right"}},
		"a client bug":         {"ws", nil, wrong, verdict.Pass, []string{"resynced right", "left right"}},
		"a client bug, on tcp": {"tcp", nil, wrong, verdict.Pass, []string{"left right"}},
		"a server bug":         {"ws", bug, right, verdict.Desync, []string{"resynced wrong", "left wrong"}},
		"a server bug, on tcp": {"tcp", bug, right, verdict.Desync, []string{"left wrong"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, url := serve(t, c.wire, c.faults...)
			tap := start(t, url, func(tap *Tap) { tap.config.NoWitness = true })
			stats := play(t, tap.URL(), c.data)
			tap.await(t, "session-1 left")
			r := tap.end()
			assert.Equal(t, c.data == wrong || c.faults != nil, stats.Mismatched > 0)
			assert.Equal(t, c.verdict, verdict.Decide(&r).Verdict)
			assert.Equal(t, c.findings, findingsOfFirst(r))
			_, known := server.Players()
			assert.Equal(t, r.Bots.Joined, known, "the tap adds no player")
			assert.Positive(t, r.Coverage.Total())
			path := filepath.Join(tap.config.OutDir, "session-1.tbrec")
			var again replaying.Check
			require.NoError(t, again.Add(playback.Input{Path: path}))
			if c.faults == nil {
				assert.Equal(t, c.findings, findingsOfFirst(again.Result()), "a replay gives the same blame")
			}
			replayed := replay(t, path)
			require.Equal(t, c.faults != nil, replayed.Incident != nil)
			if c.faults != nil {
				assert.NotEmpty(t, replayed.Incident.Diff, "the client's own snapshot gives the diff")
				assert.Contains(t, r.Incidents[0].Cause.Text, "gravity")
			}
		})
	}
}

func TestAnotherTrainbotsProbeIsNotBlamed(t *testing.T) {
	t.Parallel()
	_, url := serve(t, "ws")
	tap := start(t, url, nil)
	address, err := wire.ParseAddress(tap.URL())
	require.NoError(t, err)
	options, ended := client.Options{Name: "any-prefix"}, make(chan struct{})
	options.Observe(client.Observer{Ended: func() { close(ended) }})
	probe := client.StartProbe(address, options)
	<-ended
	pairs, _ := probe.Pairs()
	require.NotEmpty(t, pairs)
	assert.Empty(t, tap.end().Clients)
}

func TestSilencesShortOfAStallCountAgainstCoverage(t *testing.T) {
	stream := streams.Load(t, "cut")
	tap := &Tap{config: configFor(t, "", func(string) {})}
	tap.config.Bot.TrainData = stream.Data
	tap.assemble(t.Context())
	c, now := tap.newConnection(), time.Now()
	send := func(frames [][]byte, after time.Duration) {
		for _, frame := range frames {
			now = now.Add(after)
			for range after / pace {
				tap.passTime()
			}
			c.read(session.Server, now, framed(frame))
		}
	}
	send(stream.Join, 0)
	send(stream.Events[:20], pace)
	r := tap.observe()
	r.Running = false
	assert.Equal(t, verdict.Pass, verdict.Decide(&r).Verdict)
	send(stream.Events[20:30], 3*time.Second)
	r = tap.observe()
	r.Running = false
	assert.Equal(t, verdict.Decision{Verdict: verdict.Broken, Rule: verdict.LowCoverage}, verdict.Decide(&r))
	require.NoError(t, c.recorder.Close())
}

// watch is a client that joins, and then only reads.
func watch(t *testing.T, url, name string) wire.Conn {
	address, err := wire.ParseAddress(url)
	require.NoError(t, err)
	conn, err := wire.Dialer{}.Dial(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	hello := &protocol.Handshake{Identity: client.Identity(name)}
	require.NoError(t, conn.WriteFrame(conn.Encoding().EncodeCall(hello.Tag(), 1, hello)))
	go func() {
		for _, err := conn.ReadFrame(); err == nil; _, err = conn.ReadFrame() {
			conn.ReleaseFrame()
		}
	}()
	return conn
}

func TestTheWitnessExplainsADesyncOfTheGame(t *testing.T) {
	t.Parallel()
	stream := streams.Load(t, "cut")
	tap := start(t, stream.Serve(t, 1, 100).Listen(), func(tap *Tap) { tap.config.Bot.TrainData = stream.Data })
	conn := watch(t, tap.URL(), "watcher")
	tap.await(t, "incident mismatch")
	require.NoError(t, conn.Close())
	tap.await(t, "left")
	r := tap.end()
	require.Len(t, r.Incidents, 1)
	assert.Equal(t, stream.FirstBadHash, r.Incidents[0].FirstBadTick)
	assert.NotEmpty(t, r.Incidents[0].Diff)
	assert.Equal(t, r.Incidents[0].DiffTick, replay(t, r.Incidents[0].Recording).Incident.DiffTick)
	assert.Greater(t, r.Ticks, uint64(stream.FirstBadHash), "the checks go on from the witness's snapshot")
	assert.Equal(t, []string{"left wrong"}, findingsOfFirst(r))
}

func TestTheWitnessGetsInBesideThatOfAClient(t *testing.T) {
	_, url := serve(t, "ws", "gravity")
	tap := start(t, url, nil)
	watch(t, tap.URL(), client.DefaultName+"-witness")
	tap.await(t, "incident mismatch")
	r := tap.end()
	assert.NotEmpty(t, r.Incidents[0].Diff)
	assert.Empty(t, r.Warnings)
	assert.Equal(t, "client", r.Noun())
}

func TestASilentServerIsAStallAndADeadOneAnOutage(t *testing.T) {
	t.Parallel()
	stream := streams.Load(t, "cut")
	url, conns := listen(t, "tcp")
	tap := start(t, url.Address().String(), func(tap *Tap) {
		tap.config.Bot.TrainData, tap.config.Bot.StallAfter = stream.Data, pace
	})
	watch(t, tap.URL(), "watcher")
	server := <-conns
	_, err := server.ReadFrame()
	require.NoError(t, err)
	for _, frame := range stream.Join {
		require.NoError(t, server.WriteFrame(frame))
	}
	tap.await(t, "incident stall")
	require.NoError(t, url.Close())
	require.NoError(t, server.Close())
	tap.await(t, "the server closed")
	r := tap.end()
	require.Len(t, r.Incidents, 2)
	assert.Equal(t, reconcile.KindOutage, r.Incidents[1].Kind)
}

func TestAClientThatHasLeftIsNotConnectedWhileItsDiffIsAwaited(t *testing.T) {
	stream := streams.Load(t, "cut")
	tap := &Tap{config: configFor(t, "", func(string) {})}
	tap.config.Bot.TrainData, tap.config.NoWitness = stream.Data, true
	tap.assemble(t.Context())
	c := tap.newConnection()
	for _, frame := range slices.Concat(stream.Join, stream.Events) {
		c.read(session.Server, time.Now(), framed(frame))
	}
	assert.Equal(t, 1, tap.observe().Connected)
	c.endedAt = time.Now()
	c.closed()
	tap.passTime()
	require.True(t, c.awaitsDiff())
	assert.Zero(t, tap.observe().Connected)
	require.NoError(t, c.recorder.Close())
}

func TestAClientThatDoesNotReadIsNoStall(t *testing.T) {
	stream := streams.Load(t, "cut")
	tap := &Tap{config: configFor(t, "", func(string) {})}
	tap.config.Bot.TrainData, tap.config.Bot.StallAfter = stream.Data, time.Second
	tap.assemble(t.Context())
	c := tap.newConnection()
	for _, frame := range stream.Join {
		c.read(session.Server, time.Now(), framed(frame))
	}
	c.writing[session.Server].Store(true)
	for range 2 * time.Second / pace {
		tap.passTime()
	}
	r := tap.observe()
	assert.Empty(t, r.Incidents)
	assert.Equal(t, []string{"stopped reading right"}, findingsOfFirst(r))
	require.NoError(t, c.recorder.Close())
}
