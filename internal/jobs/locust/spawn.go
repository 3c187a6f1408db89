package locust

import (
	"cmp"
	"encoding/json"
	"fmt"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/secret"
)

// A spawn message gives only a count. Before a worker acts on it, it asks the master for its bots' numbers, and the
// first time for the job, which is too large to come with every spawn message.

// grant is the master's answer.
type grant struct {
	Serial int    `json:"serial"`
	Job    string `json:"job"`
	// Numbers are for the bots that the worker does not have yet.
	Numbers []int `json:"numbers"`
}

func (s *session) spawn(order *spawn) error {
	if order.Timestamp <= s.lastSpawn || s.over {
		return nil
	}
	s.lastSpawn, s.state, s.next = order.Timestamp, stateRunning, order
	if err := s.link.send("spawning", nil); err != nil || s.asked != nil {
		return err
	}
	return s.ask()
}

// ask takes up the latest spawn message. Only one question is open at a time.
func (s *session) ask() error {
	order := s.next
	if s.test != nil && s.job != order.Options.Job {
		if err := s.finish(); err != nil {
			return err
		}
	}
	s.next = nil
	if order.Options.Job == 0 || s.failure != nil {
		return s.carryOut(order, grant{})
	}
	s.asked, s.serial = order, s.serial+1
	return s.link.send("trainbot_ask", object{
		"serial": whole(s.serial), "job": truth(s.test == nil), "bots": whole(order.count()), "has": whole(s.bots()),
	}.encode())
}

func (s *session) granted(data json.RawMessage) error {
	var g grant
	if err := json.Unmarshal(data, &g); err != nil {
		return fmt.Errorf("an unreadable answer from the master: %w", err)
	}
	order := s.asked
	if order == nil || g.Serial != s.serial {
		return nil // the test ended meanwhile
	}
	s.asked = nil
	if err := s.carryOut(order, g); err != nil || s.next == nil {
		return err
	}
	return s.ask()
}

func (s *session) carryOut(order *spawn, g grant) (err error) {
	if s.failure == nil {
		s.failure = s.scale(order, g)
		err = s.reportFailure()
	}
	return cmp.Or(err, s.link.send("spawning_complete", s.userCounts().encode()))
}

func (s *session) reportFailure() error {
	if s.failure == nil {
		return nil
	}
	s.worst = worse(s.worst, verdict.ExitUsage)
	s.failure = secret.HideIn(s.failure)
	s.Log("cannot run the test: " + s.failure.Error())
	return s.link.send("exception", object{"msg": str(s.failure.Error()), "traceback": str("")}.encode())
}

func (s *session) scale(order *spawn, g grant) error {
	if s.test == nil {
		job, err := s.openJob(order, g)
		if err != nil {
			return err
		}
		s.job, job.Worker = order.Options.Job, s.index
		if s.test, err = startTest(s.Worker, job); err != nil {
			return err
		}
	}
	for i, number := range g.Numbers {
		s.test.numbers.Store(s.bots()+i, number)
	}
	if err := s.test.run.Resize(order.count()); err != nil {
		return err
	}
	s.users = order.Users
	return nil
}

// openJob can take seconds on a busy machine, because the key is slow to derive on purpose.
func (s *session) openJob(order *spawn, g grant) (job Job, err error) {
	opened := make(chan struct{})
	go func() {
		defer close(opened)
		job, err = order.job(g.Job, s.Key)
	}()
	_ = s.heartbeatUntil(opened) // a broken link fails the next message too
	return job, err
}

func (s *session) bots() int { return (&spawn{Users: s.users}).count() }
