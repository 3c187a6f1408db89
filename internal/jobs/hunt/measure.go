package hunt

import (
	"context"
	"slices"
	"time"

	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/action"
)

const (
	// A stepped play is the same every time, which a second one is there to show.
	steppedPlays = 2
	// leastPlays is for real time, where more are made if more can run at once.
	leastPlays, mostPlays = 5, 10
	// reliable is the share of plays at which a repro is good enough, so that no longer one is tried in its place.
	reliable = 0.75
	// fallbacks is how many longer repros are played at most, and mostRetries how often a plan is run at most.
	fallbacks, mostRetries = 2, 4
)

// measured is a repro as a scenario, and how that has fared.
type measured struct {
	*repro
	// wait is the ticks of its last step, or zero if it needs no such step.
	wait         int
	plays, again int
}

func (m measured) share() float64 { return float64(m.again) / float64(max(1, m.plays)) }

func (m measured) stepsWithWait() int { return len(m.steps) + min(1, m.wait) }

func (m measured) yaml() string {
	saved := action.Plan{Watchers: m.watchers, Wait: m.wait}
	for _, s := range m.steps {
		saved.Steps = append(saved.Steps, s.Step)
	}
	return saved.YAML()
}

// finalWait leaves a real-time play room to be slower than the trial was.
func (h *hunter) finalWait(r *repro) int {
	switch delay := r.delay(); {
	case delay <= coveredTicks:
		return 0
	case h.realTime:
		return delay + r.slack()
	default:
		return delay
	}
}

// find returns the index of the first incident that has another's cause, or -1.
func (a *attempt) find(wanted *result.Incident) int {
	return slices.IndexFunc(a.incidents, func(i result.Incident) bool { return incident.Alike(wanted, &i) })
}

// measure plays a repro's scenario several times. The evidence of one such play takes the place of the trial's.
func (s *shrinker) measure(ctx context.Context, r *repro, wait int) measured {
	m, plays := measured{repro: new(*r), wait: wait}, steppedPlays
	if s.realTime {
		plays = min(max(s.Jobs, leastPlays), mostPlays)
	}
	if s.err != nil {
		return m
	}
	text := s.scenario(m)
	play := func(ctx context.Context, _ int) (*attempt, error) { return s.play(ctx, text) }
	s.err = s.each(ctx, plays, play, func(_ int, a *attempt) bool {
		s.countTrial()
		at := a.find(&r.incident)
		if at >= 0 {
			m.again++
			m.takeEvidence(a, at)
		}
		if at >= 0 || !a.result.CutShort {
			m.plays++
		}
		return true
	})
	return m
}

// settle shrinks and measures. If the result reproduces only now and then, a trial that showed nothing may just have
// been unlucky, so all are given more tries.
func (s *shrinker) settle(ctx context.Context) (m measured, shrunk bool) {
	if deadline, limited := s.ctx.Deadline(); limited {
		var stop context.CancelFunc
		ctx, stop = context.WithDeadline(ctx, deadline.Add(lastPlays))
		defer stop()
	}
	for played := (*repro)(nil); ; {
		shrunk = s.shrink()
		if s.best() != played {
			played = s.best()
			m = s.measure(ctx, played, s.finalWait(played))
		}
		goodEnough := (m.again == m.plays && len(m.steps) <= fewSteps) || (m.share() >= reliable && s.retries > 1)
		if !shrunk || !s.realTime || s.retries >= mostRetries || goodEnough {
			return s.moreReliable(ctx, m), shrunk
		}
	}
}

// moreReliable falls back on a longer repro, if luck has carried the shrinking too far.
func (s *shrinker) moreReliable(ctx context.Context, m measured) measured {
	longer := []*repro{s.best()}
	for _, r := range slices.Backward(s.history) {
		if len(longer) <= fallbacks && len(r.steps) > len(longer[len(longer)-1].steps) {
			longer = append(longer, r)
		}
	}
	for _, r := range longer {
		if m.share() >= reliable || s.ctx.Err() != nil {
			break
		}
		// A quarter more is beyond what chance is likely to give.
		other := s.measure(ctx, r, r.delay()+2*r.slack())
		if other.share() > m.share()+0.25 || (m.again == 0 && other.again > 0) {
			m = other
		}
	}
	return m
}

// lastPlays is how long the plays of a repro may go on once the time for shrinking is up.
const lastPlays = 10 * time.Second
