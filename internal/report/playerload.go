package report

import (
	"fmt"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
)

func playerFacts(load *result.PlayerLoad) (facts []fact) {
	if load == nil {
		return nil
	}
	if j := load.Joins; j != nil {
		text := fmt.Sprintf("%s of %s as a player complete", Grouped(j.Complete), Plural(j.Started, "join"))
		if j.Failed > 0 {
			text += fmt.Sprintf(", %s failed", Grouped(j.Failed))
		}
		facts = append(facts, fact{"players", text})
	}
	if r := load.Replay; r != nil {
		text := fmt.Sprintf("%s sent, %s refused", Plural(r.Sent, "request"), Grouped(r.Refused))
		for _, part := range []struct {
			count int64
			words string
		}{{r.Denied, "denied by notification"}, {r.Unanswered, "unanswered"}, {r.NotSent, "left out as unknown to the server"}} {
			if part.count > 0 {
				text += fmt.Sprintf(", %s %s", Grouped(part.count), part.words)
			}
		}
		facts = append(facts, fact{"replay", fmt.Sprintf("%s; the log has %s of %s", text, Plural(r.Logged, "request"), Plural(r.Players, "player"))})
	}
	return facts
}

// table is a heading row and rows of figures, for the terminal and for the page.
type table struct {
	ID   string
	Head []string
	Rows [][]string
}

// PlayerTables returns the phases of players' joins, and their traffic in each direction.
func (s *Summary) PlayerTables() (tables []table) {
	load := s.PlayerLoad
	if load == nil {
		return nil
	}
	if load.Joins != nil && len(load.Joins.Phases) > 0 {
		joins := table{ID: "join-phases", Head: []string{"join phase (ms)", "count", "min", "med", "p(99)", "max"}}
		for _, p := range load.Joins.Phases {
			joins.Rows = append(joins.Rows, []string{p.Name, Grouped(p.Count), Figure(p.Min), Figure(p.Med), Figure(p.P99), Figure(p.Max)})
		}
		tables = append(tables, joins)
	}
	sent, received := trafficTable("sent", load.Sent), trafficTable("received", load.Received)
	sent.Head = append(sent.Head, "reply med", "reply max")
	for i, row := range load.Sent {
		if t := row.ReplyTime; t != nil {
			sent.Rows[i] = append(sent.Rows[i], Figure(t.Med)+" ms", Figure(t.Max)+" ms")
		} else {
			sent.Rows[i] = append(sent.Rows[i], "", "")
		}
	}
	return append(tables, sent, received)
}

func trafficTable(direction string, rows []result.Traffic) table {
	t := table{ID: direction, Head: []string{direction, "count", "bytes", "share", "/s a bot", "B/s a bot"}}
	for _, row := range rows {
		t.Rows = append(t.Rows, []string{
			text.Line(row.Tag), Grouped(row.Count), Grouped(row.Bytes), fmt.Sprintf("%.1f%%", 100*row.Share),
			fmt.Sprintf("%.2f", row.PerBotSecond), Grouped(int64(row.BytesPerBotSecond + 0.5)),
		})
	}
	return t
}

func (s *Summary) writePlayerTables(out *strings.Builder) {
	const mostRows, widestTag = 12, 40
	for _, t := range s.PlayerTables() {
		rows := append([][]string{t.Head}, t.Rows[:min(len(t.Rows), mostRows)]...)
		widths := make([]int, len(t.Head))
		for _, row := range rows {
			row[0] = text.Clip(row[0], widestTag)
			for i, cell := range row {
				widths[i] = max(widths[i], len(cell))
			}
		}
		if !strings.HasSuffix(out.String(), "\n\n") {
			out.WriteString("\n")
		}
		for _, row := range rows {
			line := fmt.Sprintf("%-*s", widths[0], row[0])
			for i, cell := range row[1:] {
				line += fmt.Sprintf("  %*s", widths[i+1], cell)
			}
			out.WriteString(strings.TrimRight(line, " ") + "\n")
		}
		if more := len(t.Rows) - mostRows; more > 0 {
			fmt.Fprintf(out, "and %s; --json or --out has them all\n", Plural(more, "more tag"))
		}
		out.WriteString("\n")
	}
}
