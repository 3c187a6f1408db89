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

// planOutputs plans the files that a command was given. Its arguments are inputs.
func (a *app) planOutputs(args []string) (err error) {
	request := userfile.Request{Inputs: append(a.flags.Inputs(), args...)}
	for _, f := range a.flags.All {
		flag, path, kind := "--"+f.Name, f.Value.String(), config.Tag(f, "writes")
		switch {
		case kind == "" || path == "" || (path == "-" && config.Is(f, config.OrStdout)) || a.flags.IsDryRun():
		case !f.Changed: // by default a worker writes only recordings
		case fileKinds[kind] != nil:
			request.Files = append(request.Files, userfile.Output{Flag: flag, Path: path, Kind: fileKinds[kind]})
		default:
			request.Folder = folderKinds[kind](flag, path)
		}
	}
	a.planned = true
	a.outputs, err = userfile.Open(request)
	return err
}

// setAsideAfterUsageError leaves no old pass on top when a command failed before it could plan its outputs.
func (a *app) setAsideAfterUsageError(cmd *cobra.Command, commandLine []string) {
	a.flags = a.flagsOf[cmd.Name()]
	if !cmd.HasParent() {
		a.flags = a.flagsOf["load"] // a misspelt command is taken for a run, but not the variables for its own
	}
	if a.planned || a.flags == nil {
		return
	}
	// The usage error is the one to mend first.
	a.flags.Salvage(commandLine)
	if a.flags.TakesFile() {
		quiet := config.Program{NoVariables: !cmd.HasParent(), OtherCommand: a.commandWith, Warn: func(string) {}}
		_ = a.flags.Apply(quiet)
	}
	_ = a.planOutputs(a.flags.Args())
	a.outputs.Close()
}
