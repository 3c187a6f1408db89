package report

import (
	"fmt"
	"slices"

	"example.com/trainbot/internal/core/session"
	"example.com/trainbot/internal/report/document"
)

const mostClients = 10

// clientsBlock puts those who merely left last, since every client does that in the end.
func (s *Summary) clientsBlock() document.Block {
	b := document.Block{ID: "clients", Title: "Clients", Place: document.Limits}
	var odd, left []string
	for _, finding := range s.Clients {
		path, inFolder := s.pathOf(finding.Recording)
		if finding = finding.RecordedAt(path); inFolder && finding.Command != "" {
			b.Lines = []string{"Run these in this report's folder, where \"trainbot view .\" shows every session."}
		}
		if finding.Did == session.Left {
			left = append(left, finding.String())
		} else {
			odd = append(odd, finding.String())
		}
	}
	for i, line := range slices.Concat(odd, left) {
		if i == mostClients {
			line = fmt.Sprintf("and %d more, which the JSON summary lists", len(s.Clients)-i)
		}
		if i <= mostClients {
			b.Facts.Add("client", line)
		}
	}
	return b
}
