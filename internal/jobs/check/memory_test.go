package check_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/jobs/check"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/protocol/wire"
)

var wires = map[string]protocol.Encoding{"ws": protocol.CBOR, "tcp": protocol.MessagePack}

// setup is a check of the reference server in virtual time.
type setup struct {
	server refserver.Config
	check  check.Config
	// tps is the server's true rate, and after is how long it has run when the check begins.
	tps   float64
	after time.Duration
	// doubleRateAt, if set, is when the server doubles its rate.
	doubleRateAt time.Duration
	// wrap, if set, stands between the server and a client.
	wrap func(client int, conn wire.Conn) wire.Conn
	// interruptAt, if set, ends the check's context.
	interruptAt time.Duration
}

type outcome struct {
	result.Result
	faults []faults.Report
	// The server's state when it has run for a fixed time, which outlasts the check.
	hashes [2]uint32
}

func (s setup) run(t *testing.T) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		s.server.OnFault = func(report faults.Report) { o.faults = append(o.faults, report) }
		if s.server.World.Trains == 0 && s.server.World.Preset == "" {
			s.server.World.Trains = 10
		}
		reference, err := refserver.New(s.server)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			first, cancel := context.WithTimeout(ctx, cmp.Or(s.doubleRateAt, time.Hour))
			defer cancel()
			if reference.Run(first, cmp.Or(s.tps, protocol.TicksPerSecond)); ctx.Err() == nil {
				reference.Run(ctx, 2*protocol.TicksPerSecond)
			}
		})
		time.Sleep(s.after + time.Millisecond)
		config := s.check
		config.NamePrefix, config.TicksPerSecond = "check", cmp.Or(config.TicksPerSecond, protocol.TicksPerSecond)
		if config.Encoding == protocol.MessagePack {
			config.TrainData = world.TrainData()
		}
		config.Dial = func(_ context.Context, c check.Client) (wire.Conn, error) {
			near, far := fixture.Pipe(config.Encoding, 32, 1<<13)
			if s.wrap != nil {
				reference.Accept(s.wrap(c.Number, far))
			} else {
				reference.Accept(far)
			}
			return near, nil
		}
		checking, cancel := context.WithTimeout(ctx, cmp.Or(s.interruptAt, time.Hour))
		defer cancel()
		o.Result = check.Run(checking, config)
		if config.TicksPerSecond >= protocol.TicksPerSecond {
			assert.Less(t, o.Elapsed, 14*time.Second)
			time.Sleep(14*time.Second - o.Elapsed)
		}
		_, o.hashes[0], o.hashes[1] = reference.State()
		stop()
		running.Wait()
		require.NoError(t, reference.Close())
	})
	return o
}

// rules lists those with some result.
func (o outcome) rules(result result.Outcome) (names []string) {
	for _, c := range o.Checks {
		if c.Result == result {
			names = append(names, c.Rule)
		}
	}
	return names
}

func (o outcome) rule(name string) result.Check {
	return o.Checks[slices.IndexFunc(o.Checks, func(c result.Check) bool { return c.Rule == name })]
}

func describe(c result.Check) string {
	return strings.Join([]string{c.Text, c.Path, c.Expected, c.Received}, " | ")
}

func (o outcome) String() string {
	lines := []string{fmt.Sprintf("faults %+v, warnings %q", o.faults, o.Warnings)}
	for _, c := range o.Checks {
		if c.Result == result.RuleFailed {
			lines = append(lines, fmt.Sprintf("failed %s: %s | %v", c.Rule, describe(c), c.Cause))
		} else if c.Result == result.RuleSkipped && !strings.Contains(c.Text, "--actions") {
			lines = append(lines, fmt.Sprintf("skipped %s: %s", c.Rule, c.Text))
		}
	}
	return strings.Join(lines, "\n")
}
