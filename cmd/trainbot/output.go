package main

import (
	"io"

	"github.com/spf13/pflag"

	"example.com/trainbot/internal/observe"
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

func (a *app) summarise(command string, r observe.Result) *report.Summary {
	summary := report.New(command, r)
	summary.Settings, summary.Labels = a.config.inEffect()
	return summary
}

// conclude writes the reports and prints the verdict. A report that cannot be written does not change it.
func (a *app) conclude(summary *report.Summary, f outputFlags) {
	a.exitCode = summary.Verdict.ExitCode()
	complain := func(err error) {
		if err != nil {
			a.note("trainbot: " + err.Error())
		}
	}
	if f.out != "" {
		complain(summary.SaveFinal(f.out))
	}
	text := a.stdout
	if f.json == "-" {
		content, err := summary.JSON()
		if text = a.stderr; err == nil {
			_, err = a.stdout.Write(content)
		}
		complain(err)
	} else if f.json != "" {
		complain(report.Save(f.json, summary.JSON))
	}
	if _, err := io.WriteString(text, summary.Text()); err != nil {
		complain(err)
		a.note("verdict: " + string(summary.Verdict))
	}
}
