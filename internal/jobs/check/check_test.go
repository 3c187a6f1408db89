package check_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	"example.com/trainbot/sim"
)

func TestTheReferenceServerPassesEveryRule(t *testing.T) {
	o := setup{check: check.Config{Encoding: protocol.CBOR, Actions: true}}.run(t)
	assert.Len(t, o.rules(result.RulePassed), len(o.Checks), o.String())
	assert.Contains(t, o.rule("motion").Text, "reversing")
	assert.Empty(t, o.Warnings)

	gameWire := check.Config{Encoding: protocol.MessagePack, Actions: true}
	o = setup{server: refserver.Config{Scheme: sim.FNV}, check: gameWire}.run(t)
	assert.Empty(t, o.rules(result.RuleFailed), o.String())
	assert.Equal(t, []string{"train-data", "snapshot-requests", "slow-reader"}, o.rules(result.RuleSkipped), o.String())
}

func TestNoWorldFailsARuleByItself(t *testing.T) {
	seeds := 1
	if fixture.Long {
		seeds = 25
	}
	for seed := range uint64(seeds) {
		for i, preset := range world.Presets {
			encoding := []protocol.Encoding{protocol.CBOR, protocol.MessagePack}[(int(seed)+i)%2]
			world := world.Config{Preset: preset, Trains: 1 + int(seed)}
			if preset == "empty" {
				world.Trains = 0
			}
			o := setup{
				server: refserver.Config{Seed: seed, World: world},
				check:  check.Config{Encoding: encoding, Actions: true},
				after:  time.Duration(seed*seed) * 170 * time.Millisecond,
			}.run(t)
			assert.Empty(t, o.rules(result.RuleFailed), "seed %d, %s: %s", seed, preset, o)
			assert.Empty(t, o.Warnings, "seed %d, %s", seed, preset)
		}
	}
}

func TestAnEmptyWorldEarnsNoPassForHashesOrMotion(t *testing.T) {
	o := setup{server: refserver.Config{World: world.Config{Preset: "empty"}}}.run(t)
	assert.Subset(t, o.rules(result.RuleSkipped), []string{"rail-hash", "train-hash", "hash-timing", "motion"})
}

func TestAnEmptyWorldKeepsItsHashScheme(t *testing.T) {
	for _, scheme := range []sim.Scheme{sim.Additive, sim.FNV} {
		o := setup{server: refserver.Config{Scheme: scheme, World: world.Config{Preset: "empty"}}}.run(t)
		assert.Empty(t, o.rules(result.RuleFailed), o.String())
		assert.Equal(t, scheme, *o.Scheme)
	}
}

func TestTheWorldIsLeftAsItWas(t *testing.T) {
	untouched := setup{interruptAt: time.Nanosecond}.run(t)
	watched := setup{}.run(t)
	assert.Equal(t, untouched.hashes, watched.hashes)

	// In this world nothing is drawn at random after the start, so a car that came and went leaves no trace.
	loop := refserver.Config{World: world.Config{Preset: "loop", Trains: 2}}
	untouched = setup{server: loop, interruptAt: time.Nanosecond}.run(t)
	for _, ms := range []time.Duration{0, 2300, 2700, 3500} {
		interruptAt := ms * time.Millisecond
		played := setup{server: loop, check: check.Config{Actions: true}, interruptAt: interruptAt}.run(t)
		assert.Equal(t, untouched.hashes, played.hashes, "interrupted at %s", interruptAt)
		assert.Empty(t, played.rules(result.RuleFailed), played.String())
		assert.Equal(t, interruptAt != 0, played.CutShort)
	}
}

func TestACarThatNeedsFuelIsDriven(t *testing.T) {
	server := refserver.Config{World: world.Config{Preset: "loop", Trains: 2, GameRules: true}}
	o := setup{server: server, check: check.Config{Actions: true}}.run(t)
	assert.Empty(t, o.rules(result.RuleFailed), o.String())
	assert.Contains(t, o.rules(result.RulePassed), "drive")
}

// ruleBrokenBy returns the rule that a fault breaks, by its name or else by its kind.
func ruleBrokenBy(fault faults.Report) string {
	switch name := fault.Fault; {
	case name == "hash-signed":
		return "events"
	case slices.Contains([]string{"hashes-swapped", "hash-bytes-reversed", "hash-31-bits"}, name):
		return "bundle-hashes"
	case name == "snapshot-takes-id":
		return "others-unharmed"
	case strings.HasPrefix(name, "watermark-"):
		return "watermarks"
	case name == "late-subscribe", name == "delay":
		return "late-join"
	case name == "slowest-client":
		return "slow-reader"
	}
	return map[string]string{
		faults.KindHashTiming: "hash-timing", faults.KindEncoding: "train-hash", faults.KindIDs: "ids",
		faults.KindDiff: "motion", faults.KindPhysics: "motion", faults.KindSilentChange: "motion",
		faults.KindStaleSnapshot: "late-join", faults.KindLostEvent: "broadcasts", "": "bundle-cadence",
	}[fault.Kind]
}

