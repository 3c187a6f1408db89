package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/report"
)

const defaultOutDir = "trainbot-out"

// outputFlags say where a run's reports go.
type outputFlags struct {
	_ config.Heading `help:"Reports"`

	JSON string `writes:"summary" is:"or-stdout" help:"write the summary to this [FILE]; - is stdout, for it alone"`

	Out string      `writes:"run" help:"write summary.json, summary.md, junit.xml, report.html and recordings"`
	_   config.More `help:"to this [DIR] (without it, only recordings are written, to trainbot-out)"`
}

// runFlags are those of every command that runs bots.
type runFlags struct {
	_ config.Heading `help:"Reports"`

	Label []string `is:"pairs unreported" help:"note [KEY=VALUE] in the reports, such as the server's build"`
	config.File
}

func (a *app) readLabels() error {
	a.labels = map[string]string{}
	f := a.flags.Lookup("label")
	if f == nil {
		return nil
	}
	for _, text := range config.Texts(f) {
		key, value, found := strings.Cut(text, "=")
		key = strings.TrimSpace(key)
		if !found || key == "" {
			return fmt.Errorf("--label %q is not KEY=VALUE", text)
		}
		a.labels[key] = value
	}
	return nil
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

func (a *app) summarise(r result.Result) *report.Summary {
	summary := report.New(a.command, r)
	if a.flags.TakesFile() {
		summary.Settings, summary.Labels = settings.InEffect(a.flags), shownLabels(a.labels)
	}
	return summary
}

// conclude writes the reports and prints the verdict, which is no pass if one of them cannot be written.
func (a *app) conclude(summary *report.Summary, f outputFlags) {
	a.complain(summary.SaveFinal(f.Out))
	if err := a.writeReport(f.JSON, userfile.Summary, summary.JSON); a.complain(err) {
		summary.LostOutput(f.Out, err)
	}
	a.exitCode = summary.Verdict.ExitCode()
	if a.complain(a.printBeside(summary.Text(), f.JSON)) {
		a.note("verdict: " + string(summary.Verdict))
	}
}

// printBeside writes to stdout, or to stderr if one of some outputs has stdout to itself.
func (a *app) printBeside(text string, outputs ...string) error {
	to := a.stdout
	if slices.Contains(outputs, "-") {
		to = a.stderr
	}
	_, err := io.WriteString(to, text)
	return err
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

// keepServerOutput saves what a command's server wrote, if anything, beside the recordings.
func (s *session) keepServerOutput(name string) {
	if len(s.serverOutput) == 0 {
		return
	}
	output := append([]byte(userfile.ServerLogHeading), s.serverOutput...)
	path, err := userfile.WriteNumbered(cmp.Or(s.output.Out, defaultOutDir), name+"-server-", ".log", output)
	if err != nil {
		s.console.Warn(err.Error())
		return
	}
	s.console.Log("the server's output is in " + path)
}
