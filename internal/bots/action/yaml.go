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

// Form is how a verb's value is written: as a mapping of Keys, as the one field Bare with no key, or not at all.
type Form struct {
	Keys []string
	// Examples has a value for each key that must be given.
	Examples map[string]string
	Bare     string
}

// Forms has every verb. Package scenario reads by it, since a value there may also be a variable or an expression.
var Forms = map[Verb]Form{}

func keyed(verb Verb, fields ...string) Verb {
	form := Form{Examples: map[string]string{}}
	for _, field := range fields {
		key, example, _ := strings.Cut(field, ": ")
		form.Keys, form.Examples[key] = append(form.Keys, key), example
	}
	Forms[verb] = form
	return verb
}

func bare(verb Verb, field string) Verb {
	Forms[verb] = Form{Bare: field}
	return verb
}

// Has reports whether a verb's mapping has a key.
func (v Verb) Has(key string) bool { return slices.Contains(Forms[v].Keys, key) }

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
	if form.Keys == nil {
		return fmt.Sprintf("%s: true", a.Verb)
	}
	var pairs []string
	for _, key := range form.Keys {
		if value := writers[key](a); value != "" {
			pairs = append(pairs, key+": "+value)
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
