package action

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
)

// Field is a key of an action in a scenario. One with an Example must be given.
type Field struct{ Key, Example string }

// Form is how a verb's value is written: as a mapping of Fields, as the one field Bare with no key, or not at all.
type Form struct {
	Fields []Field
	Bare   string
}

var supply = Field{Key: "supply"}

// Forms has every verb. Package scenario reads by it, since a value there may also be a variable or an expression.
var Forms = map[Verb]Form{
	Ride:            {Fields: []Field{{"train", "0"}, {Key: "car"}}},
	Dismount:        {},
	Drive:           {Bare: "direction"},
	Branch:          {Bare: "branch"},
	SetTimetable:    {Fields: []Field{{Key: "train"}, {"stops", "[10, 1]"}}},
	GetTimetable:    {Fields: []Field{{Key: "train"}}},
	AutoRun:         {Fields: []Field{{Key: "train"}, {Key: "enabled"}}},
	Place:           {Fields: []Field{{"type", "Loco"}, {"from", "0"}, {"to", "2"}, {Key: "offset"}, supply}},
	Attach:          {Fields: []Field{{Key: "train"}, {"type", "Wagon"}, {Key: "end"}, supply}},
	Remove:          {Fields: []Field{{"train", "0"}, {Key: "car"}}},
	ConnectRails:    {Fields: []Field{{"from", "0"}, {"to", "2"}, {Key: "tool"}, supply}},
	DisconnectRails: {Fields: []Field{{"from", "0"}, {"to", "2"}}},
	PlaceBlock:      {Fields: []Field{{"type", "Station"}, {"at", "[0, 0, 0]"}, {Key: "facing"}, supply}},
	RemoveBlock:     {Bare: "at"},
	Give:            {Fields: []Field{{Key: "item"}, {Key: "cost_of"}, {Key: "count"}}},
	Research:        {Bare: "type"},
	Unlock:          {Bare: "types"},
	Move:            {Bare: "position"},
	Command:         {Bare: "text"},
	Snapshot:        {},
	Disconnect:      {},
	Rejoin:          {},

	Pier: {Fields: []Field{{"from", "0"}, {"at", "[0, 0, 0]"}, {Key: "facing"}, {Key: "type"}, {Key: "tool"}, supply}},
}

// Has reports whether a verb's mapping has a key.
func (v Verb) Has(key string) bool {
	return slices.ContainsFunc(Forms[v].Fields, func(f Field) bool { return f.Key == key })
}

// The words for a field's values, from the lowest value up.
var (
	Directions = []string{"backward", "neutral", "forward"}
	Facings    = []string{"north", "east", "south", "west", "4", "5", "6", "7"}
)

// writers give each field as YAML, or "" to leave it out.
var writers = map[string]func(Action) string{
	"train":     func(a Action) string { return a.Train.yaml() },
	"car":       func(a Action) string { return strconv.Itoa(a.Car) },
	"from":      func(a Action) string { return strconv.Itoa(a.From) },
	"to":        func(a Action) string { return strconv.Itoa(a.To) },
	"offset":    func(a Action) string { return strconv.FormatFloat(a.Offset, 'f', -1, 64) },
	"type":      func(a Action) string { return Quote(a.Type) },
	"tool":      func(a Action) string { return Quote(a.Tool) },
	"item":      func(a Action) string { return Quote(a.Item) },
	"cost_of":   func(a Action) string { return Quote(a.CostOf) },
	"types":     func(a Action) string { return list(a.Types, Quote) },
	"count":     func(a Action) string { return strconv.Itoa(a.Count) },
	"end":       func(a Action) string { return either(a.AtHead, "head", "tail") },
	"enabled":   func(a Action) string { return strconv.FormatBool(a.Enabled) },
	"supply":    func(a Action) string { return either(a.Supply, "true", "") },
	"direction": func(a Action) string { return Directions[a.Direction-client.Backward] },
	"branch":    func(a Action) string { return either(a.Branch == client.PreviousBranch, "previous", "next") },
	"stops":     func(a Action) string { return list(a.Stops, Stop.yaml) },
	"at":        func(a Action) string { return fmt.Sprintf("[%d, %d, %d]", a.At.X, a.At.Y, a.At.Z) },
	"facing":    func(a Action) string { return Facings[a.Facing] },
	"position":  func(a Action) string { return fmt.Sprintf("[%v, %v, %v]", a.Position.X, a.Position.Y, a.Position.Z) },
	"text":      func(a Action) string { return either(a.Text == "", `""`, Quote(a.Text)) },
}

// String returns the action as a step of a scenario, on one line.
func (a Action) String() string {
	form := Forms[a.Verb]
	if form.Bare != "" {
		return fmt.Sprintf("%s: %s", a.Verb, writers[form.Bare](a))
	}
	if form.Fields == nil {
		return fmt.Sprintf("%s: true", a.Verb)
	}
	var pairs []string
	for _, field := range form.Fields {
		if value := writers[field.Key](a); value != "" {
			pairs = append(pairs, field.Key+": "+value)
		}
	}
	return fmt.Sprintf("%s: {%s}", a.Verb, strings.Join(pairs, ", "))
}

func (t Train) yaml() string {
	switch {
	case t.byIndex:
		return strconv.Itoa(t.index)
	case t.byID:
		return strconv.Quote(t.id.String())
	}
	return ""
}

func (s Stop) yaml() string {
	switch {
	case s == StopAt(s.Node):
		return strconv.Itoa(s.Node)
	case s.Departure == protocol.DepartWhenFull:
		return fmt.Sprintf("{node: %d, until: full}", s.Node)
	case s.Departure == protocol.DepartWhenEmpty:
		return fmt.Sprintf("{node: %d, until: empty}", s.Node)
	}
	return fmt.Sprintf("{node: %d, wait: %d %s}", s.Node, s.Wait, either(s.Wait == 1, "tick", "ticks"))
}

var plainText = regexp.MustCompile(`^\pL[\pL\pN_]*( [\pL\pN_]+)*$`)

// Quote writes text so that it is read as neither YAML nor a scenario's ${variable}. There is no way to escape a
// variable, so a space breaks it up.
func Quote(text string) string {
	if text == "" || (plainText.MatchString(text) && !strings.EqualFold(text, "null")) {
		return text
	}
	return strconv.Quote(strings.ReplaceAll(text, "${", "$ {"))
}

func list[T any](items []T, write func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = write(item)
	}
	return "[" + strings.Join(texts, ", ") + "]"
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
