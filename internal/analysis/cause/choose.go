package cause

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/trainbot/sim"
)

// explanation is a hypothesis that has been put into words.
type explanation struct {
	hypothesis
	// cost is roughly how many bits it takes to state. Of several that fit, the cheapest is the likeliest, since it had
	// the least freedom to fit by accident.
	cost   float64
	claims []claim
	// evidence takes the place of the usual account of what was reproduced.
	evidence string
	// These are for a rule. solved is set if it has a number that was free to take any value, late if the server has
	// not always followed it, and once if it acted in just one place.
	solved, late, once bool
}

// claim is one mistake of the server's.
type claim struct {
	kind  Kind
	rule  string
	field string
	// trains is empty for a rule, whose trains are found by simulating it.
	trains []int
	node   *int32
	// first and last are the ticks in which it may have happened, if timed is set.
	timed       bool
	first, last uint32
	// beforeStep is set for a change between two steps with no hash between them, which belongs to either tick.
	beforeStep bool
	// text has the marker when where the tick belongs.
	text     string
	patterns []pattern
	// textForTicks, if set, takes its place where several ticks fit, since what was sent differs between them.
	textForTicks string
	// leverError is by how much a diff's mascon change was too high.
	leverError int32
}

const when = "{when}"

func (c claim) at(tick uint32) claim {
	c.timed, c.first, c.last = true, tick, tick
	return c
}

func (c claim) sameBesidesTick(other claim) bool {
	return c.kind == other.kind && c.rule == other.rule && c.field == other.field && slices.Equal(c.trains, other.trains) && equal(c.node, other.node)
}

func (c *claim) widen(other claim) {
	if c.timed && other.timed && c.sameBesidesTick(other) {
		c.first, c.last = min(c.first, other.first), max(c.last, other.last)
	}
}

func rule(kind Kind, name, text string) []claim { return []claim{{kind: kind, rule: name, text: text}} }

// margin is how many bits cheaper an explanation has to be than one of another kind to be preferred.
const margin = 5

// choose turns the explanations that fit into a cause. It is nil if there are none.
func (s *search) choose() *Cause {
	if s.others.Verified {
		// An older replica followed the game's rules through the same ticks, and agreed with the server.
		s.fits = slices.DeleteFunc(s.fits, func(e explanation) bool {
			return slices.ContainsFunc(e.claims, func(c claim) bool { return c.kind == Physics || c.kind == SilentChange || c.kind == HashTiming })
		})
	}
	if len(s.fits) == 0 {
		return nil
	}
	slices.SortStableFunc(s.fits, func(a, b explanation) int { return cmp.Compare(a.cost, b.cost) })
	best := s.fits[0]
	best.claims = slices.Clone(best.claims)
	alike, rival := s.compareWith(&best)
	var cause *Cause
	switch {
	case rival != nil:
		cause = &Cause{
			Kind: Unknown, Evidence: "each " + s.reproduced(&best),
			Text: fmt.Sprintf("two explanations fit, and the evidence cannot tell them apart: either %s; or %s", best.claims[0].sentence(), rival.claims[0].sentence()),
		}
	case best.once && best.physics != nil:
		cause = &Cause{Kind: Unknown, Evidence: s.observations(), Text: "one train is too little to show it, but it may be that " + best.claims[0].sentence()}
	default:
		cause = s.describe(&best)
		cause.listOthers(alike)
		switch {
		case best.physics != nil && s.lastBitsDiffer() && cause.Rule != roundedDistance:
			cause.Text = s.lastBitsSentence(&best, alike)
		case cause.Kind == Encoding && len(alike) == 1 && alike[0].rule != cause.Rule:
			// A list that is sent backwards and one that is hashed backwards can look the same from outside.
			cause.Text = fmt.Sprintf("either %s; or %s", cause.Text, alike[0].sentence())
		case cause.Rule != "" && len(alike) > 0:
			cause.Text += fmt.Sprintf(" (the simplest of %d forms that fit)", len(alike)+1)
		}
	}
	for _, e := range s.fits {
		rule := e.claims[0].rule
		if rule == "" || (e.cost >= best.cost+margin && !s.roundsAlike(&e) && (e.claims[0].kind != best.claims[0].kind || (e.once && e.late))) {
			continue
		}
		if !slices.Contains(cause.rules, rule) {
			cause.rules = append(cause.rules, rule)
		}
		if cause.Rule != "" && (e.physics != nil || e.diffs != nil) && !e.solved {
			cause.again = append(cause.again, e)
		}
	}
	return cause
}

