package locust_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/jobs/locust"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
)

func threeTrains(faults ...faults.Fault) engine.Spec {
	config := refserver.Config{Seed: 1, World: world.Config{Trains: 3}, Faults: faults}
	return engine.Spec{Target: engine.Target{Server: config, TPS: 40}}
}

func TestAWorkerRunsAJobAndReportsEachFigureOnce(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains())
	bots := m.start(4, 9)
	job := <-m.jobs
	assert.Equal(t, "ws://game", job.Host)
	assert.Equal(t, []int{7, 4, 9}, []int{job.Worker, job.BotNumber(0), job.BotNumber(1)})
	assert.Equal(t, map[string][]string{"seed": {"3"}}, job.Flags)
	assert.Equal(t, locust.Files{"a": []byte("x")}, job.Files)

	m.awaitReport(checked)
	assert.Equal(t, "running", m.await("heartbeat").State)
	m.send("trainbot_finish", nil)
	last := m.awaitReport(finished)
	assert.Zero(t, last.Trainbot.ExitCode, last.Trainbot.Reason)
	result, err := bots.Wait()
	require.NoError(t, err)
	assert.Equal(t, 2, m.total("time", "join_time"))
	assert.EqualValues(t, result.Verified, m.total("count", "hashes_verified"))
	assert.EqualValues(t, result.Ticks, m.total("count", "ticks"))
	assert.Empty(t, m.failures())
	m.send("quit", nil)
	assert.Zero(t, <-m.exitCode)
}

func TestADesyncIsAFailureOfEachBotAndExitsThree(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains(faults.Fault{Name: "mascon", Tick: 40}))
	m.start(0, 1)
	m.awaitReport(func(r reply) bool { return len(r.Errors) > 0 })
	m.send("trainbot_finish", nil)
	assert.Equal(t, 3, m.awaitReport(finished).Trainbot.ExitCode)
	assert.Equal(t, 2, m.failures()["incident mismatch"])
	m.send("quit", nil)
	assert.Equal(t, 3, <-m.exitCode)
}

func TestAThresholdIsJudgedAtTheEnd(t *testing.T) {
	threshold, err := metrics.ParseThreshold("join_time:max<0ms")
	require.NoError(t, err)
	spec := threeTrains()
	spec.Thresholds = []metrics.Threshold{threshold}
	m := newMaster(t, locust.Worker{}, spec)
	m.start(0)
	m.awaitReport(checked)
	assert.Empty(t, m.failures())
	m.interrupt()
	m.await("quit")
	assert.Equal(t, map[string]int{"threshold join_time:max<0ms": 1}, m.failures())
	assert.Equal(t, 1, <-m.exitCode)
}

func TestARampAsksOnlyForTheNumbersThatItLacks(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains())
	m.start(5)
	m.spawn(1, 3)
	assert.Equal(t, reply{Serial: 2, Bots: 3, Has: 1}, m.grant("", 8, 2))
	assert.Equal(t, 3, m.await("spawning_complete").UserCount)
	job := <-m.jobs
	assert.Equal(t, []int{5, 8, 2}, []int{job.BotNumber(0), job.BotNumber(1), job.BotNumber(2)})

	m.spawns = 0
	m.spawn(1, 9) // older than the last, so it is passed over
	m.spawns = 9
	m.spawn(1, 1)
	assert.Equal(t, reply{Serial: 3, Bots: 1, Has: 3}, m.grant(""))
	assert.Equal(t, 1, m.await("spawning_complete").UserCount)
	assert.Empty(t, m.jobs, "it is one run throughout")
}

func TestOfTheOrdersThatComeDuringAQuestionTheLastCounts(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains())
	for users := range 3 {
		m.spawn(1, users+1)
	}
	m.send("trainbot_grant", fields{"serial": 99, "job": "an answer to another question"})
	assert.Equal(t, reply{Serial: 1, Bots: 1, Job: true}, m.grant(plainJob, 0))
	assert.Equal(t, reply{Serial: 2, Bots: 3, Has: 1}, m.grant("", 1, 2))
}

func TestANewJobOrAStopEndsTheRun(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains())
	first := m.start(0)
	m.spawn(2, 1)
	assert.True(t, m.grant(plainJob, 0).Job)
	<-first.Done()
	second := <-m.runs

	m.send("stop", nil)
	m.await("client_stopped")
	<-second.Done()
	m.await("client_ready")
	assert.NotSame(t, second, m.start(0))
}

