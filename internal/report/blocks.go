package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

// files are the forms that are kept, and have room for more than a terminal.
const files = document.Markdown | document.Page

// Text is the summary for a terminal. The verdict comes last, where the eye lands.
func (s *Summary) Text() string { return s.document().Text() }

// Markdown is the summary for a pull request or a CI job's page. The verdict comes first.
func (s *Summary) Markdown() ([]byte, error) { return s.document().Markdown(), nil }

// HTML is the summary as one self-contained page.
func (s *Summary) HTML() ([]byte, error) { return s.document().HTML() }

// document lists all that the reports for people say. A section that the summary lacks gives an empty block.
func (s *Summary) document() document.Document {
	d := document.Document{Command: s.Command, Outcome: string(s.Verdict), Reason: s.Reason, Whole: "summary.json"}
	if s.Running {
		d.Caveat = "not final"
	} else if s.CutShort {
		d.Caveat = "cut short"
	}
	reason := document.Block{Only: document.Markdown, Facts: document.Facts{{Label: "reason", Text: s.Reason}}}
	verdict := document.Block{Only: document.Terminal, Place: document.Conclusion}
	verdict.Facts.Addf("verdict", "%s: %s", s.Verdict, s.Reason)
	about := document.Block{Only: document.Page}
	about.Facts.Addf("run", "trainbot %s, seed %d, %s", s.Command, s.Seed, s.Started.Format(timeLayout))
	about.Facts.Add("version", s.Version)
	about.Facts.Add("train data", s.TrainDataDigest)

	d.Blocks = slices.Concat(
		[]document.Block{reason, s.unfinishedBlock(), s.notCheckedBlock(), s.coverageBlock(), s.overviewBlock()},
		[]document.Block{s.groupsBlock(), s.remarksBlock()},
		[]document.Block{s.thresholdsBlock(), s.rulesBlock(), s.scenariosBlock(), s.capacityBlock()},
		s.huntBlocks(),
		s.incidentBlocks(),
		[]document.Block{s.clientsBlock(), s.failuresBlock(), s.absencesBlock(), s.chartsBlock()},
		s.metricBlocks(),
		playerBlocks(s.PlayerLoad),
		[]document.Block{s.settingsBlock(), about, verdict},
	)
	return d
}

// unfinishedBlock is all that tells the report of a killed run from a final one.
func (s *Summary) unfinishedBlock() document.Block {
	b := document.Block{ID: "unfinished", Place: document.Conclusion}
	if s.Running {
		const words = "this was written at %s, %s into the run. If trainbot is no longer running, it was killed, " +
			"and what happened after that is missing"
		b.Facts.Addf("not final", words, s.Started.Add(s.Elapsed).Format(timeLayout), s.duration())
	}
	return b
}

func (s *Summary) notCheckedBlock() document.Block {
	b := document.Block{ID: "not-checked", Title: "Not checked", Place: document.Conclusion}
	for _, shortfall := range s.NotChecked {
		b.Facts.Add("warning", shortfall.Text)
	}
	return b
}

// remarksBlock is not for the terminal, which has shown each warning as it came.
func (s *Summary) remarksBlock() document.Block {
	b := document.Block{Only: files}
	for _, label := range Pairs(s.Labels) {
		b.Facts.Add("label", label)
	}
	for _, warning := range s.Result.Warnings {
		b.Facts.Add("warning", warning)
	}
	return b
}

func (s *Summary) overviewBlock() document.Block {
	b := document.Block{Place: document.Overview}
	b.Facts.Add("target", s.target())
	if c := s.Checks; len(c) > 0 {
		b.Facts.Addf("rules", "%d passed, %d failed, %d skipped, in %s",
			c.Count(result.RulePassed), c.Count(result.RuleFailed), c.Count(result.RuleSkipped), s.duration())
		return b
	}
	b.Facts = slices.Concat(b.Facts, s.workFacts(), networkFacts(s.Network), s.troubleFacts(),
		s.driverFacts(), playerFacts(s.PlayerLoad), huntFacts(s.Hunt))
	if c := s.Capacity; c != nil {
		b.Facts.Add("capacity", describeCapacity(c))
	}
	if short := s.Self.Short(); short != "" && s.Command != "play" {
		b.Facts.Addf("trainbot", "was short of %s, so its timings may be worse than the server's", short)
	}
	return b
}

