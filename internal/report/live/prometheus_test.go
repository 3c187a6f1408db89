package live_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/reconcile"
)

type source struct {
	result result.Result
	total  metrics.Window
}

func (s *source) Snapshot() result.Result            { return s.result }
func (s *source) Metrics(read func(*metrics.Window)) { read(&s.total) }
func (s *source) Warn(string)                        {}

// scrape returns each of trainbot's series with its value.
func scrape(t *testing.T, s *source) map[string]string {
	listener, err := live.ListenMetrics(":0")
	require.NoError(t, err)
	defer live.ServeMetrics(listener, s)()
	response, err := http.Get("http://" + listener.Addr().String() + "/metrics")
	require.NoError(t, err)
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode, string(page))
	series := map[string]string{}
	for _, sample := range regexp.MustCompile(`(?m)^(trainbot_\S+) (\S+)$`).FindAllStringSubmatch(string(page), -1) {
		series[sample[1]] = sample[2]
	}
	return series
}

func TestEverySeriesExistsFromTheStartAtZero(t *testing.T) {
	first, busy := scrape(t, new(source)), new(source)
	for name, value := range first {
		assert.Equal(t, "0", value, name)
	}
	for _, metric := range metrics.Trends {
		busy.total.Time(metric, 50*time.Millisecond)
	}
	busy.total.Time("request_time{rideAction}", 50*time.Millisecond)
	busy.total.Count("errors{connection_lost}", 2)
	busy.result = result.Result{
		Metrics: busy.total.Stats(), Coverage: &result.Coverage{Checked: 3 * time.Second, Away: time.Second},
		Incidents: []result.Incident{
			{Incident: reconcile.Incident{Kind: reconcile.KindOutage}},
			{Incident: reconcile.Incident{Kind: reconcile.KindGap}, Cause: &cause.Cause{Kind: cause.IDs}},
		},
	}
	later := scrape(t, busy)
	assert.Len(t, later, len(first))
	for name, want := range map[string]string{
		`trainbot_errors_total{class="connection_lost"}`: "2", `trainbot_incidents_total{kind="outage"}`: "1",
		"trainbot_coverage_ratio":           "0.75",
		`trainbot_causes_total{kind="ids"}`: "1", `trainbot_causes_total{kind="unknown"}`: "0",
		`trainbot_request_time_seconds_bucket{request="rideAction",le="0.05"}`: "1",
		`trainbot_resync_time_seconds_bucket{le="0.04"}`:                       "0",
	} {
		assert.Contains(t, first, name)
		assert.Equal(t, want, later[name], name)
	}
}

// promtool evaluates each of the dashboard's queries over the series of a real scrape, made to rise, and fails on one
// that gives nothing.
func TestTheDashboardsQueriesFindTheirSeries(t *testing.T) {
	promtool := fixture.Needs(t, "promtool")
	folder := filepath.Join(fixture.Root(), "examples", "grafana")
	content, err := os.ReadFile(filepath.Join(folder, "dashboard.json"))
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(content, &dashboard))
	require.NotEmpty(t, dashboard.Panels)

	type object = map[string]any
	var inputs, queries []object
	for name := range scrape(t, new(source)) {
		inputs = append(inputs, object{"series": name, "values": "1+1x5"})
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := strings.NewReplacer("$instance", ".*", "$__rate_interval", "4m").Replace(target.Expr)
			queries = append(queries,
				object{"expr": "absent(" + query + ")", "eval_time": "5m", "exp_samples": []object{}})
		}
	}
	test, err := json.Marshal(object{"tests": []object{{"interval": "1m", "input_series": inputs,
		"promql_expr_test": queries}}})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "test.yml")
	require.NoError(t, os.WriteFile(path, test, 0o600))
	for _, args := range [][]string{{"test", "rules", path},
		{"check", "config", filepath.Join(folder, "prometheus.yml")}} {
		complaints, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput()
		assert.NoError(t, err, string(complaints))
	}
}
