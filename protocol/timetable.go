package protocol

// StopSide is the side of a station at which a train stops.
type StopSide int32

// The sides of a station.
const (
	SideFront StopSide = iota + 1
	SideBack
)

// Departure is what a docked train waits for.
type Departure int32

// The departure conditions.
const (
	DepartWhenFull Departure = iota + 1
	DepartWhenEmpty
	DepartAfterWait
)

// ScheduleOperation selects what an EditSchedule changes.
type ScheduleOperation int32

// The schedule operations.
const (
	ReplaceTimetable ScheduleOperation = iota + 1
	SetAutoRun
)

// Stop is one entry of a timetable.
type Stop struct {
	Station   BlockPosition
	Side      StopSide
	Departure Departure
	WaitTicks int32
}

// Exit returns the node at which a train stops: the one by which it will leave the station on that side.
func (m *Stop) Exit() Dest {
	if m.Side == SideFront {
		return Dest{BlockPosition: m.Station, ComponentIndex: 1, IsFrontSide: true}
	}
	return Dest{BlockPosition: m.Station}
}

// Timetable is a train's stops. Current indexes the one that it is heading for or docked at.
type Timetable struct {
	TrainID GUID
	AutoRun bool
	Current int32
	Stops   []Stop
}

// EditSchedule replaces a train's timetable or switches its auto-run.
type EditSchedule struct {
	asRequest[EditSchedule]
	TrainID   GUID
	Operation ScheduleOperation
	Stops     []Stop
	AutoRun   bool
}

// ScheduleReply answers an EditSchedule. AutoRun is the resulting state, which may be off although OK is set.
type ScheduleReply struct {
	asReply[ScheduleReply]
	OK        bool
	Reason    ScheduleError
	Operation ScheduleOperation
	AutoRun   bool
}

// GetTimetable asks for a train's timetable.
type GetTimetable struct {
	asRequest[GetTimetable]
	TrainID GUID
}

// TimetableReply answers a GetTimetable.
type TimetableReply struct {
	asReply[TimetableReply]
	Found     bool
	Timetable *Timetable
}

// The game sends the timetable or nil. Its earlier builds, and the native wire, put Found before that.
func (m *TimetableReply) keys(c *coder) {
	withFound := c.native()
	if !c.writing {
		_, _, err := c.format.readBool(c.data)
		withFound = err == nil && !c.atNull()
	}
	if withFound {
		c.key("found", &m.Found)
	}
	c.key("timetable", &m.Timetable)
	if !withFound && !c.writing {
		m.Found = m.Timetable != nil
	}
}

// StopAt returns a stop at the station that a node belongs to, on that node's side, with a fixed wait.
func StopAt(node Dest, waitTicks int32) Stop {
	stop := Stop{Station: node.BlockPosition, Side: SideBack, Departure: DepartAfterWait, WaitTicks: waitTicks}
	if node.IsFrontSide {
		stop.Side = SideFront
	}
	return stop
}
