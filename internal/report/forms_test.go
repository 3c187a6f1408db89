package report_test

import (
	"encoding/json"
	"encoding/xml"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

// elements lists the tags of a page in their order, and gives its text.
func elements(t *testing.T, page string) (tags []string, text string) {
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	for node := range root.Descendants() {
		switch node.Type {
		case html.ElementNode:
			tags = append(tags, node.Data)
		case html.TextNode:
			text += node.Data
		}
	}
	return tags, text
}

// readable gives each form for people as its reader sees it.
func (f forms) readable(t *testing.T) forms {
	_, page := elements(t, f["html"])
	markdown := strings.NewReplacer(`\`, "", "\u200b", "").Replace(html.UnescapeString(f["markdown"]))
	return forms{"text": f["text"], "html": page, "markdown": markdown, "junit": html.UnescapeString(f["junit"])}
}

func TestEveryFormNamesTheTarget(t *testing.T) {
	for change, want := range map[string]string{
		"still":     "ws://game:8080",
		"check":     "ws://game:8080",
		"hunt":      "ws://game:8080",
		"embedded":  "the embedded reference server",
		"command":   "x, started by --server-cmd, at ws://game:8080",
		"recording": "a recording of ws://game:8080",
	} {
		reports := reportsOf(t, "load", "x", change)
		for form, text := range reports.readable(t) {
			assert.Contains(t, text, want, "%s of %s", form, change)
		}
		assert.Contains(t, reports["json"], `"url": "ws://game:8080"`)
	}
}

func TestEveryFormGivesTheVerdictAndItsReason(t *testing.T) {
	for change, want := range map[string][2]string{
		"still":     {"pass", "every hash matched"},
		"order":     {"pass", "every id came in order; no hash was checked (--verify order)"},
		"capacity":  {"pass", "1,500 bots held, and 2,000 did not (tps:avg>19: 12.0)"},
		"ceiling":   {"pass", "50 bots held, which is --max-bots, so the server's limit was not found"},
		"threshold": {"failed", "the threshold tps:avg>30 failed"},
		"scenario":  {"failed", `the scenario "x" failed: it is false`},
		"check":     {"failed", "1 rule failed; begin with snapshot: bad"},
		"desync":    {"desync", "mismatch at tick 44: x"},
		"no hash":   {"broken", "nothing was checked: no real hash came (the last error: x)"},
		"no reply":  {"broken", "the server answered no request, and left 1,200 unanswered"},
		"away": {"broken", "only 25% of the bot time was checked: " +
			"bots were refused, cut off or backing off for 75%; --min-coverage is 0.9"},
		"running": {"inconclusive", "the run had not ended when this was written"},
	} {
		verdict, reason := want[0], want[1]
		reports := reportsOf(t, "load", "x", change)
		var saved struct{ Verdict, Reason string }
		require.NoError(t, json.Unmarshal([]byte(reports["json"]), &saved))
		assert.Equal(t, want, [2]string{saved.Verdict, saved.Reason})
		assert.True(t, strings.HasSuffix(reports["text"], "verdict   "+verdict+": "+reason+"\n"), reports["text"])
		assert.True(t, strings.HasPrefix(reports["markdown"], "### trainbot load: "+verdict), reports["markdown"])
		assert.Contains(t, reports.readable(t)["html"], reason)
		assert.Contains(t, reports["junit"], `name="verdict" value="`+verdict+`"`)
		assert.Equal(t, verdict != "pass", strings.Contains(reports["junit"], "<failure"), change)
	}
}

func TestEveryFormSaysWhatWasNotChecked(t *testing.T) {
	for change, want := range map[string]string{
		"cut short": "the run was cut short by an interrupt after 4s of 10s",
		"still":     "no train moved in this run",
		"unjoined":  "2 bots had not joined when the run ended",
		"slow":      "bots got 10.0 ticks a second, where 20 were intended",
		"away":      "the server cut bots off 1 time, for 7.5s in all, and some bots had not come back",
		"stalls":    "the server stalled 5 times, for 30s in all",
		"running":   "2026-01-02 03:04:15 UTC, 10s into the run. If trainbot is no longer running, it was killed",
		"unfired":   "the run ended before these faults could act: speed@900",
		"unreached": "no bot got through 2 steps of the role driver, from a.yaml:9",
		"groups":    "the --net group mobile got no bot",
	} {
		for form, text := range reportsOf(t, "load", "x", change).readable(t) {
			assert.Contains(t, text, want, form)
		}
	}
}

func TestTheFormsForPeopleGiveTheSameFacts(t *testing.T) {
	for change, facts := range map[string][]string{
		"still":    {"10 of 10 joined, over 10s", "2,000 applied", "500 verified, 0 mismatched", "51.2"},
		"away":     {"0 resyncs, 3 reconnects; the server was away 1 time", "at least 7.5s"},
		"stalls":   {"2026-01-02 07:04:05 UTC", "4h0m0s"},
		"joining":  {"100% checked (bot-seconds: checked 100; not counted: joining 25.0)"},
		"guess":    {"in 3 of 3 steps", "guess", "for train "},
		"desync":   {"silent_change, root field speed", "10 bots (all bots), last good tick 40", "out/1.tbrec"},
		"audit":    {"found by an audit: x", "met again 2 times", "no snapshot came", "unknown events nearby: x"},
		"scenario": {"a.yaml:3: ada and 2 more, at tick 7: it is false", "saw speed = x"},
		"check":    {"1 passed, 1 failed, 1 skipped", "a list", "no snapshot"},
		"groups":   {"the unimpaired bots, unless"},
		"players":  {"4 of 5 joins as a player complete, 1 failed", "80 requests sent, 3 refused, 1 denied"},
		"hunt": {
			"8 episodes; reached 2 of 3 actions in a situation",
			"repro-1.yaml: 2 steps, from 30; reproduced in 7 of 10 plays; the hunt ended before it was fully shrunk",
		},
		"network": {
			"10.0.0.1:80: 10 bots joined, 12 connections, 2 lost", "1 time with code 1008: x",
			"2 times with HTTP 429 Too Many Requests, Retry-After up to 3.00s: x",
		},
	} {
		reports := reportsOf(t, "load", "x", change).readable(t)
		for _, fact := range facts {
			for _, form := range []string{"text", "markdown", "html"} {
				assert.Contains(t, reports[form], fact, "%s of %s", form, change)
			}
		}
	}
}

func TestTheFilesHaveTheHuntsMapAndTheTextThePlayersTraffic(t *testing.T) {
	reports := reportsOf(t, "hunt", "x", "hunt", "players").readable(t)
	text := reports["text"]
	assert.NotContains(t, text, "it only refused it")
	assert.Regexp(t, `ride +# .*\n *place +r .*\n *remove +\. `, reports["html"])
	for _, form := range []string{"markdown", "html"} {
		assert.Contains(t, reports[form], "the world had no place for it")
		assert.Contains(t, reports[form], "trainbot play repro-1.yaml --fault bug-1")
	}
	assert.Regexp(t, `\nterrain +4 +250 `, text)
	assert.Regexp(t, `\nva:mining +80 +4,000 +100\.0% .* 250 ms\n`, text)
}

func TestTheTablesMarkWhatSetsARowApart(t *testing.T) {
	markdown := reportsOf(t, "load", "x", "groups", "capacity")["markdown"]
	assert.Contains(t, markdown, "| unimpaired | 10 of 10 | 100% | 0% | 20.0 | 51.2 | 51.2 | - | - | 0 | 0 |")
	assert.Contains(t, markdown, "| slow | 0 of 0 | 100% | 75% | - |")
	assert.Contains(t, markdown, "| 2,000 | **FAILED** | tps:avg&gt;19: 12.0 |\n|  | not these | errors:count")
}

func TestATapSpeaksOfClients(t *testing.T) {
	text := reportsOf(t, "tap", "x", "desync")["text"]
	assert.Contains(t, text, "clients   10 of 10 joined")
	assert.Contains(t, text, "10 clients (all clients)")
	text = reportsOf(t, "tap", "x", "unjoined", "away")["text"]
	assert.Contains(t, text, "2 clients had not joined")
	assert.Contains(t, text, "of the client time was checked: clients were")
}

func TestForeignTextStaysText(t *testing.T) {
	const foreign = "</pre><script>1</script>]]> | [link](u) \x1b[2J\x00\xff\n### heading"
	for _, change := range slices.Sorted(maps.Keys(changes)) {
		plain, reports := reportsOf(t, "load", "x", change), reportsOf(t, "load", foreign, change)
		for form, text := range reports {
			assert.NotContains(t, text, "\x1b", "%s of %s", form, change)
			assert.NotContains(t, text, "\n### heading", "%s of %s", form, change)
		}
		plainTags, _ := elements(t, plain["html"])
		tags, text := elements(t, reports["html"])
		assert.Equal(t, plainTags, tags, change)
		assert.Contains(t, text, "<script>1</script>", change)
		assert.True(t, json.Valid([]byte(reports["json"])), change)
		require.NoError(t, xml.Unmarshal([]byte(reports["junit"]), new(struct{})), change)
		for line := range strings.Lines(reports["markdown"]) {
			if isCode := strings.HasPrefix(line, "    "); !isCode {
				assert.NotRegexp(t, `[^\\](<script|\[link\]|\| \\\[link)`, line, change)
			}
		}
	}
}

func TestLongListsAreCutForPeopleAndWholeForMachines(t *testing.T) {
	reports := reportsOf(t, "soak", strings.Repeat("long ", 1000), slices.Repeat([]string{"desync"}, 60)...)
	assert.Contains(t, reports["text"], "and 55 more incidents")
	assert.Contains(t, reports["markdown"], "summary.json has 55 more")
	assert.Less(t, len(reports["markdown"]), 65536, "the limit of a comment on GitHub")
	assert.Equal(t, 60, strings.Count(reports["json"], `"first_bad_tick"`))
	assert.Equal(t, 60, strings.Count(reports["junit"], `classname="trainbot.incident"`))
}

func TestOneResultAlwaysGivesTheSameReports(t *testing.T) {
	all := []string{"desync", "scenario", "network", "groups", "players", "hunt", "threshold", "warning"}
	first := reportsOf(t, "load", "x", all...)
	for range 5 {
		assert.Equal(t, first, reportsOf(t, "load", "x", all...))
	}
}
