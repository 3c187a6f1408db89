package report_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/connections"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// Only this file knows what a report is made from. The tests name a run, and read what is written about it.

// forms has what each report says, by the name of its form.
type forms map[string]string

// reportsOf writes up a run of a command that is sound but for the named changes. All text that a user or a peer
// could choose is foreign.
func reportsOf(t *testing.T, command, foreign string, changeNames ...string) forms {
	t.Helper()
	result := soundRun()
	result.Tapped = command == "tap"
	for _, name := range changeNames {
		require.Contains(t, changes, name)
		changes[name](&result, foreign)
	}
	summary := report.New(command, result)
	summary.Labels = map[string]string{"build": foreign}
	summary.Settings = map[string]any{"threshold": []string{foreign, "b"}, "var": map[string]string{"k": foreign}}
	all := forms{"text": summary.Text()}
	for name, form := range map[string]func() ([]byte, error){
		"json": summary.JSON, "junit": summary.JUnit, "markdown": summary.Markdown, "html": summary.HTML,
	} {
		content, err := form()
		require.NoError(t, err)
		all[name] = string(content)
	}
	return all
}

var started = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func trend(unit string, value float64) metrics.Stat {
	spread := metrics.Spread{Unit: unit, Min: value, Avg: value, Med: value, P99: value, Max: value}
	return metrics.Stat{Count: 2000, Spread: &spread}
}

func soundRun() result.Result {
	return result.Result{
		URL: "ws://game:8080", Target: result.TargetURL, Started: started, Elapsed: 10 * time.Second,
		Plan:     result.Plan{Bots: 10, Duration: 10 * time.Second, TPS: 20},
		Bots:     result.Bots{Started: 10, Joined: 10},
		Stats:    result.StatsOf(reconcile.Stats{Ticks: 2000, MovingTicks: 1500, Verified: 500}),
		Coverage: &result.Coverage{Checked: 100 * time.Second},
		Metrics:  map[string]metrics.Stat{metrics.TickGap: trend("ms", 51.25), metrics.TPS: trend("ticks/s", 20)},
		Series:   []result.Point{{At: time.Second, Bots: 10, TickGap: 50}, {At: 9 * time.Second, Bots: 10}},
	}
}

