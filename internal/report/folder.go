package report

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
)

// rewriteInterval is how often the reports of a run are rewritten while nothing happens.
const rewriteInterval = time.Minute

// Folder keeps the reports in an output folder current, so that they never show an old or an early pass. With no Dir
// it does nothing. Call its methods from one goroutine at a time.
type Folder struct {
	Dir string
	// Summarise turns the run so far into a summary, and Warn is told of each write that fails meanwhile.
	Summarise func(result.Result) *Summary
	Warn      func(string)

	shown   []string
	shownAt time.Time
	waiting chan result.Result
	writing sync.WaitGroup
}

// Update rewrites the reports in the background, if the run has found something since the last time, or that was
// long ago.
func (f *Folder) Update(r result.Result) {
	if f.Dir == "" {
		return
	}
	found := findings(&r)
	if slices.Equal(found, f.shown) && time.Since(f.shownAt) < rewriteInterval {
		return
	}
	f.shown, f.shownAt = found, time.Now()
	if f.waiting == nil {
		f.waiting = make(chan result.Result, 1)
		f.writing.Go(f.writeUpdates)
	}
	select {
	case <-f.waiting: // the disk is slow, and only the latest matters
	default:
	}
	f.waiting <- r
}

// findings changes whenever the reports would have something new to say.
func findings(r *result.Result) []string {
	all := []string{fmt.Sprint(r.Omitted)}
	if n := len(r.Away); n > 0 {
		all = append(all, fmt.Sprint(r.Away[n-1].From, r.Away[n-1].To == nil))
	}
	for i := range r.Incidents {
		all = append(all, Headline(&r.Incidents[i]), r.Incidents[i].Recording)
	}
	for _, scenario := range r.Scenarios {
		all = append(all, fmt.Sprint(len(scenario.Failures)))
	}
	return all
}

func (f *Folder) writeUpdates() {
	for r := range f.waiting {
		if err := f.Summarise(r).SaveAll(f.Dir); err != nil && f.Warn != nil {
			f.Warn(err.Error())
		}
	}
}

// Wait returns once the last update has been written.
func (f *Folder) Wait() {
	if f.waiting != nil {
		close(f.waiting)
		f.writing.Wait()
		f.waiting = nil
	}
}

// Gather plans the folder if dir names one, has run carry out a run, keeps the reports current, and returns the
// summary. That is nil if the run could not start. With a summary, an error means that a report could not be written.
func Gather(
	command, dir string, inputs []string, run func(progress func(result.Result)) (result.Result, error),
) (*Summary, error) {
	plan, err := userfile.Open(userfile.Request{Inputs: inputs, Folder: userfile.RunFolder("Out", dir)})
	if err != nil {
		return nil, err
	}
	defer plan.Close()
	folder := Folder{Dir: dir, Summarise: func(r result.Result) *Summary { return New(command, r) }}
	result, err := run(folder.Update)
	folder.Wait()
	if err := KeepFindings(&result, err); err != nil {
		return nil, err
	}
	summary := folder.Summarise(result)
	return summary, summary.SaveFinal(dir)
}

// KeepFindings returns the error of a run only if no bot started. Otherwise what was found stands, and the error goes
// into the result as work left undone.
func KeepFindings(r *result.Result, err error) error {
	if err == nil || r.Bots.Started == 0 {
		return err
	}
	why := text.Line(secret.Hide(err.Error()))
	r.Goals = r.Goals.With(result.Goal{What: "remaining runs", Planned: 1, All: true, Why: why})
	return nil
}
