package reconcile

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"

	"example.com/trainbot/buffer"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

const checkpointVersion = 1

// savedCheckpoint is a checkpoint's binary form, as a CBOR map by field name. Saved files depend on these names
// and on those of the types inside.
type savedCheckpoint struct {
	Version   int
	Applied   buffer.TickUnifiedID
	Progress  progress
	Scheme    sim.Scheme
	TrainData string
	World     *sim.State
	Pending   [][]byte // frames of the native wire
	Skips     []protocol.SkipRule
	Lanes     []Lane
	// Bogies and Routes take the binary form of package lane.
	Bogies []CarBogies
	Routes []RouteState
}

// MarshalBinary gives a versioned form that later releases can read.
func (c *Checkpoint) MarshalBinary() ([]byte, error) {
	table := c.bogieTable()
	saved := savedCheckpoint{
		Version: checkpointVersion, Applied: c.applied, Progress: c.at, Scheme: c.scheme,
		Lanes: table.lanes, Bogies: table.bogies, Routes: c.routes,
	}
	if c.world != nil {
		saved.TrainData, saved.World = c.Data().Text(), new(c.world.State())
	}
	for _, event := range c.pending {
		saved.Pending = append(saved.Pending, protocol.CBOR.EncodeEvent(event))
		if skipped, ok := event.(*protocol.Skipped); ok {
			saved.Skips = append(saved.Skips, skipped.Rule)
		}
	}
	exact, err := cbor.EncOptions{NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone}.EncMode()
	if err != nil {
		return nil, err
	}
	return exact.Marshal(saved)
}

// UnmarshalBinary reads what MarshalBinary wrote. A route that was Pending comes back Obsolete.
func (c *Checkpoint) UnmarshalBinary(data []byte) error {
	bounded, err := cbor.DecOptions{MaxArrayElements: protocol.MaxListItems}.DecMode()
	if err != nil {
		return err
	}
	var saved savedCheckpoint
	if err := bounded.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("unreadable checkpoint: %w", err)
	}
	if saved.Version != checkpointVersion || saved.Scheme > sim.FNV {
		return fmt.Errorf("the checkpoint has format version %d, and this trainbot reads %d", saved.Version,
			checkpointVersion)
	}
	*c = Checkpoint{
		applied: saved.Applied, at: saved.Progress, scheme: saved.Scheme,
		loaded: &bogieTable{saved.Lanes, saved.Bogies}, routes: saved.Routes,
	}
	for _, frame := range saved.Pending {
		envelope, err := protocol.CBOR.Decode(frame, saved.Skips)
		event, ordered := envelope.Event.(protocol.Ordered)
		if err != nil || !ordered {
			return errors.Join(errors.New("the checkpoint holds a message that is no ordered event"), err)
		}
		c.pending = append(c.pending, event)
	}
	if saved.World == nil {
		return nil
	}
	trainData, err := sim.ParseTrainData([]byte(saved.TrainData))
	if err != nil {
		return fmt.Errorf("the checkpoint's train data: %w", err)
	}
	c.world, err = sim.RestoreWorld(trainData, saved.World)
	if err == nil {
		c.world.Rails().Freeze()
	}
	return err
}
