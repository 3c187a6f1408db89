package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/scenarios"
	"example.com/trainbot/swarm"
)

const (
	waitingScenario = "name: waits\nworld: {preset: line, trains: 1}\nbots:\n  a:\n    - wait: 1s\n"
	// unreachable is never dialled, since each command that has it is refused first.
	unreachable = "ws://127.0.0.1:1"
)

func putFile(t *testing.T, path, text string) {
	require.NoError(t, userfile.Write(path, []byte(text)))
}

func textOf(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// filesUnder gives the text of each file by its path below a folder.
func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = textOf(t, filepath.Join(dir, name))
		}
		return err
	}))
	return files
}

// inNewFolder moves the test to a folder that has waits.yaml, which passes, and fails.yaml, which desyncs.
func inNewFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "waits.yaml", waitingScenario)
	putFile(t, "fails.yaml", strings.Replace(waitingScenario, "1s", "3s", 1))
}

func mustExit(t *testing.T, code int, line string) outcome {
	t.Helper()
	o := trainbot(t, line)
	require.Equal(t, code, o.code, "%s\n%s%s", line, o.stdout, o.stderr)
	return o
}

const failingPlay = "play fails.yaml --fault speed@10"

// inputKind is a way to give a command a file. In its words, IN is the file and DIR is its folder.
type inputKind struct{ words, text string }

func inputsOfCommands(t *testing.T) map[string][]inputKind {
	mustExit(t, 3, failingPlay+" --out made")
	summary, recording := textOf(t, "made/summary.json"), textOf(t, "made/incident-1.tbrec")
	config := inputKind{"--config IN", "{}\n"}
	trainData := inputKind{"--train-data IN", world.TrainData().Text() + "\n"}
	includes := inputKind{"", "- wait: 1s\n"}
	network := []inputKind{
		config, trainData, {"--credentials IN", "token\nabcd1234\n"},
		{"--ca IN", "a certificate"}, {"--cert IN", "a certificate"}, {"--key IN", "a key"},
		{"--config names-input.yaml", trainData.text},
	}
	swarm := append(slices.Clone(network),
		inputKind{"--scenario IN", waitingScenario}, inputKind{"--scenario includes.yaml", includes.text},
		inputKind{"--players IN", "a packet log"}, inputKind{"--players DIR", "a packet log"})
	offline := []inputKind{{"IN", recording}, {"IN", "{}\n"}, {"made --train-data IN", trainData.text}}
	return map[string][]inputKind{
		"load": swarm, "soak": swarm, "check " + unreachable: network,
		"hunt": append(slices.Clone(network),
			inputKind{"--from IN", waitingScenario}, inputKind{"--from includes.yaml", includes.text}),
		"play waits.yaml": append(slices.Clone(network),
			inputKind{"IN", waitingScenario}, inputKind{"DIR", waitingScenario},
			inputKind{"includes.yaml", includes.text}),
		"tap " + unreachable: slices.DeleteFunc(slices.Clone(network), func(in inputKind) bool {
			return strings.HasPrefix(in.words, "--credentials")
		}),
		"replay": append(slices.Clone(offline), inputKind{"made --against IN", "{}\n"}), "view": offline,
		"compare": {{"IN made", summary}, {"made IN", summary}}, "serve": {config, {"--recording IN", recording}},
	}
}

// outputFlagsOf finds a command's outputs by their help, so that a new one cannot be left out of the plan unnoticed.
func outputFlagsOf(t *testing.T, command string) (flags []*pflag.Flag) {
	cmd, _, err := new(app).rootCommand().Find(strings.Fields(command))
	require.NoError(t, err)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		verb, _, _ := strings.Cut(flag.Usage, " ")
		if config.IsPath(flag) && (verb == "write" || verb == "record") {
			flags = append(flags, flag)
		}
	})
	require.NotEmpty(t, flags, command)
	return flags
}

