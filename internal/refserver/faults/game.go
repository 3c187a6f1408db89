package faults

import (
	"math"
	"slices"

	"example.com/trainbot/internal/refserver/world"
	"example.com/trainbot/protocol"
	"example.com/trainbot/sim"
)

// wholeGame names all of the game's own desyncs together, with none of them staged.
const wholeGame = "game"

func gameFaults() []*faultType {
	desync := func(rule world.Desync, kind, help string, setOff func(*stage)) *faultType {
		return &faultType{name: string(rule), kind: kind, help: help, group: gameGroup, install: func(f *fault) {
			actAsGame(f, rule)
			if !f.optional && f.world.ChangesByItself() {
				f.AfterBundle = (&stage{fault: f, setOff: setOff}).play
			}
		}}
	}
	return []*faultType{
		{name: wholeGame, help: "all six below, each only when players or trains set it off", group: gameGroup},
		desync(world.AutoRunGaveUp, KindSilentChange,
			"a train with no way on steps with its lever, and then reports a lever of 0", (*stage).liftTrackAhead),
		desync(world.LastStopRemoved, KindSilentChange,
			"a moving train whose only station is removed stops dead", (*stage).removeStop),
		desync(world.AutoRunOffCommand, KindSilentChange,
			"trainAutoRun off zeroes every accumulated distance", (*stage).commandOff),
		desync(world.LateReversal, KindDiff,
			"trainAutoRun on turns a train a tick before it says so", (*stage).commandOnWithStopBehind),
		desync(world.OtherRoute, KindDiff,
			"a train passes a fork and its merge in one tick, by the longer branch", (*stage).coast),
		desync(world.TractionOverflow, KindPhysics, "a train's traction does not wrap at 32 bits", func(*stage) {}),
	}
}

func actAsGame(f *fault, rule world.Desync) {
	f.Desyncs = func(met world.Desync, t *world.Train) bool {
		if met == rule {
			f.suspect(f.effect(t, ""))
		}
		return met == rule
	}
	switch rule {
	case world.LateReversal: // it misleads whoever takes a snapshot in that tick, even if no hash shows it
		f.BeforeSnapshot = func(*world.Client) {
			if f.suspected != nil && f.suspected.Tick == f.tick() {
				f.report(*f.suspected)
			}
		}
	case world.TractionOverflow:
		f.BeforeMove = func() { sumTractionInFull(f) }
	default:
	}
}

func sumTractionInFull(f *fault) {
	for _, t := range f.world.Trains {
		if weight, traction := totals(f.world.Data, t); traction > math.MaxInt32 {
			t.Body = new(f.world.Data.Constants()).Body(weight, traction)
			f.suspect(f.effect(t, "speed"))
		}
	}
}

// The nodes of a stage.
const west, westBack, fork, detour, merge, east = 0, 1, 2, 4, 6, 8

// stage sets a desync off once, as a player would. It lays a line of its own and starts a train on it.
type stage struct {
	*fault
	setOff func(*stage)
	nodes  []*sim.Node
	train  *world.Train
	due    uint32
}

func (s *stage) play() {
	const runUpTicks = 40
	switch {
	case s.nodes == nil:
		s.build()
		s.due = s.tick() + runUpTicks - s.tick()%world.HashInterval // a late reversal shows only in a hashed tick
	case s.tick() == s.due && s.train != nil:
		s.world.HoldEdits(s.train)
		s.setOff(s)
	}
}

func (s *stage) build() {
	const z, forkMetres = -2000, 30
	loco, cars := s.world.Data.CarTypes()[0], 1
	if s.Name == string(world.TractionOverflow) {
		cars = math.MaxInt32/int(loco.Traction) + 1
	}
	// The train's nose is at 0. The straightest branch of the fork is the longer one, and both are very short.
	s.nodes = s.world.BuildRails(world.Layout{
		Points: []world.Point{
			{X: -float64(loco.Length*float64(cars)) - forkMetres, Z: z, Station: true},
			{X: forkMetres, Z: z}, {X: forkMetres + 0.01, Z: z}, {X: forkMetres + 0.01, Z: z + 0.004},
			{X: 300, Z: z, Station: true},
		},
		Tracks: []world.Track{
			{From: west, To: fork}, {From: fork, To: detour}, {From: fork, To: merge}, {From: detour, To: merge},
			{From: merge, To: east},
		},
	})
	s.train, _ = s.world.BuildTrain(world.TrainPlan{ // without a train, the fault is left unfired
		From: s.nodes[west].ID, To: s.nodes[fork].ID, Offset: forkMetres,
		Cars:  slices.Repeat([]string{loco.Name}, cars),
		Stops: []world.StopPlan{{Node: s.nodes[east].ID}}, Auto: true,
	})
	if s.train != nil {
		s.world.HoldEdits(s.train)
	}
}

func (s *stage) request(r protocol.Request) {
	s.world.Serve(&world.Client{Player: new(world.Player)}, r)
}

func (s *stage) liftTrackAhead() {
	for _, to := range []int{detour, merge} {
		ends := protocol.Ends(s.nodes[fork], s.nodes[to])
		s.request(&protocol.EditRail{RailEnds: ends, Mode: protocol.ModeDisconnect})
	}
}

func (s *stage) removeStop() {
	s.request(&protocol.RemoveBlock{Position: s.nodes[east].Dest.BlockPosition})
}

func (s *stage) commandOff() { s.request(&protocol.SendCommand{Text: "trainAutoRun off"}) }

func (s *stage) coast() {
	s.request(&protocol.EditSchedule{TrainID: s.train.ID, Operation: protocol.SetAutoRun})
}

func (s *stage) commandOnWithStopBehind() {
	s.coast()
	behind := []protocol.Stop{protocol.StopAt(s.nodes[westBack].Dest, 0)}
	s.request(&protocol.EditSchedule{TrainID: s.train.ID, Operation: protocol.ReplaceTimetable, Stops: behind})
	s.request(&protocol.SendCommand{Text: "trainAutoRun on"})
}
