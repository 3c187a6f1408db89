package botset

import (
	"errors"
	"time"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/incident"
	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/base/host"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
	"example.com/trainbot/reconcile"
)

// maxAbsenceRecordings leaves most of a run's files to its incidents.
const maxAbsenceRecordings = 3

func (m *member) onEvent(event client.Event) {
	switch e := event.(type) {
	case client.Joined:
		m.onJoined()
	case client.Disconnected:
		m.onDisconnected(e.Err)
	case client.JoinFailed:
		m.onJoinFailed(e.Err)
	case client.Resynced:
		m.group.collector.Time(metrics.ResyncTime, "", e.Took)
	case client.Warning:
		m.set.config.Warn(e)
	case client.Incident:
		m.onIncident(e.Incident)
	}
}

func (m *member) onJoined() {
	s, first := m.set, false
	m.failure, m.reported, m.excused = nil, "", false
	s.locked(func() {
		first = !m.everJoined
		if first {
			m.group.bots.Joined++
		}
		if m.out {
			m.backFrom = s.away.back(time.Now())
		}
		m.everJoined, m.out = true, false
		m.setJoined(true)
	})
	m.update(func(a *account) {
		from := m.dialledAt
		if first {
			from = m.unjoinedAt
		}
		m.group.collector.Time(metrics.JoinTime, "", a.serverTime()-from)
		m.wait.begin(a, 0, true)
	})
}

func (m *member) onDisconnected(cause error) {
	s, lost := m.set, cause != nil && !errors.Is(cause, client.ErrDropped)
	m.update(func(a *account) {
		m.excused = lost && a.link.explainsHangUp()
		if !lost {
			m.shard.Frame(0, m.wait.end(a), -1)
		}
		if m.excused && a.phase != joined {
			a.joinFailed(true, false)
		}
		a.disconnected(lost && !m.excused)
		a.left = cause == nil && a.phase == resting
		m.unjoinedAt = a.serverTime()
	})
	if lost {
		m.group.collector.Count(metrics.Errors, metrics.ClassConnectionLost, 1)
	}
	if lost && !m.excused {
		m.beginAbsence(cause)
	} else {
		s.locked(func() { m.setJoined(false) })
	}
}

func (m *member) beginAbsence(cause error) {
	s, from, hungUp := m.set, time.Now(), m.reported
	if errors.Is(cause, client.ErrStalled) || errors.Is(cause, client.ErrNotRead) {
		hungUp = reconcile.KindStall
	}
	if hungUp == reconcile.KindStall && !s.config.Clock.Stepped() {
		m.update(func(a *account) { from = from.Add(-m.wait.age(a)) }) // it has been away since its last tick
	}
	var absence *time.Time
	s.locked(func() {
		m.setJoined(false)
		m.out, s.lastFailure = true, cause.Error()
		isFirst := s.away.gone(from, hungUp, m.backFrom)
		if isFirst && m.reported == "" && s.absenceRecordings < maxAbsenceRecordings {
			s.absenceRecordings, absence = s.absenceRecordings+1, new(s.away.latest().From)
		}
	})
	if absence != nil {
		m.saveLastMoments(*absence, cause)
	}
}

func (m *member) saveLastMoments(absence time.Time, cause error) {
	m.bot.View(func(r *reconcile.Replica) {
		moments := r.Report(reconcile.KindOutage, "the connection was lost: "+cause.Error())
		moments.Absence = true
		m.recorder.Save(moments, func(path string) {
			m.set.locked(func() { m.set.away.setRecording(absence, path) })
		})
	})
}

func (m *member) onJoinFailed(err error) {
	s, lack, dropped := m.set, host.Lack(err), errors.Is(err, client.ErrDropped)
	m.failure = err
	m.update(func(a *account) {
		m.excused = a.link.explains(err)
		a.joinFailed(dropped || m.excused || lack != "", lack != "")
		if a.phase == away {
			m.wait.begin(a, a.serverTime()-m.dialledAt, false)
		}
	})
	if dropped {
		return
	}
	s.locked(func() {
		if !m.excused {
			s.lastFailure = err.Error()
		}
		if lack != "" {
			s.lacking[lack] = true
		}
	})
	if _, counted := errors.AsType[*reconcile.Incident](err); !counted {
		m.group.collector.Count(metrics.Errors, classOf(err), 1)
	}
}

// explains reports whether the link could be why a join failed. No link makes a server say no.
func (l impairment) explains(joinFailure error) bool {
	switch class := classOf(joinFailure); {
	case class == metrics.ClassJoinTimeout:
		return l.behind() // the time-out allows for the latency
	case class == metrics.ClassOther, errors.Is(joinFailure, protocol.ErrIdentityInUse):
		return l.explainsHangUp()
	}
	return false
}

func classOf(joinFailure error) string {
	_, rejected := errors.AsType[protocol.Rejection](joinFailure)
	_, answered := errors.AsType[*wire.RefusedError](joinFailure)
	switch lack := host.Lack(joinFailure); {
	case lack != "":
		return lack
	case host.Refused(joinFailure):
		return metrics.ClassRefused
	case answered:
		return metrics.ClassHTTP
	case rejected:
		return metrics.ClassRejected
	case errors.Is(joinFailure, client.ErrTimeout):
		return metrics.ClassJoinTimeout
	}
	return metrics.ClassOther
}

func (m *member) onIncident(seen *reconcile.Incident) {
	switch {
	case seen.Kind == reconcile.KindProtocol:
		m.group.collector.Count(metrics.Errors, metrics.ClassProtocol, 1)
		m.reported = seen.Kind
	case seen.Kind.IsDesync() && !seen.Audit:
		m.update(func(a *account) {
			if a.phase == joined {
				m.unjoinedAt = a.serverTime()
			}
			a.desynced(seen.Kind == reconcile.KindGap)
		})
	case seen.Kind == reconcile.KindStall:
		m.reported = seen.Kind
		m.update(func(a *account) { m.excused = a.link.behind() })
	}
	report := incident.Report{Incident: seen}
	if m.countIncident(&report) {
		m.incidents.Report(report)
	}
}

// countIncident adds what the set knows to a report, and says whether the server answers for it.
func (m *member) countIncident(report *incident.Report) bool {
	s, kind := m.set, report.Kind
	s.mu.Lock()
	defer s.mu.Unlock()
	unserved := kind == reconcile.KindStall || kind == reconcile.KindOutage
	noWayIn := kind == reconcile.KindOutage && (s.counts().Joined == 0 || s.config.Bot.Ticks != 0 && !m.excused)
	s.pointless = s.pointless || report.UnknownHash || noWayIn
	if unserved && m.excused {
		return false // it shows only in the figures of the bot's group
	}
	if m.out {
		report.AwaySince = s.away.since
	}
	report.Starved = unserved && s.shortageExplains(m.failure)
	return true
}
