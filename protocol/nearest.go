package protocol

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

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
