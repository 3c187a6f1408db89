package main

import (
	"context"
	"encoding/pem"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// firstStatus is in the line that a run prints after one second.
const firstStatus = "hashes verified"

func TestLoadCountsWhatItVerified(t *testing.T) {
	for flags, hashes := range map[string]uint64{"--wire ws": 250, "--wire tcp --hash fnv": 250, "--verify order": 0} {
		o := simulated(t, "load --bots 10 --ticks 100 --tps 500 "+flags).requirePass(t)
		assert.Equal(t, result.Bots{Started: 10, Joined: 10}, o.Bots)
		assert.EqualValues(t, 1000, o.Ticks)
		assert.Equal(t, hashes, o.Verified)
		assert.Contains(t, o.stdout, `"incidents": []`)
	}
}

func TestNothingListeningIsAnOutageThatNamesTheAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gone := serve(t, fiveTrains, 100, anyPort)
		gone.stop()
		o := summarised(t, "load %s --bots 3 --join-timeout 300ms", gone.ws)
		assert.Equal(t, 4, o.code)
		require.Len(t, o.Incidents, 1)
		assert.Contains(t, o.Reason, gone.ws)
		assert.Contains(t, o.Reason, "refused")
	})
}

func TestAServerThatDiesIsAnOutageAndOneThatGoesBackIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, flags := range []string{"--ticks 100000 --max-outage 300ms", "--duration 2s"} {
			s := serve(t, fiveTrains, 100, anyPort)
			o := runUntil(t.Context(), &cue{firstStatus, func(string) { s.stop() }},
				words("load %s --bots 3 --json - --out %s "+flags, s.ws, t.TempDir())).parsed(t)
			require.Len(t, o.Incidents, 1, o.stderr)
			assert.Equal(t, reconcile.KindOutage, o.Incidents[0].Kind)
			assert.Nil(t, o.Away[0].To)
		}
		s := serve(t, fiveTrains, 100, anyPort)
		restart := &cue{firstStatus, func(string) { s.stop(); serve(t, fiveTrains, 100, s.ws) }}
		o := runUntil(t.Context(), restart,
			words("load %s --bots 3 --ticks 300 --json - --out %s", s.ws, t.TempDir())).parsed(t).requirePass(t)
		assert.EqualValues(t, 3, o.Reconnects)
		assert.NotNil(t, o.Away[0].To)
	})
}

func TestRerunsOnTheGamesWireWarnAndAddNoPlayers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, fiveTrains, 400, anyPort)
		for range 2 {
			o := summarised(t, "load %s --bots 4 --ticks 100 --train-data %s", s.tcp, trainDataFile(t)).requirePass(t)
			assert.Equal(t, 1, strings.Count(o.stderr, "permanent player"))
		}
		_, known := s.Players()
		assert.Equal(t, 4, known)
	})
}

func TestTokensGoToTheServerAndNowhereElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := refserver.Config{World: fiveTrains.World, Faults: []faults.Fault{{Name: "mascon", Tick: 30}}}
		s := serve(t, config, 200, anyPort)
		behind, err := url.Parse(strings.Replace(s.ws, "ws", "http", 1))
		require.NoError(t, err)
		forward := httputil.NewSingleHostReverseProxy(behind)
		forward.Transport = webTransport()
		proxy := newWebServer(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") == "Bearer hunter2" {
				forward.ServeHTTP(w, r)
			}
		})
		proxy.StartTLS()
		ca, out := filepath.Join(t.TempDir(), "ca.pem"), t.TempDir()
		putFile(t, ca, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})))
		target := strings.Replace(proxy.URL, "https", "wss", 1) + "/?token=hunter2"

		o := summarised(t, "load %s --header %s --ca %s --bots 1 --ticks 100 --out %s", target,
			"Authorization: Bearer hunter2", ca, out)
		require.Equal(t, 3, o.code, o.stderr)
		written := o.stdout + o.stderr + trainbot(t, "replay %s --json -", o.Incidents[0].Recording).stdout
		for _, name := range []string{"summary.json", "junit.xml", "report.html"} {
			content, err := os.ReadFile(filepath.Join(out, name))
			require.NoError(t, err)
			written += string(content)
		}
		assert.NotContains(t, written, "hunter2")
		summarised(t, "load %s --header %s --insecure --bots 1 --ticks 10", target,
			"Authorization: Bearer hunter2").requirePass(t)
	})
}

