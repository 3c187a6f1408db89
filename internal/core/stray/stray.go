// Package stray counts the events that a client has to pass over, so that an error can name them. They are often the
// very thing that the client is waiting for, under a wrong tag or id.
package stray

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/secret"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/protocol"
)

const maxKinds, maxListed = 32, 3

// Kind is the events that were passed over under one tag.
type Kind struct {
	Tag   string
	Count int
	// Nearest is the known tag that is most like Tag. The two are equal if it was the id that was wrong.
	Nearest  string
	Misspelt bool
	asReply  bool
}

// Mistake reports whether the events were probably meant to be something that a client reads.
func (k Kind) Mistake() bool { return k.Misspelt || k.Nearest == k.Tag }

func (k Kind) rank() int {
	if k.Mistake() {
		return 0
	}
	return 1
}

func (k Kind) String() string {
	what := text.Plural(k.Count, "message")
	switch {
	case k.asReply:
		return fmt.Sprintf("%s with the tag %q in the form of a reply "+
			"(an event has id 0, and on tcp:// is nested in \"va:event\")", what, k.Tag)
	case k.Nearest == k.Tag:
		return fmt.Sprintf("%s with the tag %q in the form of an event (a reply repeats its request's id)", what, k.Tag)
	}
	return fmt.Sprintf("%s with the unknown tag %q (the nearest known tag is %q)", what, k.Tag, k.Nearest)
}

// WithoutSecrets hides the secrets in the name of an unknown event. That name is the server's own text, and goes into
// warnings, metrics and recordings.
func WithoutSecrets(envelope protocol.Envelope) protocol.Envelope {
	if unknown, ok := envelope.Event.(*protocol.Unknown); ok {
		if name := secret.Hide(unknown.Name); name != unknown.Name {
			envelope.Event = &protocol.Unknown{Name: name}
		}
	}
	return envelope
}

// Tally counts by tag. The zero value is empty.
type Tally []Kind

// Add counts a frame if it is such an event. It returns its kind if it is the first of that kind, and otherwise nil.
func (t *Tally) Add(envelope protocol.Envelope) *Kind {
	_, unknown := envelope.Event.(*protocol.Unknown)
	asReply := envelope.Event == nil && strings.Contains(envelope.Tag(), ":event:")
	if !unknown && !asReply {
		return nil
	}
	tag := secret.Hide(envelope.Tag())
	if at := slices.IndexFunc(*t, func(k Kind) bool { return k.Tag == tag }); at >= 0 {
		(*t)[at].Count++
		return nil
	}
	if len(*t) == maxKinds {
		return nil
	}
	kind := Kind{Tag: tag, Count: 1, asReply: asReply}
	kind.Nearest, kind.Misspelt = (&protocol.Unknown{Name: tag}).Nearest()
	*t = append(*t, kind)
	return &kind
}

// Restart sets the counts to zero, and remembers the kinds.
func (t Tally) Restart() {
	for i := range t {
		t[i].Count = 0
	}
}

// Clause is for the end of an error about something that did not come. It lists the likely mistakes first, and is
// empty if nothing was passed over.
func (t Tally) Clause() string {
	kinds := slices.DeleteFunc(slices.Clone(t), func(k Kind) bool { return k.Count == 0 })
	if len(kinds) == 0 {
		return ""
	}
	slices.SortStableFunc(kinds, func(a, b Kind) int { return cmp.Or(a.rank()-b.rank(), b.Count-a.Count) })
	var parts []string
	for _, kind := range kinds[:min(len(kinds), maxListed)] {
		parts = append(parts, kind.String())
	}
	if len(kinds) > maxListed {
		parts = append(parts, "others")
	}
	return "; meanwhile came " + strings.Join(parts, ", and ")
}
