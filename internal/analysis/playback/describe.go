package playback

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
)

const (
	maxDumpBytes    = 1024
	maxOpenRequests = 4096
)

// describer words the records of one pass over a file.
type describer struct {
	timeline *Timeline
	filter   Filter
	asked    map[int32]asked
	// loads counts the snapshots that started a replica, and seen has that count for the id of each event.
	loads int
	seen  map[[2]uint32]int
}

// isRepeat reports whether an event came only once, and is in the file again because a resync gave it to a new replica.
func (d *describer) isRepeat(event *Event, record *recording.Record) bool {
	if record.Kind == recording.KindLoad {
		d.loads++
	}
	if record.Kind != recording.KindMessage || event.Seq == nil {
		return false
	}
	id := [2]uint32{event.Tick, *event.Seq}
	loads, seen := d.seen[id]
	d.seen[id] = d.loads
	return seen && loads < d.loads
}

// asked is a request that has had no reply so far.
type asked struct {
	at    time.Time
	train protocol.GUID
}

// pick words an event if the filter picks it. Every request is read, for the sake of its reply.
func (d *describer) pick(event *Event, record *recording.Record) bool {
	picked := d.filter.picks(event)
	if picked || record.Kind == recording.KindRequest {
		d.describe(event, record)
	}
	only := d.filter.Train
	if only == nil {
		return picked
	}
	event.Effects = slices.DeleteFunc(event.Effects, func(e Effect) bool { return e.Train == nil || *e.Train != *only })
	return picked && len(event.Effects) > 0
}

var snapshotUses = map[recording.Kind]string{
	recording.KindReference: ", to compare with",
	recording.KindAudit:     ", for an audit",
}

func (d *describer) describe(event *Event, record *recording.Record) {
	event.Direction = Received
	switch record.Kind {
	case recording.KindMessage:
		d.describeMessage(event, record.Message)
	case recording.KindRequest:
		d.describeRequest(event, record)
	case recording.KindReply:
		d.describeReply(event, record)
	case recording.KindRefused:
		event.Text = fmt.Sprintf("%d bytes: %s", record.Frame.Size, record.Reason)
		event.Bytes = dump(record.Frame.Data)
	case recording.KindIncident:
		event.Direction, event.Text = Noted, record.Incident.Error()
	case recording.KindDisconnect:
		event.Direction, event.Text = Noted, d.timeline.describeDisconnect(record.Reason)
		clear(d.asked)
	default:
		rails, trains := &record.Snapshot.Rails.Snapshot, record.Snapshot.Trains
		event.Text = fmt.Sprintf("%d trains and %d nodes%s; %s", len(trains.Snapshots), len(rails.Nodes),
			snapshotUses[record.Kind], describeHashes(trains.UnitsHash, rails.GraphHash))
	}
}

func describeHashes(trains, rails uint32) string {
	return fmt.Sprintf("train hash %s, rail hash %s", names.Hash(trains), names.Hash(rails))
}

func (t *Timeline) describeDisconnect(reason string) string {
	switch {
	case reason != "":
		return "the connection ended: " + reason
	case t.Header.Client:
		return "the client left"
	}
	return "the bot left"
}

func dump(data []byte) string { return hex.Dump(data[:min(len(data), maxDumpBytes)]) }

func payload(message protocol.Message) json.RawMessage {
	text, err := json.Marshal(message)
	if err != nil { // a NaN
		text, _ = json.Marshal(fmt.Sprintf("%+v", message))
	}
	return text
}

func (d *describer) describeMessage(event *Event, message protocol.Message) {
	switch m := message.(type) {
	case *protocol.TickDiffBundle:
		if hasRealHash(m) {
			event.Text = fmt.Sprintf("for tick %d: %s", m.ServerTick-1, describeHashes(m.UnitsHash, m.RailGraphHash))
		}
		if only := d.filter.Train; only != nil { // wording every diff would take most of the time
			m.Diffs = slices.DeleteFunc(m.Diffs, func(diff protocol.Diff) bool { return diff.TrainID != *only })
		}
	case *protocol.Unknown:
		event.Text = "an event that trainbot does not know; its payload was not kept"
	case *protocol.Skipped:
		event.Text = "stepped over; only its id was kept"
	case *protocol.RidingState:
		words := fmt.Sprintf("player %d left a seat", m.PlayerID)
		if m.Action == protocol.ActionRide && m.Target != nil {
			words = fmt.Sprintf("player %d took seat %d of car %d", m.PlayerID, m.Seat, m.Target.Car)
		}
		event.Payload = payload(m)
		say(event, d.timeline.subjects.at(event.Number), words)
	case *protocol.Notification:
		event.Text, event.Payload = m.MessageID, payload(m)
	default:
		event.Payload = payload(m)
	}
	if ordered, ok := message.(protocol.Ordered); ok {
		for _, touch := range reconcile.Touches(ordered) {
			event.Effects = append(event.Effects, Effect{touch.Train, touch.Node, touch.What})
		}
	}
}

