// Command trainbot load-tests a lockstep train server, finds and explains desyncs, and plays scripted scenarios.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/base/version"
	"example.com/trainbot/internal/engine/config"
)

// exitInterrupted is the shell's code for a process that a second Ctrl-C has cut short.
const exitInterrupted = 130

func main() { os.Exit(execute(untilSignalled(), os.Args[1:], os.Stdout, os.Stderr)) }

// untilSignalled ends with the first interrupt or hang-up, so that the run can finish in good order.
func untilSignalled() context.Context {
	ctx, finish := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 4)
	// Without a handler for SIGPIPE, a closed stdout or stderr would end the process before it wrote its reports.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		finish()
		for <-signals == syscall.SIGHUP { // a closing terminal sends more than one
		}
		os.Exit(exitInterrupted)
	}()
	return ctx
}

// app is one run of the program.
type app struct {
	stdout, stderr io.Writer
	exitCode       int
	// flagsOf holds each command's settings by its name, and flags those of the command that runs.
	flagsOf map[string]*config.Flags
	command string
	flags   *config.Flags
	labels  map[string]string
	// planned is set once the command has tried to plan its outputs.
	planned bool
	outputs *userfile.Plan
}

// execute returns the exit code. A command returns an error only if nothing ran; a verdict goes into exitCode.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	for _, arg := range args {
		secret.Add(secret.OfTyped(arg)...) // an error repeats a URL that was taken for a file or a command
	}
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		a.setAsideAfterUsageError(cmd, args)
		a.note("trainbot: " + secret.Hide(err.Error()))
		return verdict.ExitUsage
	}
	return a.exitCode
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "trainbot",
		Short: "Bots for a lockstep train game: load tests, desync hunts and scenarios",
		Long: `trainbot joins a lockstep train server with headless bots. Each bot simulates every
tick and checks its hash against the server's.

Exit codes: 0 pass, 1 a threshold or expectation failed, 2 nothing ran, 3 desync,
4 the server is broken or nothing was checked, 5 trainbot itself was overloaded,
or could not write a report.`,
		Example: `  trainbot load                                  # 100 bots against the built-in server
  trainbot soak --fault speed@60 --duration 5s   # see a desync explained
  trainbot play driving                          # run a bundled scenario
  trainbot load tcp://HOST:11564 --train-data train.json`,
		Version: version.String(), SilenceUsage: true, SilenceErrors: true, PersistentPreRun: completeChoices,
	}
	a.flagsOf = map[string]*config.Flags{}
	root.AddCommand(
		a.loadCommand(), a.soakCommand(), a.playCommand(), a.replayCommand(), a.viewCommand(), a.serveCommand(),
		a.workerCommand(), a.compareCommand(), a.checkCommand(), a.huntCommand(), a.tapCommand(),
	)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
			err = fmt.Errorf("unknown shorthand flag: -%s", unknown.GetSpecifiedName()) // pflag would repeat its value
		}
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	groupFlagsInHelp(root)
	return root
}

// note writes to stderr, where a failure has nowhere to be reported.
func (a *app) note(s string) { _, _ = fmt.Fprintln(a.stderr, text.Lines(s)) }

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		a.note("warning: " + warning)
	}
}

// complain tells of an output that could not be written, and reports whether there was one.
func (a *app) complain(err error) bool {
	if err != nil {
		a.note("trainbot: " + err.Error())
	}
	return err != nil
}
