package main

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/jobs/locust"
)

// packJob does what the locustfile does, and opens the job as a worker would.
func packJob(t *testing.T, key locust.Key, host, flags string, values ...string) (job locust.Job, packed packedJob) {
	t.Setenv(locust.KeyVariable, string(key)+"\n")
	t.Setenv(jobHostVariable, host)
	printed := trainbot(t, "worker --pack-job "+flags, values...).requirePass(t).stdout
	require.NoError(t, json.Unmarshal([]byte(printed), &packed))
	content, err := key.Open(packed.Job)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(content, &job))
	return job, packed
}

func TestAJobWithASecretIsSealedOrRefused(t *testing.T) {
	dir := folderWith(t, "t.csv", "token\nsesame\n", "s.yaml", "vars: {a: 1}\nbots: {a: [wait: 1s]}",
		"hidden.yaml", "vars: {a: sesame}\nbots: {a: [wait: 1s]}")
	for _, c := range []struct{ host, flags, named, shown string }{
		{"ws://ann:sesame@game/a", "", "--host", "ws://game/a"},
		{"ws://game/?n={bot}&key=sesame", "", "--host", "ws://game/"},
		{"ws://game/#sesame", "", "--host", "ws://game/"},
		{"ws://ann:sesame/%@game", "", "--host", "[hidden]"},
		{"ws://game", "--header X-Room:sesame", "--header", "ws://game"},
		{"ws://game/?t={token}", "--credentials %s/t.csv", "--credentials", "ws://game/?t={token}"},
		{"ws://game", "--scenario %s/s.yaml --var a=sesame", "--var", "ws://game"},
		{"ws://game", "--scenario %s/hidden.yaml", "--scenario", "ws://game"},
	} {
		t.Setenv(locust.KeyVariable, " ")
		t.Setenv(jobHostVariable, c.host)
		refused := trainbot(t, "worker --pack-job "+c.flags, dir)
		assert.Equal(t, 2, refused.code, c)
		assert.Regexp(t, c.named+".*TRAINBOT_JOB_KEY", refused.stderr)
		assert.NotContains(t, refused.stdout+refused.stderr, "sesame")
		assert.Equal(t, c.shown, locust.Job{Host: c.host}.ShownHost())
	}
	job, packed := packJob(t, "a key", "ws://game/?t=sesame", "--header X-Room:sesame")
	assert.Equal(t, "ws://game/?t=sesame", job.Host)
	assert.Equal(t, "ws://game/", packed.ShownHost)
	assert.NotContains(t, packed.Job, "sesame")
}

func TestAHarmlessJobNeedsNoKey(t *testing.T) {
	scenario := filepath.Join(folderWith(t, "s.yaml", "vars: {a: 1}\nbots: {a: [wait: 1s]}"), "s.yaml")
	flags := "--scenario %s --var a=5 --seed 3 --profile player --storm-at 5s --net latency=9ms --insecure --label a=b"
	job, _ := packJob(t, "", "wss://game/a?bot={bot}&token={token}", flags, scenario)
	assert.Len(t, job.Flags, 7)
}

func TestAnOlderLocustfileGetsNoJob(t *testing.T) {
	refused := trainbot(t, "worker --pack-job --seed 1")
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "trainbot worker --locustfile")
}
