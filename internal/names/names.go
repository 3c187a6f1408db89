// Package names has the one way in which text for people names a train, a node and a hash. JSON keeps its own forms.
package names

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"example.com/trainbot/protocol"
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
	return strings.Join(parts, ", ")
}

// Value gives one side of a difference in a field. Nodes come out as ids, and any other value as its JSON.
func (p Places) Value(field string, value json.RawMessage) string {
	var places []string
	if field == "nodes" && json.Unmarshal(value, &places) == nil && len(places) > 0 {
		return p.Nodes(places)
	}
	return string(value)
}
