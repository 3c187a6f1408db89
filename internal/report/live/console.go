// Package live shows a run while it goes on: on a terminal, and to Prometheus.
package live

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report"
)

// Progress is a run as it goes.
type Progress struct {
	Command string
	result.Result
	// Done is from 0 to 1, or negative for a run with no set end.
	Done float64
}

// Console shows progress and log lines: under a live view on a terminal, and as plain lines anywhere else. Its
// methods do not wait for the output, and are safe for concurrent use.
type Console struct {
	out   io.Writer
	tty   *os.File
	color bool
	jobs  chan func()
	done  chan struct{}

	view     string
	nextLine time.Duration
}

// NewConsole writes to out, usually stderr.
func NewConsole(out io.Writer) *Console {
	c := &Console{out: out, jobs: make(chan func(), 4096), done: make(chan struct{})}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.tty, c.color = file, os.Getenv("NO_COLOR") == ""
	}
	go func() {
		defer close(c.done)
		for job := <-c.jobs; job != nil; job = <-c.jobs {
			job()
		}
	}()
	return c
}

// do drops a job if the output has been stuck for thousands of lines. The summary has it all.
func (c *Console) do(job func()) {
	select {
	case c.jobs <- job:
	default:
	}
}

// Log prints one line.
func (c *Console) Log(line string) { c.do(func() { c.redraw(text.Line(line)+"\n", c.view) }) }

// Warn prints a warning.
func (c *Console) Warn(text string) { c.Log("warning: " + text) }

// Incident prints an incident's headline.
func (c *Console) Incident(i result.Incident) {
	c.Log(i.Time.Format("15:04:05 UTC ") + "incident: " + report.Headline(&i))
}

// Show updates the live view. Off a terminal it prints a line, less and less often as the run goes on.
func (c *Console) Show(p Progress) {
	c.do(func() {
		if c.tty != nil {
			width, _, _ := term.GetSize(int(c.tty.Fd()))
			c.redraw("", liveView(p, width, c.color))
		} else if p.Elapsed >= c.nextLine {
			c.nextLine = p.Elapsed + min(max(p.Elapsed/5, 1900*time.Millisecond), time.Minute)
			c.redraw(statusLine(p)+"\n", "")
		}
	})
}

// redraw puts text above the live view.
func (c *Console) redraw(text, view string) {
	if lines := strings.Count(c.view, "\n"); lines > 0 {
		text = fmt.Sprintf("\x1b[%dA\r\x1b[J", lines) + text
	}
	c.view = view
	_, _ = io.WriteString(c.out, text+view) // there is nowhere else to say that stderr is gone
}

// Close takes the live view away, and waits until all is written. What comes after it is dropped.
func (c *Console) Close() {
	c.jobs <- func() { c.redraw("", "") }
	c.jobs <- nil // closing the channel would make a late line panic
	<-c.done
}

func statusLine(p Progress) string {
	if p.Hunt != nil {
		return fmt.Sprintf("%7s  %s; %s", p.Elapsed.Round(time.Second), huntState(p.Hunt), report.Reach(&p.Explored))
	}
	now, tps := result.Latest(p.Series), "-"
	if now.HasTPS {
		tps = text.Figure(now.TPS)
	}
	return fmt.Sprintf("%7s  %s %ss  %s tps  tick_gap p(99) %s ms  %s ticks  %s hashes verified  %s",
		p.Elapsed.Round(time.Second), text.Grouped(p.Connected), p.Noun(), tps, text.Figure(now.TickGap),
		text.Grouped(p.Ticks), text.Grouped(p.Verified), text.Plural(len(p.Incidents), "incident"))
}
