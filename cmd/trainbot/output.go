package main

import (
	"io"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/report"
)

const defaultOutDir = "trainbot-out"

// outputFlags say where a run's reports go.
type outputFlags struct{ json, out string }

func (f *outputFlags) addJSON(flags *pflag.FlagSet) {
	flags.StringVar(&f.json, "json", "", "write the summary to this `FILE`; - is stdout, which then holds nothing else")
}

func (f *outputFlags) add(flags *pflag.FlagSet) {
	f.addJSON(flags)
	flags.StringVar(&f.out, "out", "", "write summary.json, summary.md, junit.xml, report.html and recordings to this `DIR` "+
		"(without it, only recordings are written, to "+defaultOutDir+")")
}

func (a *app) summarise(command string, r result.Result) *report.Summary {
	summary := report.New(command, r)
	summary.Settings, summary.Labels = a.config.inEffect()
	return summary
}

// conclude writes the reports and prints the verdict, which is no pass if one of them cannot be written.
func (a *app) conclude(summary *report.Summary, f outputFlags) {
	complain := func(err error) {
		if err != nil {
			a.note("trainbot: " + err.Error())
		}
	}
	complain(summary.SaveFinal(f.out))
	if err := a.writeReport(f.json, userfile.Summary, summary.JSON); err != nil {
		complain(err)
		summary.LostOutput(f.out, err)
	}
	a.exitCode = summary.Verdict.ExitCode()
	text := a.stdout
	if f.json == "-" {
		text = a.stderr
	}
	if _, err := io.WriteString(text, summary.Text()); err != nil {
		complain(err)
		a.note("verdict: " + string(summary.Verdict))
	}
}

// writeReport writes a report to the file that a flag names, or for - to stdout. It does nothing for "".
func (a *app) writeReport(path string, kind *userfile.Kind, form func() ([]byte, error)) error {
	if path == "" {
		return nil
	}
	content, err := form()
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = a.stdout.Write(content)
		return err
	}
	return userfile.Output{Path: path, Kind: kind}.Save(content)
}
