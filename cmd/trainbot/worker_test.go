//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report"
)

// steering lets a test set the number of users through a file, and prints what the master believes.
const steering = `
from locust import LoadTestShape

class Steered(LoadTestShape):
    def tick(self):
        print("users:", self.runner.user_count, "workers:", self.runner.worker_count, flush=True)
        if self.runner.stats.get("hashes_verified", "count").num_requests > 30 * self.runner.user_count:
            print("all have been checked", flush=True)
        users = int(open(os.path.join(os.path.dirname(__file__), "users")).read())
        return (users, 100) if users else None
`

type cluster struct {
	t                 *testing.T
	locust, dir, port string
	// key is the TRAINBOT_JOB_KEY of the processes that are started next.
	key string
	// wire is a copy of what passed the relay.
	wire wireCopy
}

func unusedPort(t *testing.T) string {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, probe.Close())
	return strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	return newClusterAlone(t)
}

func newClusterAlone(t *testing.T) *cluster {
	onlyInCI(t)
	c := &cluster{t: t, locust: fixture.Needs(t, "locust"), dir: t.TempDir()}
	c.port = unusedPort(t)
	c.write("locustfile.py", trainbot(t, "worker --locustfile").stdout+steering)
	return c
}

func (c *cluster) write(name, text string) string {
	path := filepath.Join(c.dir, name)
	require.NoError(c.t, os.WriteFile(path+".new", []byte(text), 0o600))
	require.NoError(c.t, os.Rename(path+".new", path)) // the master must never read half a file
	return path
}

func (c *cluster) spawn(program string, args ...string) *process {
	return spawn(c.t, "env", append([]string{"TRAINBOT_JOB_KEY=" + c.key, program}, args...)...)
}

// locustWith starts a master, which has a web UI unless the flags say otherwise.
func (c *cluster) locustWith(flags string, values ...string) *process {
	common := words("-f %s --master --master-bind-host 127.0.0.1 --master-bind-port %s --only-summary",
		filepath.Join(c.dir, "locustfile.py"), c.port)
	return c.spawn(c.locust, append(common, words(flags, values...)...)...)
}

func (c *cluster) master(flags string, values ...string) *process {
	return c.locustWith("--headless "+flags, values...)
}

func (c *cluster) worker(flags string) *process { return c.workerOf("127.0.0.1:"+c.port, flags) }

func (c *cluster) workerOf(master, flags string) *process {
	self, err := os.Executable()
	require.NoError(c.t, err)
	return c.spawn(self, words("worker tcp://"+master+" "+flags)...)
}

func (c *cluster) awaitPlayers(s reference, connected int) {
	c.t.Helper()
	require.Eventually(c.t, func() bool { now, _ := s.Players(); return now == connected }, time.Minute,
		10*time.Millisecond)
}

func TestLocustRampsTwoWorkersAndOutlivesOne(t *testing.T) {
	c, s := newCluster(t), serve(t, fiveTrains, 50, anyPort)
	c.write("users", "10")
	c.write("steps.yaml", "- eventually: len(trains) >= least\n  within: 1s")
	survivor, victim := c.worker(""), c.worker("")
	survivor.await("waiting for a master")
	master := c.master("--expect-workers 2 --host %s --train-data %s --scenario %s --var least=5 "+
		"--min-coverage 0.5",
		s.tcp, trainDataFile(t), c.write("s.yaml", "bots: {a: [include: steps.yaml]}"))
	master.await("users: 10 workers: 2")
	c.awaitPlayers(s, 10)

	c.write("users", "4")
	// one line a second: enough is checked by then to outweigh the seconds that Locust takes to miss a worker
	for range 4 {
		master.await("users: 4 workers: 2")
	}
	c.awaitPlayers(s, 4)
	require.NoError(t, victim.Process.Kill())
	master.await("users: 2 workers: 1")
	c.awaitPlayers(s, 2)

	c.write("users", "0")
	require.Zero(t, master.exitCode(), master.seen.String())
	assert.Zero(t, survivor.exitCode())
	assert.Regexp(t, `(?s)was lost with its 2 bots.*WARNING.*trainbot: coverage [5-9]\d\.`, master.seen.String())
	_, identities := s.Players()
	assert.Equal(t, 10, identities)
	joins := regexp.MustCompile(`time\s+join_time\s+(\d+)`).FindStringSubmatch(master.seen.String())
	require.NotNil(t, joins, master.seen.String())
	assert.Equal(t, strconv.Itoa(10), joins[1], "no bot had to join twice")
	assert.Regexp(t, `count\s+hashes_verified\s+[1-9]`, master.seen.String())
}

