package playback

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Frame is the world at the end of one tick, as the viewer draws it.
type Frame struct {
	Moment
	// Arrived is when the tick's bundle was read, and SinceLast how many milliseconds that was after the one before.
	Arrived   time.Time `json:"arrived,omitzero"`
	SinceLast *float64  `json:"sinceLast,omitempty"`
	Hashes    HashCheck `json:"hashes"`
	// Track names the rail graph. It is the same in frames whose track is the same, and empty if there is no world.
	Track  string       `json:"track"`
	Trains []TrainState `json:"trains"`
	Server *ServerSide  `json:"server,omitempty"`
}

// The sources of a ServerSide.
const (
	FromSnapshot = "snapshot"
	FromCause    = "cause"
)

// ServerSide is what is known of the server's trains at a tick.
type ServerSide struct {
	Source string `json:"source"`
	// Trains are those that differ from ours, Same those that do not, and Absent those that only we have.
	Trains []TrainState    `json:"trains"`
	Same   []protocol.GUID `json:"same"`
	Absent []protocol.GUID `json:"absent"`
}

// Number is a float64 whose JSON is text where JSON has no number for it.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if v := float64(n); math.IsNaN(v) || math.IsInf(v, 0) {
		return json.Marshal(fmt.Sprint(v))
	}
	return json.Marshal(float64(n))
}

// Motion is the hashed fields of a train but its cars, under the names that they have in a diff.
type Motion struct {
	ID             protocol.GUID `json:"id"`
	Speed          Number        `json:"speed"`
	Accumulated    Number        `json:"accumulated_distance"`
	Mascon         int32         `json:"mascon"`
	BranchIndex    int32         `json:"branch_index"`
	Length         int32         `json:"length"`
	DistanceToNext int32         `json:"distance_to_next"`
	Nodes          []int32       `json:"nodes"`
}

func motionOf(t *sim.Train) Motion {
	at := t.Position
	return Motion{
		t.ID, Number(t.Speed), Number(t.Accumulated), t.Mascon, t.BranchIndex,
		at.Length, at.DistanceToNext, nodeIDs(at.Nodes),
	}
}

// TrainState is one train at one tick.
type TrainState struct {
	Motion
	Cars []CarState `json:"cars"`
	// Bogies has the front of each car and the rear of the last, head first.
	Bogies []BogieState `json:"bogies"`

	// The server's values of the rest are never known. Route is the way from the first of Nodes to Target.
	Target      *int32  `json:"target,omitempty"`
	DockPending bool    `json:"dock_pending,omitempty"`
	Route       []int32 `json:"route,omitempty"`

	// differs is set on the server's side of a train that both sides have.
	differs sim.Fields
}

// CarState is one car. Type is its name in the train data, or else its guid.
type CarState struct {
	ID      protocol.CarID `json:"id"`
	Type    string         `json:"type"`
	Weight  int32          `json:"weight"`
	Forward bool           `json:"forward"`
}

// BogieState is a place on a lane. From is protocol.NoNode if the track is gone.
type BogieState struct {
	From   int32   `json:"from"`
	To     int32   `json:"to"`
	Offset int32   `json:"offset"`
	X      float32 `json:"x"`
	Z      float32 `json:"z"`
}

// Frame returns the world at a moment, or ErrNoState.
func (t *Timeline) Frame(at Moment) (*Frame, error) {
	return readAt(t, at, func(w *walk) (*Frame, error) { return w.frame(nil) })
}

// Frames gives each frame of a range, until the function returns false. With a train, the frames hold no other.
// track gives the frame's track, and may only be called at once.
func (t *Timeline) Frames(r Range, only *protocol.GUID, do func(frame *Frame, track func() []TrackPage) bool) error {
	var w *walk
	for _, known := range t.Within(r) {
		for tick := uint64(known.First); tick <= uint64(known.Last); tick++ {
			var err error
			w, err = t.walkTo(Moment{known.Part, uint32(tick)}, w)
			if errors.Is(err, ErrNoState) {
				continue
			} else if err != nil {
				return err
			}
			frame, err := w.frame(only)
			if err != nil || !do(frame, w.track) {
				return err
			}
		}
	}
	return nil
}

func (w *walk) frame(only *protocol.GUID) (*Frame, error) {
	at := Moment{w.stretch.Part, w.tick()}
	frame := &Frame{Moment: at, Arrived: w.arrived[at.Tick], Hashes: w.hashes(), Trains: []TrainState{}}
	if before := w.arrived[at.Tick-1]; !before.IsZero() && !frame.Arrived.IsZero() {
		frame.SinceLast = new(float64(frame.Arrived.Sub(before).Microseconds()) / 1000)
	}
	world := w.replica.World()
	if world == nil {
		return frame, nil
	}
	frame.Track = names.Hash(world.Rails().Hash(w.replica.Scheme()))
	for train := range trainsOf(world, only) {
		state := hashedState(w.replica, train)
		state.DockPending = train.DockPending
		if train.Target != nil && train.Position.Exists() {
			path, _ := world.Rails().Path(train.Position.Nodes[0], train.Target) // a failed search finds no way
			state.Target, state.Route = new(train.Target.ID), nodeIDs(path)
		}
		frame.Trains = append(frame.Trains, state)
	}
	var err error
	frame.Server, err = w.serverSide(frame.Moment, only)
	return frame, err
}

func trainsOf(world *sim.World, only *protocol.GUID) iter.Seq[*sim.Train] {
	if only == nil {
		return world.Trains()
	}
	return func(yield func(*sim.Train) bool) {
		if train := world.Train(*only); train != nil {
			yield(train)
		}
	}
}

func nodeIDs(nodes []*sim.Node) []int32 {
	ids := make([]int32, len(nodes))
	for i, node := range nodes {
		ids[i] = node.ID
	}
	return ids
}

func hashedState(replica *reconcile.Replica, t *sim.Train) TrainState {
	state := TrainState{Motion: motionOf(t), Cars: make([]CarState, t.NumCars())}
	state.Bogies = make([]BogieState, 0, t.NumCars()+1)
	bogie := func(b reconcile.Bogie) BogieState {
		return BogieState{b.Edge.From, b.Edge.To, b.Offset, b.Position.X, b.Position.Z}
	}
	for i, view := range replica.Cars(t.ID) {
		car := t.Car(i)
		carType, _ := replica.World().Data().CarType(car.TypeID)
		state.Cars[i] = CarState{car.ID, carType.Name, car.Weight, car.IsFacingForward}
		if carType.Name == "" {
			state.Cars[i].Type = car.TypeID.String()
		}
		if i == 0 {
			state.Bogies = append(state.Bogies, bogie(view.Front))
		}
		state.Bogies = append(state.Bogies, bogie(view.Rear))
	}
	return state
}