func TestAWorkerDropsItsBotsAndDialsAgain(t *testing.T) {
	for cause, act := range map[string]func(*master){
		"a closed link":       func(m *master) { _ = m.socket.Close() },
		"the master's wish":   func(m *master) { m.send("reconnect", nil) },
		"an unreadable order": func(m *master) { m.send("spawn", "text") },
		"silence":             func(*master) {},
	} {
		t.Run(cause, func(t *testing.T) {
			var worker locust.Worker
			if cause == "silence" {
				worker.Silence = 900 * time.Millisecond
			}
			m := newMaster(t, worker, threeTrains())
			bots := m.start(0)
			name, _, _ := strings.Cut(m.node, "~")
			act(m)
			<-bots.Done()
			m.accept()
			assert.Equal(t, name+"~2", m.node)
		})
	}
}

func TestAJobThatIsSlowToStartIsNoSilenceOfTheMaster(t *testing.T) {
	const silence = 1500 * time.Millisecond
	slowly := func(locust.Job) (engine.Spec, locust.Started, error) {
		time.Sleep(silence)
		return threeTrains(), func(*engine.Run) func() { return func() {} }, nil
	}
	m := newMaster(t, locust.Worker{Silence: silence, Prepare: slowly}, engine.Spec{})
	m.spawn(1, 1)
	m.grant(plainJob, 0)
	m.await("spawning_complete")
	m.await("stats")
	m.send("stop", nil)
	m.await("client_stopped")
}

func TestASealedJobOpensWithItsKey(t *testing.T) {
	m := newMaster(t, locust.Worker{Key: "a key"}, threeTrains())
	sealed, err := locust.Key("a key").Seal([]byte(plainJob))
	require.NoError(t, err)
	m.spawn(1, 1)
	m.grant(sealed, 0)
	assert.Equal(t, "ws://game", (<-m.jobs).Host)
}

func TestAJobThatCannotRunIsReportedAndExitsTwo(t *testing.T) {
	sealed, err := locust.Key("a key").Seal([]byte(plainJob))
	require.NoError(t, err)
	secret.Add("open-sesame")
	refuse := func(locust.Job) (engine.Spec, locust.Started, error) {
		return engine.Spec{}, nil, errors.New("open-sesame will not do")
	}
	for _, c := range []struct {
		says, job string
		worker    locust.Worker
	}{
		{"give this worker the master's TRAINBOT_JOB_KEY", sealed, locust.Worker{}},
		{"TRAINBOT_JOB_KEY is not the master's", sealed, locust.Worker{Key: "another"}},
		{"takes only sealed jobs", plainJob, locust.Worker{Key: "a key"}},
		{"unreadable", "{", locust.Worker{}},
		{"has no host", "{}", locust.Worker{}},
		{"[hidden] will not do", plainJob, locust.Worker{Prepare: refuse}},
	} {
		t.Run(c.says, func(t *testing.T) {
			m := newMaster(t, c.worker, threeTrains())
			m.spawn(1, 1)
			m.grant(c.job, 0)
			assert.Contains(t, m.await("exception").Msg, c.says)
			assert.Zero(t, m.await("spawning_complete").UserCount)
			m.send("quit", nil)
			last := m.awaitReport(finished).Trainbot
			assert.Equal(t, 2, last.ExitCode)
			assert.Contains(t, last.Reason, c.says)
			assert.Equal(t, 2, <-m.exitCode)
			assert.Empty(t, m.runs)
		})
	}
}

func TestAnotherLocustfileGetsNoBots(t *testing.T) {
	m := newMaster(t, locust.Worker{}, threeTrains())
	m.spawn(0, 1)
	assert.Contains(t, m.await("exception").Msg, "trainbot worker --locustfile")
}

func TestTheLocustfileHasTheProgramAndItsFlags(t *testing.T) {
	file := locust.Locustfile(`C:\bin\trainbot`)
	assert.Contains(t, file, `PROGRAM = "C:\\bin\\trainbot"`)
	assert.Contains(t, file, `"insecure": ("store_true", [], "for wss://, do not check the server's certificate"),`)
	assert.Contains(t, file, `"verify": ("append", ["hash","order"], "what to check`)
	assert.NotContains(t, file, `"local-ips": (`)
}
