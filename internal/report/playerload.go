package report

import (
	"fmt"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

func playerFacts(load *result.PlayerLoad) (facts document.Facts) {
	if load == nil {
		return nil
	}
	if j := load.Joins; j != nil {
		facts.Addf("players", "%s of %s as a player complete%s",
			text.Grouped(j.Complete), text.Plural(j.Started, "join"), ifAny(", %s failed", j.Failed, ""))
	}
	if r := load.Replay; r != nil {
		others := ifAny(", %s denied by notification", r.Denied, "") +
			ifAny(", %s unanswered", r.Unanswered, "") +
			ifAny(", %s left out as unknown to the server", r.NotSent, "")
		facts.Addf("replay", "%s sent, %s refused%s; the log has %s of %s", text.Plural(r.Sent, "request"),
			text.Grouped(r.Refused), others, text.Plural(r.Logged, "request"), text.Plural(r.Players, "player"))
	}
	return facts
}

// playerBlocks gives the phases of players' joins, and their traffic in each direction.
func playerBlocks(load *result.PlayerLoad) []document.Block {
	if load == nil {
		return nil
	}
	joins := document.Block{ID: "join-phases", Title: "Players' joins", Place: document.Overview}
	joins.Columns = spreadColumns("join phase (ms)", briefStatistics)
	if load.Joins != nil {
		for _, p := range load.Joins.Phases {
			joins.AddRow("", spreadCells(p.Name, metrics.Stat{Count: p.Count, Spread: &p.Spread}, briefStatistics)...)
		}
	}
	sent := trafficBlock("sent", load.Sent, "reply med", "reply max")
	for i, traffic := range load.Sent {
		if t := traffic.ReplyTime; t != nil {
			sent.Rows[i].Cells = append(sent.Rows[i].Cells, text.Figure(t.Med)+" ms", text.Figure(t.Max)+" ms")
		}
	}
	return []document.Block{joins, sent, trafficBlock("received", load.Received)}
}

func trafficBlock(direction string, all []result.Traffic, moreHeads ...string) document.Block {
	const widestTag = 40
	b := document.Block{ID: direction, Title: "Traffic " + direction, Place: document.Overview, Noun: "tag", Most: 12}
	heads := []string{"count", "bytes", "share", "/s a bot", "B/s a bot"}
	b.Columns = document.Figures(direction, append(heads, moreHeads...)...)
	for _, t := range all {
		share, rate := fmt.Sprintf("%.1f%%", 100*t.Share), fmt.Sprintf("%.2f", t.PerBotSecond)
		b.AddRow("", text.Clip(t.Tag, widestTag), text.Grouped(t.Count), text.Grouped(t.Bytes), share, rate,
			text.Grouped(int64(t.BytesPerBotSecond+0.5)))
	}
	return b
}
