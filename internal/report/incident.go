package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

const (
	maxSentence = 600
	howToAccept = "once it is filed, look past it with --known "
)

var scopeWords = map[string]string{
	result.ScopeAll: "all bots", result.ScopeLateJoiners: "only late joiners",
	result.ScopeOne: "one bot only", result.ScopeSome: "some bots",
}

// Headline is an incident in one line: its kind, its tick, and its cause, or else what was seen.
func Headline(i *result.Incident) string {
	head := fmt.Sprintf("%s at tick %d", i.Kind, i.FirstBadTick)
	if i.Kind == reconcile.KindOutage || (i.FirstBadTick == 0 && !i.Kind.IsDesync()) {
		head = string(i.Kind)
	}
	if i.Known {
		head = "known " + head
	}
	if i.Cause.Known() {
		return head + ": " + text.Clip(i.Cause.Text, maxSentence)
	}
	return head + ": " + symptom(i)
}

// Account is an incident in full, for a terminal or a plain-text report. Long lists are cut.
func Account(i *result.Incident) string { return new(Summary).incidentCard(i).Text() }

func (s *Summary) incidentBlocks() []document.Block {
	causes := document.Block{Only: document.Markdown}
	causes.Columns = []document.Column{{Head: "cause"}, {Head: "bots", Kind: document.Number}, {Head: "what happened"}}
	incidents := document.Block{Title: "Incidents", Noun: "incident", Most: 5}
	known, knownCards := document.Block{ID: "known", Title: "Known bugs"}, document.Block{Only: document.Page}
	known.Columns = append(document.Figures("known bug", "times"), document.Column{Head: "what happened"})
	for n := range s.Incidents {
		i := &s.Incidents[n]
		if i.Cause != nil && i.Counts() {
			causes.AddRow("", string(i.Cause.Kind), text.Grouped(i.Bots), i.Cause.Text)
		}
		card := s.incidentCard(i)
		card.ID, card.Number = fmt.Sprint("incident-", n+1), n+1
		if i.Known {
			known.AddRow("", i.Cause.Rule, text.Grouped(i.Count), text.Clip(i.Cause.Text, maxSentence))
			knownCards.Cards = append(knownCards.Cards, card)
		} else {
			incidents.Cards = append(incidents.Cards, card)
		}
	}
	return []document.Block{causes, incidents, known, knownCards, s.otherPagesBlock()}
}

// otherPagesBlock links the pages that a replay wrote for files with no incident.
func (s *Summary) otherPagesBlock() document.Block {
	b := document.Block{ID: "pages", Only: document.Page}
	for _, recording := range slices.Sorted(maps.Keys(s.pages)) {
		linked := slices.ContainsFunc(s.Incidents, func(i result.Incident) bool { return i.Recording == recording })
		if !linked && s.Target == result.TargetRecording {
			b.Links = append(b.Links, s.pageLink(recording, "", "Watch "+filepath.Base(recording)+" in the viewer")...)
		}
	}
	return b
}

// incidentCard is all that is known of an incident.
func (s *Summary) incidentCard(i *result.Incident) document.Card {
	const mostTrains, mostEvents = 1, 6
	drawMaps := func() (template.HTML, error) { return draw("maps", trackMaps(i)) }
	address := fmt.Sprint("incident=", i.FirstBadTick, ":") // on the viewer's page, a desync can have several causes
	if i.Cause != nil {
		address += i.Cause.Rule
	}
	var accept document.Block
	if i.Counts() && i.Cause.Known() {
		accept.Lines = []string{howToAccept + i.Cause.Rule}
	}
	return document.Card{Title: Headline(i), Blocks: []document.Block{
		{Facts: causeFacts(i), Lines: []string{s.who(i)}},
		{Code: exampleLines(i)},
		{Only: document.Page, Links: s.pageLink(i.Recording, address, "Watch it happen in the viewer")},
		{Only: document.Terminal, Code: diffLines(i)},
		diffTable(i),
		{Only: document.Page, Draw: drawMaps},
		{Only: document.Terminal, Code: whereabouts(i, mostTrains, mostEvents)},
		{
			Only: document.Page, Title: "Bogies, and the events since the last good tick", Folded: true,
			Code: whereabouts(i, len(i.Bogies), len(i.Events)),
		},
		{Lines: notes(i)},
		s.commandBlock("reproduce it", "replay", i.Recording, s.ReplayFlags),
		accept,
	}}
}

// symptom is what the bot saw: the first train or rail that differs, with its fields.
func symptom(i *result.Incident) string {
	if len(i.Diff) == 0 || i.Kind != reconcile.KindMismatch {
		return text.Clip(i.Detail, 400)
	}
	var fields []string
	first, others := i.Diff[0].Subject(), map[string]bool{}
	for _, d := range i.Diff {
		if d.Subject() == first {
			fields = append(fields, d.Field)
		} else {
			others[d.Subject()] = true
		}
	}
	return first + " differs in " + strings.Join(fields, ", ") + ifAny(" (and %s more)", len(others), "")
}

// causeFacts follow the headline, which has the sentence of a known cause.
func causeFacts(i *result.Incident) (facts document.Facts) {
	c := i.Cause
	if c == nil {
		return nil
	}
	what, seen := text.Clip(c.String(), 2*maxSentence), ""
	if c.Known() {
		what, seen = string(c.Kind)+ifSet(", root field %s", c.Field)+ifSet(", rule %s", c.Rule), symptom(i)
	}
	facts.Add("cause", what)
	facts = append(facts, groundsOf(c)...)
	facts.Add("seen", seen)
	facts.Add("next", text.Clip(c.Next, maxSentence))
	return facts
}

