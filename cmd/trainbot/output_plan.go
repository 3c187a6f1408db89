package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/refserver/world"
)

// flagTexts holds the values of a command's flags by name, and its arguments under "".
type flagTexts map[string][]string

// last is the value in effect of a flag that takes one.
func (t flagTexts) last(name string) string {
	if len(t[name]) == 0 {
		return ""
	}
	return t[name][len(t[name])-1]
}

// writesNothing is true of a command that only prints, whatever outputs its config names.
func (t flagTexts) writesNothing() bool {
	printOnly := []string{"check", "config-schema", "list", "list-faults", "show", "schema", "locustfile", "pack-job"}
	isSet := func(name string) bool { return t.last(name) != "" && t.last(name) != "false" }
	return slices.ContainsFunc(printOnly, isSet)
}

// outputKind says what a command writes to the file that a flag names. It is nil for any other flag.
func outputKind(command, flag string) *userfile.Kind {
	switch {
	case flag == "json" && command == "compare":
		return userfile.Comparison
	case flag == "json":
		return userfile.Summary
	case flag == "markdown":
		return userfile.ComparisonMarkdown
	case flag == "record":
		return userfile.Recording
	case flag == "out" && command == "view":
		return userfile.Page
	case flag == "write-train-data":
		return userfile.Exactly("the train data", world.TrainData().Text())
	}
	return nil
}

// filesOfCommand sorts the paths that a command was given. Whatever is no output is an input.
func filesOfCommand(cmd *cobra.Command, texts flagTexts) userfile.Request {
	request := userfile.Request{Inputs: append(slices.Clone(texts[""]), os.Getenv(config.Variable("config")))}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		path, kind := texts.last(flag.Name), outputKind(cmd.Name(), flag.Name)
		isStdout := path == "-" && (flag.Name == "json" || flag.Name == "markdown")
		switch {
		case path == "" || isStdout || !config.IsPath(flag):
		case kind != nil:
			request.Files = append(request.Files, userfile.Output{Flag: "--" + flag.Name, Path: path, Kind: kind})
		case flag.Name != "out":
			request.Inputs = append(request.Inputs, texts[flag.Name]...)
		case cmd.Name() == "compare":
			request.Folder = userfile.Folder{Flag: "--out", Path: path, Layout: userfile.CompareLayout}
		case cmd.Name() != "worker":
			request.Folder = userfile.RunFolder("--out", path)
		case flag.Changed || path != flag.DefValue: // by default a worker writes only recordings
			request.Folder = userfile.WorkersFolder("--out", path)
		}
	})
	return request
}

// planOutputs makes every command plan its outputs before it does anything else.
func (a *app) planOutputs(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		run := cmd.RunE
		cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
			texts := flagTexts{"": args}
			cmd.Flags().VisitAll(func(flag *pflag.Flag) { texts[flag.Name] = config.Texts(flag) })
			a.planned = true
			if !texts.writesNothing() {
				if a.outputs, err = userfile.Open(filesOfCommand(cmd, texts)); err != nil {
					return err
				}
				defer a.outputs.Close()
			}
			return run(cmd, args)
		}
	}
}

// setAsideAfterUsageError leaves no old pass on top when a command failed before it could plan its outputs.
func (a *app) setAsideAfterUsageError(cmd *cobra.Command, args []string) {
	if a.planned {
		return
	}
	if !cmd.HasParent() {
		cmd = a.loadCommand() // a misspelt command is taken for a run
	}
	getenv := os.Getenv
	if cmd.Flags().Lookup("config") == nil {
		getenv = func(string) string { return "" }
	}
	texts := flagTexts(config.Salvage(cmd.Flags(), args, getenv))
	if !texts.writesNothing() {
		plan, _ := userfile.Open(filesOfCommand(cmd, texts)) // the usage error is the one to mend first
		plan.Close()
	}
}