func TestShapesChurnAndStorms(t *testing.T) {
	o := simulated(t, "load --stage 400ms:8 --stage 1s:8 --stage 300ms:2 --storm-at 700ms --tps 100").requirePass(t)
	assert.Equal(t, result.Bots{Started: 8, Joined: 8}, o.Bots)
	assert.EqualValues(t, 8, o.Reconnects)
	assert.Empty(t, o.Away, "the server had no part in it")

	o = simulated(t, "load --bots 4 --spawn-rate 50 --churn 1s --ticks 200 --tps 200").requirePass(t)
	assert.Greater(t, o.Metrics[metrics.JoinTime].Count, int64(10))
	assert.Zero(t, o.Reconnects)
}

func TestThresholdsGateARun(t *testing.T) {
	const brief = "load --bots 2 --ticks 20 --tps 200 --threshold "
	assert.True(t, simulated(t, brief+"tick_gap:p(99)<1m").requirePass(t).Thresholds[0].Passed)
	empty := simulated(t, brief+"resync_time:max<1m")
	assert.NotZero(t, empty.code)
	assert.Contains(t, empty.stderr, "no samples")
	early := simulated(t, "load --bots 2 --duration 1h --abort-on-fail --threshold tick_gap:avg<1ms")
	assert.False(t, early.Thresholds[0].Passed)
}

func TestCapacitySearch(t *testing.T) {
	const search = "load --find-capacity --max-bots 6 --step-bots 2 --step-duration 100ms --tps 100 " +
		"--stall-after 700ms --threshold "
	o := simulated(t, search+"join_time:count==2").requirePass(t)
	assert.Equal(t, 6, o.Capacity.Bots, "each step is judged on its own two joins")
	assert.Equal(t, result.EndedByCeiling, o.Capacity.EndedBy)

	o = simulated(t, search+"bytes_sent:count<1")
	assert.NotZero(t, o.code)
	assert.Zero(t, o.Capacity.Bots)

	wider := strings.Replace(search, "--max-bots 6", "--max-bots 200", 1)
	o = simulated(t, wider+"errors:count<1000 --fault stall@150").requirePass(t)
	assert.Equal(t, result.EndedByStall, o.Capacity.EndedBy)
	assert.Positive(t, o.Capacity.Bots)
}

func TestMetricsPassPromtool(t *testing.T) {
	onlyInCI(t)
	t.Parallel()
	promtool := fixture.Needs(t, "promtool")
	ctx, interrupt := context.WithCancel(t.Context())
	var address string
	var page []byte
	log := io.MultiWriter(
		&cue{"metrics at", func(line string) { address = strings.Fields(line)[2] }},
		&cue{firstStatus, func(string) {
			defer interrupt()
			if response, err := http.Get(address); assert.NoError(t, err) {
				page, _ = io.ReadAll(response.Body)
				_ = response.Body.Close()
			}
		}})
	runUntil(ctx, log, words("soak --bots 2 --tps 50 --metrics-addr :0")).requirePass(t)
	assert.Contains(t, string(page), `trainbot_request_time_seconds_bucket{request="getTrainTimetable",le="0.05"}`)
	check := exec.Command(promtool, "check", "metrics")
	check.Stdin = strings.NewReader(string(page))
	complaints, err := check.CombinedOutput()
	assert.NoError(t, err, string(complaints))
}

func TestAnUnwritableDefaultFolderIsReportedAndTheVerdictStands(t *testing.T) {
	inNewFolder(t)
	putFile(t, defaultOutDir, "a file")
	assert.Contains(t, mustExit(t, 3, failingPlay).stderr, "cannot write a recording")
}

func TestSIGTERMEndsARunInGoodOrderAndAKillLeavesARecording(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("no SIGTERM")
	}
	served := spawnTrainbot(t, "serve --listen %s --trains 2", anyPort)
	address := served.await("ws://")
	stopped := spawnTrainbot(t, "soak %s --bots 2 --out out", address)
	killed := spawnTrainbot(t, "soak %s --bots 2 --name-prefix other --record whole.tbrec", address)
	stopped.await(firstStatus)
	require.NoError(t, stopped.Process.Signal(syscall.SIGTERM))
	assert.Zero(t, stopped.exitCode(), stopped.seen.String())
	assert.FileExists(t, filepath.Join(stopped.Dir, "out", "report.html"))

	killed.await(firstStatus)
	require.NoError(t, killed.Process.Kill())
	o := summarised(t, "replay %s", filepath.Join(killed.Dir, "whole.tbrec"))
	assert.Equal(t, 5, o.code, "what was cut off is not checked")
	assert.Positive(t, o.Verified)
	assert.Contains(t, o.stderr, "cut off")
	require.NoError(t, served.Process.Signal(os.Interrupt))
	assert.Zero(t, served.exitCode())
}

