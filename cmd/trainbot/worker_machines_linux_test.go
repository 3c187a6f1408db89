package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// machine is a network namespace, which lasts as long as the test. It reaches only the others that the test made.
type machine struct {
	t       *testing.T
	pid     string
	address string
	// hub holds the bridge, on which this machine's link is called port.
	hub  *machine
	port string
}

const holdOpen = "echo ready; exec sleep 3600"

func newHub(t *testing.T) *machine {
	fixture.Needs(t, "ip")
	unshare := words("--user --map-root-user --net sh -c")
	if out, err := exec.Command(fixture.Needs(t, "unshare"), append(unshare, "true")...).CombinedOutput(); err != nil {
		require.Empty(t, os.Getenv("TRAINBOT_REQUIRE_TOOLS"), "cannot make a namespace: %s", out)
		t.Skipf("cannot make a namespace: %s", out)
	}
	holder := spawn(t, "unshare", append(unshare, holdOpen)...)
	holder.await("ready")
	hub := &machine{t: t, pid: strconv.Itoa(holder.Process.Pid)}
	hub.ip("link add name hub up type bridge")
	return hub
}

func (m *machine) spawn(args ...string) *process {
	enter := words("--target %s --user --net --preserve-credentials env TRAINBOT_JOB_KEY=shared-key", m.pid)
	return spawn(m.t, "nsenter", append(enter, args...)...)
}

func (m *machine) trainbot(format string, values ...string) *process {
	self, err := os.Executable()
	require.NoError(m.t, err)
	return m.spawn(append([]string{self}, words(format, values...)...)...)
}

func (m *machine) ip(format string, values ...string) {
	ip := m.spawn(words("ip "+format, values...)...)
	require.Zero(m.t, ip.exitCode(), ip.seen.String())
}

func (m *machine) plugIn(number int) *machine {
	holder := m.spawn("unshare", "--net", "sh", "-c", holdOpen)
	holder.await("ready")
	added := &machine{
		t: m.t, pid: strconv.Itoa(holder.Process.Pid), hub: m,
		address: fmt.Sprint("10.77.0.", number), port: fmt.Sprint("port", number),
	}
	m.ip("link add name %s up master hub type veth peer name eth0 netns %s", added.port, added.pid)
	added.ip("address add %s/24 dev eth0", added.address)
	added.ip("link set eth0 up")
	added.ip("link set lo up")
	return added
}

// A port that has left the bridge drops every packet, and neither end is told.
func (m *machine) cut()     { m.hub.ip("link set %s nomaster", m.port) }
func (m *machine) restore() { m.hub.ip("link set %s master hub", m.port) }

// copyPackets saves all that passes the machine's link.
func (m *machine) copyPackets(path string) {
	const script = `import socket, sys
link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(3))
out = open(sys.argv[1], "wb", buffering=0)
print("ready")
while True: out.write(link.recv(1 << 17))`
	m.spawn(fixture.Needs(m.t, "python3"), "-c", script, path).await("ready")
}

// site is a server, a Locust master and three workers, each on a machine of its own.
type site struct {
	*cluster
	server, master *machine
	workers        []*machine
}

func newSite(t *testing.T) site {
	c := newClusterAlone(t) // a worker that other tests starve would count as lost too
	hub := newHub(t)
	s := site{cluster: c, server: hub.plugIn(1), master: hub.plugIn(2)}
	s.workers = []*machine{hub.plugIn(3), hub.plugIn(4), hub.plugIn(5)}
	s.server.trainbot("serve --trains 5 --tps 50 --listen ws://%s:8080", s.server.address).await("ws://")
	return s
}

