package viewer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// WebDriver's names for keys that type nothing.
const (
	enter, escape = "\ue007", "\ue00c"
	end, home     = "\ue010", "\ue011"
	left, right   = "\ue012", "\ue014"
)

// tab is a page in a browser. Its test fails if the page logs an error, or asks for anything outside its own folder.
type tab struct {
	t       testing.TB
	session *session
	id      string
	folders []string
}

func (b *browser) open(t testing.TB, url string) *tab {
	p := &tab{t: t, session: b.connect(t)}
	var created struct{ Context string }
	require.NoError(t, p.session.call("browsingContext.create", object{"type": "tab"}, &created))
	p.id = created.Context
	t.Cleanup(p.close)
	p.resize(1366, 768)
	p.visit(url)
	return p
}

func (p *tab) close() {
	assert.NoError(p.t, p.session.call("browsingContext.close", object{"context": p.id}, nil))
	for _, e := range p.session.events {
		if e.Source.Context == p.id && e.Level == "error" {
			p.t.Errorf("the page logged: %s", e.Text)
		}
		if e.Context == p.id && !p.mayAskFor(e.Request.URL) {
			p.t.Errorf("the page asked for %s", e.Request.URL)
		}
	}
	p.session.events = nil
}

func (p *tab) mayAskFor(url string) bool {
	for _, start := range append(p.folders, "data:", "about:") {
		if strings.HasPrefix(url, start) {
			return true
		}
	}
	return false
}

// call gives the tab a command.
func (p *tab) call(method string, params object, result any) {
	p.t.Helper()
	params["context"] = p.id
	require.NoError(p.t, p.session.call(method, params, result))
}

func (p *tab) resize(width, height int) {
	p.call("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}}, nil)
}

// visit loads a URL afresh, even if only its fragment is new.
func (p *tab) visit(url string) {
	p.t.Helper()
	address, _, _ := strings.Cut(url, "#")
	p.folders = append(p.folders, address[:strings.LastIndex(address, "/")+1])
	for _, url := range []string{"about:blank", url} {
		p.call("browsingContext.navigate", object{"url": url, "wait": "complete"}, nil)
	}
	p.settle()
}

func (p *tab) reload() {
	p.t.Helper()
	p.call("browsingContext.reload", object{"wait": "complete"}, nil)
	p.settle()
}

// back goes one step back within the page.
func (p *tab) back() {
	p.t.Helper()
	p.evaluate(`new Promise((done) => { addEventListener("hashchange", done); history.back(); })`)
	p.settle()
}

// evaluate gives the value of an expression as text. It waits for a promise.
func (p *tab) evaluate(format string, values ...any) string {
	p.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	expression := "Promise.resolve(" + fmt.Sprintf(format, values...) + ").then(String)"
	params := object{"expression": expression, "awaitPromise": true, "target": object{"context": p.id}}
	require.NoError(p.t, p.session.call("script.evaluate", params, &answer))
	require.Empty(p.t, answer.ExceptionDetails.Text, expression)
	return answer.Result.Value
}

func (p *tab) waitFor(condition string) {
	p.t.Helper()
	p.evaluate(`new Promise((met, fail) => {
		const deadline = Date.now() + %d;
		const look = () => (%s) ? met() : Date.now() > deadline ? fail(new Error("never")) : setTimeout(look, 10);
		look();
	})`, patience.Milliseconds()/2, condition)
}

// settle waits until the page has caught up with what was done to it.
func (p *tab) settle() {
	p.t.Helper()
	p.waitFor(`!document.querySelector("[aria-busy=true]")`)
}

func (p *tab) perform(device string, actions ...object) {
	p.t.Helper()
	p.call("input.performActions", object{"actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
	p.settle()
}

func (p *tab) press(keys string) {
	p.t.Helper()
	var actions []object
	for _, key := range strings.Split(keys, "") {
		actions = append(actions, object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
	}
	p.perform("key", actions...)
}

// drag presses the mouse in the middle of an element, and moves it right by some pixels, one step after the other.
func (p *tab) drag(selector string, steps ...int) {
	p.t.Helper()
	var x, y int
	_, err := fmt.Sscanf(p.evaluate(`((element) => {
		element.scrollIntoView({block: "nearest"});
		const box = element.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2].map(Math.round);
	})(document.querySelector(%q))`, selector), "%d,%d", &x, &y)
	require.NoError(p.t, err)
	actions := []object{{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0}}
	for _, step := range steps {
		x += step
		p.perform("pointer", append(actions, object{"type": "pointerMove", "x": x, "y": y})...)
		actions = nil
	}
	p.perform("pointer", append(actions, object{"type": "pointerUp", "button": 0})...)
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.drag(selector)
}

// choose sets a list or a field, which then has the focus, as it would after a click.
func (p *tab) choose(selector, value string) {
	p.t.Helper()
	p.evaluate(`((field) => {
		field.focus();
		field.value = %q;
		field.dispatchEvent(new Event("change", {bubbles: true}));
	})(document.querySelector(%q))`, value, selector)
	p.settle()
}

// text returns what the elements show, with a line for each.
func (p *tab) text(selector string) string {
	p.t.Helper()
	return p.evaluate(`[...document.querySelectorAll(%q)].filter((e) => e.checkVisibility()).map((e) => `+
		`e.textContent).join("\n")`, selector)
}

// photograph saves the whole page in light and in dark, if TRAINBOT_SCREENSHOTS names a folder.
func (p *tab) photograph(name string) {
	p.t.Helper()
	dir := os.Getenv("TRAINBOT_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		// Two clicks on the viewer's button keep the theme, and repaint its map.
		p.evaluate(`(document.documentElement.style.colorScheme = %q,
			[1, 2].map(() => document.querySelector("#theme")?.click()))`, theme)
		var shot struct{ Data []byte }
		p.call("browsingContext.captureScreenshot", object{"origin": "document"}, &shot)
		file := fmt.Sprintf("%s-%s-%s.png", name, filepath.Base(p.t.Name()), theme)
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, file), shot.Data, 0o600))
	}
}

func (p *tab) tick() string { return p.evaluate(`document.querySelector("#tick").value`) }

// picture tells one state of the viewer's map from another.
func (p *tab) picture() string { return p.evaluate(`document.querySelector("#map").toDataURL()`) }
