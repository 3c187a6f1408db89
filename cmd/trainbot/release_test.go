package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine/settings"
)

func TestReleasedFlagsKeepTheirMeaning(t *testing.T) {
	root, rows := new(app).rootCommand(), 0
	for line := range strings.Lines(string(fixture.Read(t, "api/v1/flags.tsv"))) {
		was := strings.Split(strings.TrimSpace(line), "\t") // command, flag, shorthand, default, type
		cmd, _, err := root.Find(was[:1])
		require.NoError(t, err)
		flag := cmd.Flags().Lookup(was[1])
		require.NotNil(t, flag, "%s --%s is gone", was[0], was[1])
		assert.Equal(t, was[:4], []string{cmd.Name(), flag.Name, flag.Shorthand, flag.DefValue})
		// The type of a flag with fixed values lists them, and it may gain more.
		assert.Subset(t, strings.Split(flag.Value.Type(), "|"), strings.Split(was[4], "|"), "%s --%s", was[0], was[1])
		rows++
	}
	assert.Greater(t, rows, 100)
}

func TestReleasedConfigKeysStillExist(t *testing.T) {
	for line := range strings.Lines(string(fixture.Read(t, "config/v1/keys.txt"))) {
		words := strings.Fields(line) // a command and its keys
		assert.Subset(t, slices.Collect(maps.Keys(configSchema(t, words[0]).Properties)), words[1:], words[0])
	}
}

// Beside each file, NAME.want has the settings and labels that the release reported for it.
func TestReleasedConfigFilesKeepTheirMeaning(t *testing.T) {
	t.Chdir(fixture.Path("config/v1"))
	wants, err := filepath.Glob("*.want")
	require.NoError(t, err)
	require.Len(t, wants, 6)
	for _, path := range wants {
		name, a := strings.TrimSuffix(path, ".want"), new(app)
		cmd, _, err := a.rootCommand().Find([]string{name[:strings.IndexAny(name, "-.")]})
		require.NoError(t, err)
		a.flags = a.flagsOf[cmd.Name()]
		require.NoError(t, a.flags.Set("config", name))
		require.NoError(t, a.configure(nil))
		text, err := json.Marshal(map[string]any{"settings": settings.InEffect(a.flags), "labels": a.labels})
		require.NoError(t, err)
		var got, want struct{ Settings, Labels map[string]any }
		require.NoError(t, json.Unmarshal(bytes.ReplaceAll(text, []byte(`\\`), []byte("/")), &got))
		require.NoError(t, json.Unmarshal(fixture.Read(t, "config/v1/"+path), &want))
		assert.Subset(t, got.Settings, want.Settings, name) // a later setting may have a default
		assert.Equal(t, want.Labels, got.Labels, name)
	}
}