func TestEveryOutputRefusesEveryInput(t *testing.T) {
	inNewFolder(t)
	for command, inputs := range inputsOfCommands(t) {
		file := "in/junit.xml" // a name that --out DIR writes
		if command == "compare" {
			file = "in/compare.json"
		}
		putFile(t, "names-input.yaml", "train-data: "+file+"\n")
		putFile(t, "includes.yaml", "bots:\n  a:\n    - include: "+file+"\n")
		for _, input := range inputs {
			for _, flag := range outputFlagsOf(t, command) {
				given := strings.NewReplacer("IN", file, "DIR", "in").Replace(input.words)
				aimAtInput(t, command+" "+given, flag, file, input.text)
			}
		}
	}
}

func aimAtInput(t *testing.T, line string, flag *pflag.Flag, file, text string) {
	for _, old := range []string{"in", "folder-link", "link", "hard-link"} {
		require.NoError(t, os.RemoveAll(old))
	}
	require.NoError(t, os.Mkdir("in", 0o700))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	require.NoError(t, os.Symlink("in", "folder-link"))
	require.NoError(t, os.Symlink(file, "link"))
	require.NoError(t, os.Link(file, "hard-link"))
	spellings := []string{file, "link", "hard-link", "folder-link/../" + file}
	if strings.Contains(flag.Usage, "`DIR`") {
		spellings = []string{file, "in", "folder-link", "./in/"}
	}
	for _, path := range spellings {
		o := mustExit(t, 2, line+" --"+flag.Name+" "+path)
		require.Contains(t, o.stderr, "--"+flag.Name+": ", line)
		require.Contains(t, o.stderr, strings.Trim(path, "./"), line)
		require.Equal(t, map[string]string{filepath.Base(file): text}, filesUnder(t, "in"), line)
	}
}

func TestOutputsThatCollideOrCannotBeWrittenAreRefused(t *testing.T) {
	inNewFolder(t)
	require.NoError(t, os.Symlink("new", "dangling"))
	for line, want := range map[string]string{
		"play --json waits.yaml fails.yaml":          "waits.yaml exists, and is not a summary",
		"soak --json new --record ./new":             "collides with",
		"soak --json dangling --record new":          "collides with",
		"soak --json new --record new/all.tbrec":     "collides with",
		"load --json r --out r":                      "collides with",
		"load --json r/junit.xml --out r":            "collides with",
		"load --json r/incident-1.tbrec --out r":     "also written by --out",
		"load --json r/earlier/1/x.json --out r":     "also written by --out",
		"compare a b --json new --markdown new":      "collides with",
		"load --json waits.yaml/summary.json":        "cannot write waits.yaml/summary.json",
		"load --json .":                              "it is a folder",
		"load --json new/":                           "it names a folder",
		"worker tcp://127.0.0.1:1 --out waits.yaml/": "cannot write waits.yaml",
	} {
		assert.Contains(t, mustExit(t, 2, line).stderr, want, line)
	}
	assert.Len(t, filesUnder(t, "."), 2)
	assert.NoDirExists(t, "r")
}

func TestOutLeavesOtherProgramsFiles(t *testing.T) {
	inNewFolder(t)
	for _, name := range []string{"summary.json", "summary.md", "junit.xml", "report.html"} {
		putFile(t, name+".d/"+name, "mine")
		assert.Contains(t, mustExit(t, 2, "play waits.yaml --out "+name+".d").stderr, name+" exists")
		mustExit(t, 2, "play waits.yaml --no-such-flag --out "+name+".d")
		assert.Equal(t, map[string]string{name: "mine"}, filesUnder(t, name+".d"))
	}
	mustExit(t, 3, failingPlay)
	putFile(t, "pages/incident-1.html", "mine")
	assert.Contains(t, mustExit(t, 2, "replay --out pages trainbot-out").stderr, "incident-1.html exists")
	mustExit(t, 3, failingPlay+" --out pages")
	assert.Equal(t, "mine", textOf(t, "pages/incident-1.html"))
	assert.FileExists(t, "pages/incident-2.html")
}

