// Package faults is the mistakes that the reference server makes on purpose. Each acts through its world's hooks.
package faults

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"example.com/trainbot/protocol"
)

// The kinds of cause that a fault can be, as a diagnosis names them.
const (
	KindHashTiming    = "hash_timing"
	KindEncoding      = "encoding"
	KindIDs           = "ids"
	KindDiff          = "diff"
	KindPhysics       = "physics"
	KindSilentChange  = "silent_change"
	KindStaleSnapshot = "stale_snapshot"
	KindLostEvent     = "lost_event"
)

// Fault is a mistake that the server makes on purpose. The server's seed picks the train or player that it affects.
type Fault struct {
	Name string
	// Tick is the first tick at which it may act. A fault that needs a moving train, say, waits for one.
	Tick uint32
	// For is the size of a delay or a pause.
	For time.Duration
	// Size is in the fault's own unit, such as ulps or kilograms. Zero means its default.
	Size int64
}

// Report says what a fault did: the truth that a diagnosis is scored against. A fault reports once, when it has
// first made a difference that a client can see.
type Report struct {
	Fault string `json:"fault"`
	// Tick is where the difference began. A silent change in a tick comes before that tick's step; a wrong hash has
	// the tick that it claims to cover; a wrong snapshot has the tick of its watermark.
	Tick uint32 `json:"tick"`
	// Train is nil for a fault that affects every train alike.
	Train *protocol.GUID `json:"train,omitempty"`
	Node  *int32         `json:"node,omitempty"`
	// Kind is empty for a fault that only affects timing.
	Kind string `json:"kind,omitempty"`
	// Field is the root field, as an incident's diff names it. It is empty if there is no single one.
	Field string `json:"field,omitempty"`
	// Player is the id of the one player who was affected, if the others were not.
	Player int32 `json:"player,omitempty"`
	// HashTick is the tick of the first hash that showed a difference of state.
	HashTick uint32 `json:"hash_tick,omitempty"`
}

// Timed reports whether the fault is measured by the wall clock.
func (f Fault) Timed() bool { return f.takesDuration() || f.Name == slowestClient }

// OfGame reports whether the fault is one of the game's own, which need the world to go by the game's rules.
func (f Fault) OfGame() bool { return f.Name == wholeGame || strings.HasPrefix(f.Name, wholeGame+"/") }

func (f Fault) takesDuration() bool { return f.Name == "delay" || f.Name == "pause" }

// String returns the text that Parse reads.
func (f Fault) String() string {
	switch {
	case f.takesDuration():
		return fmt.Sprintf("%s@%d:%s", f.Name, f.Tick, f.For)
	case f.Size != 0:
		return fmt.Sprintf("%s@%d:%d", f.Name, f.Tick, f.Size)
	}
	return fmt.Sprintf("%s@%d", f.Name, f.Tick)
}

// Parse reads NAME@TICK, NAME@TICK:SIZE, or NAME@TICK:DURATION for a delay or a pause. Without a tick, a fault
// starts at tick 0.
func Parse(text string) (Fault, error) {
	head, size, sized := strings.Cut(text, ":")
	name, when, hasTick := strings.Cut(head, "@")
	f := Fault{Name: strings.ToLower(strings.TrimSpace(name))}
	t, err := faultTypeNamed(f.Name)
	if err != nil {
		return f, err
	}
	if hasTick {
		tick, err := strconv.ParseUint(strings.TrimSpace(when), 10, 32)
		if err != nil {
			return f, fmt.Errorf("%q needs a tick, as in %s@100", text, f.Name)
		}
		f.Tick = uint32(tick)
	}
	size = strings.TrimSpace(size)
	switch {
	case f.takesDuration():
		f.For, err = time.ParseDuration(size)
		if err != nil || f.For < 0 {
			return f, fmt.Errorf("%q needs a duration, as in %s@%d:500ms", text, f.Name, f.Tick)
		}
	case !sized:
	case t.size.max == 0:
		return f, fmt.Errorf("the fault %s takes no duration or size", f.Name)
	default:
		f.Size, err = strconv.ParseInt(size, 10, 64)
		if err != nil || !t.size.allows(f.Size) {
			return f, t.sizeError()
		}
	}
	return f, nil
}

// Random draws a desync from a seed: first one of the eight kinds, then a fault of that kind, a tick up to
// lastTick (0 one time in eight), and a size whose magnitude is spread evenly over the powers of two. None needs a
// player to act, but some need a second player, or one who joins after the tick, or wait for a train to dock or turn.
// A slip in the last bit of a small term may be rounded away at every step, and then never acts.
func Random(seed uint64, lastTick uint32) Fault {
	random := rand.New(rand.NewPCG(seed, 0x6661756C74))
	kind := faultKinds[random.IntN(len(faultKinds))]
	types := typesIn(kind)
	t := types[random.IntN(len(types))]
	f := Fault{Name: t.name}
	if random.IntN(8) != 0 {
		f.Tick = uint32(random.Uint64N(uint64(lastTick) + 1))
	}
	if t.size.max != 0 {
		f.Size = min(int64(math.Pow(float64(t.size.max+1), random.Float64())), t.size.max)
		if t.size.signed && random.IntN(2) == 0 {
			f.Size = -f.Size
		}
	}
	return f
}
