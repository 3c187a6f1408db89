package sim_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

var updateManual = flag.Bool("update-manual", false, "write the worked vectors into docs/")

var vectorBlock = regexp.MustCompile(`(?s)<!-- vector: ([a-z ]+) -->\n.*?<!-- end -->`)

// Each vector is worked out step by step here, and has to end on what package sim or protocol gives.
func TestTheManualsVectorsAreTrue(t *testing.T) {
	unused := map[string]func(*testing.T) string{
		"handshake": handshakeVector, "train data": func(*testing.T) string { return exampleData },
		"rail snapshot":  railSnapshotVector,
		"train snapshot": trainSnapshotVector, "bundle": bundleVector, "steps": stepsVector, "ticks": ticksVector,
		"guid": guidVector, "node chains": nodeChainsVector, "rail hash": railHashVector, "train hash": trainHashVector,
		"fnv": fnvVector,
	}
	for _, page := range []string{"wire.md", "motion.md", "hashes.md"} {
		path := filepath.Join(fixture.Root(), "docs", "spec", page)
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		want := vectorBlock.ReplaceAllStringFunc(string(content), func(block string) string {
			name := vectorBlock.FindStringSubmatch(block)[1]
			require.Contains(t, unused, name)
			defer delete(unused, name)
			return "<!-- vector: " + name + " -->\n```\n" + strings.TrimRight(unused[name](t),
				"\n") + "\n```\n<!-- end -->"
		})
		if *updateManual {
			require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		} else {
			assert.Equal(t, want, string(content), "go test ./sim -run ManualsVectors -update-manual rewrites %s", page)
		}
	}
	assert.Empty(t, unused)
}

func TestTheManualsListingsAgreeWithTheGame(t *testing.T) {
	python := fixture.Needs(t, "python3")
	out, err := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "run_listings.py"),
		fixture.Root()).CombinedOutput()
	require.NoError(t, err, string(out))
	t.Log(string(out))
}
