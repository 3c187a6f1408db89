package locust

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"time"

	"example.com/trainbot/internal/behave"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/internal/verdict"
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

	test *test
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
			s.Log("stopped all bots")
		}
	}()
	second := time.NewTicker(time.Second)
	defer second.Stop()
	s.lastHeard = time.Now()
	err := s.link.send("client_ready", whole(anyVersion))
	for err == nil {
		select {
		case <-ctx.Done():
			return cmp.Or(s.finish(), s.link.send("quit", nil), errQuit)
		case err = <-failed:
		case m := <-messages:
			s.lastHeard, err = time.Now(), s.handle(m)
		case <-second.C:
			if err = cmp.Or(s.heartbeat(), s.report(false)); s.test != nil && time.Since(s.lastHeard) > s.Silence {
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
		_ = json.Unmarshal(m.data, &ack) // a master too old to number its workers sends none
		s.index = ack.Index
		s.Log(fmt.Sprintf("ready as worker %d of %s", s.index, s.Master))
	case "spawn":
		var order spawn
		if err := json.Unmarshal(m.data, &order); err != nil {
			return fmt.Errorf("an unreadable spawn message: %w", err)
		}
		return s.spawn(&order)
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
		return fmt.Errorf("the master asked to %s", m.kind)
	}
	return nil
}

func (s *session) spawn(order *spawn) error {
	if order.Timestamp <= s.lastSpawn || s.over {
		return nil
	}
	s.lastSpawn, s.state = order.Timestamp, stateRunning
	if err := s.link.send("spawning", nil); err != nil {
		return err
	}
	if s.failure == nil {
		if s.failure = s.scale(order); s.failure != nil {
			s.worst = verdict.ExitUsage
			s.Log("cannot run the test: " + s.failure.Error())
			if err := s.link.send("exception", object{"msg": text(s.failure.Error()), "traceback": text("")}.encode()); err != nil {
				return err
			}
		}
	}
	return s.link.send("spawning_complete", s.userCounts().encode())
}

func (s *session) scale(order *spawn) error {
	if s.test != nil && s.test.host != order.Host {
		if err := s.finish(); err != nil {
			return err
		}
	}
	if s.test == nil {
		job, err := order.job(s.index)
		if err != nil {
			return err
		}
		t := &test{host: order.Host, since: time.Now(), told: map[string]int{}}
		spec, err := s.Spec(job)
		if err != nil {
			return err
		}
		spec.Steered = true
		behave.Chain(&spec.Hooks.Interval, t.addInterval)
		if t.run, err = run.Start(context.Background(), spec); err != nil {
			return err
		}
		s.test = t
	}
	if err := s.test.run.Resize(order.count()); err != nil {
		return err
	}
	s.users = order.Users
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
		"state": text(s.state), "current_cpu_usage": number(cpu), "current_memory_usage": whole(int64(memory.Sys - memory.HeapReleased)),
	}.encode())
}

func (s *session) report(finished bool) error {
	if s.test == nil && s.failure == nil && !finished {
		return nil
	}
	data, exitCode, checked := s.userCounts(), 0, false
	if s.test != nil {
		exitCode, checked = s.test.report(data, finished)
	} else {
		new(statistics).into(data, time.Now(), time.Now())
	}
	if s.failure != nil {
		exitCode = verdict.ExitUsage
	}
	s.worst = worse(s.worst, exitCode)
	data["trainbot"] = object{"exit_code": whole(exitCode), "checked": truth(checked), "finished": truth(finished)}.encode()
	return s.link.send("stats", data.encode())
}

// finish ends the bots in good order, without missing a heartbeat, and sends the last report.
func (s *session) finish() (err error) {
	if t := s.test; t != nil {
		t.run.Stop()
		for waiting := true; waiting; {
			select {
			case <-t.run.Done():
				waiting = false
			case <-time.After(time.Second):
				err = cmp.Or(err, s.heartbeat())
			}
		}
	}
	s.users, s.lastHeard = nil, time.Now()
	err = cmp.Or(err, s.report(true))
	s.test = nil
	return err
}
