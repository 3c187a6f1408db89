package main

import (
	"github.com/spf13/cobra"

	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/refserver/world"
)

// fileKinds and folderKinds give a meaning to the writes tag of a setting.
var (
	fileKinds = map[string]*userfile.Kind{
		"summary":    userfile.Summary,
		"recording":  userfile.Recording,
		"page":       userfile.Page,
		"comparison": userfile.Comparison,
		"markdown":   userfile.ComparisonMarkdown,
		"train-data": userfile.Exactly("the train data", world.TrainData().Text()),
	}
	folderKinds = map[string]func(flag, path string) userfile.Folder{
		"run":     userfile.RunFolder,
		"workers": userfile.WorkersFolder,
		"comparisons": func(flag, path string) userfile.Folder {
			return userfile.Folder{Flag: flag, Path: path, Layout: userfile.CompareLayout}
		},
	}
)

// openOutputs plans the files that a command was given. Its arguments are inputs.
func openOutputs(flags *config.Flags, values config.Values, args []string) (*userfile.Plan, error) {
	if values.IsDryRun() {
		return userfile.Open(userfile.Request{})
	}
	request := userfile.Request{Inputs: append(values.Inputs(), args...)}
	for _, f := range flags.All() {
		flag, path, kind := "--"+f.Name, values.Last(f), config.Writes(f)
		switch {
		case kind == "" || path == "" || (path == "-" && config.Is(f, config.OrStdout)):
		case !f.Changed && path == f.DefValue: // by default a worker writes only recordings
		case fileKinds[kind] != nil:
			request.Files = append(request.Files, userfile.Output{Flag: flag, Path: path, Kind: fileKinds[kind]})
		default:
			request.Folder = folderKinds[kind](flag, path)
		}
	}
	return userfile.Open(request)
}

func (a *app) planOutputs(args []string) (err error) {
	a.planned = true
	a.outputs, err = openOutputs(a.flags, a.flags.Values(), args)
	return err
}

// setAsideAfterUsageError leaves no old pass on top when a command failed before it could plan its outputs.
func (a *app) setAsideAfterUsageError(cmd *cobra.Command, commandLine []string) {
	flags := a.flagsOf[cmd.Name()]
	useVariables := flags != nil && flags.TakesFile()
	if !cmd.HasParent() {
		flags = a.flagsOf["load"] // a misspelt command is taken for a run
	}
	if a.planned || flags == nil {
		return
	}
	values, args := flags.Salvage(commandLine, useVariables)
	plan, _ := openOutputs(flags, values, args) // the usage error is the one to mend first
	plan.Close()
}
