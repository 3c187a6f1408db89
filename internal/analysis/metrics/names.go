// Package metrics keeps a run's timings in fixed-size histograms, and judges them against thresholds.
// docs/results.md defines each metric.
package metrics

import "strings"

// The trends: metrics with a distribution. All but TPS are times.
const (
	JoinTime     = "join_time"
	TickGap      = "tick_gap"
	TickSpread   = "tick_spread"
	RequestTime  = "request_time"
	InputLatency = "input_latency"
	ResyncTime   = "resync_time"
	SendLag      = "send_lag"
	TPS          = "tps"
)

// The counters.
const (
	BytesReceived = "bytes_received"
	BytesSent     = "bytes_sent"
	Reconnects    = "reconnects"
	Errors        = "errors"
)

// The classes of Errors.
const (
	ClassRefused        = "refused"
	ClassHTTP           = "http"
	ClassRejected       = "rejected"
	ClassJoinTimeout    = "join_timeout"
	ClassConnectionLost = "connection_lost"
	ClassProtocol       = "protocol"
	ClassRequestTimeout = "request_timeout"
	ClassRequestRefused = "request_refused"
	ClassBadReply       = "bad_reply"
	ClassDescriptors    = "descriptors"
	ClassPorts          = "ports"
	ClassOther          = "other"
)

// Trends and Counters list the metrics in the order of reports.
var (
	Trends   = []string{JoinTime, TickGap, TickSpread, RequestTime, InputLatency, ResyncTime, SendLag, TPS}
	Counters = []string{BytesReceived, BytesSent, Reconnects, Errors}
)

var labels = map[string][]string{
	RequestTime: strings.Fields(`rideAction trainScheduleEdit getTrainTimetable placeTrainCar attachTrainCarToUnit
		railConnectionEdit getRailGraphSnapshot getTrainUnitSnapshots removeTrainCar railConnectWithPlacePier removeBlock
		completeResearch mapObjectInfo getWorldData playerInvRequest getGameUnlockState mapData getChallengeInfo getPlayedSkitIds
		getResearchInfo`),
	Errors: {
		ClassRefused, ClassHTTP, ClassRejected, ClassJoinTimeout, ClassConnectionLost, ClassProtocol, ClassRequestTimeout,
		ClassRequestRefused, ClassBadReply, ClassDescriptors, ClassPorts, ClassOther,
	},
}

// Labelled names a part of a metric, as in request_time{rideAction}.
func Labelled(metric, label string) string {
	return metric + "{" + strings.TrimPrefix(label, "va:") + "}"
}

// Split undoes Labelled. The label is empty for a whole metric.
func Split(name string) (metric, label string) {
	metric, label, _ = strings.Cut(strings.TrimSuffix(name, "}"), "{")
	return metric, label
}

// Parts lists the labels that a metric can have.
func Parts(metric string) []string { return labels[metric] }
