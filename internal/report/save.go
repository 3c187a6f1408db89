package report

import (
	"errors"
	"fmt"
	"path/filepath"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/internal/report/viewer"
)

// forms are the reports that an output folder holds.
var forms = []struct {
	name    string
	kind    *userfile.Kind
	content func(*Summary) ([]byte, error)
}{
	{"summary.json", userfile.Summary, (*Summary).JSON},
	{"summary.md", userfile.SummaryMarkdown, (*Summary).Markdown},
	{"junit.xml", userfile.JUnit, (*Summary).JUnit},
	{"report.html", userfile.Report, (*Summary).HTML},
}

// SaveAll writes every form of the summary into a folder, or as many of them as it can.
func (s *Summary) SaveAll(dir string) (failures error) {
	saved := *s
	saved.folder = dir
	for _, form := range forms {
		content, err := form.content(&saved)
		if err == nil {
			err = form.kind.Write(filepath.Join(dir, form.name), content)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// LostOutput takes back a pass because a file that was asked for could not be written. The reports that are already
// in dir, if it names a folder, are made to say so.
func (s *Summary) LostOutput(dir string, cause error) {
	if s.Verdict != verdict.Pass {
		return
	}
	s.Verdict, s.Reason = verdict.Inconclusive, text.Line("the run passed, but an output is missing: "+cause.Error())
	if dir != "" {
		_ = s.SaveAll(dir) // the exit code tells of the failure even if no file can
	}
}

// SaveFinal is SaveAll for the end of a run. It adds the viewer's page of each recording, and links to them in
// report.html. A page takes a replay, so the reports come first, and no bot is left to be held up. A failure takes
// back a pass. With no dir it does nothing.
func (s *Summary) SaveFinal(dir string) error {
	if dir == "" {
		return nil
	}
	linked := len(s.pages)
	reportsErr := s.SaveAll(dir)
	pagesErr := s.savePages(dir)
	if len(s.pages) > linked && reportsErr == nil {
		reportsErr = s.SaveAll(dir)
	}
	err := errors.Join(reportsErr, pagesErr)
	if err != nil {
		s.LostOutput(dir, err)
	}
	return err
}

func (s *Summary) savePages(dir string) (err error) {
	var recordings []string
	for i := range s.Incidents {
		recordings = append(recordings, s.Incidents[i].Recording)
	}
	for _, absence := range s.Away {
		recordings = append(recordings, absence.Recording)
	}
	options := playback.Options{Known: s.Plan.Known, Run: s.Incidents}
	for _, recording := range recordings {
		if recording == "" || s.pages[recording] != "" {
			continue
		}
		name, input := viewer.PageName(recording), playback.Input{Path: recording, Name: filepath.Base(recording)}
		if failure := viewer.WritePage(input, options, filepath.Join(dir, name)); failure != nil {
			err = errors.Join(err, fmt.Errorf("no page for %s: %w", recording, failure))
		} else {
			s.LinkPage(recording, name)
		}
	}
	return err
}

// LinkPage says that a recording has a page of that name beside report.html.
func (s *Summary) LinkPage(recording, name string) { s.pages[recording] = name }
