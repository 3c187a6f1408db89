package report

import (
	"slices"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/report/document"
)

// clientsBlock puts those who merely left last, since every client does that in the end.
func (s *Summary) clientsBlock() document.Block {
	b := document.Block{ID: "clients", Title: "Clients", Place: document.Limits}
	var odd, left []session.Finding
	for _, finding := range s.Clients {
		path, inFolder := s.pathOf(finding.Recording)
		if finding = finding.RecordedAt(path); inFolder && finding.Command != "" {
			b.Lines = []string{"Run these in this report's folder, where \"trainbot view .\" shows every session."}
		}
		if finding.Did == session.Left {
			left = append(left, finding)
		} else {
			odd = append(odd, finding)
		}
	}
	addSome(&b.Facts, "client", slices.Concat(odd, left), session.Finding.String)
	return b
}
