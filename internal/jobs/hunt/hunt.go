// Package hunt looks for the desyncs that only a rare combination of actions sets off, and shrinks each to a short
// scenario. It knows the game's actions and nothing of any server's bugs.
//
// An explorer makes up an episode's moves while a planRunner plays them. The corpus keeps the ways to new states, from
// which later episodes go on. After an incident the shrinker tries simpler plans, and the simplest is saved as a
// scenario, which is played to show that the file itself fails.
package hunt

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/bots/action"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
)

// Grace is how long after its Duration a hunt goes on shrinking the finding in hand.
const Grace = 15 * time.Second

// RealTimeJobs is the default for a server that keeps its own time, whose runs mostly wait. No more than that many
// servers are ever starting at once.
const RealTimeJobs = 8

// Config describes a hunt.
type Config struct {
	// Spec returns a run of a scenario against a fresh server. It is called for every run, from several goroutines.
	Spec func(*scenario.Scenario) (engine.Spec, error)
	Seed uint64
	// From, if set, is a scenario to shrink if it fails, and otherwise to explore on from.
	From *scenario.Scenario
	// PlayFlags are what trainbot play needs beside a scenario's file to meet the same server.
	PlayFlags string

	// Duration and MaxFindings are zero for no limit.
	Duration    time.Duration
	MaxFindings int
	// Jobs is how many runs go on at once. Zero means one for each core, or RealTimeJobs.
	Jobs   int
	OutDir string

	// Progress sees the hunt so far, once a second. Note and Warning get lines for the user. None may block.
	Progress      func(result.Result)
	Note, Warning func(string)
	// Found sees each finding once it has been shrunk and played.
	Found func(*result.Finding)
}

type hunter struct {
	Config
	realTime bool
	// world is the embedded server's, or nil.
	world *world.Config
	// startTick is the scenarios' start_tick, or zero.
	startTick uint32
	// unknownVerbs are those that the server's wire does not have.
	unknownVerbs []action.Verb
	stations     stations
	started      time.Time
	runs         atomic.Int64
	corpus       corpus
	// starting holds a place for each server that is not listening yet.
	starting chan struct{}

	// mu guards what progress reads.
	mu               sync.Mutex
	total            result.Result
	reach            reach
	episodes, trials int
	findings         []*finding
	shrinking        int
	warnings         []string
	// met is the first incident of each kind, which decides the verdict even if it never becomes a finding.
	met []result.Incident
	// known has an incident for each bug that the user has accepted.
	known []result.Incident
}

func newHunter(config Config) *hunter {
	h := &hunter{Config: config, started: time.Now(), starting: make(chan struct{}, RealTimeJobs)}
	h.corpus.tried, h.reach.states = aims{}, map[state]bool{}
	return h
}

// Run hunts until the context ends or a limit is reached. An error means that there is nothing to report.
func Run(ctx context.Context, config Config) (result.Result, error) {
	h := newHunter(config)
	err := h.meetServer(ctx)
	if err == nil {
		err = h.search(ctx)
	}
	cutShort := h.isCutShort(ctx, err)
	if err := report.KeepFindings(&h.total, err); err != nil {
		return result.Result{}, err
	}
	return h.conclude(cutShort), nil
}

func (h *hunter) isCutShort(ctx context.Context, err error) bool {
	return err != nil || (ctx.Err() != nil && h.Duration > 0)
}

func (h *hunter) conclude(cutShort bool) result.Result {
	if h.total.Bots.Joined > 0 && len(h.findings)+len(h.total.Scenarios) == 0 && !h.reach.tookAny() {
		h.warn("the server took no action at a train, so the hunt has tested little")
	}
	if len(h.total.Goals) == 0 {
		h.total.Goals = h.total.Goals.With(result.Goal{What: "episodes", Planned: 1, Why: "the hunt ended first"})
	}
	result := h.soFar()
	result.Running, result.CutShort = false, cutShort
	return result
}

