package hunt

import (
	"example.com/trainbot/client"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// stations has the blocks at which the trains of a fresh server stop. The rail graph does not say which those are.
type stations map[protocol.BlockPosition]bool

// has also knows a station by its second rail component, which the game's have and its piers do not.
func (s stations) has(rails *sim.Graph, node *sim.Node) bool {
	block := node.Dest.BlockPosition
	return s[block] || rails.Find(protocol.Dest{BlockPosition: block, ComponentIndex: 1, IsFrontSide: true}) != nil
}

// survey is one bot's requests for the timetables of the first trains.
type survey struct{ calls []*client.Call }

const surveyedTrains = 32

// ask is the behaviour of that bot.
func (s *survey) ask(_ int, options *client.Options) func() {
	options.Observe(client.Observer{Tick: func(tick client.Tick) {
		if s.calls != nil {
			return
		}
		world := tick.Replica.World()
		for i := range min(world.NumTrains(), surveyedTrains) {
			s.calls = append(s.calls, tick.Bot.Send(&protocol.GetTimetable{TrainID: world.TrainAt(i).ID}))
		}
	}})
	return nil
}

// stations reads the replies, once the bot has ended.
func (s *survey) stations() stations {
	found := stations{}
	for _, call := range s.calls {
		if !call.Finished() {
			continue
		}
		if reply, err := call.Result(); err == nil {
			for _, stop := range reply.(*protocol.TimetableReply).Timetable.Stops {
				found[stop.Station] = true
			}
		}
	}
	return found
}
