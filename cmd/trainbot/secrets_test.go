package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/captured"
	"example.com/trainbot/protocol"
)

// plantedSecret finds the start of any secret of this test. That is too short to be hidden as a piece of another
// secret, so each must be hidden for its own sake.
var plantedSecret = regexp.MustCompile(`Zq7x_[ -~]{0,30}`)

// secretRun is one command line, in which $NAME stands for one of secretWorld's values.
type secretRun struct {
	line string
	// shows is in its output or its files, which proves that it came as far as the secrets.
	shows string
	env   []string
}

// secretRuns has rows for every command. They run in order in one folder, so a row can read what earlier ones wrote.
var secretRuns = []secretRun{
	{line: "load $URL $LOGIN --bots 2 --ticks 30 --record load/whole.tbrec --out load", shows: "echo Bearer [hidden]"},
	{line: "load --config config.yaml --record config/whole.tbrec --out config", shows: "echo Basic [hidden]"},
	{line: "load $URL/refuse $LOGIN --bots 1 --duration 300ms --out refused", shows: "echo Bearer [hidden]"},
	{
		line:  "soak --bots 1 --ticks 15 --scenario vars.yaml --record soak/whole.tbrec --out soak",
		shows: "echo Bearer [hidden]",
		env: []string{
			"TRAINBOT_URL=$PLAIN_URL",
			"TRAINBOT_HEADER=Authorization: Bearer Zq7x_inVariable",
			"TRAINBOT_VAR=given=Zq7x_varInVariable",
		},
	},
	{line: "check $URL/refuse $LOGIN --out check", shows: "echo Bearer [hidden]"},
	{line: "play vars.yaml --var given=Zq7x_var --server-cmd $COMMAND --out p", shows: "-p [hidden]", env: inherited},
	{line: "play driving --server-cmd $FAILING_COMMAND --out failed", shows: "-p [hidden]", env: inherited},
	{line: "soak --server-cmd $FAILING_COMMAND --duration 1s --out soak-cmd", shows: "-p [hidden]", env: inherited},
	{line: "check --server-cmd $FAILING_COMMAND --out check-cmd", shows: "-p [hidden]", env: inherited},
	{line: "hunt --server-cmd $FAILING_COMMAND --jobs 1 --out hunt", shows: "-p [hidden]", env: inherited},
	{line: "tap $PLAIN_URL --header X-Key:Zq7x_tap --duration 1ms --out tap", shows: "no client connected"},
	{line: "replay load --out replayed", shows: "verdict"},
	{line: "replay load/whole.tbrec --print-trace", shows: "echo Bearer"},
	{line: "view load/whole.tbrec --out page.html", shows: "echo Bearer"},
	{line: "replay session.pcap --out captured", shows: "session-1 left"},
	{line: "replay session.pcap --print-trace", shows: "echo Bearer"},
	{line: "view session.pcap --out captured.html", shows: "echo Bearer"},
	{line: "compare load config --out compared", shows: "settings differ"},

	{line: "$PLAIN_URL", shows: "unknown command"},
	{line: "load ws://me:Zq7x_un/escaped@game", shows: "malformed"},
	{line: "load --bots=$PLAIN_URL", shows: "invalid argument"},
	{line: "load", env: []string{"TRAINBOT_BOTS=$PLAIN_URL"}, shows: "is no value"},
	{line: "load -HAuthorization:Zq7x_shorthand", shows: "unknown shorthand"},
	{line: "load --header Zq7x_withoutName", shows: "--header number 1"},
	{line: "play driving --var Zq7x_withoutName", shows: "--var number 1"},
	{line: "play build-a-loop --var y=Zq7x_noNumber", shows: "trainbot: "},
	{line: "play $PLAIN_URL", shows: "there is no file"},
	{line: "replay $PLAIN_URL", shows: "[hidden]"},
	{line: "serve --listen udp://me:Zq7x_listen@127.0.0.1:0", shows: "not a known wire"},
	{line: "worker $PLAIN_URL --header X-Key:Zq7x_worker", shows: "trainbot: "},
}

