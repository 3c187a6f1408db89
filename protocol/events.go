package protocol

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// TrainData carries the text of the server's train.json. Only the native wire has it.
type TrainData struct{ Text string }

// Tag implements Message.
func (*TrainData) Tag() string { return "tb:event:trainData" }

func (d *TrainData) fields(c *coder) { c.text("text", &d.Text) }

// RidingState tells everyone that a player took or left a seat.
type RidingState struct {
	PlayerID int32 `json:"PlayerId"`
	Action   RideAction
	Target   *Ridable
	Seat     int32
}

// Tag implements Message.
func (*RidingState) Tag() string { return "va:event:ridingState" }

func (s *RidingState) fields(c *coder) {
	c.i32("playerId", &s.PlayerID)
	c.i32("action", (*int32)(&s.Action))
	optional(c, "target", &s.Target)
	c.i32("seat", &s.Seat)
}

// Notification is a message for one player. Category 1 means that a request was denied.
type Notification struct {
	Category  int32
	MessageID string `json:"MessageId"`
}

// Tag implements Message.
func (*Notification) Tag() string { return "va:event:notification" }

// Denied reports whether the notification is the refusal of a request.
func (n *Notification) Denied() bool { return n.Category == 1 }

func (n *Notification) fields(c *coder) {
	c.i32("category", &n.Category)
	c.text("messageId", &n.MessageID)
}

// Unknown is an event whose tag this package has no type for. Its payload is not read.
type Unknown struct {
	Name string `json:"-"`
}

// Tag implements Message.
func (u *Unknown) Tag() string { return u.Name }

func (*Unknown) fields(*coder) {}

// SkipRule describes an event that takes an id but means nothing to trains: its tag, and the keys of its payload
// that hold the tick and the sequence id.
type SkipRule struct {
	Tag             string
	TickKey, SeqKey int
}

const maxSkipKey = 255

// ParseSkipRule reads TAG:TICKKEY:SEQKEY. A tag with no colon in it gets the prefix "va:event:".
func ParseSkipRule(text string) (SkipRule, error) {
	if parts := strings.Split(text, ":"); len(parts) >= 3 {
		last := len(parts) - 1
		tick, tickErr := strconv.ParseUint(parts[last-1], 10, 8)
		seq, seqErr := strconv.ParseUint(parts[last], 10, 8)
		tag := strings.Join(parts[:last-1], ":")
		if tickErr == nil && seqErr == nil && tick != seq && tag != "" {
			if last == 2 {
				tag = "va:event:" + tag
			}
			if newEvent[tag] != nil {
				return SkipRule{}, fmt.Errorf("%s is an event that trainbot reads, so it cannot be skipped", tag)
			}
			return SkipRule{Tag: tag, TickKey: int(tick), SeqKey: int(seq)}, nil
		}
	}
	return SkipRule{}, fmt.Errorf("%q is not TAG:TICKKEY:SEQKEY with two different keys from 0 to %d, "+
		"as in va:event:gearTickDiff:0:1", text, maxSkipKey)
}

var beltAndFluidRules = []SkipRule{
	{"va:event:beltTransportTickDiff", 0, 1},
	{"va:event:fluidNetworkTickDiff", 0, 1},
	{"va:event:beltTransportRebuiltFullState", 0, 1},
	{"va:event:fluidNetworkRebuiltFullState", 0, 1},
}

// Skipped is an event that matched a SkipRule. Belt and fluid events always do.
type Skipped struct {
	Rule           SkipRule `json:"-"`
	ServerTick     uint32
	TickSequenceID uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (s *Skipped) Tag() string { return s.Rule.Tag }

// Order implements Ordered.
func (s *Skipped) Order() (tick, seq uint32) { return s.ServerTick, s.TickSequenceID }

func (s *Skipped) fields(c *coder) {
	keys := max(s.Rule.TickKey, s.Rule.SeqKey) + 1
	c.require(keys)
	for key := range keys {
		switch key {
		case s.Rule.TickKey:
			c.u32("serverTick", &s.ServerTick)
		case s.Rule.SeqKey:
			c.u32("tickSequenceId", &s.TickSequenceID)
		default:
			c.unused()
		}
	}
}

func byTag[M Message](makers ...func() M) map[string]func() M {
	table := make(map[string]func() M, len(makers))
	for _, newMessage := range makers {
		table[newMessage().Tag()] = newMessage
	}
	return table
}

var newEvent = byTag(
	func() Message { return new(TickDiffBundle) },
	func() Message { return new(TrainSnapshot) },
	func() Message { return new(TrainFullSnapshot) },
	func() Message { return new(RailNode) },
	func() Message { return new(RailNodeRemoved) },
	func() Message { return new(RailConnectionCreated) },
	func() Message { return new(RailConnectionRemoved) },
	func() Message { return new(RailFullSnapshot) },
	func() Message { return new(TrainData) },
	func() Message { return new(RidingState) },
	func() Message { return new(Notification) },
)

// eventFor returns the empty event that a tag's payload decodes into.
func eventFor(tag string, skips []SkipRule) Message {
	if newMessage := newEvent[tag]; newMessage != nil {
		return newMessage()
	}
	if event := unreadEvent([]byte(tag)); event != nil {
		return event
	}
	for _, rules := range [][]SkipRule{skips, beltAndFluidRules} {
		for _, rule := range rules {
			if rule.Tag == tag {
				return &Skipped{Rule: rule}
			}
		}
	}
	return &Unknown{Name: tag}
}

// Nearest returns the known tag that is most like the event's, and whether it is so like it that the event's is
// probably a misspelling. It is the event's own if that belongs to a request, whose reply may not come as an event.
func (u *Unknown) Nearest() (tag string, misspelt bool) {
	if newRequest[u.Name] != nil || u.Name == errorTag {
		return u.Name, false
	}
	return nearestTag(u.Name, newEvent)
}

func unknownRequest(tag string) error {
	nearest, _ := nearestTag(tag, newRequest)
	return fmt.Errorf("unknown request %q; the nearest known one is %q", tag, nearest)
}

// nearestTag leaves out case and the prefixes, which nearly all tags share.
func nearestTag[V any](tag string, known map[string]V) (nearest string, misspelt bool) {
	const mostEdits = 2
	name := func(tag string) string { return strings.ToLower(tag[strings.LastIndexByte(tag, ':')+1:]) }
	fewest := 0
	for _, candidate := range slices.Sorted(maps.Keys(known)) {
		if edits := levenshtein.ComputeDistance(name(tag), name(candidate)); nearest == "" || edits < fewest {
			nearest, fewest = candidate, edits
		}
	}
	return nearest, fewest <= mostEdits
}
