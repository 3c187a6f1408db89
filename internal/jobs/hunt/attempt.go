package hunt

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/bots/scenario"
	"example.com/trainbot/internal/engine"
)

// attempt is one run against a fresh server, and what came of it.
type attempt struct {
	result result.Result
	// incidents are those that count against the server, the earliest first. recordings has their files' content.
	incidents    []result.Incident
	recordings   map[string][]byte
	serverOutput []byte

	// runner is nil if the run played a scenario's text.
	runner *planRunner
}

// perform runs a plan, or with an explorer makes one up.
func (h *hunter) perform(
	ctx context.Context, p plan, incidents int, e *explorer, more ...behaviour.Behaviour,
) (*attempt, error) {
	runner := newPlanRunner(p, incidents)
	if e != nil {
		runner.explorer, e.runner, more = e, runner, append(more, e.watch)
	}
	episode := scenario.Scripted("episode", p.bots(), runner.play)
	episode.Seed, episode.StartTick = h.Seed, h.startTick
	if h.From != nil {
		episode.World, episode.Faults = h.From.World, h.From.Faults
	}
	return h.run(ctx, episode, runner, append(more, runner.watch)...)
}

// play runs a scenario's text, just as trainbot play does.
func (h *hunter) play(ctx context.Context, text string) (*attempt, error) {
	scenario, err := scenario.Parse("repro", text)
	if err != nil {
		return nil, err
	}
	return h.run(ctx, scenario, nil)
}

func (h *hunter) run(
	ctx context.Context, scenario *scenario.Scenario, p *planRunner, behaviours ...behaviour.Behaviour,
) (*attempt, error) {
	spec, err := h.Spec(scenario)
	if err != nil {
		return nil, err
	}
	a := &attempt{runner: p, recordings: map[string][]byte{}}
	// The recorder makes this folder only if there is an incident.
	spec.OutDir = filepath.Join(h.OutDir, fmt.Sprintf(".hunt-%d-%d", os.Getpid(), h.runs.Add(1)))
	defer func() { _ = os.RemoveAll(spec.OutDir) }()
	spec.Target.Command.OnOutput = func(output []byte) { a.serverOutput = output }
	if p != nil { // a play warns of its refused steps, which say nothing of the hunt
		behaviour.Chain(&spec.Hooks.Warning, h.warn)
	}
	if p != nil && len(spec.Known) > 0 {
		p.incidentsLeft = math.MaxInt // which incident is a known one shows only later, so none ends the run
	}
	spec.Behaviours, spec.LeapsPastFaults = append(spec.Behaviours, behaviours...), p != nil
	h.starting <- struct{}{}
	r, err := engine.Start(ctx, spec)
	<-h.starting
	if err != nil {
		return nil, err
	}
	if p != nil {
		p.onOvertime(r.Stop)
	}
	a.result, err = r.Wait()
	if err != nil {
		return nil, err
	}
	for _, incident := range a.result.Incidents {
		if weight, _ := verdict.Weigh(&a.result, &incident); weight != verdict.Inconclusive && incident.Counts() {
			a.incidents = append(a.incidents, incident)
			a.recordings[incident.Recording], _ = os.ReadFile(incident.Recording) // not every incident has one
		}
	}
	slices.SortStableFunc(a.incidents,
		func(a, b result.Incident) int { return int(int32(a.FirstBadTick - b.FirstBadTick)) })
	return a, nil
}

// repro is steps that have led to an incident, with the evidence of the run in which they did.
type repro struct {
	steps    []step
	watchers int
	// bad is the scenario's tick of the incident, and rank its place among those of its run, from 1.
	bad, rank int

	incident                result.Incident
	recording, serverOutput []byte
	faults                  []result.Fault
}

// repro cuts an attempt off at one of its incidents.
func (a *attempt) repro(index int) *repro {
	r := &repro{rank: index + 1, bad: a.runner.tickOf(a.incidents[index].FirstBadTick)}
	r.steps = slices.DeleteFunc(a.runner.sent(), func(s step) bool { return s.Tick > r.bad })
	r.watchers = len(a.runner.bots) - len(r.plan(0).players())
	r.takeEvidence(a, index)
	return r
}

func (r *repro) takeEvidence(a *attempt, index int) {
	r.incident, r.serverOutput, r.faults = a.incidents[index], a.serverOutput, a.result.Faults
	r.recording = a.recordings[r.incident.Recording]
}

// plan gives the run some ticks past the incident.
func (r *repro) plan(slack int) plan {
	return plan{moves: movesOf(r.steps), watchers: r.watchers, end: r.bad + slack}
}

// coveredTicks is how long after its last step a play is sure to notice an incident.
const coveredTicks = 5

// delay is how many ticks after the last step the incident came.
func (r *repro) delay() int {
	if len(r.steps) == 0 {
		return r.bad
	}
	return r.bad - r.steps[len(r.steps)-1].Tick
}

// size counts the steps of the scenario, a final wait among them.
func (r *repro) size() int {
	if r.delay() > coveredTicks {
		return len(r.steps) + 1
	}
	return len(r.steps)
}

func (r *repro) simplerThan(other *repro) bool {
	measure := func(r *repro) []int { return []int{r.size(), len(r.steps), r.plan(0).bots(), r.bad} }
	return slices.Compare(measure(r), measure(other)) < 0
}
