package client_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/scenarios/testserver"
	"example.com/trainbot/sim"
)

// place is a position, with its nodes given by id.
type place struct {
	nodes    []int32
	distance int32
}

func (p place) position(bot *client.Bot, length int32) protocol.RailPosition {
	position := protocol.RailPosition{TrainLength: length, DistanceToNextNode: p.distance}
	for _, id := range p.nodes {
		position.RailNodes = append(position.RailNodes, node(bot, id).Dest)
	}
	return position
}

// The cases are the worked example of docs/spec/requests.md.
func TestAttachingNeedsACarThatTouches(t *testing.T) {
	const locoLength = 12288
	start := place{[]int32{2, 0}, 2048}
	for name, c := range map[string]struct {
		facingForward, atHead bool
		car, train            place
		wantForward           bool
		wantErr               error
	}{
		"at the tail": {facingForward: true, car: place{[]int32{2, 0}, 14336}, train: start, wantForward: true},
		"turned":      {car: place{[]int32{1, 3}, 178176}, train: start},
		"at the head": {
			atHead: true, wantForward: true,
			car: place{[]int32{4, 2, 0}, 194560}, train: place{[]int32{4, 2, 0}, 194560},
		},
		"a gap":      {facingForward: true, car: place{[]int32{2, 0}, 14337}, wantErr: protocol.ErrAttachBadPosition},
		"an overlap": {facingForward: true, car: place{[]int32{2, 0}, 14335}, wantErr: protocol.ErrAttachBadPosition},
	} {
		t.Run(name, func(t *testing.T) {
			s := testserver.New(t, testserver.Options{World: "line", Parked: true})
			bot, loco := s.Bot(client.Options{}), s.TrainData().CarTypes()[0].ID
			id, err := bot.PlaceCar(t.Context(), &protocol.PlaceCar{
				Position: start.position(bot, locoLength), CarType: loco,
			})
			require.NoError(t, err)

			err = bot.AttachCar(t.Context(), &protocol.AttachCar{
				TrainID: id, Position: c.car.position(bot, locoLength), CarType: loco,
				FacingForward: c.facingForward, AtHead: c.atHead,
			})
			require.ErrorIs(t, err, c.wantErr)
			if err != nil {
				return
			}

			s.Step(1)
			got := look(bot, func(w *sim.World) *protocol.RailPosition { return w.Train(id).Position.Snapshot() })
			assert.Equal(t, c.train.position(bot, 2*locoLength), *got)
			added := 1
			if c.atHead {
				added = 0
			}
			assert.Equal(t, c.wantForward, firstTrain(bot).Cars[added].IsFacingForward)
		})
	}
}
