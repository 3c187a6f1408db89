package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/engine/config"
	"example.com/trainbot/internal/engine/settings"
	"example.com/trainbot/internal/report/compare"
	"example.com/trainbot/internal/report/viewer"
)

type viewFlags struct {
	Out    string      `writes:"page" help:"write one self-contained page to this [FILE], and serve nothing"`
	Ticks  string      `needs:"out" help:"with --out, the ticks that the page holds, as [FIRST:LAST]"`
	_      config.More `help:"(default: all, or those around the incidents of a long recording)"`
	Listen string      `default:"127.0.0.1:0" rivals:"out" help:"the loopback [ADDR] to serve on; port 0 picks one"`
	NoOpen bool        `help:"do not start a browser"`
	offlineFlags
}

func (a *app) viewCommand() *cobra.Command {
	var f viewFlags
	return a.define(&cobra.Command{
		Use:   "view PATH",
		Short: "Show a recording, a trace, a capture or a run's folder in the browser",
		Long: `Show a recording, a trace, a capture or an --out folder in the browser: the track, the
trains, a timeline and the events. It opens at the incident. The viewer is served on
loopback until you interrupt it, and its URL is printed on a line of stdout. With --out it
is written as one page instead, which needs neither trainbot nor a network.`,
		Example: `  trainbot view trainbot-out
  trainbot view trainbot-out/incident-1.tbrec --out desync.html
  trainbot view night.tbrec --listen 127.0.0.1:8000 --no-open`,
		Args: onePath,
		RunE: func(cmd *cobra.Command, args []string) error { return a.view(cmd.Context(), &f, args[0]) },
	}, &f)
}

func onePath(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one PATH: a recording, a trace, a capture or a folder of recordings", cmd.Name())
	}
	return nil
}

// offlineFlags are those of the commands that read recordings.
type offlineFlags struct {
	settings.Checks
	settings.KnownBugs
}

// open leaves a recording its own gap window unless the flag was given.
func (f *offlineFlags) open(path string) ([]playback.Input, playback.Options, error) {
	facts, err := f.Facts()
	known, ruleErr := f.KnownRules()
	options := playback.Options{Data: facts.Data, OrderOnly: f.OrderOnly(), Skips: facts.Skips, Known: known}
	if f.Given("gap-window") {
		options.GapWindow = f.GapWindow
	}
	if err := cmp.Or(err, ruleErr); err != nil {
		return nil, options, err
	}
	inputs, err := playback.Inputs(path, options)
	return inputs, options, err
}

// parseTicks gives nil for no text.
func parseTicks(text string) (*playback.Range, error) {
	if text == "" {
		return nil, nil //nolint:nilnil // the flag is optional
	}
	ticks, err := playback.ParseTicks(text)
	if err != nil {
		return nil, fmt.Errorf("--ticks: %w", err)
	}
	return &ticks, nil
}

func (a *app) view(ctx context.Context, f *viewFlags, path string) error {
	ticks, ticksErr := parseTicks(f.Ticks)
	inputs, options, err := f.open(path)
	defer playback.CloseInputs(inputs)
	if err := cmp.Or(ticksErr, err); err != nil {
		return err
	}
	takeFromRun(&options, path)
	if f.Out == "" {
		return a.serveViewer(ctx, f, inputs, options)
	}
	page, notes, err := viewer.Export(inputs, options, ticks)
	a.warn(notes...)
	if err == nil && a.complain(userfile.Page.Write(f.Out, page)) {
		a.exitCode = verdict.Inconclusive.ExitCode()
	}
	return err
}

// takeFromRun adds a run's causes, and the bugs that it looked past, if a path is its folder.
func takeFromRun(options *playback.Options, path string) {
	run, err := compare.Load(filepath.Join(path, "summary.json"))
	if err != nil {
		return
	}
	options.Run = run.Incidents
	for _, i := range run.Incidents {
		if i.Known && i.Cause.Known() {
			options.Known = append(options.Known, i.Cause.Rule)
		}
	}
}

func (a *app) serveViewer(ctx context.Context, f *viewFlags, inputs []playback.Input, options playback.Options) error {
	listener, err := viewer.Listen(f.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer func() { _ = listener.Close() }()
	handler, err := openViewer(inputs, options)
	if err != nil {
		return err
	}
	defer func() { _ = handler.Close() }()
	url := "http://" + listener.Addr().String() + "/"
	if _, err := fmt.Fprintln(a.stdout, url); err != nil {
		return err
	}
	a.note("the viewer is served until you press Ctrl-C")
	if !f.NoOpen {
		if err := openBrowser(url); err != nil {
			a.note("no browser could be started (" + err.Error() + "); open the URL yourself")
		}
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// openViewer collects garbage less often while the first file is replayed, which saves a quarter of the CPU time of a
// long one.
func openViewer(inputs []playback.Input, options playback.Options) (*viewer.Server, error) {
	const openingGCPercent = 400
	if os.Getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(openingGCPercent))
	}
	return viewer.NewServer(inputs, options)
}

// openBrowser does not wait, since an opener may stay for as long as the browser does.
func openBrowser(url string) error {
	opener := exec.Command("xdg-open", url)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", url)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", url)
	}
	if err := opener.Start(); err != nil {
		return err
	}
	return opener.Process.Release()
}
