package main

import (
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/engine"
)

// swarmFlags are those of load and soak, which differ only in the defaults that they start from.
type swarmFlags struct {
	bot      botFlags
	activity activityFlags
	server   serverFlags
	output   outputFlags

	bots                int
	duration            time.Duration
	spawnRate           float64
	storms              []time.Duration
	stages, thresholds  []string
	abortOnFail         bool
	record, metricsAddr string
	findCapacity        bool
	search              engine.Search
}

func (f *swarmFlags) add(cmd *cobra.Command) {
	inGroup(cmd, groupBots, func(flags *pflag.FlagSet) {
		flags.IntVar(&f.bots, "bots", f.bots, "the number of bots")
		flags.DurationVar(&f.duration, "duration", f.duration, "how long to run; 0 is until interrupted")
		flags.Uint32Var(&f.bot.options.Ticks, "ticks", 0, "stop each bot this many ticks past the run's first snapshot")
		flags.Float64Var(&f.spawnRate, "spawn-rate", 0, "bots to start per second (default all at once)")
		flags.StringArrayVar(&f.stages, "stage", nil, "move steadily to a number of bots over a time: `DURATION:BOTS` (repeatable)")
		flags.DurationSliceVar(&f.storms, "storm-at", nil, "cut every connection at these `times`, to see them all come back")
	})
	f.activity.add(cmd)
	inGroup(cmd, groupGates, func(flags *pflag.FlagSet) {
		flags.StringArrayVar(&f.thresholds, "threshold", nil, "fail the run unless `'METRIC:STAT<LIMIT'` holds, as in 'tick_gap:p(99)<100ms' (repeatable)")
		flags.BoolVar(&f.abortOnFail, "abort-on-fail", false, "stop as soon as a threshold fails")
	})
	inGroup(cmd, groupOutput, func(flags *pflag.FlagSet) {
		f.output.add(flags)
		flags.StringVar(&f.record, "record", "", "record all that the first bot receives to this `FILE`")
		flags.StringVar(&f.metricsAddr, "metrics-addr", "", "serve Prometheus metrics at this `HOST:PORT`")
	})
	f.bot.add(cmd)
	f.server.addEmbedded(cmd)
}

// spec is the run that the flags ask for. With no URL, it has an embedded server.
func (f *swarmFlags) spec(changed func(string) bool, url string) (engine.Spec, error) {
	spec, err := f.bot.spec(url)
	if err != nil {
		return spec, err
	}
	if err = f.plan(changed, &spec); err != nil {
		return spec, err
	}
	if err = f.activity.apply(changed, &spec); err != nil {
		return spec, err
	}
	spec.RecordTo = f.record
	return spec, f.server.apply(&spec, true)
}

func (f *swarmFlags) plan(changed func(string) bool, spec *engine.Spec) (err error) {
	switch {
	case f.bots < 1:
		return errors.New("--bots must be at least 1")
	case f.duration < 0 || f.spawnRate < 0 || math.IsNaN(f.spawnRate):
		return errors.New("--duration and --spawn-rate cannot be negative")
	case changed("ticks") && f.bot.options.Ticks == 0:
		return errors.New("--ticks must be at least 1")
	case len(f.stages) > 0 && (changed("bots") || changed("spawn-rate")):
		return errors.New("--stage sets the number of bots itself, so it cannot go with --bots or --spawn-rate")
	}
	spec.Shape, spec.Duration, spec.Storms, spec.AbortOnFail = engine.Ramp(0, f.bots, f.spawnRate), f.duration, f.storms, f.abortOnFail
	if spec.Thresholds, err = parseEach("--threshold", f.thresholds, metrics.ParseThreshold); err != nil {
		return err
	}
	if len(f.stages) > 0 {
		if spec.Shape, err = parseEach("--stage", f.stages, engine.ParseStage); err != nil {
			return err
		}
		if spec.Shape.Peak() == 0 || (spec.Shape.Length() == 0 && !changed("duration")) {
			return errors.New("the stages must start some bots and take some time")
		}
	}
	if err := f.planSearch(changed, spec); err != nil {
		return err
	}
	switch {
	case changed("duration"):
	case changed("ticks") || spec.Search != nil:
		spec.Duration = 0
	case len(f.stages) > 0:
		spec.Duration = spec.Shape.Length()
	case spec.Duration > 0:
		spec.Duration += spec.Shape.Length() // the default leaves time for the ramp
	}
	return nil
}