func (h *hunter) search(ctx context.Context) (err error) {
	exploring, shrinking := ctx, ctx
	if h.Duration > 0 {
		var stopExploring, stopShrinking context.CancelFunc
		exploring, stopExploring = context.WithDeadline(ctx, h.started.Add(h.Duration))
		shrinking, stopShrinking = context.WithDeadline(ctx, h.started.Add(h.Duration+Grace))
		defer stopExploring()
		defer stopShrinking()
	}
	var showing sync.WaitGroup
	defer showing.Wait()
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	showing.Go(func() {
		for {
			clock.Sleep(running, time.Second)
			if running.Err() != nil {
				return
			}
			h.Progress(h.soFar())
		}
	})
	if h.From != nil && h.total.Bots.Joined > 0 {
		if over, err := h.followScenario(ctx, shrinking); over {
			return err
		}
	}
	for round := 0; err == nil && exploring.Err() == nil && h.total.Bots.Joined > 0 && !h.hasEnough(); round++ {
		var failed []*attempt
		failed, err = h.explore(exploring, round)
		err = cmp.Or(err, h.examine(ctx, shrinking, failed))
	}
	return err
}

func (h *hunter) hasEnough() bool { return h.MaxFindings > 0 && len(h.findings) >= h.MaxFindings }

const (
	// steppedRound is the least number of episodes that steer by one map. Up to that many jobs give the same hunt.
	steppedRound = 8
	// incidentsOnceKnown lets an episode outlive some incidents, or a known bug would hide all that are rarer.
	incidentsOnceKnown = 3
)

// explore plays one round of episodes, and returns those that had an incident.
func (h *hunter) explore(ctx context.Context, round int) (failed []*attempt, err error) {
	count, incidents := max(steppedRound, h.Jobs), 1
	if h.realTime {
		count = h.Jobs
	}
	if len(h.findings) > 0 {
		incidents = incidentsOnceKnown
	}
	explorers := make([]*explorer, count)
	for i := range explorers {
		explorers[i] = h.nextExplorer(rand.New(rand.NewPCG(h.Seed, uint64(round)<<32|uint64(i))))
	}
	// With the longest first, no job is left alone with one at the end of the round.
	slices.SortStableFunc(explorers, func(a, b *explorer) int { return b.plan().end - a.plan().end })
	var played []*attempt
	err = h.each(ctx, count, func(ctx context.Context, i int) (*attempt, error) {
		return h.perform(ctx, explorers[i].plan(), incidents, explorers[i])
	}, func(_ int, a *attempt) bool {
		h.addEpisode(a)
		played = append(played, a)
		if len(a.incidents) > 0 {
			failed = append(failed, a)
		}
		// A late incident is dear to shrink, and the rest of the round may meet it sooner.
		return !h.hasNews(a) || (!h.realTime && a.repro(0).bad > h.corpus.root.tick+2*nearTicks)
	})
	slices.SortStableFunc(failed, func(a, b *attempt) int { return a.repro(0).bad - b.repro(0).bad })
	for _, a := range played {
		h.corpus.add(a)
	}
	return failed, err
}

// mostDoubts bounds the incidents that are kept although trainbot's own shortage could explain them.
const mostDoubts = 5

