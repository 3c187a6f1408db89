package viewer_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/report/viewer"
)

// browser is one process for all the tests, started by the first that needs it.
type browser struct {
	name     string
	programs []string
	start    func(program, profile string) (*session, error)

	profile string
	session *session
	err     error
}

var (
	chromium = &browser{name: "chromium", programs: []string{"chromedriver"}, start: startChromium}
	firefox  = &browser{name: "firefox", programs: []string{"firefox-esr", "firefox"}, start: startFirefox}
	browsers = []*browser{chromium, firefox}
)

func TestMain(m *testing.M) {
	m.Run()
	for _, b := range browsers {
		if b.session != nil {
			b.session.stop()
		}
		_ = os.RemoveAll(b.profile)
	}
}

// inEachBrowser runs a subtest for each browser, with a tab that shows a URL.
func inEachBrowser(t *testing.T, url string, test func(t *testing.T, page *tab)) {
	for _, b := range browsers {
		t.Run(b.name, func(t *testing.T) { test(t, b.open(t, url)) })
	}
}

func (b *browser) connect(t testing.TB) *session {
	program := fixture.Needs(t, b.programs...)
	if b.session == nil && b.err == nil {
		if b.profile, b.err = os.MkdirTemp("", "trainbot-"+b.name); b.err == nil {
			b.session, b.err = b.start(program, b.profile)
		}
	}
	require.NoError(t, b.err)
	return b.session
}

// handlerOf returns a viewer of a path.
func handlerOf(t testing.TB, path string) *viewer.Server {
	inputs, err := playback.Inputs(path, playback.Options{})
	require.NoError(t, err)
	handler, err := viewer.NewServer(inputs, playback.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, handler.Close()) })
	return handler
}

// served returns the URL of a viewer that serves a path.
func served(t testing.TB, path string) string {
	server := httptest.NewServer(handlerOf(t, path))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// exported returns the URL of a self-contained page.
func exported(t testing.TB, path string) string {
	return exportedWith(t, path, playback.Options{}, nil)
}

func exportedWith(t testing.TB, path string, options playback.Options, ticks *playback.Range) string {
	inputs, err := playback.Inputs(path, options)
	require.NoError(t, err)
	page, _, err := viewer.Export(inputs, options, ticks)
	require.NoError(t, err)
	return fileURL(recorded.File(t, "page.html", page))
}

func fileURL(path string) string { return "file://" + filepath.ToSlash(path) }