// inherited is what a server command gets from trainbot's environment.
var inherited = []string{"https_proxy=http://Zq7x_proxyUser:Zq7x_proxyPassword@127.0.0.1:1", "VAULT=Zq7x_fromVault"}

func TestNoCommandShowsOrSavesASecret(t *testing.T) {
	t.Parallel()
	world, covered := newSecretWorld(t), map[string]bool{}
	for _, run := range secretRuns {
		covered[strings.Fields(run.line)[0]] = true
		written, shown := world.run(t, run), false
		for name, content := range written {
			text := unpacked(content)
			shown = shown || strings.Contains(text, run.shows)
			assert.Empty(t, plantedSecret.FindAllString(text, 3), "%s: in %s", run.line, name)
		}
		assert.True(t, shown, "%s: nothing says %q:\n%.2000s", run.line, run.shows, written["its output"])
	}
	for _, command := range new(app).rootCommand().Commands() {
		assert.True(t, covered[command.Name()], "add a row for %s to secretRuns", command.Name())
	}
	t.Run("a worker with a master", world.runWorker)
}

// runWorker is no row, because a worker gets its secrets from a second program.
func (w *secretWorld) runWorker(t *testing.T) {
	c := newCluster(t)
	c.key = "Zq7x_jobKey-of-the-master-and-its-worker"
	c.write("users", "1")
	worker := c.worker("--metrics-addr 127.0.0.1:0 --out " + filepath.Join(w.dir, "worker"))
	master := c.master("--host %s --credentials %s --header %s --label note=Zq7x_tokenB",
		w.values["$URL"][0], filepath.Join(w.dir, "users.csv"), "Authorization: Bearer {token}")
	_, address, _ := strings.Cut(worker.await("metrics at "), "metrics at ")
	worker.await("incident: protocol")
	answer, err := http.Get(address)
	require.NoError(t, err)
	metrics, err := io.ReadAll(answer.Body)
	require.NoError(t, errors.Join(err, answer.Body.Close()))
	c.write("users", "0")
	master.exitCode()
	worker.exitCode()

	written := w.newFiles(t)
	assert.NotEmpty(t, written)
	written["the metrics"] = metrics
	written["both logs"] = []byte(master.seen.String() + worker.seen.String())
	for name, content := range written {
		assert.Empty(t, plantedSecret.FindAllString(unpacked(content), 3), name)
	}
}

// secretWorld is a folder of inputs that hold secrets, and a server that repeats all that it has been sent.
type secretWorld struct {
	dir    string
	values map[string][]string
	seen   map[string]bool
}

