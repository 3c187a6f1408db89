package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/trainbot/internal/observe"
	"example.com/trainbot/internal/safe"
)

// rewriteInterval is how often the reports of a run are rewritten while nothing happens.
const rewriteInterval = time.Minute

// forms are the reports that an output folder holds.
var forms = []struct {
	name    string
	content func(*Summary) ([]byte, error)
}{
	{"summary.json", (*Summary).JSON},
	{"summary.md", (*Summary).Markdown},
	{"junit.xml", (*Summary).JUnit},
	{"report.html", (*Summary).HTML},
}

// Folder keeps the reports in an output folder current, so that they never show an old or an early pass. With no Dir
// it does nothing. Call its methods from one goroutine at a time.
type Folder struct {
	Dir string
	// Summarise turns the run so far into a summary, and Warn is told of each write that fails meanwhile.
	Summarise func(observe.Result) *Summary
	Warn      func(string)

	shown   string
	shownAt time.Time
	waiting chan observe.Result
	writing sync.WaitGroup
}

// Clear removes the reports of an earlier run. Recordings stay, since none is ever overwritten.
func (f *Folder) Clear() (err error) {
	for _, form := range forms {
		if f.Dir != "" {
			err = errors.Join(err, ClearFile(filepath.Join(f.Dir, form.name)))
		}
	}
	return err
}

// ClearFile removes an earlier run's report. One that is reached through a link is emptied instead.
func ClearFile(path string) (err error) {
	if info, statErr := os.Lstat(path); statErr == nil && info.Mode().IsRegular() {
		err = os.Remove(path)
	} else if info, statErr := os.Stat(path); statErr == nil && info.Mode().IsRegular() && filepath.Dir(path) != "/dev" {
		err = os.Truncate(path, 0)
	}
	if err != nil {
		return fmt.Errorf("cannot clear an earlier report: %w", err)
	}
	return nil
}

// Update rewrites the reports in the background, if the run has found something since the last time or that was long ago.
func (f *Folder) Update(r observe.Result) {
	if f.Dir == "" {
		return
	}
	findings := fmt.Sprint(len(r.Scenarios), r.Omitted)
	for i := range r.Incidents {
		findings += Headline(&r.Incidents[i]) + r.Incidents[i].Recording
	}
	for _, scenario := range r.Scenarios {
		findings += fmt.Sprint(len(scenario.Failures))
	}
	if findings == f.shown && time.Since(f.shownAt) < rewriteInterval {
		return
	}
	if f.shown, f.shownAt = findings, time.Now(); f.waiting == nil {
		f.waiting = make(chan observe.Result, 1)
		f.writing.Go(f.writeUpdates)
	}
	select {
	case <-f.waiting: // the disk is slow, and only the latest matters
	default:
	}
	f.waiting <- r
}

func (f *Folder) writeUpdates() {
	for r := range f.waiting {
		if err := f.Summarise(r).SaveAll(f.Dir); err != nil && f.Warn != nil {
			f.Warn(err.Error())
		}
	}
}

// Finish writes the last reports, if there is a summary, or as many of them as it can.
func (f *Folder) Finish(s *Summary) error {
	if f.waiting != nil {
		close(f.waiting)
		f.writing.Wait()
		f.waiting = nil
	}
	if f.Dir == "" || s == nil {
		return nil
	}
	return s.SaveFinal(f.Dir)
}

// Save writes one form of the summary to a file.
func Save(path string, form func() ([]byte, error)) error {
	content, err := form()
	if err != nil {
		return err
	}
	return safe.WriteFile(path, content)
}

// SaveAll writes every form of the summary into a folder, or as many of them as it can.
func (s *Summary) SaveAll(dir string) (err error) {
	for _, form := range forms {
		err = errors.Join(err, Save(filepath.Join(dir, form.name), func() ([]byte, error) { return form.content(s) }))
	}
	return err
}

// Gather has run carry out a run, keeps the reports in a folder current if dir names one, and returns the summary.
// That is nil if the run could not start. With a summary, an error means that a report could not be written.
func Gather(command, dir string, run func(progress func(observe.Result)) (observe.Result, error)) (*Summary, error) {
	folder := Folder{Dir: dir, Summarise: func(r observe.Result) *Summary { return New(command, r) }}
	clearErr := folder.Clear()
	result, err := run(folder.Update)
	if err != nil {
		return nil, errors.Join(err, folder.Finish(nil))
	}
	summary := folder.Summarise(result)
	return summary, errors.Join(clearErr, folder.Finish(summary))
}