func TestAnEarlierRunIsSetAsideWhole(t *testing.T) {
	inNewFolder(t)
	mustExit(t, 3, failingPlay+" --out r --json r/extra.json")
	ofTheRun := filesUnder(t, "r")
	for range 2 {
		mustExit(t, 0, "compare r r --out r")
	}
	assert.Len(t, filesUnder(t, "r/earlier/1"), 2, "compare sets aside only its own")
	assert.Subset(t, filesUnder(t, "r"), ofTheRun)
	ofTheRun["compare.json"], ofTheRun["compare.md"] = textOf(t, "r/compare.json"), textOf(t, "r/compare.md")
	putFile(t, "r/notes.html", "mine")

	mustExit(t, 0, "play waits.yaml --out r --json r/extra.json")
	assert.Equal(t, ofTheRun, filesUnder(t, "r/earlier/2"))
	assert.Contains(t, ofTheRun["report.html"], `href="./incident-1.html#incident=`)
	assert.Contains(t, ofTheRun, "incident-1.html")
	assert.Equal(t, "mine", textOf(t, "r/notes.html"))
	assert.Contains(t, mustExit(t, 2, "replay r").stderr, "has no recording")
	mustExit(t, 3, "replay r/earlier/2")

	putFile(t, "r/earlier/2/repro-1.yaml", waitingScenario)
	assert.Contains(t, mustExit(t, 2, "play r").stderr, "has no scenario")
}

func TestARecordingThatIsReadStaysInItsFolder(t *testing.T) {
	inNewFolder(t)
	mustExit(t, 3, failingPlay+" --out r")
	first := filesUnder(t, "r")
	mustExit(t, 3, "replay r --out r")
	assert.Equal(t, first, filesUnder(t, "r/earlier/1"))
	assert.Equal(t, first["incident-1.tbrec"], textOf(t, "r/incident-1.tbrec"))
}

func TestARefusedRerunKeepsTheLastReports(t *testing.T) {
	inNewFolder(t)
	mustExit(t, 3, failingPlay+" --out night --json night.json")
	require.NoError(t, os.Link("night/incident-1.tbrec", "night.tbrec"))
	reports, summary := filesUnder(t, "night"), textOf(t, "night.json")
	o := mustExit(t, 2, "soak --out night --json night.json --record night.tbrec")
	assert.Contains(t, o.stderr, "night.tbrec exists")
	assert.Equal(t, reports, filesUnder(t, "night/earlier/1"))
	assert.Equal(t, summary, textOf(t, "night.json.earlier-1"))
}

func TestNoOldPassIsLeftAfterAUsageError(t *testing.T) {
	inNewFolder(t)
	mustExit(t, 0, "play waits.yaml --out passed")
	putFile(t, "typo.yaml", "duraton: 1s\n")
	putFile(t, "typo-with-out.yaml", "duraton: 1s\nout: r\n")
	putFile(t, "not-yaml.yaml", "bots: [1\nout: r\n")
	putFile(t, "bad.tbrec", "TBREC")
	for _, line := range []string{
		"load --config typo.yaml --out r", "load --config typo-with-out.yaml", "load --config not-yaml.yaml",
		"load --config missing.yaml --out r", "soak --no-such-flag --out r", "soak --bots many --out=r", "lod --out r",
		"play --out r", "play no-such-scenario --out r", "hunt extra --out r", "check --out r", "replay --out r",
		"replay bad.tbrec --out r", "replay missing.tbrec --out r", "load --out r --json waits.yaml",
	} {
		require.NoError(t, os.RemoveAll("r"))
		require.NoError(t, os.CopyFS("r", os.DirFS("passed")))
		mustExit(t, 2, line)
		require.NoFileExists(t, "r/summary.json", line)
		assert.Equal(t, filesUnder(t, "passed"), filesUnder(t, "r/earlier/1"), line)
	}
	t.Setenv("TRAINBOT_OUT", "passed")
	mustExit(t, 0, "play --check waits.yaml")
	mustExit(t, 2, "play --check --no-such-flag")
	assert.FileExists(t, "passed/summary.json", "a command that only prints moves nothing")
	mustExit(t, 2, "load --no-such-flag")
	assert.NoFileExists(t, "passed/summary.json")
}

