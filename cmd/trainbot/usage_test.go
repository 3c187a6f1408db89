package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadInputExitsTwoAndNamesTheCause(t *testing.T) {
	for line, cause := range map[string]string{
		"hunt ws://127.0.0.1:1/?token=hunter2":             "--server-cmd",
		"ws://127.0.0.1:1/?token=hunter2":                  "unknown command",
		"serve ws://me:hunter2@127.0.0.1:1":                "127.0.0.1:1",
		"worker ws://me:hunter2@127.0.0.1:1":               "tcp://HOST:5557",
		"play driving ws://127.0.0.1:1/?token=hunter2":     "no bundled scenario",
		"replay ws://127.0.0.1:1/?token=hunter2":           "127.0.0.1:1",
		"view ws://127.0.0.1:1/?token=hunter2":             "127.0.0.1:1",
		"compare old.json ws://127.0.0.1:1/?token=hunter2": "name a summary",
		"load ${GAME}":                                 "does not expand variables",
		"lod":                                          "load",
		"load --bots 0":                                "at least 1",
		"load --bots many":                             "--bots",
		"load --bots 99999999":                         "99999999 bots need",
		"load --duration 10":                           "missing unit",
		"load --ticks 0":                               "at least 1",
		"load 127.0.0.1:1":                             "ws://HOST:PORT",
		"load tcp://127.0.0.1:1":                       "mods/<mod>/master/train.json",
		"load ws://127.0.0.1:1 --trains 3":             "embedded server",
		"load --train-data nowhere.json":               "nowhere.json",
		"load --threshold lag:max<1s":                  "no metric is called",
		"load --stage 30:500":                          "DURATION:BOTS",
		"load --stage 1s:5 --bots 5":                   "cannot go with",
		"load --find-capacity --max-bots 5":            "--threshold",
		"load --fault spede@5":                         "no fault is called",
		"load --fault pause@5":                         "needs a duration",
		"load --world moon":                            "network, line, loop",
		"load --skip-event gear":                       "TAG:TICKKEY:SEQKEY",
		"load --local-ips nope":                        "not an IP address",
		"load --header hunter2":                        "number 1",
		"load --verify order --actions":                "needs the world",
		"load --verify order --scenario driving":       "does not simulate",
		"serve --listen wss://127.0.0.1:0":             "proxy",
		"serve --trains -1":                            "0 to 20000",
		"replay":                                       "one PATH",
		"replay nowhere.tbrec":                         "nowhere.tbrec",
		"play":                                         "--list",
		"play drivng":                                  "driving",
		"play driving --var target":                    "NAME=VALUE",
		"play driving junction --check --var target=x": "driving.yaml:10:",
		"worker master:5557":                           "tcp://HOST:5557",
	} {
		o := trainbot(t, line)
		assert.Equal(t, 2, o.code, line)
		assert.Contains(t, o.stderr, cause, line)
		assert.NotContains(t, o.stderr, "hunter2")
		assert.Empty(t, o.stdout, line)
	}
	assert.NoDirExists(t, defaultOutDir)
}

func TestHelpVersionAndCompletion(t *testing.T) {
	for _, command := range []string{"", "load", "soak", "play", "replay", "serve", "worker"} {
		assert.Contains(t, trainbot(t, command+" --help").requirePass(t).stdout, "Examples:\n  trainbot "+command)
	}
	assert.Contains(t, trainbot(t, "--version").stdout, "trainbot version")
	assert.Contains(t, trainbot(t, "completion bash").stdout, "__start_trainbot")
	assert.Contains(t, trainbot(t, "__complete play j").stdout, "junction")
	assert.Contains(t, trainbot(t, "__complete load --verify %s", "").stdout, "hash\norder\n")
	assert.Contains(t, trainbot(t, "play --list").stdout, "two-drivers")
}

func TestPlayTakesFoldersAndAFailedCheckExitsOne(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.yaml": "bots: {x: [include: steps.yaml]}",
		"b.YML": "bots: {x: [expect: tick > 5]}", "steps.yaml": "- wait: 1s"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	assert.Contains(t, trainbot(t, "play --check %s", dir).requirePass(t).stdout, "b.YML: ok")
	o := summarised(t, "play %s", dir)
	assert.Equal(t, 1, o.code)
	require.Len(t, o.Scenarios, 2)
	assert.True(t, o.Scenarios[0].Passed)
	assert.Contains(t, o.stderr, "saw tick = 0")
}