// compareWith widens the ticks of the best explanation to all that fit. It returns the others that say much the same,
// and the first that contradicts it.
func (s *search) compareWith(best *explanation) (alike []claim, rival *explanation) {
	for i := range s.fits {
		e := &s.fits[i]
		// Mistakes whose ticks are uncertain can come in any order.
		mine := best.claims[0]
		lead := e.claims[max(0, slices.IndexFunc(e.claims, mine.sameBesidesTick))]
		if len(e.claims) == len(best.claims) && e.cost < best.cost+2*margin {
			for j := range best.claims {
				at := j
				if !best.claims[j].sameBesidesTick(e.claims[j]) {
					at = max(0, slices.IndexFunc(e.claims, best.claims[j].sameBesidesTick))
				}
				best.claims[j].widen(e.claims[at])
			}
		}
		// Many formulas agree in a few last bits by chance, so there the simplest has no claim to be the one.
		worthNaming := lead.kind == mine.kind && ((e.once && !e.late) || (e.physics != nil && e.late == best.late && s.lastBitsDiffer()))
		switch {
		case mine.kind == SilentChange && s.roundsAlike(e):
			rival = cmp.Or(rival, e)
		case e.cost >= best.cost+margin && !worthNaming:
		case len(best.blamed()) > 1 && maps.Equal(e.blamed(), best.blamed()):
		case lead.kind != mine.kind || (lead.rule == "" && mine.rule == "" && !slices.Equal(lead.trains, mine.trains)):
			rival = cmp.Or(rival, e)
		case lead.text == mine.text || (lead.rule == "" && lead.sameBesidesTick(mine)):
		case !slices.ContainsFunc(alike, func(other claim) bool { return other.sentence() == lead.sentence() }):
			alike = append(alike, lead)
		}
	}
	return alike, rival
}

// roundsAlike reports whether a difference in the last bits could be the first sign of a formula that the server has
// always had, since most of a small error is rounded away.
func (s *search) roundsAlike(e *explanation) bool {
	return e.physics != nil && !e.late && s.lastBitsDiffer()
}

// blamed gives the kind of single event that is claimed for each train, however they are grouped into mistakes.
func (e *explanation) blamed() map[int]Kind {
	kinds := map[int]Kind{}
	for _, c := range e.claims {
		for _, i := range c.trains {
			kinds[i] = c.kind
		}
	}
	return kinds
}

func (c *Cause) listOthers(alike []claim) {
	for _, other := range alike[:min(len(alike), maxListed)] {
		c.AlsoFits = append(c.AlsoFits, other.sentence())
	}
	if c.rivals = len(alike); len(alike) > 0 {
		c.Evidence += fmt.Sprintf("; so %s %s of this kind", plural(len(alike), "does", "do"), counted(len(alike), "other explanation"))
	}
}

// maxListed bounds the lists in a cause.
const maxListed = 8

func (c claim) sentence() string {
	ticks := fmt.Sprintf("in tick %d", c.first)
	if c.beforeStep {
		ticks = fmt.Sprintf("just before the step of tick %d", c.first)
	}
	if c.first != c.last && c.textForTicks != "" {
		return strings.ReplaceAll(c.textForTicks, when, fmt.Sprintf("in the ticks %d to %d", c.first, c.last))
	}
	if c.first != c.last {
		ticks = fmt.Sprintf("in one of the ticks %d to %d", c.first, c.last)
	}
	return strings.ReplaceAll(c.text, when, ticks)
}

