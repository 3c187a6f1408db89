package protocol

import "fmt"

// RailNode is one direction of one point of track. As a message it creates that node. Inside a RailGraph its
// tick and sequence id mean nothing.
type RailNode struct {
	ID                int32 `json:"NodeId"`
	GUID              GUID  `json:"NodeGuid"`
	Dest              Dest  `json:"ConnectionDestination"`
	OriginPoint       Vec3
	FrontControlPoint Vec3
	BackControlPoint  Vec3
	ServerTick        uint32
	TickSequenceID    uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (*RailNode) Tag() string { return "va:event:railNodeCreated" }

// Order implements Ordered.
func (n *RailNode) Order() (tick, seq uint32) { return n.ServerTick, n.TickSequenceID }

// Validate refuses an id that no graph may hold.
func (n *RailNode) Validate() error {
	if n.ID < 0 || n.ID > MaxNodeID {
		return fmt.Errorf("rail node id %d is outside the limit of 0 to %d", n.ID, MaxNodeID)
	}
	return nil
}

func (n *RailNode) fields(c *coder) {
	at := c.data
	c.i32("nodeId", &n.ID)
	if !c.writing && n.Validate() != nil {
		c.refuse(at, "nodeId", "a node id", n.Validate())
	}
	c.guid("nodeGuid", &n.GUID)
	c.object("connectionDestination", &n.Dest)
	c.object("originPoint", &n.OriginPoint)
	c.object("frontControlPoint", &n.FrontControlPoint)
	c.object("backControlPoint", &n.BackControlPoint)
	c.u32("serverTick", &n.ServerTick)
	c.u32("tickSequenceId", &n.TickSequenceID)
}

// RailNodeRemoved removes a node and every edge from or to it, if that id still holds that guid.
type RailNodeRemoved struct {
	ID             int32 `json:"NodeId"`
	GUID           GUID  `json:"NodeGuid"`
	ServerTick     uint32
	TickSequenceID uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (*RailNodeRemoved) Tag() string { return "va:event:railNodeRemoved" }

// Order implements Ordered.
func (n *RailNodeRemoved) Order() (tick, seq uint32) { return n.ServerTick, n.TickSequenceID }

func (n *RailNodeRemoved) fields(c *coder) {
	c.i32("nodeId", &n.ID)
	c.guid("nodeGuid", &n.GUID)
	c.u32("serverTick", &n.ServerTick)
	c.u32("tickSequenceId", &n.TickSequenceID)
}

// RailEnds names a directed edge. The guids guard against a node id that has been reused.
type RailEnds struct {
	FromNodeID int32 `json:"FromNodeId"`
	FromGUID   GUID  `json:"FromGuid"`
	ToNodeID   int32 `json:"ToNodeId"`
	ToGUID     GUID  `json:"ToGuid"`
}

// Ends names the edge between two nodes.
func Ends(from, to *RailNode) RailEnds { return RailEnds{from.ID, from.GUID, to.ID, to.GUID} }

func (e *RailEnds) inline(c *coder) {
	c.i32("fromNodeId", &e.FromNodeID)
	c.guid("fromGuid", &e.FromGUID)
	c.i32("toNodeId", &e.ToNodeID)
	c.guid("toGuid", &e.ToGUID)
}

// RailConnectionCreated adds one directed edge, or updates it in place.
type RailConnectionCreated struct {
	RailEnds
	Distance       int32
	ServerTick     uint32
	RailType       GUID `json:"RailTypeGuid"`
	IsDrawable     bool
	TickSequenceID uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (*RailConnectionCreated) Tag() string { return "va:event:railConnectionCreated" }

// Order implements Ordered.
func (e *RailConnectionCreated) Order() (tick, seq uint32) { return e.ServerTick, e.TickSequenceID }

func (e *RailConnectionCreated) fields(c *coder) {
	e.inline(c)
	c.i32("distance", &e.Distance)
	c.u32("serverTick", &e.ServerTick)
	c.guid("railTypeGuid", &e.RailType)
	c.flag("isDrawable", &e.IsDrawable)
	c.u32("tickSequenceId", &e.TickSequenceID)
}

// RailConnectionRemoved removes one directed edge.
type RailConnectionRemoved struct {
	RailEnds
	ServerTick     uint32
	TickSequenceID uint32 `json:"TickSequenceId"`
}

// Tag implements Message.
func (*RailConnectionRemoved) Tag() string { return "va:event:railConnectionRemoved" }

// Order implements Ordered.
func (e *RailConnectionRemoved) Order() (tick, seq uint32) { return e.ServerTick, e.TickSequenceID }

func (e *RailConnectionRemoved) fields(c *coder) {
	e.inline(c)
	c.u32("serverTick", &e.ServerTick)
	c.u32("tickSequenceId", &e.TickSequenceID)
}

// RailFullSnapshot holds the whole rail graph as of a watermark.
type RailFullSnapshot struct {
	Snapshot RailGraph
}

// Tag implements Message.
func (*RailFullSnapshot) Tag() string { return "va:event:railGraphFullSnapshot" }

func (s *RailFullSnapshot) fields(c *coder) {
	c.require(1)
	c.object("snapshot", &s.Snapshot)
}

// RailGraph is the content of a RailFullSnapshot.
type RailGraph struct {
	Nodes               []RailNode
	Connections         []RailEdge
	GraphHash           uint32
	GraphTick           uint32
	GraphTickSequenceID uint32 `json:"GraphTickSequenceId"`
}

func (g *RailGraph) fields(c *coder) {
	list(c, "nodes", &g.Nodes)
	list(c, "connections", &g.Connections)
	c.u32("graphHash", &g.GraphHash)
	c.u32("graphTick", &g.GraphTick)
	c.u32("graphTickSequenceId", &g.GraphTickSequenceID)
}

// RailEdge is a directed stretch of track. Distance is in units of 1/1024 m.
type RailEdge struct {
	FromNodeID int32 `json:"FromNodeId"`
	ToNodeID   int32 `json:"ToNodeId"`
	Distance   int32
	RailType   GUID `json:"RailTypeGuid"`
	IsDrawable bool
}

func (e *RailEdge) fields(c *coder) {
	c.i32("fromNodeId", &e.FromNodeID)
	c.i32("toNodeId", &e.ToNodeID)
	c.i32("distance", &e.Distance)
	c.guid("railTypeGuid", &e.RailType)
	c.flag("isDrawable", &e.IsDrawable)
}

// At gives a track that has not changed the watermark of a later snapshot.
func (s *RailFullSnapshot) At(trains *TrainFullSnapshot) *RailFullSnapshot {
	later := *s
	later.Snapshot.GraphTick, later.Snapshot.GraphTickSequenceID = trains.ServerTick, trains.WatermarkTickSequenceID
	return &later
}
