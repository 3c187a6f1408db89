package viewer

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/internal/base/userfile"
	"example.com/trainbot/protocol"
)

// A page cannot simulate, so it holds each train's state at each tick. A tick counts as tickWeight states more.
const (
	usualStates = 60_000
	maxStates   = 400_000
	tickWeight  = 4
	// A state or an event may be of any size, so they are also held to these bytes of JSON on average.
	stateBytes, eventBytes = 1 << 10, 512
	// An excerpt of a long recording is about its first few incidents, with at least leastTicks around each.
	maxExcerpts = 10
	leastTicks  = 16
	// A page explains each incident whose tick it holds, and any among the first maxExplained.
	maxExplained = 100
	// maxPageBytes bounds the packed data of one page.
	maxPageBytes = 256 << 20
)

// excerpt is all that the page would otherwise ask its server for.
type excerpt struct {
	Overview overview `json:"overview"`
	// Causes has the mistakes behind each incident, by its index.
	Causes map[int][]incident `json:"causes"`
	// Frames have no trains. Those are kept train by train, which packs far better.
	Frames []json.RawMessage `json:"frames"`
	Trains []*trainRun       `json:"trains"`
	// Tracks lists the pages of each track, as indexes of Pages.
	Tracks map[string][]int  `json:"tracks"`
	Pages  []json.RawMessage `json:"pages"`
	Events []json.RawMessage `json:"events"`

	runs  map[protocol.GUID]*trainRun
	pages map[string]int
	// room is the bytes that are left for frames, and then for events.
	room int
}

// trainRun is a train's states in frames that follow each other, from the frame with the index First.
type trainRun struct {
	First  int               `json:"first"`
	States []json.RawMessage `json:"states"`
}

// Export returns one self-contained page. Of a long recording it holds the ticks around the incidents, or those of
// ticks if that is not nil. The notes say what was left out.
func Export(
	inputs []playback.Input, options playback.Options, ticks *playback.Range,
) (page []byte, notes []string, err error) {
	var files []packedFile
	var firstErr error
	size := 0
	for _, input := range inputs {
		data, note, err := pack(input, options, ticks)
		file := packedFile{Name: input.Name, Data: data}
		if err != nil {
			firstErr = cmp.Or(firstErr, fmt.Errorf("%s: %w", input.Path, err))
			note, file.Error = err.Error(), err.Error()
		}
		if note != "" {
			notes = append(notes, input.Path+": "+note)
		}
		files = append(files, file)
		size += len(data)
		if size > maxPageBytes {
			return nil, nil, fmt.Errorf("the page would be larger than the limit of %d MiB; name one recording",
				maxPageBytes>>20)
		}
	}
	if size == 0 {
		return nil, nil, firstErr
	}
	var out bytes.Buffer
	err = writePage(&out, files, false)
	return out.Bytes(), notes, err
}

// PageName returns the name for the page of a recording.
func PageName(recording string) string {
	return strings.TrimSuffix(filepath.Base(recording), filepath.Ext(recording)) + ".html"
}

// WritePage writes the page of one recording to a file.
func WritePage(input playback.Input, options playback.Options, path string) error {
	page, _, err := Export([]playback.Input{input}, options, nil)
	if err != nil {
		return err
	}
	return userfile.Page.Write(path, page)
}

func pack(input playback.Input, options playback.Options, ticks *playback.Range) (data, note string, err error) {
	t, err := input.Open(options)
	if err != nil {
		return "", "", err
	}
	defer func() { _ = t.Close() }()
	states := usualStates
	if ticks != nil {
		states = maxStates
	}
	e, err := pickFrames(t, ticks, states)
	if err != nil {
		return "", "", err
	}
	listed := e.Overview.Ranges
	if slices.Equal(listed, t.Ranges) {
		listed = t.Everything() // there are events before a checkpoint's tick, and after a gap
	} else {
		note = fmt.Sprintf("this page holds %s of a recording with %s; `trainbot view` shows them all",
			playback.Ticks(listed), playback.Ticks(t.Ranges))
		e.Overview.Warnings, e.Overview.Partial = append(e.Overview.Warnings, note), true
	}
	if err := e.addEvents(t, listed); err != nil {
		return "", "", err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(zipper).Encode(e), zipper.Close()); err != nil {
		return "", "", err
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes()), note, nil
}

// pickFrames starts an excerpt. If its ticks turn out to be large, it picks fewer.
func pickFrames(t *playback.Timeline, asked *playback.Range, states int) (*excerpt, error) {
	weight := t.MostTrains + tickWeight
	for most := states / weight; ; {
		ranges, err := chooseTicks(t, asked, most)
		if err != nil {
			return nil, err
		}
		e, err := withFrames(t, ranges, max(states, leastTicks*weight)*stateBytes)
		fit := len(e.Frames) * 3 / 4
		switch {
		case err != nil || e.room >= 0:
			return e, err
		case fit >= most || len(e.Frames) < leastTicks:
			return nil, errors.New("its ticks are too large for a page; pick a few with --ticks, or leave out --out")
		}
		most = fit
	}
}

