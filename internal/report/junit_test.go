package report_test

import (
	"encoding/xml"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/reconcile"
)

func TestJUnitNamesAreUniqueAndItsTimesFitJenkinsSchema(t *testing.T) {
	summary := report.New("play", result.Result{
		Elapsed: 400 * time.Hour, CutShort: true, Warnings: []string{"mind the gap"},
		Thresholds: []metrics.Outcome{{Threshold: "x"}, {Threshold: "x"}, {Threshold: "x (2)"}, {Threshold: "x"}},
		Scenarios: []result.Scenario{
			{Name: "smoke", File: "a/smoke.yaml", Seconds: 0.0000123, Failures: []result.Failure{{Message: "no"}}},
			{Name: "smoke", File: "b/smoke.yaml", Seconds: 1.23456789, Passed: true},
			{Name: "smoke", File: "b/smoke.yaml", Passed: true},
			{Name: "partly"},
		},
	})
	summary.Labels = map[string]string{"build": "7"}
	content, err := summary.JUnit()
	require.NoError(t, err)
	var parsed struct {
		Cases []struct {
			Name    string    `xml:"name,attr"`
			Time    string    `xml:"time,attr"`
			Skipped *struct{} `xml:"skipped"`
		} `xml:"testsuite>testcase"`
	}
	require.NoError(t, xml.Unmarshal(content, &parsed))
	var names, skipped []string
	for _, c := range parsed.Cases {
		assert.Regexp(t, `^\d+\.\d{3}$`, c.Time)
		names = append(names, c.Name)
		if c.Skipped != nil {
			skipped = append(skipped, c.Name)
		}
	}
	assert.Equal(t, []string{
		"verdict", "x", "x (2)", "x (2) (2)", "x (3)", "smoke (a/smoke.yaml)", "smoke (b/smoke.yaml)",
		"smoke (b/smoke.yaml) (2)", "partly", "cut short",
	}, names)
	assert.Equal(t, []string{"partly", "cut short"}, skipped)
	for _, part := range []string{`skipped="2" time="1440000.000"`, `name="cut_short" value="true"`,
		`name="label.build" value="7"`, "warning: mind the gap"} {
		assert.Contains(t, string(content), part)
	}
}

func TestMarkdownKeepsOthersTextAsTextAndFitsAComment(t *testing.T) {
	const hostile = "a | b\n```\n<img src=x> @all"
	r := result.Result{Warnings: []string{hostile}}
	for range 500 {
		failure := result.Failure{Message: hostile, Source: strings.Repeat("x", 9000)}
		r.Scenarios = append(r.Scenarios, result.Scenario{Name: hostile, Failures: []result.Failure{failure}})
	}
	summary := report.New("play", r)
	summary.Settings = map[string]any{"var": map[string]string{"b": hostile, "a": "1"}}
	content, err := summary.Markdown()
	require.NoError(t, err)
	assert.Less(t, len(content), 65536)
	assert.True(t, strings.HasPrefix(string(content), "### trainbot play: broken\n"))
	assert.Contains(t, string(content), `| var | a=1, b=a \| b`)
	assert.Contains(t, string(content), "summary.json has 450 more.")
	for line := range strings.Lines(string(content)) {
		if !strings.HasPrefix(line, "    ") {
			assert.NotRegexp(t, "<img|@all|```", line)
		}
	}
}

func TestJUnitAndMarkdownGiveTheCauseTheCoverageAndAnEarlyEnd(t *testing.T) {
	summary := report.New("load", result.Result{
		CutShort: true, Coverage: &result.Coverage{Checked: 3 * time.Second, Away: time.Second},
		Incidents: []result.Incident{{
			Incident: reconcile.Incident{Kind: reconcile.KindGap, FirstBadTick: 9}, Bots: 2,
			Cause: &cause.Cause{Kind: cause.IDs, Text: "id 3 was skipped"},
		}},
	})
	junit, err := summary.JUnit()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)name="cut_short".*name="coverage" value="75(\.0)?%".*message="gap at tick 9: id 3 was `+
		`skipped" type="ids"`, string(junit))
	markdown, err := summary.Markdown()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)^### trainbot load: desync \(cut short\).*\*\*coverage\*\* 75.*\| ids \| 2 \| id 3 was `+
		`skipped \|`, string(markdown))
}
