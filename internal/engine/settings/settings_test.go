package settings_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/bots/dial/link"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// specOf is the run of a load test whose defaults are 100 bots for 10 seconds.
func specOf(t *testing.T, args ...string) (engine.Spec, error) {
	var load settings.Load
	load.Bots, load.Duration = 100, 10*time.Second
	require.NoError(t, config.Bind(&load).Parse(args))
	return load.Spec()
}

// A tag cannot name a constant.
func TestTheTagsAgreeWithTheLibraries(t *testing.T) {
	var s settings.Scripted
	flags := config.Bind(&s)
	assert.Equal(t,
		[]time.Duration{
			client.DefaultStallAfter, client.DefaultJoinTimeout, client.DefaultMaxOutage, client.DefaultRequestTimeout,
			engine.DefaultStartTimeout,
		},
		[]time.Duration{s.StallAfter, s.JoinTimeout, s.MaxOutage, s.RequestTimeout, s.StartTimeout})
	assert.Equal(t, client.DefaultName, s.NamePrefix)
	assert.EqualValues(t, reconcile.DefaultGapWindow, s.GapWindow)
	assert.EqualValues(t, protocol.TicksPerSecond, s.TPS)
	assert.Equal(t, scenario.DefaultTrains, s.Trains)
	assert.Equal(t, world.Presets, config.Choices(flags.Lookup("world")))
	assert.Equal(t, []string{sim.Additive.String(), sim.FNV.String()}, config.Choices(flags.Lookup("hash")))
	assert.Contains(t, flags.Lookup("net").Usage, "presets "+strings.Join(link.Presets(), ", ")+" (")
	for _, name := range []string{"net", "header"} { // package swarm finds them by it
		assert.Equal(t, "Connections", config.Tag(flags.Lookup(name), "heading"))
	}
}

func TestTheLengthOfARun(t *testing.T) {
	const search = "--find-capacity --max-bots=5 --threshold=tps:avg>1"
	for line, want := range map[string]time.Duration{
		"":                              10 * time.Second,
		"--bots=5 --spawn-rate=2":       12 * time.Second,
		"--spawn-rate=2 --duration=10s": 10 * time.Second,
		"--ticks=5":                     0,
		"--stage=1s:5 --stage=2s:0":     3 * time.Second,
		search:                          0,
		search + " --duration=1m":       time.Minute,
	} {
		spec, err := specOf(t, strings.Fields(line)...)
		require.NoError(t, err, line)
		assert.Equal(t, want, spec.Duration, line)
	}
}

func TestAShellsVariableIsNotTakenForAPlaceholder(t *testing.T) {
	for arg, want := range map[string]string{
		"--url=${GAME}":             "put the whole url in TRAINBOT_URL",
		"--url=ws://${HOST}:8080":   "the url has ${HOST}, and trainbot does not expand variables",
		"--header=A: Bearer ${KEY}": "put the whole header in TRAINBOT_HEADER",
		"--header=A: {key}":         "nothing fills {key}",
	} {
		_, err := specOf(t, arg)
		assert.ErrorContains(t, err, want)
	}
	_, err := specOf(t, "--header=Price: ${bot}")
	assert.NoError(t, err)
}

func TestTrainDataIsFoundInAModFolder(t *testing.T) {
	dir := t.TempDir()
	addMod := func(name string) {
		require.NoError(t, os.CopyFS(filepath.Join(dir, "mods", name, "master"), world.MasterFolder()))
	}
	addMod("a")
	for _, inside := range []string{"", "mods", "mods/a", "mods/a/master", "mods/a/master/train.json"} {
		spec, err := specOf(t, "--train-data", filepath.Join(dir, inside))
		require.NoError(t, err)
		assert.Equal(t, world.TrainData().Digest(), spec.Bot.TrainData.Digest())
	}
	addMod("b")
	_, err := specOf(t, "--train-data", dir)
	assert.ErrorContains(t, err, "several mods")
}
