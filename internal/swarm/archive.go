package swarm

import (
	"cmp"
	"time"

	"example.com/trainbot/internal/observe/recorder"
	"example.com/trainbot/internal/version"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// archive writes incident recordings on a goroutine of its own, so that no bot waits for the disk.
type archive struct {
	swarm *Swarm
	store recorder.Store
	jobs  chan func()
	done  chan struct{}
}

func startArchive(s *Swarm) *archive {
	a := &archive{swarm: s, store: recorder.Store{Dir: s.config.OutDir}, jobs: make(chan func(), 4*maxIncidents), done: make(chan struct{})}
	go func() {
		defer close(a.done)
		for job := range a.jobs {
			job()
		}
	}()
	return a
}

func (s *Swarm) header(bot string) recording.Header {
	return recording.Header{
		Trainbot: version.String(), Time: time.Now().UTC(), URL: s.address.String(), Bot: bot, Skips: s.config.Group.Skips,
		GapWindow: cmp.Or(s.config.Bot.GapWindow, reconcile.DefaultGapWindow), BufferLimit: s.config.Bot.BufferLimit, Scheme: s.scheme(),
	}
}

// queue cannot fill: the ledger's limit bounds how many jobs there can be.
func (a *archive) queue(job func()) {
	if a.store.Dir != "" {
		select {
		case a.jobs <- job:
		default:
		}
	}
}

func (a *archive) save(e *entry, report *reconcile.Incident, data *sim.TrainData) {
	s, bot := a.swarm, e.Bot
	a.queue(func() {
		var path string
		content, err := recorder.EncodeIncident(s.header(bot), report, data)
		if err == nil {
			path, err = a.store.Save(content)
		}
		if err != nil {
			s.Warn(err.Error())
			return
		}
		s.mu.Lock()
		if !e.merged {
			e.Recording, path = path, e.Recording
		}
		s.mu.Unlock()
		a.store.Discard(path)
	})
}

func (a *archive) discard(path string) { a.queue(func() { a.store.Discard(path) }) }

func (a *archive) close() {
	close(a.jobs)
	<-a.done
}
