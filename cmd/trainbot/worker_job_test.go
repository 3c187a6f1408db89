package main

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/jobs/locust"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/scenarios"
)

// workerWith is a worker that has these flags of its own.
func workerWith(t *testing.T, args ...string) locust.Side {
	flags := config.Bind(new(settings.Job))
	require.NoError(t, flags.Parse(args))
	return locust.Side{Flags: flags, Bundled: scenarios.Bundled()}
}

func TestAJobCarriesEveryIncludeAndFileToAWorker(t *testing.T) {
	master := folderWith(t, "mods/a/master/train.json", world.TrainData().Text(), "mods/a/big.png", "",
		"lib/1.yaml", "- include: >-\n    2.yaml", "lib/2.yaml", "- wait: 1s", "lib/3 #.yaml", "- wait: 1s",
		"lib/4.yaml", "- wait: 1s")
	scenario := `{"seed": 9, "vars": {"n": 1, "file": &f "../lib/3 #.yaml"},
		"bots": {"a": [{"Include": "..\\lib\\${n}.yaml"}, {"include": *f},
		{"include": "` + filepath.ToSlash(master) + `/lib/${m}.yaml"}]}}`
	t.Chdir(master)
	require.NoError(t, os.Mkdir("ci", 0o700))
	require.NoError(t, os.WriteFile("ci/s.yaml", []byte(scenario), 0o600))
	job, _ := packJob(t, "a key", "ws://127.0.0.1:1",
		"--scenario ./ci/s.yaml --var m=4 --train-data mods --stall-after 7s --header %s", "A: master's")
	job.Worker = 2
	assert.Len(t, job.Files, 6)

	t.Chdir(t.TempDir())
	require.NoError(t, os.RemoveAll(master))
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	own := workerWith(t, "--stall-after=1s", "--join-timeout=3s", "--header=B: worker's")
	spec, inEffect, err := own.Unpack(job)
	require.NoError(t, err)
	assert.Len(t, spec.Scenario.Files, 5)
	assert.Equal(t, world.TrainData().Digest(), spec.Bot.TrainData.Digest())
	assert.Equal(t, []time.Duration{7 * time.Second, 3 * time.Second},
		[]time.Duration{spec.Bot.StallAfter, spec.Bot.JoinTimeout})
	assert.Equal(t, uint64(2<<32+9), spec.Bot.Seed)
	assert.Equal(t, []string{"(hidden)", "(hidden)"}, inEffect["header"])
	assert.Equal(t, "mods/a/master/train.json", inEffect["train-data"])
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestAJobCannotNameTheWorkersOwnFiles(t *testing.T) {
	steps := filepath.Join(folderWith(t, "steps.yaml", "- wait: 1s"), "steps.yaml")
	for want, job := range map[string]locust.Job{
		"did not send this file": {Flags: map[string][]string{"train-data": {trainDataFile(t)}}},
		"cannot include it": {Flags: map[string][]string{"scenario": {"s"}},
			Files: locust.Files{"s": []byte("bots: {a: [include: '" + steps + "']}")}},
		"no flag --record": {Flags: map[string][]string{"record": {"x"}}},
	} {
		job.Host = "ws://127.0.0.1:1"
		_, _, err := workerWith(t).Unpack(job)
		assert.ErrorContains(t, err, want)
	}
}

func TestAJobCarriesTheMasterDataThatItsScenarioNeeds(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS("mod/master", world.MasterFolder()))
	require.NoError(t, os.Remove("mod/master/buildMenu.json")) // a mod need not have it
	pack := func(scenario string) locust.Job {
		job, _ := packJob(t, "", "ws://127.0.0.1:1", "--train-data mod --scenario "+scenario)
		return job
	}
	assert.Len(t, pack("driving").Files, 1)
	job := pack("build-a-loop")
	assert.Len(t, job.Files, 4)
	require.NoError(t, os.RemoveAll("mod"))
	_, _, err := workerWith(t).Unpack(job)
	require.NoError(t, err)
	job.Files["mod/master/blocks.json"] = []byte("{")
	_, _, err = workerWith(t).Unpack(job)
	assert.ErrorContains(t, err, "mod/master/blocks.json")
}

func TestCredentialsAndTheirPlaceholdersMayLieOnDifferentSides(t *testing.T) {
	tokens := filepath.Join(folderWith(t, "t.csv", "token\nx\n"), "t.csv")
	packJob(t, "a key", "", "--header A:{token}")
	own := workerWith(t, "--credentials", tokens)
	err := own.Check()
	require.NoError(t, err)
	_, _, err = own.Unpack(locust.Job{Host: "ws://127.0.0.1:1/{token}"})
	require.NoError(t, err)
	header := map[string][]string{"header": {"A: {token}"}}
	_, _, err = own.Unpack(locust.Job{Host: "ws://127.0.0.1:1", Flags: header})
	require.NoError(t, err)
	_, _, err = own.Unpack(locust.Job{Host: "ws://127.0.0.1:1"})
	assert.ErrorContains(t, err, "nothing uses this file")
}
