package viewer_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/report/viewer"
)

// browser is one Chromium for all the tests, started by the first that needs it.
var browser struct {
	start sync.Once
	ctx   context.Context //nolint:containedctx // this is chromedp's handle
	stop  func()
	err   error
}

func TestMain(m *testing.M) {
	m.Run()
	if browser.stop != nil {
		browser.stop()
	}
}

func startBrowser(t testing.TB) context.Context {
	path := fixture.Needs(t, "chromium")
	browser.start.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox,
			chromedp.DisableGPU,
			chromedp.Flag("disable-component-update", true), chromedp.StartTimeout(2*time.Minute))
		allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
		ctx, closeBrowser := chromedp.NewContext(allocator)
		browser.ctx, browser.stop, browser.err = ctx, func() { closeBrowser(); free() }, chromedp.Do(ctx)
	})
	require.NoError(t, browser.err)
	return browser.ctx
}

// tab is a page in the browser. Its test fails if the page logs an error, or asks for anything outside its own origin.
type tab struct {
	t   testing.TB
	ctx context.Context //nolint:containedctx // this is chromedp's handle
}

func openTab(t testing.TB, url string) *tab {
	ctx, closeTab := chromedp.NewContext(startBrowser(t))
	var mu sync.Mutex
	var problems []string
	origin, _, _ := strings.Cut(url, "#")
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems = append(problems, fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				problems = append(problems, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if asked := e.Request.URL; !strings.HasPrefix(asked, origin) && !strings.HasPrefix(asked, "data:") {
				problems = append(problems, "a request for "+asked)
			}
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		assert.Empty(t, problems)
	})
	p := &tab{t, ctx}
	p.do(chromedp.EmulateViewport(1366, 768), chromedp.Navigate(url))
	return p
}

// do carries out some steps, and waits until the page has caught up with them.
func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, 2*time.Minute)
	defer cancel()
	require.NoError(p.t, chromedp.Do(ctx, steps...))
	p.waitFor(`!document.querySelector("[aria-busy=true]")`)
}

func (p *tab) waitFor(condition string) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, chromedp.Poll[chromedp.Void](condition,
		chromedp.WithPollingInterval(10*time.Millisecond), chromedp.WithPollingTimeout(2*time.Minute))), condition)
}

func (p *tab) press(keys string)     { p.t.Helper(); p.do(chromedp.KeyEvent(keys)) }
func (p *tab) click(selector string) { p.t.Helper(); p.do(chromedp.Click(chromedp.CSS(selector))) }

func (p *tab) evaluate(format string, values ...any) string {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, values...)+")"))
	require.NoError(p.t, err)
	return result
}

// text returns what the elements show, with a line for each.
func (p *tab) text(selector string) string {
	p.t.Helper()
	return p.evaluate(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => `+
		`e.textContent).join("\n")`, selector)
}

func (p *tab) choose(selector, value string) {
	p.t.Helper()
	p.evaluate(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("change"))`, selector,
		value)
	p.do()
}

func (p *tab) tick() string { return p.evaluate(`document.querySelector("#tick").value`) }

// picture tells one state of the map from another.
func (p *tab) picture() string { return p.evaluate(`document.querySelector("#map").toDataURL()`) }

// served returns the URL of a viewer that serves a path.
func served(t testing.TB, path string) string {
	inputs, err := playback.Inputs(path, playback.Options{})
	require.NoError(t, err)
	handler, err := viewer.NewServer(inputs, playback.Options{})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.Close()
		assert.NoError(t, handler.Close())
	})
	return server.URL + "/"
}

// exported returns the URL of a self-contained page.
func exported(t testing.TB, path string) string {
	inputs, err := playback.Inputs(path, playback.Options{})
	require.NoError(t, err)
	page, _, err := viewer.Export(inputs, playback.Options{}, nil)
	require.NoError(t, err)
	return "file://" + filepath.ToSlash(recorded.File(t, "page.html", page))
}