var changes = map[string]func(r *result.Result, foreign string){
	"embedded":  func(r *result.Result, _ string) { r.Target = result.TargetEmbedded },
	"command":   func(r *result.Result, foreign string) { r.Target, r.Program = result.TargetCommand, foreign },
	"recording": func(r *result.Result, _ string) { r.Target = result.TargetRecording },
	"running":   func(r *result.Result, _ string) { r.Running = true },
	"cut short": func(r *result.Result, _ string) { r.CutShort, r.Elapsed = true, 4*time.Second },
	"order":     func(r *result.Result, _ string) { r.OrderOnly = true },
	"still":     func(r *result.Result, _ string) { r.MovingTicks = 0 },
	"unjoined":  func(r *result.Result, _ string) { r.Bots = result.Bots{Started: 9, Joined: 7} },
	"slow":      func(r *result.Result, _ string) { r.Metrics[metrics.TPS] = trend("ticks/s", 10) },
	"no hash":   func(r *result.Result, foreign string) { r.Verified, r.LastFailure = 0, foreign },
	"no reply":  func(r *result.Result, _ string) { r.Requests.Unanswered = 1200 },
	"warning": func(r *result.Result, foreign string) {
		r.Warnings, r.Skipped = []string{foreign}, []string{foreign}
	},
	"away": func(r *result.Result, _ string) {
		r.Coverage = &result.Coverage{Checked: 25 * time.Second, Away: 75 * time.Second}
		r.Away, r.Reconnects, r.Restarts = []result.Absence{{From: started, Seconds: 7.5, Bots: 10}}, 3, 1
	},
	"stalls": func(r *result.Result, _ string) {
		for n := range 5 {
			from := started.Add(time.Duration(n) * time.Hour)
			stall := result.Absence{From: from, To: &from, Seconds: 6, Bots: 4, HungUp: reconcile.KindStall}
			r.Away = append(r.Away, stall)
		}
	},
	"joining": func(r *result.Result, _ string) { r.Coverage.Joining = 25 * time.Second },
	"ceiling": func(r *result.Result, _ string) {
		steps := []result.Step{{Bots: 50, Held: true, Served: true}}
		r.Capacity = &result.Capacity{Bots: 50, EndedBy: result.EndedByCeiling, Steps: steps}
	},
	"guess": func(r *result.Result, foreign string) {
		found := &cause.Cause{Kind: cause.Physics, Text: "it slows", When: "in 3 of 3 steps", Guess: foreign}
		found.Example = &cause.Example{Train: protocol.GUID{1}}
		r.Checks = result.Checks{{Rule: "hashes", Result: result.RuleFailed, Cause: found}}
	},
	"audit": func(r *result.Result, foreign string) {
		r.Incidents = append(r.Incidents, result.Incident{Bots: 1, Repeats: 2, Incident: reconcile.Incident{
			Kind: reconcile.KindMismatch, Audit: true, Detail: foreign, DiffNote: "no snapshot came", Hint: foreign,
			UnknownTags: []string{foreign},
		}})
	},
	"unfired": func(r *result.Result, _ string) { r.UnfiredFaults = []string{"speed@900"} },
	"unreached": func(r *result.Result, foreign string) {
		steps := result.Unreached{Role: "driver", At: "a.yaml:9", Source: foreign, Steps: 2}
		r.Scenarios = []result.Scenario{{Name: "long", NotReached: []result.Unreached{steps}}}
	},
	"threshold": func(r *result.Result, _ string) {
		r.Thresholds = []metrics.Outcome{{Threshold: "tps:avg>30", Value: new(20.0), Unit: "ticks/s"}}
	},
	"capacity": func(r *result.Result, _ string) {
		steps := []result.Step{{Bots: 1500, Held: true, Served: true}, {Bots: 2000, Served: true}}
		steps[1].Thresholds = []metrics.Outcome{
			{Threshold: "errors:count<1", Value: new(0.0), Passed: true}, {Threshold: "tps:avg>19", Value: new(12.0)},
		}
		r.Capacity = &result.Capacity{Bots: 1500, EndedBy: result.EndedByThreshold, Steps: steps}
	},
	"desync": func(r *result.Result, foreign string) {
		speed := reconcile.Difference{
			Train: &protocol.GUID{1}, Field: "speed", Local: []byte("1"), Server: []byte("2"), Root: true,
		}
		r.Incidents = append(r.Incidents, result.Incident{
			Incident: reconcile.Incident{
				Kind: reconcile.KindMismatch, LastGoodTick: 40, FirstBadTick: 44, Diff: []reconcile.Difference{speed},
				Events: []reconcile.Touch{{Tick: 43, Seq: 1, Train: speed.Train, What: foreign}},
			},
			Cause: &cause.Cause{Kind: cause.SilentChange, Field: "speed", Text: foreign, Evidence: foreign},
			Time:  started.Add(2 * time.Second), Bots: 10, Scope: result.ScopeAll, Recording: "out/1.tbrec",
		})
	},
	"scenario": func(r *result.Result, foreign string) {
		r.Scenarios = []result.Scenario{{Name: foreign, Failures: []result.Failure{{
			At: "a.yaml:3", Source: foreign, Message: "it is false", Bot: "ada", Bots: 3, Tick: 7,
			Seen: []result.Seen{{Expression: "speed", Value: foreign}},
		}}}}
	},
	"check": func(r *result.Result, foreign string) {
		r.Checks = result.Checks{
			{Rule: "connect", Result: result.RulePassed, Text: "it answered"},
			{Rule: "snapshot", Result: result.RuleFailed, Text: "bad", Expected: "a list", Received: foreign},
			{Rule: "hashes", Result: result.RuleSkipped, Text: "no snapshot"},
		}
	},
	"hunt": func(r *result.Result, foreign string) {
		rows := []result.MapRow{{Name: "moving", Taken: []int{1, 0, 0}, Refused: []int{0, 2, 0}}}
		pairs := []result.MapRow{rows[0], rows[0], rows[0]}
		r.Hunt = &result.Hunt{
			Explored: result.Explored{
				Episodes: 8, Actions: []string{"ride", "place", "remove"},
				Situations: rows, SameTick: pairs, Later: pairs,
				NotReached: []result.EmptyRow{{Name: "remove", Why: "the world had no place for it"}},
			},
			Findings: []result.Finding{{
				Scenario: "repro-1.yaml", Text: foreign, Steps: 2, StepsAtFirst: 30, Plays: 10, Reproduced: 0.7,
				PlayFlags: "--fault bug-1",
			}},
		}
	},
	"network": func(r *result.Result, foreign string) {
		r.Network = connections.Counts{
			Addresses: []connections.Address{
				{Address: "10.0.0.1:80", Bots: 10, Connections: 12, Lost: 2}, {Address: "10.0.0.2:80", Unreachable: 1},
			},
			Refusals: []connections.Refusal{{Status: 429, Count: 2, RetryAfterSeconds: 3, Body: foreign}},
			Closes:   []connections.Close{{Code: 1008, Count: 1, Reason: foreign}},
		}
	},
	"groups": func(r *result.Result, _ string) {
		sound := result.Group{Bots: r.Bots, Coverage: *r.Coverage, Metrics: r.Metrics}
		r.Groups = map[string]result.Group{result.Unimpaired: sound, "mobile": {}}
		r.Groups["slow"] = result.Group{Coverage: result.Coverage{Checked: time.Second, Own: 3 * time.Second}}
		r.Network.Links = map[string]string{"mobile": "latency=100ms"}
	},
	"players": func(r *result.Result, foreign string) {
		times := result.Times{Count: 4, Spread: *trend("ms", 250).Spread}
		phases := []result.JoinPhase{{Name: "terrain", Times: times}}
		r.PlayerLoad = &result.PlayerLoad{
			Joins:    &result.PlayerJoins{Started: 5, Complete: 4, Failed: 1, Phases: phases},
			Replay:   &result.PacketReplay{Players: 2, Logged: 90, Sent: 80, Refused: 3, Denied: 1},
			Sent:     []result.Traffic{{Tag: "va:mining", Count: 80, Bytes: 4000, Share: 1, ReplyTime: &times}},
			Received: []result.Traffic{{Tag: foreign, Count: 1, Bytes: 55800, Share: 1}},
		}
	},
}

// A comparison reads a summary with the type that wrote it, so no section may be lost on the way.
func TestEverySectionIsReadBackAsItWasSaved(t *testing.T) {
	for change := range changes {
		saved := reportsOf(t, "load", "x", change)["json"]
		var summary report.Summary
		require.NoError(t, json.Unmarshal([]byte(saved), &summary), change)
		again, err := summary.JSON()
		require.NoError(t, err)
		require.JSONEq(t, saved, string(again), change)
	}
}