// start runs six users, each with a token. The last worker has flags of its own.
func (s site) start(lastFlags string) (master *process, workers []*process) {
	s.write("users", "6")
	tokens := s.write("tokens.csv", "token\nsesame-0\nsesame-1\nsesame-2\nsesame-3\nsesame-4\nsesame-5\n")
	for i, flags := range []string{"", "", lastFlags} {
		workers = append(workers, s.workers[i].trainbot("worker tcp://%s --master-timeout 3s "+flags, s.master.address))
	}
	master = s.master.spawn(words(
		"%s -f %s/locustfile.py --master --headless --only-summary --expect-workers 3 --host %s --credentials %s",
		s.locust, s.dir, "ws://"+s.server.address+":8080/?token={token}", tokens)...)
	master.await("users: 6 workers: 3")
	master.await("all have been checked")
	return master, workers
}

// cutAndRestore takes the first worker off the network until the master misses it. It returns how long its bots were
// gone at least and at most.
func (s site) cutAndRestore(master, worker *process) (least, most time.Duration) {
	before := time.Now()
	s.workers[0].cut()
	cut := time.Now()
	master.await("was lost with its 2 bots")
	worker.await("stopped all bots")
	least = time.Since(cut)
	s.workers[0].restore()
	worker.await("ready as worker")
	master.await("users: 6 workers: 3")
	return least, time.Since(before)
}

// botSeconds reads the master's last word on coverage.
func botSeconds(t *testing.T, master *process) (checked, lostByServer, lostWithWorkers float64) {
	line := regexp.MustCompile(`bot-seconds: \d.*`).FindString(master.seen.String())
	_, err := fmt.Sscanf(line, "bot-seconds: %f checked, %f not served by the server, %f lost with workers",
		&checked, &lostByServer, &lostWithWorkers)
	require.NoError(t, err, master.seen.String())
	return checked, lostByServer, lostWithWorkers
}

func TestAcrossMachinesACutLinkCostsCoverageAndCredentialsAreSealed(t *testing.T) {
	s := newSite(t)
	s.master.copyPackets(s.dir + "/master.packets")
	s.server.copyPackets(s.dir + "/server.packets")
	master, workers := s.start("")
	least, most := s.cutAndRestore(master, workers[0])
	s.write("users", "0")
	code := master.exitCode()

	checked, lostByServer, lostWithWorkers := botSeconds(t, master)
	// Two bots were away. The master counts from their worker's last report, and may hand them to others meanwhile.
	const reportInterval = 3 * time.Second
	assert.Greater(t, lostWithWorkers, least.Seconds(), master.seen.String())
	assert.Less(t, lostWithWorkers, 2*(most+reportInterval).Seconds(), master.seen.String())
	want := 5
	if checked >= 0.9*(checked+lostByServer+lostWithWorkers) {
		want = 0
	}
	assert.Equal(t, want, code, master.seen.String())
	assert.NotContains(t, master.seen.String(), "incident", "the server is not blamed for our link")
	assert.NotContains(t, master.seen.String(), "workers: 4", "the connection that was given up stays dead")

	atMaster := textOf(t, s.dir+"/master.packets")
	assert.Contains(t, atMaster, "client_ready")
	assert.NotContains(t, atMaster, "sesame")
	for bot := range 6 {
		assert.Contains(t, textOf(t, s.dir+"/server.packets"), fmt.Sprint("token=sesame-", bot))
	}
}

func TestAcrossMachinesOneWorkersDesyncDecides(t *testing.T) {
	s := newSite(t)
	master, workers := s.start("--train-data " + trainDataFile(t, "35300", "35301"))
	workers[2].await("incident: mismatch")
	s.cutAndRestore(master, workers[0])
	s.write("users", "0")
	assert.Equal(t, 3, master.exitCode(), master.seen.String())
	assert.Contains(t, master.seen.String(), "cause physics")
	_, _, lostWithWorkers := botSeconds(t, master)
	assert.Positive(t, lostWithWorkers)
	for _, healthy := range workers[:2] {
		healthy.exitCode()
		assert.NotContains(t, healthy.seen.String(), "mismatch")
	}
}
