package playback

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/recording"
	"example.com/trainbot/sim"
)

// PrintTrace writes a recording as a trace in JSON Lines, and returns what the user should know about it.
func PrintTrace(source recording.Source, out io.Writer) (warnings []string, err error) {
	lines := bufio.NewWriter(out)
	printedData := false
	for record, err := range recording.All(source) {
		if cutOff, ok := errors.AsType[*recording.CutOff](err); ok {
			return []string{cutOff.Error()}, lines.Flush()
		} else if err != nil {
			return nil, err
		}
		data := record.Data
		if record.Checkpoint != nil {
			data = record.Checkpoint.Data()
		}
		if data != nil && !printedData {
			var compact bytes.Buffer
			_ = json.Compact(&compact, []byte(data.Text())) // the text has been parsed
			_, _ = fmt.Fprintf(lines, "{\"master\":%s}\n", compact.Bytes())
			printedData = true
		}
		if err := printEvents(lines, record); err != nil {
			return nil, errors.Join(err, lines.Flush())
		}
	}
	return nil, lines.Flush()
}

func printEvents(lines *bufio.Writer, record recording.Record) error {
	var events []protocol.Message
	switch record.Kind {
	case recording.KindLoad, recording.KindReference:
		events = append(events, record.Snapshot.Rails, record.Snapshot.Trains)
	case recording.KindMessage:
		events = append(events, record.Message)
	case recording.KindCheckpoint:
		replica, err := reconcile.Resume(record.Checkpoint, reconcile.Options{Data: record.Checkpoint.Data()})
		if err != nil {
			return err
		}
		snapshot := SnapshotOf(replica)
		events = append(events, snapshot.Rails, snapshot.Trains)
		for _, event := range replica.Pending() {
			events = append(events, event)
		}
	}
	for _, event := range events {
		line, err := protocol.MarshalEvent(event)
		if err != nil {
			return fmt.Errorf("a trace cannot hold this %s: %w", event.Tag(), err)
		}
		_, _ = lines.Write(append(line, '\n')) // Flush reports a failure
	}
	return nil
}

// SnapshotOf gives what a server in the replica's state would send.
func SnapshotOf(replica *reconcile.Replica) reconcile.Snapshot {
	rails, trains := new(protocol.RailFullSnapshot), &protocol.TrainFullSnapshot{Snapshots: []protocol.Train{}}
	if world := replica.World(); world != nil {
		rails.Snapshot = world.Rails().Snapshot()
		rails.Snapshot.GraphHash = world.Rails().Hash(replica.Scheme())
		for train := range world.Trains() {
			trains.Snapshots = append(trains.Snapshots, train.Snapshot())
		}
		trains.UnitsHash = sim.HashTrains(replica.Scheme(), trains.Snapshots)
	}
	at := replica.Applied()
	rails.Snapshot.GraphTick, rails.Snapshot.GraphTickSequenceID = at.Tick(), at.Seq()
	trains.ServerTick, trains.WatermarkTickSequenceID = at.Tick(), at.Seq()
	return reconcile.Snapshot{Rails: rails, Trains: trains}
}