func newSecretWorld(t *testing.T) *secretWorld {
	server := strings.Replace(echoingGateway(t), "//", "//Zq7x_userName:Zq7x_pass%2Fword@", 1)
	const query = "?user=bob@corp.example&key=Zq7x_query%2B1"
	logs := `echo "$DB_PASS" -p Zq7x_shortFlag --licence=Zq7x_flagValue "$VAULT" $https_proxy >&2; `
	command := "DB_PASS=Zq7x_envValue; " + logs
	w := &secretWorld{dir: t.TempDir(), seen: map[string]bool{}, values: map[string][]string{
		"$URL":             {server + query + "&t={token}"},
		"$URL/refuse":      {server + "/refuse" + query},
		"$PLAIN_URL":       {server + query + "#Zq7x_fragment"},
		"$COMMAND":         {command + serveCommand(t, "")},
		"$FAILING_COMMAND": {command + "exit 1"},
		"$LOGIN": {
			"--credentials", "users.csv", "--header", "Authorization: Bearer {token}",
			"--header", "Cookie: sid=Zq7x_cookie", "--label", "note=Zq7x_cookie",
		},
	}}
	basic := base64.StdEncoding.EncodeToString([]byte("Zq7x_basicUser:Zq7x_basicPassword"))
	for name, text := range map[string]string{
		"users.csv":    "token\nZq7x_tokenA/é\nZq7x_tokenB\nZq7x_tokenC\nZq7x_tokenD\nZq7x_tokenE\nZq7x_tokenOfNoBot\n",
		"config.yaml":  "url: " + server + query + "\nheader: {Authorization: Basic " + basic + "}\nbots: 1\nticks: 12",
		"session.pcap": captureWithSecrets(t),
		"vars.yaml": "vars: {own: Zq7x_inScenario, given: ''}\nbots:\n  a:\n    - wait: 5 ticks\n" +
			"    - expect: own + given == 'x${own}'\n",
	} {
		w.seen[name] = true
		require.NoError(t, os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
	}
	return w
}

// captureWithSecrets is a session whose server repeats the tokens of the upgrade, and the player's identity.
func captureWithSecrets(t *testing.T) string {
	var file bytes.Buffer
	const rawIP = 101
	client, server := captured.New(&file, rawIP).Connect(50000, 8080)
	client.Send([]byte("GET /?key=Zq7x_capturedQuery HTTP/1.1\r\nHost: game\r\nUpgrade: websocket\r\n" +
		"Connection: Upgrade\r\nAuthorization: Bearer Zq7x_capturedToken\r\nCookie: sid=Zq7x_sentCookie\r\n\r\n"))
	server.Send([]byte("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"))
	message := func(data []byte) []byte {
		return append(binary.BigEndian.AppendUint64([]byte{0x82, 127}, uint64(len(data))), data...)
	}
	hello := &protocol.Handshake{Identity: "steam:Zq7x_identity"}
	request := protocol.CBOR.EncodeCall(hello.Tag(), 1, hello)
	client.Send(append([]byte{0x82, 0x80 | byte(len(request)), 0, 0, 0, 0}, request...)) // with a mask of zeros
	welcome := &protocol.HandshakeReply{Accepted: &protocol.Player{ID: 1}}
	server.Send(message(protocol.CBOR.EncodeCall(hello.Tag(), 1, welcome)))
	trace := fixture.LoadTrace(t, "dead-ends-reversal")
	const said = "echo Bearer Zq7x_capturedToken Zq7x_capturedQuery Zq7x_sentCookie Zq7x_identity"
	join := []protocol.Message{&protocol.TrainData{Text: trace.Data.Text()}, trace.Rails, trace.Trains}
	echoes := []protocol.Message{&protocol.Notification{MessageID: said}, &protocol.Unknown{Name: "va:event:" + said}}
	for _, event := range slices.Concat(join, trace.Events[:10], echoes, trace.Events[10:20]) {
		server.Send(message(protocol.CBOR.EncodeEvent(event)))
	}
	client.Send([]byte{0x88, 0x80, 0, 0, 0, 0}) // a close
	return file.String()
}

// echoingGateway repeats what each bot has sent, and with it other bots' tokens, wherever a server can put text.
func echoingGateway(t *testing.T) string {
	address, _ := gateway{
		refuse: func(w http.ResponseWriter, r *http.Request) bool {
			refused := r.URL.Path == "/refuse"
			if refused {
				http.Error(w, echoOf(r), http.StatusServiceUnavailable)
			}
			return refused
		},
		forward: func(bot *websocket.Conn, r *http.Request, n int, frame []byte) []byte {
			send := func(event protocol.Message) {
				_ = bot.Write(r.Context(), websocket.MessageBinary, protocol.CBOR.EncodeEvent(event))
			}
			if n == 8 {
				send(&protocol.Notification{MessageID: echoOf(r)})
				send(&protocol.Unknown{Name: "va:event:" + r.Header.Get("Authorization")})
			}
			if n == 24 && r.URL.Query().Get("t") != "" {
				return []byte(echoOf(r)) // it does not decode, so there is an incident with its recording and page
			}
			return frame
		},
	}.start(t)
	return address
}

func echoOf(r *http.Request) string {
	user, password, _ := r.BasicAuth()
	said := fmt.Sprintln("echo", r.Header.Get("Authorization"), r.Header.Get("Cookie"), user, password, r.URL.RawQuery)
	if r.URL.Query().Has("t") {
		said += " Zq7x_tokenB Zq7x_tokenOfNoBot " + url.QueryEscape("Zq7x_tokenA/é")
	}
	asJSON, _ := json.Marshal(r.URL.Query())
	return said + string(asJSON)
}

// run returns a command's output and the files that it wrote. It has a process of its own, or it would know the
// secrets of the runs before it.
func (w *secretWorld) run(t *testing.T, run secretRun) map[string][]byte {
	var args []string
	for word := range strings.FieldsSeq(run.line) {
		if values, whole := w.values[word]; whole {
			args = append(args, values...)
		} else {
			args = append(args, w.withURL(word))
		}
	}
	self, err := os.Executable()
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Dir, cmd.Env = w.dir, append(os.Environ(), beTrainbot+"=1")
	for _, variable := range run.env {
		cmd.Env = append(cmd.Env, w.withURL(variable))
	}
	output, _ := cmd.CombinedOutput() // most rows fail on purpose
	require.NoError(t, ctx.Err(), run.line)
	written := w.newFiles(t)
	written["its output"] = output
	return written
}

func (w *secretWorld) withURL(text string) string {
	return strings.ReplaceAll(text, "$PLAIN_URL", w.values["$PLAIN_URL"][0])
}

func (w *secretWorld) newFiles(t *testing.T) map[string][]byte {
	files, folder := map[string][]byte{}, os.DirFS(w.dir)
	require.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || w.seen[path] {
			return err
		}
		w.seen[path] = true
		files[path], err = fs.ReadFile(folder, path)
		return err
	}))
	return files
}