func TestEachFaultFailsTheRuleThatItBreaks(t *testing.T) {
	mustAct := strings.Fields(`hash-after-step@0 hashes-swapped@0 hash-signed@0 hash-guid-order@0 skip-id@70
		snapshot-takes-id@0 watermark-behind@0 diff-lever@70 gravity@0 silent-weight@70 stale-world@0 stale-snapshot@70
		late-subscribe@70 lost-ticks@50 stall@70 pause@70:500ms delay@30:11s slowest-client@0`)
	planted := slices.Clone(mustAct)
	for _, name := range faults.Names() {
		if fixture.Long && name != "pause" && name != "delay" && !strings.HasPrefix(name, "bug-") {
			planted = append(planted, name+"@0", name+"@50")
		}
	}
	for i, text := range planted {
		for name, encoding := range wires {
			if fixture.Long || (encoding == protocol.CBOR) == (i%2 == 0) {
				t.Run(text+"/"+name, func(t *testing.T) { checkFault(t, text, encoding, i < len(mustAct)) })
			}
		}
	}
}

func checkFault(t *testing.T, text string, encoding protocol.Encoding, mustAct bool) {
	fault, err := faults.Parse(text)
	require.NoError(t, err)
	server := refserver.Config{Seed: 1, Faults: []faults.Fault{fault}}
	o := setup{server: server, check: check.Config{Encoding: encoding}}.run(t)
	failed := o.rules(result.RuleFailed)
	const lastTickSeen = 200
	unseen := len(o.faults) == 0 || o.faults[0].Tick > lastTickSeen || o.faults[0].Tick <= 1 && len(failed) == 0
	if unseen && !mustAct {
		t.Skip("it did not act while the check was watching")
	}
	require.NotEmpty(t, o.faults)
	broken := o.rule(ruleBrokenBy(o.faults[0]))
	if o.faults[0].Kind == faults.KindLostEvent && slices.Contains(failed, "late-join") {
		broken = o.rule("late-join") // the events that were lost were a joiner's first
	}
	require.Equal(t, result.RuleFailed, broken.Result, o.String())
	assert.LessOrEqual(t, len(failed), 2, o.String())
	assert.NotEmpty(t, broken.Expected)
	assert.NotEmpty(t, broken.Received)
	if broken.Cause.Known() {
		assert.EqualValues(t, o.faults[0].Kind, broken.Cause.Kind, o.String())
	}
}

func TestAHashThatDoesNotDecodeKeepsItsCause(t *testing.T) {
	o := setup{server: refserver.Config{Faults: []faults.Fault{{Name: "hash-signed"}}}}.run(t)
	require.True(t, o.rule("events").Cause.Known(), o.String())
	assert.EqualValues(t, faults.KindEncoding, o.rule("events").Cause.Kind)
}

func TestATransportSaysWhetherItReachedTheServer(t *testing.T) {
	refused := errors.New("refused")
	for err, want := range map[error]result.Outcome{
		refused:                            result.RuleFailed,
		check.UnreachedError{Err: refused}: result.RuleSkipped,
	} {
		synctest.Test(t, func(t *testing.T) {
			dial := func(context.Context, check.Client) (wire.Conn, error) { return nil, err }
			o := outcome{Result: check.Run(t.Context(), check.Config{Dial: dial, TicksPerSecond: 20})}
			assert.Equal(t, want, o.rule("upgrade").Result)
			assert.Equal(t, want == result.RuleFailed, !o.Unreachable)
			assert.Empty(t, o.rules(result.RulePassed))
		})
	}
}

func TestASlowServerFailsUnlessItsRateIsGiven(t *testing.T) {
	o := setup{tps: 10}.run(t)
	assert.Equal(t, []string{"bundle-cadence"}, o.rules(result.RuleFailed), o.String())
	assert.Equal(t, "10.0", o.rule("bundle-cadence").Received)
	o = setup{tps: 10, check: check.Config{TicksPerSecond: 10}}.run(t)
	assert.Empty(t, o.rules(result.RuleFailed), o.String())
}

func TestAServerThatSpeedsUpForOtherClientsHarmsTheFirst(t *testing.T) {
	o := setup{tps: 40}.run(t)
	assert.Empty(t, o.rules(result.RuleFailed), o.String())
	assert.Len(t, o.Warnings, 1)
	o = setup{doubleRateAt: 1600 * time.Millisecond}.run(t)
	assert.Equal(t, []string{"others-unharmed"}, o.rules(result.RuleFailed), o.String())
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	read := func(page string) string {
		content, err := os.ReadFile(filepath.Join(fixture.Root(), page))
		require.NoError(t, err)
		return string(content)
	}
	sources, err := filepath.Glob("*.go")
	require.NoError(t, err)
	link := regexp.MustCompile(`"(docs/spec/\w+\.md)#([a-z-]+)"`)
	for _, source := range sources {
		for _, section := range link.FindAllStringSubmatch(read("internal/jobs/check/"+source), -1) {
			heading := regexp.MustCompile(fmt.Sprintf("(?im)^#+ %s$", strings.ReplaceAll(section[2], "-", " ")))
			assert.True(t, heading.MatchString(read(section[1])), section[0])
		}
	}
	for _, rule := range (setup{interruptAt: time.Nanosecond}).run(t).Checks {
		assert.True(t, strings.Contains(read("docs/servers.md"), "`"+rule.Rule+"`"), rule.Rule)
	}
}