func TestTwoRunsCannotShareAFolder(t *testing.T) {
	inNewFolder(t)
	first, err := userfile.Open(userfile.Request{Folder: userfile.RunFolder("--out", "r")})
	require.NoError(t, err)
	require.NoError(t, userfile.Write("r/summary.json", []byte(`{"format": 1, "verdict": "pass"}`)))
	for _, second := range []string{
		"play waits.yaml --out r", "play waits.yaml --json r/summary.json", "worker tcp://127.0.0.1:1 --out r",
	} {
		assert.Contains(t, mustExit(t, 2, second).stderr, "another trainbot is writing to r")
	}
	mustExit(t, 2, "play --no-such-flag --out r")
	assert.FileExists(t, "r/summary.json")
	first.Close()
	mustExit(t, 0, "play waits.yaml --out r")
}

func TestAReportThatFailsLaterTakesBackAPass(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	inNewFolder(t)
	mustExit(t, 5, "play waits.yaml --out r --json /dev/full")
	assert.Contains(t, textOf(t, "r/summary.json"), `"verdict": "inconclusive"`)
	mustExit(t, 5, "compare r r --markdown /dev/full")
	mustExit(t, 3, failingPlay+" --json /dev/full")
	mustExit(t, 5, "view trainbot-out --out /dev/full")
	require.NoError(t, os.Mkdir("full", 0o700))
	require.NoError(t, os.Symlink("/dev/full", "full/junit.xml"))
	mustExit(t, 5, "play waits.yaml --out full")
}

func TestARecordingThatFailsLaterTakesBackAPass(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	soak := words("soak --bots 1 --tps 200 --ticks 40 --record %s", filepath.Join(t.TempDir(), "all.tbrec"))
	p := spawn(t, "sh", append([]string{"-c", `ulimit -f 1; exec "$0" "$@"`, self}, soak...)...)
	assert.Equal(t, 5, p.exitCode())
	assert.Contains(t, p.seen.String(), "all.tbrec is incomplete")
}

func TestTheGoAPIPlansItsFolderToo(t *testing.T) {
	inNewFolder(t)
	scenarios.Test(t, "waits.yaml", scenarios.Options{Out: "r"})
	passed := filesUnder(t, "r")
	_, err := swarm.Run(t.Context(), swarm.Config{Out: "r"})
	require.ErrorContains(t, err, "must be at least 1")
	assert.Equal(t, passed, filesUnder(t, "r/earlier/1"))
	assert.NoFileExists(t, "r/summary.json")

	putFile(t, "r/junit.xml", "mine")
	_, err = scenarios.Run(t.Context(), "waits.yaml", scenarios.Options{Out: "r"})
	require.ErrorContains(t, err, "junit.xml exists")
	_, err = swarm.Run(t.Context(), swarm.Config{Bots: 1, Duration: time.Second, Out: "r"})
	require.ErrorContains(t, err, "junit.xml exists")
	assert.Equal(t, "mine", textOf(t, "r/junit.xml"))
}

func TestWhatCanBeMadeAgainIsReplaced(t *testing.T) {
	inNewFolder(t)
	mustExit(t, 3, failingPlay)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for range 2 {
		mustExit(t, 0, "view trainbot-out --out made/page.html")
		o := runUntil(ended, io.Discard, words("serve --listen ws://127.0.0.1:0 --write-train-data made/train.json"))
		require.Zero(t, o.code, o.stderr)
	}
	assert.Len(t, filesUnder(t, "made"), 2)
}