var errNotKept = errors.New("its content was not kept")

// decodeCall decodes a request or a reply.
func decodeCall(record *recording.Record) (protocol.Message, error) {
	frame := record.Frame
	if len(frame.Data) < frame.Size {
		return nil, errNotKept
	}
	if record.Kind == recording.KindRequest {
		request, _, err := frame.Encoding.DecodeRequest(frame.Data)
		return request, err
	}
	// A reply does not say what type it has. An empty request with its tag does.
	request, _, _ := protocol.CBOR.DecodeRequest(protocol.CBOR.EncodeCall(frame.Tag, frame.ID, new(protocol.Unknown)))
	var reply protocol.Message
	if request != nil {
		reply = request.NewReply()
	}
	if reply == nil {
		return nil, errors.New("no request awaited it")
	}
	envelope, err := frame.Encoding.Decode(frame.Data, nil)
	if err == nil {
		err = envelope.DecodeReply(reply)
	}
	return reply, err
}

func (d *describer) describeRequest(event *Event, record *recording.Record) {
	request, err := decodeCall(record)
	var train protocol.GUID
	event.Direction = Sent
	if err != nil {
		event.Text, event.Bytes = fmt.Sprintf("%d bytes; %v", record.Frame.Size, err), dump(record.Frame.Data)
	} else {
		var what string
		what, train = d.wordRequest(request, event.Number)
		event.Payload = payload(request)
		say(event, train, what)
	}
	if len(d.asked) == maxOpenRequests {
		clear(d.asked)
	}
	d.asked[record.Frame.ID] = asked{record.Time, train}
}

// say puts words where a filter by train finds them, if they are about a train.
func say(event *Event, train protocol.GUID, words string) {
	if train.IsZero() {
		event.Text = words
	} else {
		event.Effects = []Effect{{Train: &train, Text: words}}
	}
}

func (d *describer) wordRequest(request protocol.Message, number int) (string, protocol.GUID) {
	switch r := request.(type) {
	case *protocol.Ride:
		if r.Action == protocol.ActionRide && r.Target != nil {
			return fmt.Sprint("ride car ", r.Target.Car), d.timeline.subjects.at(number)
		}
		return "dismount", d.timeline.subjects.at(number)
	case *protocol.RidingInput:
		var keys []string
		for i, held := range []bool{r.Forward, r.Backward, r.PreviousBranch, r.NextBranch} {
			if held {
				keys = append(keys, [...]string{"forward", "backward", "previous branch", "next branch"}[i])
			}
		}
		return "drive: " + cmp.Or(strings.Join(keys, ", "), "no key"), d.timeline.subjects.at(number)
	case *protocol.RemoveCar:
		return fmt.Sprint("remove car ", r.Car), d.timeline.subjects.at(number)
	case *protocol.PlaceCar:
		return "place a car", d.timeline.subjects.placed[number]
	case *protocol.AttachCar:
		return "attach a car", r.TrainID
	case *protocol.GetTimetable:
		return "get the timetable", r.TrainID
	case *protocol.EditSchedule:
		if r.Operation == protocol.SetAutoRun {
			return fmt.Sprint("set auto-run to ", r.AutoRun), r.TrainID
		}
		return fmt.Sprintf("set a timetable of %d stops", len(r.Stops)), r.TrainID
	case *protocol.EditRail:
		verb := "connect"
		if r.Mode == protocol.ModeDisconnect {
			verb = "disconnect"
		}
		return fmt.Sprint(verb, " ", names.Node(r.FromNodeID), " and ", names.Node(r.ToNodeID)), protocol.GUID{}
	}
	return "", protocol.GUID{}
}

func (d *describer) describeReply(event *Event, record *recording.Record) {
	request, known := d.asked[record.Frame.ID]
	delete(d.asked, record.Frame.ID)
	words := "reply"
	if known && !request.at.IsZero() && !record.Time.IsZero() {
		words += " after " + record.Time.Sub(request.at).Round(100*time.Microsecond).String()
	}
	reply, err := decodeCall(record)
	if _, refused := errors.AsType[*protocol.ErrorReply](err); refused {
		words += ", refused: " + err.Error()
	} else if err != nil {
		words, event.Bytes = fmt.Sprintf("%s, of %d bytes; %v", words, record.Frame.Size, err), dump(record.Frame.Data)
	} else {
		event.Payload = payload(reply)
		if refusal := protocol.Refusal(reply); refusal != nil {
			words += ", refused: " + refusal.Error()
		}
	}
	say(event, request.train, words)
}
