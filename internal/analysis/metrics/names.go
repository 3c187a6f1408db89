// Package metrics keeps a run's timings in fixed-size histograms, and judges them against thresholds.
// docs/results.md defines each metric.
package metrics

import (
	"fmt"
	"slices"
	"strings"
)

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
		railConnectionEdit getRailGraphSnapshot getTrainUnitSnapshots removeTrainCar railConnectWithPlacePier
		removeBlock completeResearch mapObjectInfo getWorldData playerInvRequest getGameUnlockState mapData
		getChallengeInfo getPlayedSkitIds getResearchInfo`),
	Errors: {
		ClassRefused, ClassHTTP, ClassRejected, ClassJoinTimeout, ClassConnectionLost, ClassProtocol,
		ClassRequestTimeout, ClassRequestRefused, ClassBadReply, ClassDescriptors, ClassPorts, ClassOther,
	},
}

// Named checks what a user has named, and returns the metric's full name. The part may be empty.
func Named(metric, part, statistic string) (string, error) {
	part = strings.TrimPrefix(part, "va:")
	switch all, parts := slices.Concat(Trends, Counters, []string{Coverage}), labels[metric]; {
	case !slices.Contains(all, metric):
		return "", fmt.Errorf("no metric is called %q; the metrics are %s", metric, strings.Join(all, ", "))
	case metric == Coverage && statistic != "rate":
		return "", fmt.Errorf("%s has only rate, the share from 0 to 1, as in 'coverage:rate>0.99'", metric)
	case slices.Contains(Counters, metric) && !IsCount(statistic):
		return "", fmt.Errorf("%s is a counter, which has only count and rate", metric)
	case part == "":
		return metric, nil
	case parts == nil:
		return "", fmt.Errorf("%s has no parts; a group of bots is written group=NAME", metric)
	case !slices.Contains(parts, part):
		return "", fmt.Errorf("%s has no part %q; it has %s", metric, part, strings.Join(parts, ", "))
	}
	return Labelled(metric, part), nil
}

// IsCount reports whether a statistic is one of the two that a counter has too.
func IsCount(statistic string) bool { return statistic == "count" || statistic == "rate" }

// Spelled gives one of Statistics as a threshold has it: p99 is p(99).
func Spelled(statistic string) string {
	if rank, found := strings.CutPrefix(statistic, "p"); found {
		return "p(" + rank + ")"
	}
	return statistic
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

// Ordered gives the names that are metrics once each, in the order of reports: a whole, and then its parts.
func Ordered(names []string) (ordered []string) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, metric := range slices.Concat(Trends, Counters) {
		for _, name := range names {
			if whole, _ := Split(name); whole == metric {
				ordered = append(ordered, name)
			}
		}
	}
	return ordered
}
