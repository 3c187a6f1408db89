package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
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
