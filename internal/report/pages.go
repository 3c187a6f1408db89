package report

import (
	"errors"
	"fmt"
	"path/filepath"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/report/viewer"
)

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
	save := func(recording string) {
		if recording == "" || s.pages[recording] != "" {
			return
		}
		name := viewer.PageName(recording)
		input := playback.Input{Path: recording, Name: filepath.Base(recording)}
		options := playback.Options{Known: s.Plan.Known}
		if failure := viewer.WritePage(input, options, filepath.Join(dir, name)); failure != nil {
			err = errors.Join(err, fmt.Errorf("no page for %s: %w", recording, failure))
		} else {
			s.LinkPage(recording, name)
		}
	}
	for i := range s.Incidents {
		save(s.Incidents[i].Recording)
	}
	for _, absence := range s.Away {
		save(absence.Recording)
	}
	return err
}

// LinkPage says that a recording has a page of that name beside report.html.
func (s *Summary) LinkPage(recording, name string) {
	if s.pages == nil {
		s.pages = map[string]string{}
	}
	s.pages[recording] = name
}
