// Package names has the one way in which text for people names a train, a node and a hash. JSON keeps its own forms.
package names

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// Hash gives eight hexadecimal digits, as in 0badf00d.
func Hash(hash uint32) string { return fmt.Sprintf("%08x", hash) }

// Train gives "train" and the whole guid.
func Train(id protocol.GUID) string { return "train " + id.String() }

// ShortTrain gives the first eight digits of the guid, for labels and table cells that have no room for more.
func ShortTrain(id protocol.GUID) string { return id.String()[:8] }

// Node names a node by its id, as in "node 2".
func Node(id int32) string { return fmt.Sprint("node ", id) }

// Places gives the id of each node by the text of its Dest, since the wire names a train's nodes by place.
type Places map[string]int32

// PlacesOf indexes a graph, which may be nil.
func PlacesOf(rails *protocol.RailGraph) Places {
	places := Places{}
	if rails != nil {
		for i := range rails.Nodes {
			places[rails.Nodes[i].Dest.String()] = rails.Nodes[i].ID
		}
	}
	return places
}

// Nodes lists the ids of the nodes at some places, as in "4, 2, 0". A place with no known node stays as it is.
func (p Places) Nodes(places []string) string {
	parts := make([]string, len(places))
	for i, place := range places {
		if id, known := p[place]; known {
			place = strconv.Itoa(int(id))
		}
		parts[i] = place
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

// Sides gives both values of a difference. A train's nodes come out as ids. Of two other lists of one length it gives
// only the items that differ.
func (p Places) Sides(d reconcile.Difference) (local, server string) {
	var ours, theirs []string
	if d.Field == "nodes" && json.Unmarshal(d.Local, &ours) == nil && json.Unmarshal(d.Server, &theirs) == nil {
		return p.Nodes(ours), p.Nodes(theirs)
	}
	compact := func(value json.RawMessage) string {
		var out bytes.Buffer
		_ = json.Compact(&out, value) // it was marshalled by us, or has been parsed
		return out.String()
	}
	var a, b []json.RawMessage
	if json.Unmarshal(d.Local, &a) != nil || json.Unmarshal(d.Server, &b) != nil || len(a) != len(b) {
		return compact(d.Local), compact(d.Server)
	}
	for i := range a {
		if x, y := compact(a[i]), compact(b[i]); x != y {
			x, y = differingKeys(x, y)
			local, server = local+fmt.Sprintf(" [%d] %s", i, x), server+fmt.Sprintf(" [%d] %s", i, y)
		}
	}
	return strings.TrimSpace(local), strings.TrimSpace(server)
}

// differingKeys cuts two JSON objects down to the keys in which they differ. It leaves other values as they are.
func differingKeys(local, server string) (string, string) {
	var a, b map[string]json.RawMessage
	if json.Unmarshal([]byte(local), &a) != nil || json.Unmarshal([]byte(server), &b) != nil {
		return local, server
	}
	var x, y []string
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if !bytes.Equal(a[key], b[key]) {
			x, y = append(x, key+" "+string(a[key])), append(y, key+" "+string(b[key]))
		}
	}
	return strings.Join(x, ", "), strings.Join(y, ", ")
}
