package main

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
)

// layers lists the folders from the bottom up. A package imports only from its own layer and those before it.
var layers = [][]string{
	{"internal/base"},
	{"protocol", "buffer", "sim", "reconcile", "recording", "client", "internal/core"},
	{"internal/refserver"},
	{"internal/analysis"},
	{"internal/bots"},
	{"internal/engine"},
	{"internal/report"},
	{"internal/jobs"},
	{"swarm", "scenarios", "cmd"},
	{"internal/dev"},
}

var impure = []string{"os", "net", "time", "context", "math/rand", "log"}

// forbidden lists what a folder may not import although its layer could. The manual gives the reasons.
var forbidden = map[string][]string{
	"buffer":                    impure,
	"sim":                       impure,
	"reconcile":                 impure,
	"internal/core/sharedworld": impure,
	"internal/refserver":        {"client", "reconcile"},
	"internal/analysis":         {"net", "client", "protocol/wire", "internal/refserver"},
	"internal/report":           {"internal/bots", "internal/engine", "internal/refserver"},
}

// A program that uses the Go API must not have to link these.
var onlyForLiveReports = []string{"github.com/prometheus/client_golang", "charm.land/lipgloss"}

func TestEachFolderIsALayer(t *testing.T) {
	all := importsByFolder(t)
	require.Contains(t, all, "internal/engine")
	for folder, imports := range all {
		require.NotEqual(t, -1, layerOf(folder), "%s is in no layer", folder)
		for _, imported := range imports {
			assert.LessOrEqual(t, layerOf(imported), layerOf(folder), "%s imports %s", folder, imported)
			for ruled, banned := range forbidden {
				assert.False(t, within(folder, ruled) && within(imported, banned...), "%s imports %s", folder, imported)
			}
			if within(imported, onlyForLiveReports...) || imported == "internal/report/live" {
				assert.True(t, within(folder, "cmd", "internal/report/live"), "%s imports %s", folder, imported)
			}
		}
	}
}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(folders []string) bool { return within(name, folders...) })
}

func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// importsByFolder reads the source for every system, without its tests. Our packages are named from the module's root.
func importsByFolder(t *testing.T) map[string][]string {
	all := map[string][]string{}
	err := fs.WalkDir(os.DirFS(fixture.Root()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains([]string{"testdata", "node_modules", ".git"}, entry.Name()) && entry.IsDir() {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(fixture.Root(), name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported := strings.TrimPrefix(strings.Trim(spec.Path.Value, `"`), "example.com/trainbot/")
			all[path.Dir(name)] = append(all[path.Dir(name)], imported)
		}
		return nil
	})
	require.NoError(t, err)
	return all
}
