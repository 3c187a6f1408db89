// Package locust makes the engine a worker of a Locust master, which ramps the users and gathers the statistics.
package locust

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"example.com/trainbot/internal/base/clock"
	"example.com/trainbot/internal/engine"
)

const redialDelay = 500 * time.Millisecond

// Worker is the settings of one worker.
type Worker struct {
	// Master is HOST:PORT.
	Master string
	// Key opens the master's jobs.
	Key Key
	// Silence is how long a master may say nothing before its bots are stopped.
	Silence time.Duration
	// Prepare gives the run for a job.
	Prepare func(Job) (engine.Spec, Started, error)
	Log     func(string)
}

// Started is called once a job's run has started. What it returns is called once that run has ended.
type Started func(*engine.Run) (ended func())

var errQuit = errors.New("the master said to quit")

// Run works for the master until it says to quit or the context ends. It waits for a master that is not there, and
// stops its bots whenever it loses one. It returns the worst exit code that it reported.
func (w Worker) Run(ctx context.Context) (exitCode int) {
	host, _ := os.Hostname() // only a label
	node := fmt.Sprintf("%.64s_trainbot_%s", host, strings.ToLower(rand.Text()))
	for waiting, attempt := false, 1; ctx.Err() == nil; attempt++ {
		// A master ignores a connection whose identity it still holds, as it does after a link died half open. The
		// locustfile knows the worker again by the part before the ~.
		l, err := dial(ctx, w.Master, fmt.Sprintf("%s~%d", node, attempt))
		if err == nil {
			s := &session{Worker: w, link: l, state: stateReady}
			err, waiting = s.run(ctx), false
			exitCode = worse(exitCode, s.worst)
		}
		if errors.Is(err, errQuit) || ctx.Err() != nil {
			break
		}
		if !waiting {
			waiting = true
			w.Log(fmt.Sprintf("waiting for a master at %s: %v", w.Master, err))
		}
		clock.Sleep(ctx, redialDelay)
	}
	return exitCode
}

// worse ranks exit codes as the command line does.
func worse(a, b int) int {
	for _, code := range []int{3, 4, 5, 1, 2} {
		if a == code || b == code {
			return code
		}
	}
	return 0
}
