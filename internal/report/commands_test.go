package report_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/report"
)

func TestACommandCanBePastedAfterItsFolderHasMoved(t *testing.T) {
	t.Chdir(t.TempDir())
	run := soundRun()
	changes["desync"](&run, "x")
	changes["desync"](&run, "x")
	run.Incidents[0].Recording, run.Incidents[1].Recording = "my run/-it's.tbrec", "elsewhere.tbrec"
	run.Clients = []session.Finding{{Did: session.Left, Tick: 8, Stream: session.Right, Recording: "my run/s.tbrec"}}
	summary := report.New("replay", run)
	summary.ReplayFlags = "--verify order"
	require.NoError(t, summary.SaveAll("my run"))
	require.NoError(t, summary.SaveAll("my run"), "each file is known as one of ours")

	assert.Contains(t, summary.Text(), `reproduce it: trainbot replay 'my run/-it'\''s.tbrec' --verify order`)
	saved := forms{}
	for form, name := range map[string]string{"html": "report.html", "markdown": "summary.md", "junit": "junit.xml"} {
		content, err := os.ReadFile(filepath.Join("my run", name))
		require.NoError(t, err)
		saved[form] = string(content)
	}
	elsewhere, err := filepath.Abs("elsewhere.tbrec")
	require.NoError(t, err)
	for form := range saved {
		text := saved.readable(t)[form]
		assert.Regexp(t, `in this report's folder: trainbot replay './-it'\\?''s.tbrec' --verify order`, text, form)
		assert.Contains(t, text, "reproduce it: trainbot replay "+elsewhere, form)
		assert.Contains(t, text, "trainbot replay s.tbrec --world-at 8", form)
		assert.NotContains(t, text, "my run", form)
	}
}