func (s *search) describe(e *explanation) *Cause {
	effect := s.effectOf(&e.hypothesis)
	var causes []*Cause
	for _, c := range e.claims {
		if len(c.trains) == 0 && c.node == nil && effect.found {
			c.trains, c.field = effect.trains, cmp.Or(c.field, effect.fields.Name())
			if !c.timed {
				c = c.at(effect.tick)
			}
		}
		cause := c.cause(s.timeline)
		cause.Evidence, cause.Server = s.reproduced(e), effect.states
		cause.patterns, cause.leverError = s.withRightCases(c.patterns, &e.hypothesis), c.leverError
		causes = append(causes, cause)
	}
	causes[0].Also = causes[1:]
	return causes[0]
}

func (c claim) cause(line *timeline) *Cause {
	cause := &Cause{Kind: c.kind, Rule: c.rule, Field: c.field, Node: c.node, Text: c.sentence()}
	for _, i := range c.trains {
		cause.trains = append(cause.trains, line.ids[i])
	}
	if len(c.trains) == 1 {
		cause.Train = &cause.trains[0]
	}
	if c.timed && c.first == c.last {
		cause.Tick = &c.first
	} else if c.timed {
		cause.Ticks = &[2]uint32{c.first, c.last}
	}
	return cause
}

func (s *search) reproduced(e *explanation) string {
	if e.evidence != "" {
		return e.evidence
	}
	var parts []string
	if n := len(s.checks) - s.firstBad; n > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s from tick %d on", n, counted(n, "hash"), s.checks[s.firstBad].tick))
	}
	switch {
	case s.reference == nil || e.unseen == sim.AllFields:
	case e.unseen != 0:
		parts = append(parts, "the snapshot apart from its "+strings.Join(e.unseen.Names(), " and "))
	default:
		parts = append(parts, "the snapshot")
	}
	if len(parts) == 0 {
		return "lets the game's simulation go on"
	}
	return "reproduces " + strings.Join(parts, " and ")
}

// effect is what a hypothesis changes.
type effect struct {
	found bool
	// tick is when it first shows, in fields. trains are all that it changes.
	tick   uint32
	fields sim.Fields
	trains []int
	states []ServerState
}

func (s *search) effectOf(h *hypothesis) (e effect) {
	if h.physics == nil && h.diffs == nil && h.edits == nil && h.rails == nil && h.readEvent == nil {
		return e
	}
	game, server := s.runAll(new(hypothesis), false), s.runAll(h, false)
	differs := make([]bool, len(s.ids))
	for {
		tick, endsTick := s.tickAt(game.point), game.point == s.end || s.entries[game.point].isHash
		if endsTick {
			for i := range differs {
				if f := game.world[i].differencesFrom(&server.world[i], game.graph()); f != 0 && !differs[i] {
					if differs[i], e.trains = true, append(e.trains, i); !e.found || e.tick == tick {
						e.found, e.tick, e.fields = true, tick, e.fields|f
					}
				}
			}
		}
		if endsTick && e.found {
			state := ServerState{Tick: tick}
			for _, i := range e.trains[:min(len(e.trains), maxListed)] {
				state.Trains = append(state.Trains, server.world[i].Snapshot())
			}
			e.states = append(e.states, state)
		}
		if game.point == s.end {
			return e
		}
		game.advance()
		server.advance()
	}
}

func plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

func counted(n int, noun string) string {
	if strings.HasSuffix(noun, "sh") {
		return fmt.Sprint(n, " ", plural(n, noun, noun+"es"))
	}
	return fmt.Sprint(n, " ", plural(n, noun, noun+"s"))
}
