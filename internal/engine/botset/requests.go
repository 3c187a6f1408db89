package botset

import (
	"errors"
	"sync"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
)

// unansweredAfter is the age at which a request counts as unanswered when its connection ends, before its time-out.
const unansweredAfter = 2 * time.Second

// requests counts what became of a run's requests.
type requests struct {
	mu     sync.Mutex
	counts result.Requests
	// took sums the times of the answered ones, and samples counts them. One whose whole time fell into a pause of
	// trainbot's says nothing of the server, and is left out.
	took    time.Duration
	samples int64
	// open counts by age, in ticks, those whose connection ended first. Only later answers show which were late.
	open [unansweredAfter / TickTime]int64
}

// lateAfter is the age at which an open request is older than answers usually take.
func (r *requests) lateAfter() time.Duration {
	return 2 * max(TickTime, r.took/time.Duration(max(r.samples, 1)))
}

// note reports whether a request's time is worth a sample. The age of one that was still open is only a lower bound,
// which says something once it is above the usual time.
func (r *requests) note(tag string, took time.Duration, err error) (timed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := errors.Is(err, client.ErrNotJoined)
	_, unknown := errors.AsType[*protocol.ErrorReply](err)
	failed := unknown || errors.Is(err, client.ErrTimeout) || errors.Is(err, client.ErrBadReply)
	switch {
	case failed, open && took >= unansweredAfter:
		r.counts.Unanswered++
		if tag == new(protocol.GetTimetable).Tag() {
			r.counts.UnansweredTimetables++
		}
	case !open:
		r.counts.Answered++
		if took > 0 {
			r.samples, r.took = r.samples+1, r.took+took
		}
	default:
		r.open[took/TickTime]++
		return took > r.lateAfter()
	}
	return true
}

func (r *requests) soFar() result.Requests {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := r.counts
	for ticks, n := range r.open {
		if time.Duration(ticks)*TickTime >= r.lateAfter() {
			counts.Open += n
		}
	}
	return counts
}

func (m *member) replied(tag string, took time.Duration, err error) {
	collector := m.group.collector
	// A time-out is timed too: leaving it out would make a silent server look fast.
	if m.group.requests.note(tag, took, err) {
		collector.Time(metrics.RequestTime, tag, took)
	}
	switch {
	case errors.Is(err, client.ErrTimeout):
		collector.Count(metrics.Errors, metrics.ClassRequestTimeout, 1)
	case errors.Is(err, client.ErrBadReply):
		collector.Count(metrics.Errors, metrics.ClassBadReply, 1)
	case err != nil && !errors.Is(err, client.ErrNotJoined):
		collector.Count(metrics.Errors, metrics.ClassRequestRefused, 1)
	}
}
