package protocol

import "reflect"

// call is a type of request, with its tag and the type of its reply, if it has one.
type call struct {
	tag     string
	request Request
	reply   Message
}

var calls = []call{
	{"va:initialHandshake", new(Handshake), new(HandshakeReply)},
	{"tb:step", new(Step), new(StepReply)},
	{"va:getRailGraphSnapshot", new(GetRailSnapshot), new(RailFullSnapshot)},
	{"va:getTrainUnitSnapshots", new(GetTrainSnapshots), new(TrainFullSnapshot)},
	{"va:playerCoordinate", new(MovePlayer), nil},
	{"va:sendCommand", new(SendCommand), nil},
	{"va:rideAction", new(Ride), new(RideReply)},
	{"va:trainCarRidingInput", new(RidingInput), nil},
	{"va:trainScheduleEdit", new(EditSchedule), new(ScheduleReply)},
	{"va:getTrainTimetable", new(GetTimetable), new(TimetableReply)},
	{"va:placeTrainCar", new(PlaceCar), new(PlaceReply)},
	{"va:attachTrainCarToUnit", new(AttachCar), new(AttachReply)},
	{"va:removeTrainCar", new(RemoveCar), new(RemoveCarReply)},
	{"va:railConnectionEdit", new(EditRail), new(RailEditReply)},
	{"va:railConnectByDestination", new(ConnectByDest), nil},
	{"va:placeBlock", new(PlaceBlocks), nil},
	{"va:railConnectWithPlacePier", new(ConnectWithPier), new(PierReply)},
	{"va:removeBlock", new(RemoveBlock), new(RemoveBlockReply)},
	{"va:completeResearch", new(CompleteResearch), new(ResearchReply)},
	{"va:requestBlockState", new(RequestBlockState), nil},
	{"va:getWorldData", new(GetWorldData), new(WorldData)},
	{"va:getGameUnlockState", new(GetUnlockState), new(UnlockState)},
	{"va:mapData", new(GetMapData), new(MapData)},
}

var (
	// callOf finds a call by the type of its request or its reply.
	callOf = map[reflect.Type]call{}
	// requests has an empty request for each tag.
	requests = map[string]Request{}
)

func init() {
	for _, c := range calls {
		callOf[reflect.TypeOf(c.request)], callOf[reflect.TypeOf(c.reply)], requests[c.tag] = c, c, c.request
	}
	for _, query := range JoinQueries() {
		requests[query.Tag()] = query
	}
}

// asReply is embedded in a reply, to give it the tag that it has in calls.
type asReply[Self any] struct{}

func (*asReply[Self]) Tag() string { return callOf[reflect.TypeFor[*Self]()].tag }

// asRequest is embedded in a request, to give it the tag and the reply that it has in calls.
type asRequest[Self any] struct{ asReply[Self] }

func (*asRequest[Self]) NewReply() Message { return copyOf(callOf[reflect.TypeFor[*Self]()].reply) }

func (*asRequest[Self]) isRequest() {}

// copyOf returns a new message like one from a table, or nil for nil.
func copyOf[M Message](model M) M {
	from := reflect.ValueOf(model)
	if !from.IsValid() {
		return model
	}
	message := reflect.New(from.Type().Elem())
	message.Elem().Set(from.Elem())
	return message.Interface().(M)
}

// AlwaysAnswered reports whether every server answers a request, so that a client may wait for the reply.
func AlwaysAnswered(request Request) bool {
	switch r := request.(type) {
	case *RemoveCar: // only newer builds answer it
		return false
	case *Raw:
		return r.known != nil && AlwaysAnswered(r.known)
	}
	return request.NewReply() != nil
}
