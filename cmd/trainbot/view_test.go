package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
)

func TestViewPrintsItsURLAndServesUntilInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, stdout := io.Pipe()
	code := make(chan int, 1)
	go func() {
		code <- execute(ctx, words("view %s --no-open", fixture.Path("recordings/v1")), stdout, io.Discard)
		_ = stdout.Close()
	}()
	url, err := bufio.NewReader(printed).ReadString('\n')
	require.NoError(t, err)
	require.Regexp(t, `^http://127\.0\.0\.1:\d+/\n$`, url)

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(url), nil)
	require.NoError(t, err)
	request.Close = true
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	page, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	require.NoError(t, answer.Body.Close())
	assert.Contains(t, string(page), "whole-run.tbrec")
	interrupt()
	assert.Zero(t, <-code)
}

func TestViewWritesOnePageAndNeverOverItsInput(t *testing.T) {
	content := fixture.Read(t, "recordings/v1/tiny.tbrec")
	path, page := recorded.File(t, "tiny.tbrec", content), filepath.Join(t.TempDir(), "bug.html")
	assert.Empty(t, trainbot(t, "view %s --out %s", path, page).requirePass(t).stdout)
	assert.FileExists(t, page)

	assert.Contains(t, trainbot(t, "view %s --out %s", path, path).stderr, "is also an input")
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, content, after)
}

func TestViewAndReplayNameWhatIsWrongWithTheirInput(t *testing.T) {
	tiny := fixture.Path("recordings/v1/tiny.tbrec")
	for _, c := range []struct{ command, path, says string }{
		{"view %s --no-open", t.TempDir(), "has no recording"},
		{"view %s --no-open", recorded.File(t, "notes.txt", []byte("hello")), "neither a recording nor a trace"},
		{"view %s --no-open --ticks 1:2", tiny, "--ticks goes with --out"},
		{"replay %s --ticks 9:5", tiny, "ends before it starts"},
		{"replay %s --ticks 99999:", tiny, "the file covers ticks"},
		{"replay %s --train zz", tiny, "no train's id starts with"},
		{"replay %s --world-at 1", fixture.Path("recordings/v1"), "takes one"},
	} {
		refused := trainbot(t, c.command, c.path)
		assert.Equal(t, 2, refused.code, c.command)
		assert.Contains(t, refused.stderr, c.says)
	}
}

func TestReplayOfAFolderLinksEachIncidentToItsPage(t *testing.T) {
	in, out := filepath.Dir(recorded.File(t, "notes.tbrec", []byte("hello"))), t.TempDir()
	for _, name := range []string{"gap-order-only.tbrec", "whole-run.tbrec"} {
		require.NoError(t, os.WriteFile(filepath.Join(in, name), fixture.Read(t, "recordings/v1/"+name), 0o600))
	}
	replayed := summarised(t, "replay %s --out %s", in, out)
	assert.Equal(t, 3, replayed.code)
	assert.Len(t, replayed.Incidents, 2)
	assert.Contains(t, replayed.stderr, "notes.tbrec")
	report, err := os.ReadFile(filepath.Join(out, "report.html"))
	require.NoError(t, err)
	for _, page := range []string{"gap-order-only.html", "whole-run.html"} {
		assert.Contains(t, string(report), `href="./`+page)
		assert.FileExists(t, filepath.Join(out, page))
	}
}

func TestReplayPrintsBothSidesOfATrainAsATable(t *testing.T) {
	path := fixture.Path("recordings/v1/speed.tbrec")
	incident := summarised(t, "replay %s", path).Incidents[0]
	difference := incident.Diff[0]
	require.Equal(t, "speed", difference.Field)
	train := difference.Train.String()[:8]
	table := trainbot(t, "replay %s --train %s", path, train).requirePass(t).stdout
	assert.Regexp(t, train+` +ours +`+regexp.QuoteMeta(string(difference.Local)), table)
	assert.Regexp(t, train+` +server +`+regexp.QuoteMeta(string(difference.Server)), table)

	rows := trainbot(t, "replay %s --train %s --ticks 281:283", path, train).requirePass(t).stdout
	assert.Equal(t, []string{"281", "282", "283"}, regexp.MustCompile(`(?m)^\d+`).FindAllString(rows, -1))
}