// groundsOf says what a cause rests on, and sets apart what is only guessed.
func groundsOf(c *cause.Cause) (facts document.Facts) {
	facts.Add("when", text.Clip(c.When, maxSentence))
	if guess := text.Clip(c.Guess, maxSentence); guess != "" {
		facts = append(facts, document.Fact{Label: "guess", Text: guess, Tone: document.Unsure})
	}
	facts.Add("evidence", text.Clip(c.Evidence, maxSentence))
	return facts
}

// exampleLines is the counter-example with its values in line, so that the digits can be compared.
func exampleLines(i *result.Incident) (lines []string) {
	for n, f := range exampleFacts(i) {
		if n == 0 {
			lines = append(lines, f.Label+", "+f.Text+":")
		} else {
			lines = append(lines, fmt.Sprintf("  %-7s %s", f.Label, f.Text))
		}
	}
	return lines
}

// exampleFacts gives the counter-example of an incident's cause, if it has one.
func exampleFacts(i *result.Incident) (facts document.Facts) {
	if i.Cause == nil || i.Cause.Example == nil {
		return nil
	}
	e, places := i.Cause.Example, names.PlacesOf(i.Rails)
	var before, server, game []string
	for field := range sim.AllFields.All() {
		// The lists are long, so only the items that differ are shown. The JSON has them whole.
		if value, has := e.Before[field.Name]; has && field.Is&(sim.FieldCars|sim.FieldNodes) == 0 {
			before = append(before, field.Name+" "+string(value))
		}
		if value, differs := e.Game[field.Name]; differs {
			ours, theirs := places.Sides(reconcile.Difference{Field: field.Name, Local: value,
				Server: e.Server[field.Name]})
			game, server = append(game, field.Name+" "+ours), append(server, field.Name+" "+theirs)
		}
	}
	add := func(label string, values ...string) {
		facts.Add(label, text.Clip(cmp.Or(strings.Join(values, "; "), "no train"), maxSentence))
	}
	add("example", fmt.Sprintf("for train %s, ending between the steps of ticks %d and %d",
		names.ShortTrain(e.Train), e.Tick, e.Tick+1))
	add("before", before...)
	for _, diff := range e.Diff {
		add("diff", string(sim.JSON(diff)))
	}
	add(otherSide(i), server...)
	add("game", game...)
	return facts
}

// who says which bots met an incident.
func (s *Summary) who(i *result.Incident) string {
	line := text.Plural(i.Bots, s.Noun()) + ifSet(" (%s)", strings.ReplaceAll(scopeWords[i.Scope], "bot", s.Noun()))
	if len(i.Ticks) > 1 {
		line += fmt.Sprintf(", %s times, last at tick %d", text.Grouped(i.Count), i.Ticks[len(i.Ticks)-1])
	} else {
		line += ifAny(", met again %s", i.Repeats, "time")
	}
	if i.Kind != reconcile.KindOutage || i.LastGoodTick > 0 {
		line += fmt.Sprint(", last good tick ", i.LastGoodTick)
	}
	if i.DiffTick != nil {
		line += fmt.Sprint(", compared at tick ", *i.DiffTick)
	}
	if i.Expected {
		line += ", expected"
	}
	return line + ", " + i.Time.Format(timeLayout)
}

// whereabouts says where the first trains that differ stood, and what happened to them since the last good tick.
func whereabouts(i *result.Incident, mostTrains, mostEvents int) (lines []string) {
	for _, train := range i.Bogies[:min(len(i.Bogies), mostTrains)] {
		if mostTrains > 1 {
			lines = append(lines, fmt.Sprint("train ", train.Train))
		}
		lines = append(lines, "local:  "+describeBogies(train.Local), otherSide(i)+": "+describeBogies(train.Server))
	}
	for _, e := range i.Events[:min(len(i.Events), mostEvents)] {
		subject := reconcile.Difference{Train: e.Train, Node: e.Node}.Subject()
		lines = append(lines, fmt.Sprintf("event (%d,%d) %s: %s", e.Tick, e.Seq, subject, e.What))
	}
	return lines
}

func describeBogies(cars []reconcile.CarView) string {
	if len(cars) == 0 {
		return "nowhere"
	}
	at := func(b reconcile.Bogie) string {
		return fmt.Sprintf("%d→%d at %.3f m", b.Edge.From, b.Edge.To, float64(b.Offset)/1024)
	}
	return "first bogie on " + at(cars[0].Front) + ", last on " + at(cars[len(cars)-1].Rear)
}

// notes is what an incident has to say beside its diff.
func notes(i *result.Incident) (lines []string) {
	if i.Audit {
		lines = append(lines, "found by an audit: "+i.Detail)
	}
	if i.DiffNote != "" && !i.Cause.Known() {
		replaced := text.Clip(cmp.Or(strings.Trim(fmt.Sprint(i.Replaced), "[]"), "none"), 400)
		lines = append(lines, i.DiffNote, "trains replaced or deleted since the last good tick: "+replaced)
	}
	lines = append(lines, ifSet("unknown events nearby: %s", strings.Join(i.UnknownTags, ", ")))
	if !i.Cause.Known() {
		lines = append(lines, i.Hint)
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}