func TestBotsOnBothWiresPlayInOneWorld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, refserver.Config{World: world.Config{Trains: 12}}, 400, anyPort)
		var runs sync.WaitGroup
		outcomes := make([]outcome, 2)
		for i, address := range []string{s.ws, s.tcp} {
			args := words("load %s --name-prefix %s --seed %s --train-data %s --bots 25 --actions --json - --ticks %s",
				address, address[:2], itoa(i), trainDataFile(t), itoa(sized(600, 20_000)))
			runs.Go(func() { outcomes[i] = runUntil(t.Context(), io.Discard, args) })
		}
		runs.Wait()
		for _, o := range outcomes {
			o = o.parsed(t).requirePass(t)
			for _, request := range []string{"rideAction", "trainScheduleEdit", "placeTrainCar", "attachTrainCarToUnit",
				"railConnectionEdit"} {
				assert.Positive(t, o.Metrics[metrics.Labelled(metrics.RequestTime, request)].Count, request)
			}
			t.Logf("%d ticks, %d hashes, %d requests", o.Ticks, o.Verified, o.Metrics[metrics.RequestTime].Count)
		}
	})
}

func TestAHugeWorldJoins(t *testing.T) {
	if !fixture.Long {
		t.Skip("takes TRAINBOT_LONG")
	}
	for _, wire := range []string{"ws", "tcp"} {
		assert.NotZero(t, summarised(t,
			"load --bots 2 --ticks 40 --trains 5000 --nodes 100000 --wire "+wire).requirePass(t).Verified)
	}
}

func TestARunThatEndsWhileABotStillWaitsToJoinDoesNotPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := serve(t, refserver.Config{World: fiveTrains.World,
			Faults: []faults.Fault{{Name: "delay", Tick: 1, For: time.Hour}}}, 100, anyPort)
		o := summarised(t, "load %s --bots 2 --spawn-rate 2 --duration 800ms --join-timeout 1s", s.ws)
		assert.Equal(t, result.Bots{Started: 2, Joined: 1}, o.Bots)
		assert.Equal(t, 4, o.code)
	})
}

func TestPeersThatNeverAnswerACloseDoNotHoldUpTheReport(t *testing.T) {
	t.Parallel()
	trace, sources := fixture.LoadTrace(t, "dead-ends-reversal"), make(chan wire.Conn, 20)
	address, err := wire.ParseAddress(anyPort)
	require.NoError(t, err)
	var writing sync.WaitGroup
	listener, err := wire.Listen(address, func(conn wire.Conn) {
		sources <- conn
		writing.Go(func() {
			_ = conn.WriteFrame(protocol.CBOR.EncodeCall("va:initialHandshake", 1, new(protocol.HandshakeReply)))
			for _, event := range append([]protocol.Message{&protocol.TrainData{Text: trace.Data.Text()}, trace.Rails,
				trace.Trains}, trace.Events[:20]...) {
				_ = conn.WriteFrame(protocol.CBOR.EncodeEvent(event))
			}
		})
	})
	require.NoError(t, err)
	// Only Linux answers on all of 127.0.0.0/8.
	ips, out := map[bool]string{true: "127.0.0.2,127.0.0.3", false: "127.0.0.1"}[runtime.GOOS == "linux"], t.TempDir()
	// The ticks all come at once, so there is no time to cover.
	o := summarised(t, "load %s --bots 20 --ticks 20 --min-coverage 0 --local-ips %s --out %s",
		listener.Address().String(), ips, out).requirePass(t)
	assert.EqualValues(t, 20*20, o.Ticks)
	assert.FileExists(t, filepath.Join(out, "report.html"))

	require.NoError(t, listener.Close())
	used := map[string]bool{}
	for range 20 {
		conn := <-sources
		used[strings.Split(conn.ClientAddr(), ":")[0]] = true
		_ = conn.Close()
	}
	writing.Wait()
	assert.Equal(t, strings.Split(ips, ","), slices.Sorted(maps.Keys(used)))
}
