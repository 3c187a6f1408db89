package locust

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"time"

	"example.com/trainbot/internal/analysis/verdict"
)

// The states that Locust knows a worker by.
const (
	stateReady   = "ready"
	stateRunning = "running"
)

// anyVersion is what a worker that is not Locust gives as its version.
const anyVersion = -1

// session is one connection to a master. All of it runs on one goroutine.
type session struct {
	Worker
	link      *link
	state     string
	index     int
	lastHeard time.Time
	lastSpawn float64
	users     map[string]int

	// speaks is false of a master that has answered, and has not yet shown that it speaks unasked.
	speaks bool
	// asked is the spawn message that waits for the master's grant, and next a later one.
	asked, next *spawn
	serial      int

	test *test
	// job is the master's number for the job that test runs.
	job int
	// failure is why the test could not run, until the master stops it.
	failure error
	// over is set from the master's request to finish until its next test.
	over  bool
	worst int
}

func (s *session) run(ctx context.Context) error {
	messages, failed, done := make(chan message), make(chan error, 1), make(chan struct{})
	go func() {
		for {
			m, err := s.link.receive()
			if err != nil {
				failed <- err
				return
			}
			select {
			case messages <- m:
			case <-done:
				return
			}
		}
	}()
	defer func() {
		close(done)
		_ = s.link.socket.Close()
		if s.test != nil {
			s.test.run.Abort()
			<-s.test.run.Done()
			s.test.ended()
			s.Log("stopped all bots")
		}
	}()
	second := time.NewTicker(time.Second)
	defer second.Stop()
	s.lastHeard, s.speaks = time.Now(), true
	err := s.link.send("client_ready", whole(anyVersion))
	for err == nil {
		select {
		case <-ctx.Done():
			return cmp.Or(s.finish(), s.link.send("quit", nil), errQuit)
		case err = <-failed:
		case m := <-messages:
			err = s.handle(m)
			s.lastHeard = time.Now() // only now, since nobody listened during slow work
		case <-second.C:
			err = cmp.Or(s.heartbeat(), s.report(false))
			if (s.test != nil || s.speaks) && time.Since(s.lastHeard) > s.Silence {
				s.link.dropUnsent()
				err = fmt.Errorf("the master has been silent for %s", s.Silence)
			}
		}
	}
	return err
}

func (s *session) handle(m message) error {
	switch m.kind {
	case "ack":
		var ack struct{ Index int }
		_ = json.Unmarshal(m.data, &ack) // a Locust too old to number its workers sends none
		s.index, s.speaks = ack.Index, false
		s.Log(fmt.Sprintf("ready as worker %d of %s", s.index, s.Master))
	case "spawn":
		var order spawn
		if err := json.Unmarshal(m.data, &order); err != nil {
			return fmt.Errorf("an unreadable spawn message: %w", err)
		}
		return s.spawn(&order)
	case "trainbot_alive":
		s.speaks = true
	case "trainbot_grant":
		return s.granted(m.data)
	case "trainbot_finish":
		s.over = s.state == stateRunning
		return s.finish()
	case "stop":
		err := s.finish()
		s.state, s.failure, s.over = stateReady, nil, false
		return cmp.Or(err, s.link.send("client_stopped", nil), s.link.send("client_ready", whole(anyVersion)))
	case "quit":
		_ = s.finish() // the master may be gone already
		return errQuit
	case "reconnect":
		return errors.New("the master asked to reconnect")
	}
	return nil
}

func (s *session) userCounts() object {
	classes, total := object{}, 0
	for class, n := range s.users {
		classes[class], total = whole(n), total+n
	}
	return object{"user_classes_count": classes.encode(), "user_count": whole(total)}
}

func (s *session) heartbeat() error {
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	cpu := 0.0
	if s.test != nil {
		cpu = 100 * s.test.cpu
	}
	return s.link.send("heartbeat", object{
		"state": str(s.state), "current_cpu_usage": number(cpu),
		"current_memory_usage": whole(int64(memory.Sys - memory.HeapReleased)),
	}.encode())
}

// heartbeatUntil waits for slow work, since the master gives up on a worker that is silent for three seconds.
func (s *session) heartbeatUntil(done <-chan struct{}) (err error) {
	for {
		select {
		case <-done:
			return err
		case <-time.After(time.Second):
			err = cmp.Or(err, s.heartbeat())
		}
	}
}

func (s *session) report(finished bool) error {
	if s.test == nil && s.failure == nil && !finished {
		return nil
	}
	data, ours := s.userCounts(), object{"finished": truth(finished)}
	var exitCode, forMaster int
	if s.test != nil {
		exitCode, forMaster = s.test.report(data, ours, finished)
	} else {
		newStatistics(time.Now()).into(data)
	}
	if s.failure != nil && exitCode == 0 {
		exitCode, forMaster = verdict.ExitUsage, verdict.ExitUsage
		ours["reason"] = str(s.failure.Error()) // only the web UI shows an exception
	}
	s.worst = worse(s.worst, exitCode)
	ours["exit_code"] = whole(forMaster)
	data["trainbot"] = ours.encode()
	return s.link.send("stats", data.encode())
}

// finish ends the bots in good order, without missing a heartbeat, and sends the last report.
func (s *session) finish() (err error) {
	if t := s.test; t != nil {
		t.run.Stop()
		defer t.ended()
		err = s.heartbeatUntil(t.run.Done())
	}
	s.users, s.asked, s.next = nil, nil, nil
	err = cmp.Or(err, s.report(true))
	s.test = nil
	return err
}
