package scenarios_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.yaml.in/yaml/v3"

	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/scenarios"
	"example.com/trainbot/scenarios/testserver"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func bundled(t *testing.T) []string {
	names, err := fs.Glob(scenarios.Bundled(), "*.yaml")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(names), 8)
	return names
}

func TestBundledScenariosPassOnBothWiresAndEndTheSameEachTime(t *testing.T) {
	for _, name := range bundled(t) {
		for _, wire := range fixture.Size([]string{"tcp"}, []string{"ws", "tcp"}, []string{"ws", "tcp"}) {
			options := scenarios.Options{Files: scenarios.Bundled(), Wire: wire}
			first, second := scenarios.Test(t, name, options), scenarios.Test(t, name, options)
			assert.Equal(t, fmt.Sprint(first.EndTick, first.EndHash), fmt.Sprint(second.EndTick, second.EndHash), name)
		}
	}
}

// Saved scenarios are a promise, so these files are never edited.
func TestSavedScenariosStillPass(t *testing.T) {
	paths, err := filepath.Glob(fixture.Path("scenarios/v*/*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		assert.Equal(t, "pass", scenarios.Test(t, path, scenarios.Options{}).Verdict)
	}
}

func TestManyRunsOfARaceForSeatsEndOnOneTickAndHash(t *testing.T) {
	endings := map[string]int{}
	for range fixture.Size(10, 25, 100) {
		result := scenarios.Test(t, fixture.Path("scenarios/v1/scramble.yaml"), scenarios.Options{Seed: 7})
		endings[fmt.Sprint(result.EndTick, result.EndHash)]++
	}
	assert.Len(t, endings, 1)
	other := scenarios.Test(t, fixture.Path("scenarios/v1/scramble.yaml"), scenarios.Options{Seed: 8})
	assert.NotContains(t, endings, fmt.Sprint(other.EndTick, other.EndHash))
}

func TestAScenarioPlaysAgainstAURL(t *testing.T) {
	server := testserver.New(t, testserver.Options{World: "line", Trains: 1, Parked: true, TPS: 200})
	result := scenarios.Test(t, fixture.Path("scenarios/v1/starts-a-train.yaml"),
		scenarios.Options{Server: server.GameURL, TrainData: server.TrainData()})
	assert.Empty(t, result.EndHash)
}

func TestAnUnexpectedIncidentDoesNotPass(t *testing.T) {
	const text = "world: {faults: [skip-id@30]}\nexpect_incident: mismatch\nbots: {a: [wait: 5s]}"
	files, out := fstest.MapFS{"s": {Data: []byte(text)}}, t.TempDir()
	result, err := scenarios.Run(t.Context(), "s", scenarios.Options{Files: files, Out: out})
	require.ErrorIs(t, err, scenarios.ErrNotPassed)
	assert.ErrorContains(t, err, "gap at tick 30")
	assert.Equal(t, "desync", result.Verdict)
	assert.FileExists(t, filepath.Join(out, "incident-1.tbrec"))
}

func TestTheSchemaFitsTheLanguage(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(scenarios.Schema()))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	schema, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	validate := func(source []byte) error {
		var tree any
		require.NoError(t, yaml.Unmarshal(source, &tree))
		text, err := json.Marshal(tree)
		require.NoError(t, err)
		instance, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		require.NoError(t, err)
		return schema.Validate(instance)
	}
	for _, name := range bundled(t) {
		source, err := fs.ReadFile(scenarios.Bundled(), name)
		require.NoError(t, err)
		assert.NoError(t, validate(source), name)
	}
	assert.Error(t, validate([]byte("bots: {a: [{eventually: x}]}")))

	var parsed struct {
		Defs map[string]json.RawMessage `json:"$defs"`
	}
	require.NoError(t, json.Unmarshal(scenarios.Schema(), &parsed))
	reference, err := os.ReadFile("../docs/scenarios.md")
	require.NoError(t, err)
	for _, verb := range scenario.Verbs() {
		assert.Contains(t, parsed.Defs, verb)
		assert.True(t, bytes.Contains(reference, []byte("| `"+verb)), "the docs lack %s", verb)
	}
}

func ExampleRun() {
	options := scenarios.Options{Files: scenarios.Bundled(), Vars: map[string]string{"target": "5"}}
	result, err := scenarios.Run(context.Background(), "driving.yaml", options)
	fmt.Println(result.Verdict, err)
	// Output: pass <nil>
}
