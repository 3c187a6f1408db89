package result

import "example.com/trainbot/internal/analysis/metrics"

// PlayerLoad is what bots that play as players do have cost the server. Its JSON form is part of the summary.
type PlayerLoad struct {
	// Joins is nil without the player profile, and Replay without a packet log.
	Joins  *PlayerJoins  `json:"joins,omitempty"`
	Replay *PacketReplay `json:"replay,omitempty"`
	// BotSeconds is the time for which bots were connected, which the rates are divided by.
	BotSeconds float64 `json:"bot_seconds"`
	// Sent and Received have the tag with the most bytes first.
	Sent     []Traffic `json:"sent"`
	Received []Traffic `json:"received"`
}

// PlayerJoins is the joins of the player profile. One that is neither complete nor failed was cut short by the
// end of its connection or of the run.
type PlayerJoins struct {
	Started  int64 `json:"started"`
	Complete int64 `json:"complete"`
	// Failed counts those in which a request got no usable reply.
	Failed int64 `json:"failed"`
	// Phases has those that were gone through, in their order.
	Phases []JoinPhase `json:"phases"`
}

// JoinPhase is the times of one phase of a join.
type JoinPhase struct {
	Name string `json:"name"`
	Times
}

// Times is a distribution of times.
type Times struct {
	Count int64 `json:"count"`
	metrics.Spread
}

// Traffic is the frames of one tag in one direction.
type Traffic struct {
	Tag   string `json:"tag"`
	Count int64  `json:"count"`
	Bytes int64  `json:"bytes"`
	// Share is of all bytes in that direction, from 0 to 1.
	Share             float64 `json:"share"`
	PerBotSecond      float64 `json:"per_bot_second"`
	BytesPerBotSecond float64 `json:"bytes_per_bot_second"`
	// ReplyTime is set for a request that has a reply. A time-out counts with the time that it took.
	ReplyTime *Times `json:"reply_time,omitempty"`
}

// PacketReplay is what became of a packet log's requests.
type PacketReplay struct {
	// Players and Logged are the players and the requests in the log.
	Players int `json:"players"`
	Logged  int `json:"logged"`

	Sent int64 `json:"sent"`
	// Refused counts replies that said no, and Denied the notifications that did. Some refusals bring both.
	Refused int64 `json:"refused"`
	Denied  int64 `json:"denied"`
	// Unanswered counts requests that should have had a reply, and got none that could be read in time.
	Unanswered int64 `json:"unanswered"`
	// NotSent counts those that were left out because the server does not seem to know their tag.
	NotSent int64 `json:"not_sent"`
}
