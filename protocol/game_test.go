package protocol_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/internal/dev/fixture/streams"
	"example.com/trainbot/protocol"
)

// The reference server shares this package's layouts with the bots, so only bytes from elsewhere can show a wrong one.

func TestEventsOfTheGamesServerEncodeBackToTheirBytes(t *testing.T) {
	tags := map[string]bool{}
	for _, name := range []string{"chaos", "rebuild"} {
		stream := streams.Load(t, name)
		for _, frame := range slices.Concat(stream.Join, stream.Events) {
			switch event := streams.Decode(t, frame).(type) {
			case nil, *protocol.Skipped, *protocol.Unread:
			default:
				require.Equal(t, frame, protocol.MessagePack.EncodeEvent(event), event.Tag())
				tags[event.Tag()] = true
			}
		}
	}
	assert.Len(t, tags, 9, "two full snapshots, six events of trains and rails, and the riding state")
}

func TestRepliesHaveTheGamesKeys(t *testing.T) {
	id, none := protocol.GUID{15: 1}, []any{}
	guid, cell := id.String(), protocol.BlockPosition{X: 1, Y: 2, Z: 3}
	spawn := protocol.Vec3{X: 1, Y: 2, Z: 4}
	player := &protocol.Player{ID: 3, Position: spawn, Riding: protocol.RidableCar(9), Seat: 1}
	accepted := []any{3, []any{float32(1), float32(2), float32(4)}, []any{"TrainCar", 9}, 1, none, none, none}
	block := protocol.Block{ID: 5, Position: cell, Direction: protocol.South, Instance: 77}
	for _, c := range []struct {
		request protocol.Request
		keys    []any
		want    protocol.Message
	}{
		{new(protocol.Handshake), []any{0, accepted}, &protocol.HandshakeReply{Accepted: player}},
		{new(protocol.Handshake), []any{2, nil}, &protocol.HandshakeReply{Rejection: 2}},
		{new(protocol.Ride), []any{3, -1}, &protocol.RideReply{Result: 3, Seat: -1}},
		{new(protocol.EditSchedule), []any{false, 3, 2, true},
			&protocol.ScheduleReply{Reason: 3, Operation: 2, AutoRun: true}},
		{new(protocol.PlaceCar), []any{true, 4}, &protocol.PlaceReply{OK: true, Reason: 4}},
		{new(protocol.AttachCar), []any{true, 5}, &protocol.AttachReply{OK: true, Reason: 5}},
		{new(protocol.RemoveCar), []any{true, 3}, &protocol.RemoveCarReply{OK: true, Reason: 3}},
		{new(protocol.EditRail), []any{true, 7, 1}, &protocol.RailEditReply{OK: true, Reason: 7, Mode: 1}},
		{new(protocol.ConnectWithPier), []any{true, 7, guid}, &protocol.PierReply{OK: true, NodeID: 7, NodeGUID: id}},
		{new(protocol.RemoveBlock), []any{true, 2}, &protocol.RemoveBlockReply{OK: true, Reason: 2}},
		{new(protocol.CompleteResearch), []any{true, guid, none}, &protocol.ResearchReply{OK: true, Research: id}},
		{new(protocol.GetWorldData), []any{[]any{[]any{5, []any{1, 2, 3}, 2, 77}}, none},
			&protocol.WorldData{Blocks: []protocol.Block{block}}},
	} {
		envelope, err := protocol.MessagePack.Decode(gameFrame(t, append([]any{c.request.Tag(), 1}, c.keys...)...), nil)
		require.NoError(t, err)
		got := c.request.NewReply()
		require.NoError(t, envelope.DecodeReply(got))
		assert.Equal(t, c.want, got)
	}
}
