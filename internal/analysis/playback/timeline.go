// Package playback answers questions about a recording or a trace: the world at a tick, the events in a range, a
// train's values over time. It serves `trainbot replay` and the viewer. Every state comes from a reconcile.Replica.
package playback

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/protocol"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// Options says how a file is read and checked.
type Options struct {
	Data      *sim.TrainData
	OrderOnly bool
	// GapWindow takes the place of a recording's, unless it is zero.
	GapWindow uint32
	// Skips apply to a trace.
	Skips []protocol.SkipRule
	// Known are the bugs that have been filed.
	Known result.KnownRules
	// Run has the incidents of the run that wrote the file, if they are known.
	Run []result.Incident
}

// ForReplay gives the same options for recording.Replay.
func (o Options) ForReplay() recording.Options {
	return recording.Options{Data: o.Data, OrderOnly: o.OrderOnly, GapWindow: o.GapWindow}
}

// Hashes is a run of real hashes at even steps, which all matched or all differed.
type Hashes struct {
	Range
	Step uint32 `json:"step"`
	Bad  bool   `json:"bad,omitempty"`
}

// The kinds of Mark.
const (
	MarkSnapshot   = "snapshot"
	MarkReconnect  = "reconnect"
	MarkDisconnect = "disconnect"
	MarkLate       = "late"
	// MarkClient is something that a game's client does when it has lost its world, other than to leave.
	MarkClient = "client"
)

// Mark is something that happened to the connection.
type Mark struct {
	Moment
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Timeline is a file that has been replayed once, so that any tick of it can be reached quickly. It keeps a bounded
// number of states, and reads the rest from the file again. It is safe for concurrent use; its fields do not change.
type Timeline struct {
	recording.Result
	Findings []*Finding
	// Ranges are the ticks that have a state, in order.
	Ranges []Range
	Hashes []Hashes
	Marks  []Mark
	// MostTrains is the largest number of trains that the world had at once.
	MostTrains int
	// Tags counts the events of each tag.
	Tags map[string]int
	// Damage says where and why the file ends early. It is empty for a whole file.
	Damage string
	// Client says what a game's client did, and whose fault that was. It is empty for a bot.
	Client  []string
	Options Options

	file      file
	stretches []*stretch
	// snapshots has the number of the record of each state that the server sent.
	snapshots map[Moment]int
	bookmarks []bookmark
	subjects  subjects
	trains    map[protocol.GUID]bool
	stations  map[protocol.BlockPosition]bool

	mu   sync.Mutex
	walk *walk
}

// Open replays the input to its end. A damaged file gives what it has.
func (i Input) Open(options Options) (*Timeline, error) {
	t := &Timeline{
		Options: options, Tags: map[string]int{}, snapshots: map[Moment]int{},
		trains: map[protocol.GUID]bool{}, stations: map[protocol.BlockPosition]bool{},
		subjects: subjects{placed: map[int]protocol.GUID{}},
	}
	err := t.file.open(i, options.Skips)
	if err == nil {
		err = t.index(i)
	}
	if err != nil {
		_ = t.Close() // there may be nothing to close
		return nil, err
	}
	return t, nil
}

// Close releases the file.
func (t *Timeline) Close() error {
	if t.file.isCopy {
		removeTemp(t.file.disk)
		return nil
	}
	return t.file.disk.Close()
}

// FindTrain returns the train of the file whose guid is, or starts with, some text.
func (t *Timeline) FindTrain(text string) (protocol.GUID, error) {
	prefix := strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.Trim(text, " {}")), "train"))
	found := slices.DeleteFunc(t.Trains(), func(id protocol.GUID) bool {
		return !strings.HasPrefix(id.String(), prefix)
	})
	switch len(found) {
	case 0:
		return protocol.GUID{}, fmt.Errorf("no train's id starts with %q; the file has %s", text, listed(t.Trains()))
	case 1:
		return found[0], nil
	}
	return protocol.GUID{}, fmt.Errorf("several ids start with %q; the file has %s", text, listed(found))
}

// Trains returns the id of every train that the file has at any tick, in order.
func (t *Timeline) Trains() []protocol.GUID {
	return slices.SortedFunc(maps.Keys(t.trains), func(a, b protocol.GUID) int {
		return strings.Compare(a.String(), b.String())
	})
}

// listed names the first few of some trains or ranges.
func listed[T fmt.Stringer](items []T) string {
	const most = 8
	var texts []string
	for _, item := range items[:min(len(items), most)] {
		texts = append(texts, item.String())
	}
	if len(items) > most {
		texts = append(texts, fmt.Sprintf("and %d more", len(items)-most))
	}
	return cmp.Or(strings.Join(texts, ", "), "none")
}

// Everything returns a range for each part that takes in all of its events, also those of ticks that have no state.
func (t *Timeline) Everything() []Range {
	all := []Range{{Part: 1, Last: math.MaxUint32}}
	for _, r := range t.Ranges {
		if r.Part > len(all) {
			all = append(all, Range{Part: r.Part, Last: math.MaxUint32})
		}
	}
	return all
}
