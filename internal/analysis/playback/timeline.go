// Package playback answers questions about a recording or a trace: the world at a tick, the events in a range, a
// train's values over time. It serves `trainbot replay` and the viewer. Every state comes from a reconcile.Replica.
package playback

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/trainbot/buffer"
	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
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
)

// Mark is something that happened to the connection.
type Mark struct {
	Moment
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// Finding is an incident of the file.
type Finding struct {
	Moment
	Incident *reconcile.Incident

	data   *sim.TrainData
	search sync.Once
	cause  atomic.Pointer[cause.Cause]
}

// Cause searches on its first call, which can take two seconds. From then on, frames show the server's state as the
// cause has it. It is nil for an incident that is no desync.
func (f *Finding) Cause() *cause.Cause {
	f.search.Do(func() {
		if f.Incident.Evidence != nil {
			f.cause.Store(cause.Find(f.Incident, f.data))
		}
	})
	return f.cause.Load()
}

// Timeline is a file that has been replayed once, so that any tick of it can be reached quickly. It keeps a bounded
// number of checkpoints, and reads the rest from the file again. It is safe for concurrent use; its fields do not change.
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

	file      *file
	headerEnd int64
	options   Options
	stretches []*stretch
	snapshots map[Moment]snapshotAt
	bookmarks []bookmark
	subjects  []subject
	trains    map[protocol.GUID]bool
	stations  map[protocol.BlockPosition]bool

	mu     sync.Mutex
	cursor *cursor
}

// stretch is the life of one replica, from a snapshot or checkpoint up to the next.
type stretch struct {
	Range
	data   *sim.TrainData
	scheme sim.Scheme
	// starts are the places from which it can be replayed, in order. end is the number of the record after its last.
	starts []start
	end    int
	// halted is set if the replica met an incident that it could not go on from, after closing the ticks before open.
	halted bool
	open   uint32
}

// start is a place from which a stretch can be replayed.
type start struct {
	tick uint32
	at   position
	// checkpoint is the state before the record at that position. If it is nil, that record is a snapshot to load.
	checkpoint *reconcile.Checkpoint
}

// snapshotAt is a state that the server sent.
type snapshotAt struct {
	watermark buffer.TickUnifiedID
	at        position
}

// Open replays a recording or a trace to its end. A damaged file gives what it has.
func Open(path string, options Options) (*Timeline, error) {
	f, err := openFile(path, options.Skips)
	if err != nil {
		return nil, err
	}
	t := &Timeline{
		file: f, options: options, Tags: map[string]int{}, snapshots: map[Moment]snapshotAt{},
		trains: map[protocol.GUID]bool{}, stations: map[protocol.BlockPosition]bool{},
	}
	if err := t.index(); err != nil {
		_ = f.close()
		return nil, err
	}
	return t, nil
}

// Close releases the file.
func (t *Timeline) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.dropCursor()
	return t.file.close()
}

// FindTrain returns the train of the file whose guid is, or starts with, some text.
func (t *Timeline) FindTrain(text string) (protocol.GUID, error) {
	prefix := strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.Trim(text, " {}")), "train"))
	var found []protocol.GUID
	for id := range t.trains {
		if strings.HasPrefix(id.String(), prefix) {
			found = append(found, id)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	}
	problem := "no train's id starts with"
	if len(found) > 1 {
		problem = "several ids start with"
	} else {
		found = t.Trains()
	}
	return protocol.GUID{}, fmt.Errorf("%s %q; %s", problem, text, listTrains(found))
}

// Trains returns the id of every train that the file has at any tick, in order.
func (t *Timeline) Trains() []protocol.GUID {
	return slices.SortedFunc(maps.Keys(t.trains), func(a, b protocol.GUID) int { return strings.Compare(a.String(), b.String()) })
}

func listTrains(ids []protocol.GUID) string {
	const most = 8
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = id.String()
	}
	if slices.Sort(texts); len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more", len(ids)-most))
	}
	return "the file has " + cmp.Or(strings.Join(texts, ", "), "no trains")
}

// Parts returns the number of parts, which is at least 1.
func (t *Timeline) Parts() int {
	if len(t.Ranges) == 0 {
		return 1
	}
	return t.Ranges[len(t.Ranges)-1].Part
}
