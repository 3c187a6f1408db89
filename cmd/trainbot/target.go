package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/engine"
	"example.com/trainbot/internal/engine/config"
)

// joinFlags are those of the commands that can be aimed at a running server.
type joinFlags struct {
	_ config.Heading `help:"Connections"`

	Yes bool `is:"unreported" help:"join a game server without the question that is asked at a terminal"`
}

// approve checks all of a command's runs, which share a target, before the first of them joins it.
func (a *app) approve(ctx context.Context, specs ...engine.Spec) error {
	for _, spec := range specs {
		// Steps that were written for a world of their own must not meet a server that was only left in the
		// environment. Falling back on the embedded server would pass a job that never tested the user's.
		if variable := a.flags.TargetVariable; variable != "" && spec.Scenario != nil && spec.Scenario.HasWorld {
			return fmt.Errorf("%s has a world of its own, and only %s names another server; to play it there, name "+
				"that server on the command line or in the config file, and to play it in its own world, unset %[2]s",
				spec.Scenario.Path, variable)
		}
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
	yes, _ := a.flags.GetBool("yes") // no, for a command without joinFlags
	if !atTerminal || yes || !target.IsGame() {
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
