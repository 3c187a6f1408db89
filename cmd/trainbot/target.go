package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

// targetSettings are the settings that choose a server.
var targetSettings = []string{"url", "server", "server-cmd"}

// refuseEmptyTarget keeps a CI secret that is missing from turning a job into a pass against the embedded server.
func (c *configured) refuseEmptyTarget(cmd *cobra.Command) error {
	for _, name := range []string{"check", "list", "show", "schema", "locustfile", "pack-job"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Value.String() != flag.DefValue {
			return nil // nothing will run
		}
	}
	for _, name := range targetSettings {
		flag := c.flags.Lookup(name)
		if flag == nil || !flag.Changed || strings.TrimSpace(flag.Value.String()) != "" {
			continue
		}
		if variable := config.SetBy(flag); variable != "" {
			return fmt.Errorf("%s is set and empty; give it a value, or unset it", variable)
		}
		what := "--" + name
		if flag == c.argument {
			what = "the URL"
		}
		return fmt.Errorf("%s is empty; give it a value, or leave it out of the command and its config file", what)
	}
	return nil
}

// targetVariable names the variable that chose the server, or is "".
func (c *configured) targetVariable() (variable string) {
	for _, name := range targetSettings {
		if flag := c.flags.Lookup(name); flag != nil {
			variable = cmp.Or(variable, config.SetBy(flag))
		}
	}
	return variable
}

// addYes gives --yes to the commands that can be aimed at a running server.
func (c *configured) addYes(cmd *cobra.Command) {
	if !slices.Contains([]string{"load", "soak", "play", "check"}, cmd.Name()) {
		return
	}
	inGroup(cmd, groupConnection, func(flags *pflag.FlagSet) {
		flags.BoolVar(&c.yes, "yes", false, "join a game server without the question that is asked at a terminal")
	})
}

// approve checks all of a command's runs, which share a target, before the first of them joins it.
func (a *app) approve(ctx context.Context, specs ...engine.Spec) error {
	for _, spec := range specs {
		spec.Target.Variable = a.config.targetVariable()
		if err := spec.Check(); err != nil {
			return err
		}
	}
	return a.askToJoin(ctx, specs[0].Target)
}

const joinQuestion = `%s is a game server that trainbot did not start.
Each bot adds a permanent player to its save, and no way to delete one is known.
On a migrated save the first stranger inherits the owner's player, so the owner must join first.
Join it? (--yes skips this question) [y/N] `

// askToJoin asks only where somebody can both see the question and answer it.
func (a *app) askToJoin(ctx context.Context, target engine.Target) error {
	screen, isFile := a.stderr.(*os.File)
	atTerminal := isFile && term.IsTerminal(int(screen.Fd())) && term.IsTerminal(int(os.Stdin.Fd()))
	if !atTerminal || a.config.yes || !target.IsGame() {
		return nil
	}
	if _, err := fmt.Fprintf(screen, joinQuestion, text.Line(target.URL)); err != nil {
		return err
	}
	// A read cannot be interrupted, and Ctrl-C must still end the program.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input is a no
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("no bot joined, because the answer was not yes")
}
