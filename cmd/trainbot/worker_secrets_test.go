//go:build unix

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type wireCopy struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *wireCopy) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}

func (w *wireCopy) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

// webUI asks Locust for a page, or posts a form if there is one. It gives "" while nothing answers.
func webUI(t *testing.T, port, path string, form url.Values) string {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	address, body := "http://127.0.0.1:"+port+path, strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(t.Context(), method, address, body)
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return ""
	}
	defer func() { _ = response.Body.Close() }()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

// webMaster starts a master with a web UI and no load shape, and returns the UI's port.
func (c *cluster) webMaster(flags string, values ...string) (*process, string) {
	c.write("locustfile.py", trainbot(c.t, "worker --locustfile").stdout)
	port := unusedPort(c.t)
	master := c.locustWith("--web-host 127.0.0.1 --web-port "+port+" "+flags, values...)
	master.await("Starting Locust")
	require.Eventually(c.t, func() bool { return webUI(c.t, port, "/", nil) != "" }, time.Minute, 50*time.Millisecond)
	return master, port
}

func swarmForm(host string) url.Values {
	return url.Values{"user_count": {"1"}, "spawn_rate": {"10"}, "host": {host}}
}

func TestNoSecretIsOnLocustsWireOrInItsWebUI(t *testing.T) {
	c, logins := newCluster(t), new(wireCopy)
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := r.URL.RawQuery + " " + r.Header.Get("X-Room") + " " + r.Header.Get("X-Token")
		_, _ = io.WriteString(logins, login)
		http.Error(w, "no entry for "+login, http.StatusForbidden)
	}))
	defer gateway.Close()
	shown := strings.Replace(gateway.URL, "http:", "ws:", 1) + "/play"
	c.key = "sesame-key"
	master, port := c.webMaster("--host %s?t=sesame-query --header X-Room:sesame-header --header X-Token:{token} "+
		"--credentials %s --join-timeout 1s", shown, c.write("t.csv", "token\nsesame-row\n"))
	address, _ := c.relay()
	worker := c.workerOf(address, "")
	worker.await("ready as worker")

	pages := ""
	for _, start := range [][2]string{{shown, "t=sesame-query"}, {shown + "?t=sesame-typed", "t=sesame-typed"}} {
		pages += webUI(t, port, "/swarm", swarmForm(start[0]))
		require.Eventually(t, func() bool {
			return strings.Contains(logins.String(), start[1]+" sesame-header sesame-row") &&
				strings.Contains(webUI(t, port, "/stats/failures/csv", nil), "403")
		}, time.Minute, 50*time.Millisecond)
	}
	for _, path := range []string{"/stop", "/", "/stats/requests", "/stats/report", "/exceptions"} {
		pages += webUI(t, port, path, nil)
	}
	assert.Contains(t, pages, shown)
	assert.Contains(t, c.wire.String(), "403")
	require.NoError(t, master.Process.Kill())
	master.exitCode()
	assert.NotContains(t, pages+c.wire.String()+master.seen.String(), "sesame")
}

func TestAMasterWithNoKeySendsNoSecret(t *testing.T) {
	c := newCluster(t)
	master := c.master("--host ws://127.0.0.1:1/?t={token} --credentials %s", c.write("t.csv", "token\nsesame\n"))
	assert.Equal(t, 2, master.exitCode())
	assert.Regexp(t, "--credentials.*TRAINBOT_JOB_KEY", master.seen.String())

	master, port := c.webMaster("")
	webUI(t, port, "/swarm", swarmForm("ws://127.0.0.1:1/?t=sesame"))
	assert.Equal(t, 2, master.exitCode())
	assert.Regexp(t, "--host.*TRAINBOT_JOB_KEY", master.seen.String())
	assert.NotContains(t, master.seen.String(), "sesame")
}

func TestAWorkerWithTheWrongKeyFailsTheMaster(t *testing.T) {
	c := newCluster(t)
	c.write("users", "1")
	c.key = "one"
	master := c.master("--host ws://127.0.0.1:1")
	c.key = "another"
	c.worker("").await("TRAINBOT_JOB_KEY is not the master's")
	c.write("users", "0")
	assert.Equal(t, 2, master.exitCode())
	assert.Contains(t, master.seen.String(), "TRAINBOT_JOB_KEY is not the master's")
}