// target names the server. An embedded one's port says nothing, and differs in every run.
func (s *Summary) target() string {
	switch s.Target {
	case result.TargetEmbedded:
		return "the embedded reference server"
	case result.TargetCommand:
		return cmp.Or(s.Program, "the server") + ", started by --server-cmd, at " + s.URL
	case result.TargetRecording:
		return "a recording of " + cmp.Or(s.URL, "an unnamed server")
	}
	return s.URL
}

func (s *Summary) duration() time.Duration { return s.Elapsed.Round(10 * time.Millisecond) }

// workFacts says how much the bots did.
func (s *Summary) workFacts() (facts document.Facts) {
	if s.Target != result.TargetRecording {
		joined, started := text.Grouped(s.Bots.Joined), text.Grouped(s.Bots.Started)
		facts.Addf(s.Noun()+"s", "%s of %s joined, over %s", joined, started, s.duration())
	}
	if s.OrderOnly {
		facts.Addf("ticks", "%s applied", text.Grouped(s.Ticks))
		facts.Add("hashes", "none checked: --verify order checks the sequence only, and simulates nothing")
	} else {
		facts.Addf("ticks", "%s applied, %s with a train moving", text.Grouped(s.Ticks), text.Grouped(s.MovingTicks))
		facts.Addf("hashes", "%s verified, %s mismatched%s",
			text.Grouped(s.Verified), text.Grouped(s.Mismatched), ifSet(" (%s)", s.HashScheme))
	}
	facts.Add("actions", s.actions())
	if s.Coverage != nil {
		facts.Addf("coverage", "%s checked (%s)", s.judgedShare(), botSeconds(*verdict.JudgedCoverage(&s.Result)))
	}
	var goals []string
	for _, g := range s.Goals {
		goals = append(goals, fmt.Sprintf("%s %s of %s", g.What, text.Grouped(g.Checked), text.Grouped(g.Planned)))
	}
	facts.Add("checked", strings.Join(goals, ", "))
	return facts
}

func (s *Summary) actions() string {
	if len(s.Actions) == 0 && s.Command == "soak" && len(s.Scenarios) == 0 && s.Settings["actions"] != true {
		return "none; with --actions the bots ride, drive and build"
	}
	var kinds []string
	for _, verb := range slices.Sorted(maps.Keys(s.Actions)) {
		n := s.Actions[verb]
		missed := ifAny(", %s refused", n.Refused, "") + ifAny(", %s unanswered", n.Unanswered, "")
		kinds = append(kinds, fmt.Sprintf("%s %s%s", verb, text.Grouped(n.Taken), missed))
	}
	return strings.Join(kinds, "; ")
}

func (s *Summary) troubleFacts() (facts document.Facts) {
	if away := len(s.Away) + s.AwayOmitted; s.Resyncs+s.Reconnects > 0 || away > 0 {
		facts.Addf("recovery", "%s, %s%s", text.Plural(s.Resyncs, "resync"), text.Plural(s.Reconnects, "reconnect"),
			ifAny("; the server was away %s", away, "time"))
	}
	facts.Add("skipped", ifSet("stepped over and not verified: %s", strings.Join(s.Skipped, ", ")))
	return facts
}

func (s *Summary) settingsBlock() document.Block {
	b := document.Block{ID: "settings", Title: "Settings", Folded: true, Only: files}
	b.Columns = []document.Column{{Head: "setting", Kind: document.Name}, {Head: "value", Kind: document.Code}}
	for _, name := range slices.Sorted(maps.Keys(s.Settings)) {
		b.AddRow("", name, settingText(s.Settings[name]))
	}
	return b
}

// settingText spells a setting as it would be typed, with commas between the items of a list.
func settingText(setting any) string {
	switch s := setting.(type) {
	case []string:
		return strings.Join(s, ", ")
	case map[string]string:
		return settingText(Pairs(s))
	}
	return fmt.Sprint(setting)
}