var (
	base64Text = regexp.MustCompile(`[A-Za-z0-9+/]{16,}`)
	zstdStart  = []byte{0x28, 0xb5, 0x2f, 0xfd}
)

// unpacked returns content, followed by all that is packed in it as base64, gzip or zstd, at any depth.
func unpacked(content []byte) string {
	var inside [][]byte
	for _, text := range base64Text.FindAll(content, -1) {
		plain, _ := base64.RawStdEncoding.AppendDecode(nil, text) // as far as it goes
		inside = append(inside, plain)
	}
	if reader, err := gzip.NewReader(bytes.NewReader(content)); err == nil {
		plain, _ := io.ReadAll(reader)
		inside = append(inside, plain)
	}
	for _, block := range bytes.Split(content, zstdStart)[1:] {
		reader, _ := zstd.NewReader(io.MultiReader(bytes.NewReader(zstdStart), bytes.NewReader(block)))
		plain, _ := io.ReadAll(reader) // the next block's own header follows the frame
		reader.Close()
		inside = append(inside, plain)
	}
	all := bytes.Clone(content)
	for _, plain := range inside {
		all = append(append(all, '\n'), unpacked(plain)...)
	}
	return string(all)
}

func TestUnpackedReadsRecordingsAndPages(t *testing.T) {
	dir := t.TempDir()
	recording, page := filepath.Join(dir, "a.tbrec"), filepath.Join(dir, "a.html")
	const name = "only-in-the-packed-header"
	simulated(t, "load --bots 1 --ticks 5 --tps 200 --name-prefix %s --record %s", name, recording)
	trainbot(t, "view %s --out %s", recording, page).requirePass(t)
	for _, path := range []string{recording, page} {
		content := contentOf(t, path)
		assert.Greater(t, strings.Count(unpacked([]byte(content)), name), strings.Count(content, name), path)
	}
}