func withFrames(t *playback.Timeline, ranges []playback.Range, room int) (e *excerpt, err error) {
	e = &excerpt{
		Overview: overviewOf(t), Causes: map[int][]incident{}, Tracks: map[string][]int{},
		runs: map[protocol.GUID]*trainRun{}, pages: map[string]int{}, room: room,
	}
	e.Overview.Ranges = ranges
	for n, finding := range t.Findings {
		holds := func(r playback.Range) bool { return r.Has(finding.Moment) }
		if err == nil && (n < maxExplained || slices.ContainsFunc(ranges, holds)) {
			e.Causes[n], err = explain(t, finding)
		}
	}
	for _, r := range ranges {
		if err == nil && e.room >= 0 {
			err = t.Frames(r, nil, e.addFrame)
		}
	}
	return e, err
}

// encode takes room for a value. Its numbers are finite.
func (e *excerpt) encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	e.room -= len(text)
	return text
}

func (e *excerpt) addEvents(t *playback.Timeline, listed []playback.Range) error {
	e.room = usualStates * eventBytes
	hasRoom := func() bool { return len(e.Events) < usualStates && e.room > 0 }
	for _, r := range listed {
		err := t.Events(playback.Filter{Range: r}, func(event *playback.Event) bool {
			e.Events = append(e.Events, e.encode(event))
			return hasRoom()
		})
		if err != nil {
			return err
		} else if !hasRoom() {
			warning := fmt.Sprintf("this page lists only the first %d events", len(e.Events))
			e.Overview.Warnings = append(e.Overview.Warnings, warning)
			break
		}
	}
	return nil
}

func (e *excerpt) addFrame(frame *playback.Frame, track func() []playback.TrackPage) bool {
	for _, state := range frame.Trains {
		run := e.runs[state.ID]
		if run == nil || run.First+len(run.States) != len(e.Frames) {
			run = &trainRun{First: len(e.Frames)}
			e.runs[state.ID], e.Trains = run, append(e.Trains, run)
		}
		run.States = append(run.States, e.encode(state))
	}
	frame.Trains = nil
	e.Frames = append(e.Frames, e.encode(frame))
	if _, known := e.Tracks[frame.Track]; !known {
		indexes := []int{}
		for _, page := range track() {
			text, _ := json.Marshal(page) // its numbers are finite
			if _, known := e.pages[string(text)]; !known {
				e.room -= len(text) * min(len(e.Tracks), 1) // the first track is there whatever the ticks
				e.pages[string(text)], e.Pages = len(e.Pages), append(e.Pages, text)
			}
			indexes = append(indexes, e.pages[string(text)])
		}
		e.Tracks[frame.Track] = indexes
		e.room -= 8 * len(indexes)
	}
	return e.room >= 0
}

func countTicks(ranges []playback.Range) (ticks int) {
	for _, r := range ranges {
		ticks += int(r.Last-r.First) + 1
	}
	return ticks
}

// chooseTicks returns the ticks that a page is to hold.
func chooseTicks(t *playback.Timeline, asked *playback.Range, most int) ([]playback.Range, error) {
	if asked != nil {
		chosen, err := t.Pick(*asked)
		if countTicks(chosen) > most {
			return nil, fmt.Errorf("a page holds at most %d ticks of %d trains", most, t.MostTrains)
		}
		return chosen, err
	}
	if countTicks(t.Ranges) <= most {
		return t.Ranges, nil
	}
	findings := t.Findings[:min(len(t.Findings), maxExcerpts)]
	size := uint32(max(most/max(len(findings), 1), leastTicks))
	upTo := func(part int, last, ticks uint32) playback.Range {
		return playback.Range{Part: part, First: last - min(last, ticks-1), Last: last}
	}
	var wanted []playback.Range
	for _, f := range findings {
		// Most of an excerpt is what led up to the incident. A gap or a stall has no state after it.
		last := f.Tick
		around := t.Within(playback.Range{Part: f.Part, Last: f.Tick + min(size/4, math.MaxUint32-f.Tick)})
		if len(around) > 0 {
			last = around[len(around)-1].Last
		}
		wanted = append(wanted, upTo(f.Part, last, size))
		if f.Incident.DiffTick != nil {
			wanted = append(wanted, upTo(f.Part, *f.Incident.DiffTick, 1))
		}
	}
	if end := t.Ranges[len(t.Ranges)-1]; len(wanted) == 0 {
		wanted = append(wanted, upTo(end.Part, end.Last, size))
	}
	return t.Within(wanted...), nil
}