func (h *hunter) addEpisode(a *attempt) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, incident := range a.incidents {
		if !hasKind(h.met, incident) && a.result.Bots.Joined > 0 {
			incident.Recording = ""
			h.met = append(h.met, incident)
		}
	}
	h.countKnown(a.result.Incidents)
	var goals result.Goals
	if a.runner == nil || a.runner.explorer != nil {
		h.episodes++
		goals = goals.With(a.asGoal())
	}
	if a.runner != nil && a.runner.explorer != nil {
		h.reach.add(a.runner.explorer)
	}
	// What is listed for each run would grow without end, and the findings have what matters of it.
	r, unfired := a.result, a.result.UnfiredFaults
	if h.total.Totals != nil {
		unfired = slices.DeleteFunc(unfired,
			func(fault string) bool { return !slices.Contains(h.total.UnfiredFaults, fault) })
	}
	r.Incidents = slices.DeleteFunc(slices.Clone(r.Incidents), func(i result.Incident) bool {
		return r.Bots.Joined > 0 && (!i.Starved || len(a.incidents) > 0 || len(h.total.Incidents) >= mostDoubts)
	})
	for i := range r.Incidents {
		r.Incidents[i].Recording = ""
	}
	r.Scenarios, r.Series, r.Faults, r.Away, r.Omitted, r.Warnings, r.Variation = nil, nil, nil, nil, nil, nil, nil
	r.Network.Addresses, r.Goals = nil, goals
	if r.CutShort { // by the hunt, so what was under way says nothing of the server
		r.Plan.Bots, r.Bots.Started, r.Requests.Open = r.Bots.Joined, r.Bots.Joined, 0
	}
	h.total.Add(r)
	h.total.UnfiredFaults = unfired
}

// countKnown keeps one incident for each known bug, with the count of all episodes.
func (h *hunter) countKnown(incidents []result.Incident) {
	for _, incident := range incidents {
		if !incident.Known {
			continue
		}
		at := slices.IndexFunc(h.known, func(i result.Incident) bool { return i.Cause.Rule == incident.Cause.Rule })
		if at >= 0 {
			h.known[at].Count += incident.Count
		} else {
			incident.Recording = ""
			h.known = append(h.known, incident)
		}
	}
}

func hasKind(incidents []result.Incident, like result.Incident) bool {
	return slices.ContainsFunc(incidents, func(i result.Incident) bool { return i.Kind == like.Kind })
}

// asGoal counts an episode by its own verdict. One that the hunt cut short before any hash was never owed.
func (a *attempt) asGoal() result.Goal {
	goal := result.Goal{What: "episodes", Planned: 1}
	judged := a.result
	// The hunt itself stops steps that run over, and then waits for no hash of the last.
	judged.Scenarios = nil
	if a.runner != nil && a.runner.stopped {
		judged.Goals = nil
	}
	switch own := verdict.Decide(&judged).Verdict; {
	case len(a.incidents) > 0, own == verdict.Pass, a.result.CutShort && a.result.Verified > 0:
		goal.Checked = 1
	case a.result.CutShort:
		goal.Planned = 0
	case own != verdict.Inconclusive:
		goal.Withheld, goal.Why = 1, "the server did not serve the bots to the end"
	}
	return goal
}

const mostWarnings = 20

func (h *hunter) warn(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.warnings) < mostWarnings && !slices.Contains(h.warnings, text) {
		h.warnings = append(h.warnings, text)
		h.Warning(text)
	}
}

func (h *hunter) soFar() result.Result {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.total
	r.Running, r.CutShort, r.Totals, r.Groups = true, false, nil, maps.Clone(r.Groups)
	r.Started, r.Elapsed = h.started.UTC(), time.Since(h.started)
	r.Warnings, r.Incidents = slices.Clone(h.warnings), nil
	r.Hunt = &result.Hunt{Findings: []result.Finding{}, Shrinking: h.shrinking}
	r.Explored = h.reach.explored(h.unknownVerbs)
	r.Explored.Episodes, r.Explored.Trials = h.episodes, h.trials
	for _, f := range h.findings {
		shown := f.shown
		shown.Incident = len(r.Incidents)
		r.Findings = append(r.Findings, shown)
		r.Incidents, r.Faults = append(r.Incidents, f.incident), append(r.Faults, f.best.faults...)
	}
	for _, incident := range h.met {
		if !hasKind(r.Incidents, incident) {
			r.Incidents = append(r.Incidents, incident)
		}
	}
	r.Incidents = slices.Concat(r.Incidents, h.total.Incidents, h.known)
	return r
}
