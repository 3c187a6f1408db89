package cause_test

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/bots/behaviour"
	"example.com/trainbot/internal/dev/fixture"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/refserver"
	"example.com/trainbot/internal/refserver/faults"
	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/internal/report"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// planted is a run of real bots against the reference server, with the truth about its faults.
type planted struct {
	truth     []faults.Report
	incidents []result.Incident
}

// plant starts two bots, and two more after the first fault's tick. It goes on until they have had time to meet the
// last fault, to resync, and to meet it again.
func plant(t testing.TB, config refserver.Config, wire, out string, behaviours ...behaviour.Behaviour) (p planted) {
	const afterwards, longest, tick = 70, 6000, time.Second / protocol.TicksPerSecond
	var end atomic.Uint32
	end.Store(longest)
	config.OnFault = func(r faults.Report) {
		p.truth = append(p.truth, r)
		if len(p.truth) == len(config.Faults) {
			end.Store(max(r.Tick, r.HashTick) + afterwards)
		}
	}
	spec := engine.Spec{
		Target: engine.Target{Server: config, Wire: wire}, Behaviours: behaviours, OutDir: out,
		Duration: longest * tick,
		Shape: engine.Shape{{Bots: 2}, {Over: time.Duration(config.Faults[0].Tick+7) * tick, Bots: 2}, {Bots: 3},
			{Over: 50 * tick, Bots: 3}, {Bots: 4}},
	}
	spec.Bot.StallAfter = time.Hour // a busy machine is no part of the score
	var running atomic.Pointer[engine.Run]
	started := make(chan struct{})
	spec.Bot.Observe(client.Observer{Received: func(event protocol.Message, _ int, _ time.Time) {
		<-started
		if bundle, ok := event.(*protocol.TickDiffBundle); ok && bundle.ServerTick >= end.Load() {
			running.Load().Stop()
		}
	}})
	r, err := engine.Start(t.Context(), spec)
	require.NoError(t, err)
	running.Store(r)
	close(started)
	result, err := r.Wait()
	require.NoError(t, err)
	p.incidents = result.Incidents
	return p
}

func (p planted) String() string {
	var text strings.Builder
	for _, truth := range p.truth {
		fmt.Fprintln(&text, engine.FaultLine(truth))
	}
	for i := range p.incidents {
		c := cmp.Or(p.incidents[i].Cause, new(cause.Cause))
		fmt.Fprintf(&text, "%s\n  %s; when: %s; guess: %s\n", report.Headline(&p.incidents[i]),
			c.Rule, c.When, c.Guess)
	}
	return text.String()
}

type grade string

const (
	right     grade = "right"
	undecided grade = "unknown"
	split     grade = "split into several incidents"
	unnamed   grade = "located, and not named"
	wrong     grade = "wrong"
	neverHit  grade = "never acted"
)

// contradicts reports whether a cause says anything that is not so.
func contradicts(c *cause.Cause, truth faults.Report) bool {
	otherTrain := c.Train != nil && truth.Train != nil && *c.Train != *truth.Train
	otherField := c.Field != "" && truth.Field != "" && c.Field != truth.Field
	otherNode := c.Node != nil && truth.Node != nil && *c.Node != *truth.Node
	if string(c.Kind) != truth.Kind || otherTrain || otherField || otherNode {
		return true
	}
	ticks := cmp.Or(c.Ticks, &[2]uint32{truth.Tick, truth.Tick})
	if c.Tick != nil {
		ticks = &[2]uint32{*c.Tick, *c.Tick}
	}
	// When a lasting mistake shows depends on when the bot joined.
	return truth.Tick > ticks[1] && !c.Lasting() || truth.Tick < ticks[0] && actsOnce(truth.Fault)
}

// actsOnce is true of the faults that the list of faults describes as one event.
func actsOnce(name string) bool {
	once := `^(speed|mascon|skip-id|event-id-reused|snapshot-before-change|(diff|silent|lost)-.*)$`
	return regexp.MustCompile(once).MatchString(name) && name != "silent-loading"
}

// describes reports whether a cause's words are those of a right account of a fault.
func describes(c *cause.Cause, fault string) bool {
	words := strings.Join([]string{c.Text, c.Guess, c.When, c.Next}, "\n")
	return regexp.MustCompile("(?m)" + sentences[fault]).MatchString(words)
}

func (p planted) grade() grade {
	if len(p.truth) == 0 {
		return neverHit
	}
	known := false
	for _, i := range p.incidents {
		if i.Cause.Known() && contradicts(i.Cause, p.truth[0]) {
			return wrong
		}
		known = known || i.Cause.Known()
	}
	switch {
	case !known:
		return undecided
	case len(p.incidents) > 1:
		return split
	case !describes(p.incidents[0].Cause, p.truth[0].Fault):
		return unnamed
	}
	return right
}

func fault(t testing.TB, text string) faults.Fault {
	f, err := faults.Parse(text)
	require.NoError(t, err)
	return f
}

var wires = []string{"ws", "tcp"}

// These two are the measures that docs/contributing.md quotes. TRAINBOT_FIRST_SEED moves them to other seeds.
func TestRandomFaults(t *testing.T) { scoreRandomFaults(t) }

func TestRandomFaultsAmongPlayers(t *testing.T) {
	scoreRandomFaults(t, new(behaviour.RandomPlay).Behaviour)
}

func scoreRandomFaults(t *testing.T, behaviours ...behaviour.Behaviour) {
	count, err := strconv.ParseUint(cmp.Or(os.Getenv("TRAINBOT_SEEDS"), fixture.Size("2", "8", "1000")), 10, 64)
	require.NoError(t, err)
	first, err := strconv.ParseUint(cmp.Or(os.Getenv("TRAINBOT_FIRST_SEED"), "0"), 10, 64)
	require.NoError(t, err)
	grades, ranges := map[grade]int{}, 0
	for seed := first; seed < first+count; seed++ {
		f := faults.Random(seed, 200)
		t.Run(fmt.Sprint(seed, "-", f), func(t *testing.T) {
			config := refserver.Config{World: world.Config{Trains: 3 + int(seed%10)}, Seed: seed,
				Scheme: sim.Scheme(seed / 2 % 2), Faults: []faults.Fault{f}}
			p := plant(t, config, wires[seed%2], "", behaviours...)
			g := p.grade()
			grades[g]++
			if g != right {
				t.Logf("%s:\n%s", g, p)
			} else if c := p.incidents[0].Cause; c.Ticks != nil {
				ranges++
			}
			assert.NotEqual(t, wrong, g)
		})
	}
	t.Logf("%v; %d of the right ones give a range of ticks", grades, ranges)
	total := grades[right] + grades[undecided] + grades[split] + grades[unnamed] + grades[wrong] + grades[neverHit]
	assert.GreaterOrEqual(t, grades[right]*100, total*95)
}
