package playback

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
)

const (
	// tableTicks is how many ticks' events are held at once.
	tableTicks = 1000
	// A table with no range shows this many ticks before the first incident, and after it.
	ticksBefore, ticksAfter = 20, 10
	tableRow                = "%-8s %-8s %-8s %-6s %-22s %-22s %9s %16s  %-14s %s"
)

// TableTicks returns the ticks that a table shows when none were asked for: those around the first incident, or all.
func (t *Timeline) TableTicks() []Range {
	if len(t.Findings) > 0 {
		f := t.Findings[0]
		last := max(f.Tick, f.Tick+ticksAfter)
		if compared := f.Incident.DiffTick; compared != nil {
			last = max(last, *compared)
		}
		if around := t.Within(Range{f.Part, f.Tick - min(f.Tick, ticksBefore), last}); len(around) > 0 {
			return around
		}
	}
	return t.Ranges
}

// PrintTable writes a row for each train at each tick, with the events that touched it, and a second row where the
// server's train is known to differ. With a train, it writes only that one's rows.
func (t *Timeline) PrintTable(out io.Writer, ranges []Range, only *protocol.GUID) error {
	for _, f := range t.Findings {
		isNear := func(r Range) bool {
			return f.Part == r.Part && f.Incident.LastGoodTick <= r.Last && uint64(f.Tick)+ticksAfter >= uint64(r.First)
		}
		if !slices.ContainsFunc(ranges, isNear) {
			continue
		}
		if _, err := t.Explain(f); err != nil {
			return err
		}
	}
	table := &table{out: bufio.NewWriter(out), only: only}
	table.row("tick", "hash", "train", "side", "speed", "accumulated_distance", "mascon",
		"distance_to_next", "nodes", "events")
	for i, r := range ranges {
		if i > 0 && r.Part != ranges[i-1].Part {
			table.line(fmt.Sprintf("part %d: the server counts its ticks again", r.Part))
		}
		for first := uint64(r.First); first <= uint64(r.Last) && table.err == nil; first += tableTicks {
			last := min(first+tableTicks-1, uint64(r.Last))
			if err := table.print(t, Range{r.Part, uint32(first), uint32(last)}); err != nil {
				return err
			}
		}
	}
	return table.out.Flush()
}

type table struct {
	out  *bufio.Writer
	only *protocol.GUID
	err  error
	// events are those of each train at each tick. The zero guid has those that are about no train.
	events map[trainAt][]string
	// frame is the one that is being printed.
	frame *Frame
}

type trainAt struct {
	train protocol.GUID
	tick  uint32
}

func (t *table) line(s string) {
	_, t.err = t.out.WriteString(strings.TrimRight(text.Line(s), " ") + "\n")
}

func (t *table) row(cells ...any) { t.line(fmt.Sprintf(tableRow, cells...)) }

func (t *table) print(timeline *Timeline, r Range) error {
	t.events = map[trainAt][]string{}
	if err := timeline.Events(Filter{Range: r, Train: t.only}, t.collect); err != nil {
		return err
	}
	return timeline.Frames(r, t.only, func(frame *Frame, _ func() []TrackPage) bool {
		t.printFrame(frame)
		return t.err == nil
	})
}

func (t *table) collect(event *Event) bool {
	add := func(train protocol.GUID, text string) {
		key := trainAt{train, event.Tick}
		t.events[key] = append(t.events[key], text)
	}
	var prefix string
	if event.Direction == Sent {
		prefix = "sent: "
	}
	for _, effect := range event.Effects {
		if effect.Train != nil {
			add(*effect.Train, prefix+effect.Text)
		} else {
			add(protocol.GUID{}, names.Node(*effect.Node)+" "+effect.Text)
		}
	}
	if len(event.Effects) == 0 && event.Tag != new(protocol.TickDiffBundle).Tag() {
		add(protocol.GUID{}, strings.TrimSuffix(prefix+event.Tag+": "+event.Text, ": "))
	}
	return true
}

func (t *table) printFrame(frame *Frame) {
	t.frame = frame
	shown := map[protocol.GUID]bool{}
	for i, ours := range frame.Trains {
		shown[ours.ID] = true
		t.printBothSides(ours.ID, &frame.Trains[i])
	}
	if frame.Server != nil {
		for _, server := range frame.Server.Trains {
			if !shown[server.ID] {
				shown[server.ID] = true
				t.printBothSides(server.ID, nil)
			}
		}
	}
	if t.only != nil && len(shown) == 0 {
		t.printBothSides(*t.only, nil)
	}
	if others := t.events[trainAt{tick: frame.Tick}]; t.only == nil && (len(others) > 0 || len(shown) == 0) {
		t.printRow("-", "-", nil, strings.Join(others, "; "))
	}
}

func (t *table) printBothSides(id protocol.GUID, ours *TrainState) {
	printSide := func(side string, state *TrainState, note string) {
		if state == nil {
			note = strings.TrimSuffix("no such train; "+note, "; ")
		}
		t.printRow(names.ShortTrain(id), side, state, note)
	}
	printSide("ours", ours, strings.Join(t.events[trainAt{id, t.frame.Tick}], "; "))
	server, known := t.frame.Server.Of(id, ours)
	if !known || server == ours {
		return
	}
	var note string
	if ours != nil && server != nil {
		note = "differs in "
		for field := range server.differs.All() {
			note += field.Name + ", "
		}
	}
	printSide("server", server, note+"by the "+t.frame.Server.Source)
}

func (t *table) printRow(train, side string, s *TrainState, note string) {
	tick, hash := fmt.Sprint(t.frame.Tick), "-"
	if t.frame.Hashes.Bad() {
		hash = "BAD"
	} else if t.frame.Hashes.Server != nil {
		hash = "verified"
	}
	if s == nil {
		t.row(tick, hash, train, side, "-", "-", "-", "-", "-", note)
		return
	}
	exact := func(n Number) string { return strconv.FormatFloat(float64(n), 'g', -1, 64) }
	nodes := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Nodes), "[]"), " ", ",")
	t.row(tick, hash, train, side, exact(s.Speed), exact(s.Accumulated), fmt.Sprint(s.Mascon),
		fmt.Sprint(s.DistanceToNext), cmp.Or(nodes, "-"), note)
}