func TestLocustExitsThreeOnADesync(t *testing.T) {
	c := newCluster(t)
	s := serve(t, refserver.Config{World: fiveTrains.World}, 50, anyPort)
	c.write("users", "4")
	first, _ := c.worker(""), c.worker("")
	master := c.master("--expect-workers 2 --host %s", s.ws)
	master.await("users: 4")
	c.awaitPlayers(s, 4)
	s.stop()
	serve(t, refserver.Config{World: fiveTrains.World, Faults: []faults.Fault{{Name: "mascon", Tick: 200}}}, 50, s.ws)
	first.await("incident: mismatch")
	c.write("users", "0")
	assert.Equal(t, 3, master.exitCode(), master.seen.String())
	assert.Regexp(t, `4\s+incident mismatch: .*mascon local -?\d+ server -?\d+`, master.seen.String())
	assert.Regexp(t, `\d\s+cause diff: .*MasconLevelDiff`, master.seen.String())
}

func TestLocustHandsOutAConfigFileWithCredentialsAProfileAndBadLinks(t *testing.T) {
	c, s := newCluster(t), serve(t, fiveTrains, 50, anyPort)
	behind, err := url.Parse(strings.Replace(s.ws, "ws:", "http:", 1))
	require.NoError(t, err)
	logins := make(chan string, 100)
	gateway := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		logins <- r.In.Header.Get("X-Bot") + " " + r.In.URL.Query().Get("token")
		r.SetURL(behind)
	}})
	defer gateway.Close()
	c.write("users", "4")
	c.key = "a key"
	c.write("tokens.csv", "token\nsesame-a\nsesame-b\nsesame-c\nsesame-d\n")
	config := c.write("c.yaml", "credentials: tokens.csv\nnet: ['share=50%,latency=20ms,name=far']\nlabel: {build: "+
		"7}\nthreshold: errors:count<100")
	workers := []*process{c.worker("--header X-Bot:{bot} --out " + c.dir),
		c.worker("--header X-Bot:{bot} --out " + c.dir)}
	master := c.master("--expect-workers 2 --host %s --trainbot-config %s --profile player",
		strings.Replace(gateway.URL, "http:", "ws:", 1)+"/?token={token}", config)
	master.await("users: 4")
	master.await("all have been checked")
	c.write("users", "0")
	require.Zero(t, master.exitCode(), master.seen.String())
	assert.ElementsMatch(t, []string{"0 sesame-a", "1 sesame-b", "2 sesame-c", "3 sesame-d"},
		[]string{<-logins, <-logins, <-logins, <-logins})
	for i, worker := range workers {
		require.Zero(t, worker.exitCode(), worker.seen.String())
		content, err := os.ReadFile(filepath.Join(c.dir, fmt.Sprint("worker-", i), "summary.json"))
		require.NoError(t, err)
		var summary report.Summary
		require.NoError(t, json.Unmarshal(content, &summary))
		assert.Equal(t, "7", summary.Labels["build"])
		assert.Equal(t, 1, summary.Groups["far"].Bots.Joined)
		assert.NotEmpty(t, summary.PlayerLoad.Sent)
		assert.Len(t, summary.Thresholds, 1)
		assert.NotContains(t, string(content)+master.seen.String()+worker.seen.String(), "sesame")
	}
}

func TestAWorkerLeavesNoLoadWithoutAMasterAndRejoinsANewOne(t *testing.T) {
	c, s := newCluster(t), serve(t, fiveTrains, 50, anyPort)
	c.write("users", "3")
	worker := c.worker("--master-timeout 3s")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		master := c.master("--host %s", s.ws)
		master.await("users: 3")
		c.awaitPlayers(s, 3)
		require.NoError(t, master.Process.Signal(signal))
		worker.await("stopped all bots")
		c.awaitPlayers(s, 0)
	}
}

// relay passes connections on to the master. Closing one that it returns leaves the master's end open.
func (c *cluster) relay() (address string, accepted <-chan net.Conn) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(c.t, err)
	c.t.Cleanup(func() { _ = listener.Close() })
	nears := make(chan net.Conn, 16)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("tcp", "127.0.0.1:"+c.port)
			if err != nil {
				_ = near.Close()
				continue
			}
			context.AfterFunc(c.t.Context(), func() { _, _ = near.Close(), far.Close() })
			go func() { _, _ = io.Copy(near, io.TeeReader(far, &c.wire)) }()
			go func() { _, _ = io.Copy(far, io.TeeReader(near, &c.wire)) }()
			nears <- near
		}
	}()
	return listener.Addr().String(), nears
}

func TestAWorkerGetsBackInAfterAHalfOpenLinkAndLosingItIsNoPass(t *testing.T) {
	c, s := newCluster(t), serve(t, fiveTrains, 50, anyPort)
	c.write("users", "4")
	address, links := c.relay()
	worker, master := spawnTrainbot(t, "worker tcp://"+address), c.master("--host %s", s.ws)
	master.await("users: 4")
	c.awaitPlayers(s, 4)
	require.NoError(t, (<-links).Close())
	worker.await("stopped all bots")
	worker.await("ready as worker 0")
	master.await("worker 0 was lost with its 4 bots")
	master.await("users: 4 workers: 1")
	c.awaitPlayers(s, 4)
	_, identities := s.Players()
	assert.Equal(t, 4, identities, "its bots are the same players")

	require.NoError(t, worker.Process.Kill())
	master.await("every worker was lost")
	assert.Equal(t, 5, master.exitCode(), master.seen.String())
}
