package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/engine/config"
)

// notSettings are the flags that make a command do something other than its run.
var notSettings = []string{"help", "config", "config-schema", "list", "list-faults", "show", "schema", "locustfile", "pack-job"}

// notRuns are the commands that only read what a run left.
var notRuns = []string{"compare", "view", "replay"}

// configured is what a run command has beside its own flags.
type configured struct {
	file        string
	printSchema bool
	labelTexts  []string
	yes         bool
	// flags holds the command's settings, and its arguments as one more.
	flags    *pflag.FlagSet
	argument *pflag.Flag
	labels   map[string]string
}

// addConfig lets every command that runs something take its flags from a file and from the environment.
func (a *app) addConfig(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if slices.Contains(notRuns, cmd.Name()) {
			continue
		}
		c := new(configured)
		inGroup(cmd, groupOther, func(flags *pflag.FlagSet) {
			flags.StringVar(&c.file, "config", "", "take flags from this YAML `FILE`; TRAINBOT_* variables override it, and flags override both")
			flags.BoolVar(&c.printSchema, "config-schema", false, "print the JSON Schema of this command's config file, for editors")
		})
		if cmd.Name() != "serve" {
			inGroup(cmd, groupOutput, func(flags *pflag.FlagSet) {
				flags.StringArrayVar(&c.labelTexts, "label", nil, "note `KEY=VALUE` in the reports, such as the server's build (repeatable)")
			})
		}
		c.addYes(cmd)
		// The arguments can be checked only once the file has had its say, and Args runs before every other check.
		checkArgs, run := cmd.Args, cmd.RunE
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if c.collect(cmd); c.printSchema {
				return nil
			}
			if err := a.configure(cmd, c, args); err != nil || checkArgs == nil {
				return err
			}
			return checkArgs(cmd, c.arguments(args))
		}
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if !c.printSchema {
				return run(cmd, c.arguments(args))
			}
			schema, err := config.Schema("A config file for "+cmd.CommandPath(), c.flags)
			if err == nil {
				_, err = a.stdout.Write(schema)
			}
			return err
		}
	}
}

func (c *configured) collect(cmd *cobra.Command) {
	c.flags = pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(notSettings, f.Name) {
			c.flags.AddFlag(f)
		}
	})
	switch {
	case cmd.Name() == "play":
		c.flags.StringArray("scenarios", nil, "the scenarios to play: each a `PATH` to a file or folder, or a bundled name")
		c.argument = c.flags.Lookup("scenarios")
	case strings.Contains(cmd.Use, "URL") || strings.Contains(cmd.Use, "://"):
		c.flags.String("url", "", "the `URL` that the command takes as its argument")
		c.argument = c.flags.Lookup("url")
	}
	annotateSettings(c.flags)
}

// annotateSettings says what package settings cannot tell from a flag's help.
func annotateSettings(flags *pflag.FlagSet) {
	annotate := func(flag, annotation, value string) { _ = flags.SetAnnotation(flag, annotation, []string{value}) } // if it has that flag
	annotate("server", config.Alias, "url")
	for _, name := range targetSettings {
		annotate(name, config.KeepEmpty, "true")
	}
	annotate("scenario", config.OrName, "true")
	annotate("scenarios", config.OrName, "true")
}

func (a *app) configure(cmd *cobra.Command, c *configured, args []string) error {
	if c.argument != nil {
		for _, arg := range args {
			_ = c.flags.Set(c.argument.Name, arg) // any text will do
		}
	}
	warnings, err := config.Apply(c.flags, config.Sources{
		File: cmp.Or(c.file, os.Getenv(config.Variable("config"))), Environ: os.Environ(),
		OtherCommand: func(flag string) string {
			for _, other := range cmd.Root().Commands() {
				if other != cmd && other.Flags().Lookup(flag) != nil && !slices.Contains(notSettings, flag) {
					return other.Name()
				}
			}
			return ""
		},
	})
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		a.note("warning: " + warning)
	}
	a.config, c.labels = c, map[string]string{}
	for _, text := range c.labelTexts {
		key, value, found := strings.Cut(text, "=")
		if key = strings.TrimSpace(key); !found || key == "" {
			return fmt.Errorf("--label %q is not KEY=VALUE", text)
		}
		c.labels[key] = value
	}
	return c.refuseEmptyTarget(cmd)
}

// arguments are those of the command line or, if it has none, those of the file or the environment.
func (c *configured) arguments(given []string) []string {
	if len(given) > 0 || c.argument == nil || !c.argument.Changed {
		return given
	}
	return config.Texts(c.argument)
}

// inEffect returns the settings and labels for a report. A default that another setting has set aside is left out.
func (c *configured) inEffect() (all map[string]any, labels map[string]string) {
	if c == nil {
		return nil, nil
	}
	all = config.InEffect(c.flags)
	leaveOut := func(setAside bool, names ...string) {
		for _, name := range names {
			if setAside && !c.flags.Changed(name) {
				delete(all, name)
			}
		}
	}
	given := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return all[name] != nil })
	}
	leaveOut(given("url", "server"), serverFlagNames...)
	leaveOut(given("scenarios", "scenario"), "trains", "world", "seed", "churn")
	leaveOut(given("stage", "find-capacity"), "bots")
	leaveOut(given("stage", "find-capacity", "ticks"), "duration")
	leaveOut(!given("find-capacity"), "step-duration")
	delete(all, "label")
	delete(all, "yes")
	return all, shownLabels(c.labels)
}

// shownLabels merges sets of labels for a report. The later set wins.
func shownLabels(sets ...map[string]string) map[string]string {
	shown := map[string]string{}
	for _, labels := range sets {
		for key, value := range labels {
			shown[key] = secret.Hide(value)
		}
	}
	return shown
}
