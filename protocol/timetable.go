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

func (m *Stop) fields(c *coder) {
	c.object("station", &m.Station)
	c.i32("side", (*int32)(&m.Side))
	c.i32("departure", (*int32)(&m.Departure))
	c.i32("waitTicks", &m.WaitTicks)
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

func (m *Timetable) fields(c *coder) {
	c.guid("trainID", &m.TrainID)
	c.flag("autoRun", &m.AutoRun)
	c.i32("current", &m.Current)
	list(c, "stops", &m.Stops)
}

// EditSchedule replaces a train's timetable or switches its auto-run.
type EditSchedule struct {
	TrainID   GUID
	Operation ScheduleOperation
	Stops     []Stop
	AutoRun   bool
}

// Tag implements Message.
func (*EditSchedule) Tag() string { return "va:trainScheduleEdit" }

// NewReply implements Request.
func (*EditSchedule) NewReply() Message { return new(ScheduleReply) }

func (m *EditSchedule) fields(c *coder) {
	c.guid("trainID", &m.TrainID)
	c.i32("operation", (*int32)(&m.Operation))
	list(c, "stops", &m.Stops)
	c.flag("autoRun", &m.AutoRun)
}

// ScheduleReply answers an EditSchedule. AutoRun is the resulting state, which may be off although OK is set.
type ScheduleReply struct {
	OK        bool
	Reason    ScheduleError
	Operation ScheduleOperation
	AutoRun   bool
}

// Tag implements Message.
func (*ScheduleReply) Tag() string { return new(EditSchedule).Tag() }

func (m *ScheduleReply) fields(c *coder) {
	c.flag("ok", &m.OK)
	c.i32("reason", (*int32)(&m.Reason))
	c.i32("operation", (*int32)(&m.Operation))
	c.flag("autoRun", &m.AutoRun)
}

// GetTimetable asks for a train's timetable.
type GetTimetable struct {
	TrainID GUID
}

// Tag implements Message.
func (*GetTimetable) Tag() string { return "va:getTrainTimetable" }

// NewReply implements Request.
func (*GetTimetable) NewReply() Message { return new(TimetableReply) }

func (m *GetTimetable) fields(c *coder) { c.guid("trainID", &m.TrainID) }

// TimetableReply answers a GetTimetable.
type TimetableReply struct {
	Found     bool
	Timetable *Timetable
}

// Tag implements Message.
func (*TimetableReply) Tag() string { return new(GetTimetable).Tag() }

// The game sends the timetable or nil. Its earlier builds, and the native wire, put Found before that.
func (m *TimetableReply) fields(c *coder) {
	_, withFound := c.format.(cborFormat)
	if !c.writing {
		_, _, err := c.format.readBool(c.data)
		withFound = err == nil && !c.format.isNull(c.data)
	}
	if withFound {
		c.flag("found", &m.Found)
	}
	optional(c, "timetable", &m.Timetable)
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
