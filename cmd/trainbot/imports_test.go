package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/fixture"
)

// imports gives each package's direct imports, or with "Deps" all that it links. Ours are named from the module's root.
func imports(t *testing.T, field string) map[string][]string {
	all := map[string][]string{}
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")
	list.Dir = fixture.Root()
	listing, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(strings.ReplaceAll(string(listing), "example.com/trainbot/", "./")) {
		paths := strings.Fields(line)
		all[paths[0]] = paths[1:]
	}
	return all
}

// docs/contributing.md gives the reasons.
func TestImportRules(t *testing.T) {
	direct, linked := imports(t, "Imports"), imports(t, "Deps")
	for name, allowed := range map[string]string{
		"./protocol": "", "./buffer": "", "./sim/lane": "", "./sim": "./protocol", "./internal/cohort": "./protocol ./sim",
		"./reconcile": "./protocol ./buffer ./sim ./sim/lane ./internal/cohort",
	} {
		require.Contains(t, linked, name)
		for _, path := range linked[name] {
			assert.True(t, !strings.HasPrefix(path, "./") || slices.Contains(strings.Fields(allowed), path), "%s links %s", name, path)
		}
	}
	for name, forbidden := range map[string]string{
		"./client":           "./internal/run ./internal/observe ./internal/server",
		"./internal/server":  "./client ./reconcile",
		"./internal/run":     "./internal/report ./internal/verdict",
		"./internal/verdict": "./internal/report ./internal/run ./client",
		"./internal/report":  "./internal/run ./internal/behave/script ./internal/server",
	} {
		require.Contains(t, linked, name)
		for path := range strings.FieldsSeq(forbidden) {
			assert.NotContains(t, linked[name], path, name)
		}
	}
	for _, name := range []string{"./buffer", "./sim", "./reconcile", "./internal/cohort"} {
		for _, path := range []string{"os", "net", "time", "context", "math/rand", "math/rand/v2", "log"} {
			assert.NotContains(t, direct[name], path, "%s is a pure state machine", name)
		}
	}
	for name, paths := range linked {
		if strings.HasPrefix(name, "./internal/") {
			assert.False(t, slices.Contains(paths, "./scenarios") || slices.Contains(paths, "./swarm"), "%s links a public face of the engine", name)
		}
		if name != "./cmd/trainbot" && name != "./internal/report/live" {
			assert.NotRegexp(t, "prometheus|lipgloss", strings.Join(paths, " "), name)
		}
	}
}
