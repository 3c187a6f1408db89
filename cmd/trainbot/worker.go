package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/behave"
	"example.com/trainbot/internal/behave/script"
	"example.com/trainbot/internal/network"
	"example.com/trainbot/internal/report/live"
	"example.com/trainbot/internal/run"
	"example.com/trainbot/internal/run/locust"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

func (a *app) workerCommand() *cobra.Command {
	var bot botFlags
	var output outputFlags
	var printLocustfile bool
	var worker locust.Worker
	cmd := &cobra.Command{
		Use:   "worker tcp://HOST:5557",
		Short: "Bots for a Locust master",
		Long: `Work for a Locust master, which ramps the users and gathers the statistics. One user is
one bot. The master hands over the scenario, the train data and the seed.`,
		Example: `  trainbot worker --locustfile > locustfile.py
  locust -f locustfile.py --master --host ws://game:8080 -u 50000 -r 500
  trainbot worker tcp://master:5557`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if printLocustfile {
				_, err = io.WriteString(a.stdout, locust.Locustfile)
				return err
			}
			_, configErr := bot.spec("")
			if errors.Is(configErr, network.ErrCredentialsUnused) {
				configErr = nil // the master's URL may use them
			}
			if worker.Master, err = masterAddress(args); err != nil || configErr != nil {
				return cmp.Or(err, configErr)
			}
			if worker.Silence < 2*time.Second {
				return errors.New("--master-timeout must be at least 2s, since the master speaks once a second")
			}
			console := live.NewConsole(a.stderr)
			defer console.Close()
			worker.Log = console.Log
			worker.Spec = func(job locust.Job) (run.Spec, error) {
				spec, err := jobSpec(&bot, job)
				connect(&spec, console, output)
				return spec, err
			}
			a.exitCode = worker.Run(cmd.Context())
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&printLocustfile, "locustfile", false, "print the master's locustfile")
	flags.DurationVar(&worker.Silence, "master-timeout", 15*time.Second, "stop the bots when the master has been silent for this long")
	flags.StringVar(&output.out, "out", defaultOutDir, "write each incident's recording to this `DIR`")
	bot.add(cmd)
	return cmd
}

func masterAddress(args []string) (string, error) {
	const form = "name the Locust master as tcp://HOST:5557"
	if len(args) == 0 {
		return "", errors.New(form)
	}
	u, err := url.Parse(args[0])
	if err != nil || u.Scheme != "tcp" || u.Hostname() == "" {
		return "", fmt.Errorf("%q will not do: %s", args[0], form)
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "5557")), nil
}

// jobSpec lays what the master asks for over the worker's own flags.
func jobSpec(flags *botFlags, job locust.Job) (run.Spec, error) {
	spec, err := flags.spec(job.Host)
	if err != nil {
		return spec, err
	}
	bot := &spec.Bot
	bot.Name = fmt.Sprintf("%s-w%d", bot.Name, job.Worker)
	if job.Verify != "" {
		bot.OrderOnly = job.Verify == "order"
	}
	if job.TrainData != nil {
		if bot.TrainData, err = sim.ParseTrainData(job.TrainData); err != nil {
			return spec, fmt.Errorf("the master's --train-data: %w", err)
		}
	}
	if job.Scenario != "" {
		if spec.Scenario, err = jobScenario(job); err != nil {
			return spec, err
		}
		bot.Seed = spec.Scenario.Seed
	}
	if job.Seed != nil {
		bot.Seed = *job.Seed
	}
	bot.Seed += uint64(job.Worker) << 32 // or every worker's bots would make the same choices
	if job.Actions {
		spec.Behaviours = append(spec.Behaviours, behave.Actions(protocol.GUID{}))
	}
	return spec, nil
}

func jobScenario(job locust.Job) (*script.Scenario, error) {
	if _, sent := job.Files[job.Scenario]; sent {
		return script.Load(job.Files, job.Scenario, job.Vars)
	}
	return loadBundled(job.Scenario, job.Vars)
}
