package viewer_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture/recorded"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// savedReport returns the URL of a run's report, in a folder that has been moved since.
func savedReport(t *testing.T, command string, run result.Result, dir string) string {
	require.NoError(t, report.New(command, run).SaveFinal(dir))
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(dir, moved))
	return fileURL(filepath.Join(moved, "report.html"))
}

// longSoak has no bots in its first hour, and an absence of three seconds in each of the next five.
func longSoak() result.Result {
	run := result.Result{Started: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), Elapsed: 8 * time.Hour}
	run.Coverage = &result.Coverage{Checked: 815 * time.Second, Joining: 185 * time.Second}
	var series result.Series
	for at := time.Second; at <= run.Elapsed; at += time.Second {
		point := result.Point{At: at}
		if at > time.Hour {
			point.Bots, point.TPS, point.HasTPS = 10, 20, true
		}
		if at > time.Hour && (at < 7*time.Hour || at > 7*time.Hour+10*time.Minute) {
			point.TickGap = 50
		}
		series.Add(point)
	}
	run.Series = series.Points
	for hour := 2; hour < 7; hour++ {
		from := run.Started.Add(time.Duration(hour) * time.Hour)
		absence := result.Absence{From: from, To: new(from.Add(3 * time.Second)), Seconds: 3, Bots: hour}
		run.Away = append(run.Away, absence)
	}
	return run
}

func (p *tab) links(selector string) []string {
	return strings.Fields(p.evaluate(`[...document.querySelectorAll(%q)].map((a) => a.href).join(" ")`, selector))
}

// boxes is an expression for the boxes of some elements.
func boxes(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.getBoundingClientRect())`, selector)
}

func TestAReportChartsOnlyWhatWasMeasuredAndMarksEachAbsence(t *testing.T) {
	run := longSoak()
	run.Running = true
	inEachBrowser(t, savedReport(t, "soak", run, t.TempDir()), func(t *testing.T, page *tab) {
		page.photograph("report-long-soak")
		assert.Equal(t, "inconclusive not final", page.text("h1"))
		assert.Contains(t, page.text("#unfinished"), "08:00:00 UTC")
		assert.Contains(t, page.text("#coverage"), "815100%")
		assert.Contains(t, page.text("#coverage"), "185not counted")
		assert.Contains(t, page.text("#absences tr:last-child td"), "06:00:00 UTC\n6h0m0s\n3s\n6\ncut bots off")

		const rate, gap = `svg[aria-label^="Server ticks"]`, `svg[aria-label^="tick_gap"]`
		assert.Equal(t, "5", page.evaluate(`%s.filter((box) => box.width >= 2).length`, boxes(rate+" .away")))
		assert.Equal(t, "0", page.evaluate(`document.querySelector('%s .curve').getBBox().height`, rate), "it is level")
		line := page.evaluate(`document.querySelector('%s .curve').getAttribute("d")`, gap)
		assert.Equal(t, 2, strings.Count(line, "M"), "it breaks off once")
	})
}

func TestAReportStaysLegibleWithManyIncidentsAndLongValues(t *testing.T) {
	cars := func(weight int) json.RawMessage {
		car := fmt.Sprintf(`{"id":"-4764231920901661390","type":"%s","weight":%d}`, protocol.GUID{7}, weight)
		return json.RawMessage("[" + strings.Repeat(car+",", weight) + car + "]")
	}
	run := longSoak()
	for n := range 40 {
		i := result.Incident{Time: run.Started.Add(run.Elapsed - time.Duration(n*n)*10*time.Second), Known: n == 1}
		i.Kind = reconcile.KindMismatch
		i.Cause = &cause.Cause{Kind: cause.SilentChange, Rule: "silent_change/cars", Field: "cars", Guess: "a coupling"}
		train := &protocol.GUID{1}
		i.Diff = []reconcile.Difference{
			{Train: train, Field: "cars", Local: cars(4), Server: cars(6), Root: true},
			{Train: train, Field: "accumulated_distance", Local: []byte("1"), Server: []byte("2"), Ulps: 1e9},
		}
		run.Incidents = append(run.Incidents, i)
	}
	inEachBrowser(t, savedReport(t, "soak", run, t.TempDir()), func(t *testing.T, page *tab) {
		labels := boxes("#charts figure:first-child .mark text")
		assert.Equal(t, "true", page.evaluate(`((all) => all.length > 3 && `+
			`all.every((box, n) => n == 0 || box.left > all[n-1].right))(%s)`, labels), "no label covers another")
		assert.Regexp(t, `^2\. known `, page.text("#known ~ #incident-2 h3"))
		assert.Regexp(t, `^3\. `, page.text("#incident-3 h3"))
		assert.Equal(t, "a coupling", page.text("#incident-1 .unsure + dd"))
		for _, width := range []int{1366, 500} {
			page.resize(width, 768)
			assert.Equal(t, "true", page.evaluate(`%s.every((box) => box.width > 90)`, boxes("#incident-1 td.code")))
			assert.Equal(t, "true", page.evaluate(`document.documentElement.scrollWidth <= innerWidth`))
		}
	})
}

func TestAReportsLinksLeadToEachIncident(t *testing.T) {
	spec := recorded.Spec(t, 4, 100, faults.Fault{Name: "mascon", Tick: 61}, faults.Fault{Name: "silent-car", Tick: 62})
	run := recorded.Run(t, spec)
	require.Len(t, run.Incidents, 2)
	url := savedReport(t, "soak", run, spec.OutDir)
	inEachBrowser(t, url, func(t *testing.T, page *tab) {
		links := page.links("[id^=incident-] a")
		require.Len(t, links, 2)
		for n, link := range links {
			page.visit(link)
			assert.Contains(t, page.text("#banner .headline"), run.Incidents[n].Cause.Text[1:])
		}
	})
}

func TestAHuntsReportHasTheStepsTheFilesTheCommandAndTheMap(t *testing.T) {
	dir := t.TempDir()
	rows := []result.MapRow{{Name: "at a dead end", Taken: []int{1}, Refused: []int{0}}}
	run := result.Result{Hunt: &result.Hunt{
		Explored: result.Explored{Actions: []string{"ride"}, Situations: rows, SameTick: rows, Later: rows},
		Findings: []result.Finding{{
			Scenario: filepath.Join(dir, "repro #1.yaml"), ServerOutput: filepath.Join(dir, "repro-1.log"),
			Text: "- place: {}", PlayFlags: "--rules game",
		}},
	}}
	inEachBrowser(t, savedReport(t, "hunt", run, dir), func(t *testing.T, page *tab) {
		links := strings.Join(page.links("#finding-1 a"), " ")
		assert.Regexp(t, `/moved/repro%20%231.yaml \S+/moved/repro-1.log`, links)
		assert.Regexp(t, `(?s)- place: \{\}.*trainbot play 'repro #1.yaml' --rules game`, page.text("#finding-1 pre"))
		page.click("#map summary")
		assert.Regexp(t, `(?s)at a dead end.*ride +#`, page.text("#map pre"))
	})
}
