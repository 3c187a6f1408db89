package report

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/reconcile"
)

func TestABotThatCannotStartHidesNoFinding(t *testing.T) {
	var found result.Result
	dir, failure := t.TempDir(), errors.New("no more credentials")
	run := func(func(result.Result)) (result.Result, error) { return found, failure }
	_, err := Gather("load", dir, nil, run)
	require.ErrorIs(t, err, failure, "no bot started")

	found.Bots, found.Verified = result.Bots{Started: 1, Joined: 1}, 10
	summary, err := Gather("load", dir, nil, run)
	require.NoError(t, err)
	assert.Equal(t, verdict.Inconclusive, summary.Verdict)
	assert.Contains(t, summary.Reason, failure.Error())

	found.Incidents = []result.Incident{{Incident: reconcile.Incident{Kind: reconcile.KindMismatch}}}
	summary, err = Gather("load", dir, nil, run)
	require.NoError(t, err)
	assert.Equal(t, verdict.Desync, summary.Verdict)
	assert.FileExists(t, filepath.Join(dir, "summary.json"))
}
