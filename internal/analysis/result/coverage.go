package result

import (
	"encoding/json"
	"math"
	"time"
)

// Coverage divides the planned bot time into states, each moment into exactly one. docs/results.md defines them.
type Coverage struct {
	Checked, Unchecked, Joining, Away, Stuck, Own time.Duration
	// Starved is the part of Own in which trainbot got no CPU, port or descriptor.
	Starved time.Duration
	// Left is the part of Own in which a bot had left, as its plan said.
	Left time.Duration
	// Resyncing is the part of Joining, and InGaps that of Stuck, which desyncs cost.
	Resyncing, InGaps time.Duration
}

// Add returns the sum of two accounts.
func (c Coverage) Add(o Coverage) Coverage {
	return Coverage{
		sum(c.Checked, o.Checked), sum(c.Unchecked, o.Unchecked), sum(c.Joining, o.Joining), sum(c.Away, o.Away),
		sum(c.Stuck, o.Stuck), sum(c.Own, o.Own), sum(c.Starved, o.Starved), sum(c.Left, o.Left),
		sum(c.Resyncing, o.Resyncing), sum(c.InGaps, o.InGaps),
	}
}

// sum stops at some 48 bot-years for each state, so that Total cannot overflow.
func sum(a, b time.Duration) time.Duration { return min(a+b, math.MaxInt64/6) }

// Lost is the time in which the server owed the bots ticks and hashes, and did not deliver.
func (c Coverage) Lost() time.Duration { return c.Unchecked + c.Away + c.Stuck }

// Total is the planned bot time.
func (c Coverage) Total() time.Duration { return c.Checked + c.Lost() + c.Joining + c.Own }

// Share is the checked part of the time that the server answers for. It is 0 if there was none.
func (c Coverage) Share() float64 {
	if c.Checked == 0 {
		return 0
	}
	return float64(c.Checked) / float64(c.Checked+c.Lost())
}

type coverageJSON struct {
	Share      float64 `json:"share"`
	BotSeconds struct {
		Checked   float64 `json:"checked"`
		Unchecked float64 `json:"unchecked"`
		Joining   float64 `json:"joining"`
		Away      float64 `json:"away"`
		Stuck     float64 `json:"stuck"`
		Own       float64 `json:"own"`
	} `json:"bot_seconds"`
}

func (j *coverageJSON) fields(c *Coverage) map[*float64]*time.Duration {
	s := &j.BotSeconds
	return map[*float64]*time.Duration{
		&s.Checked: &c.Checked, &s.Unchecked: &c.Unchecked, &s.Joining: &c.Joining,
		&s.Away: &c.Away, &s.Stuck: &c.Stuck, &s.Own: &c.Own,
	}
}

// MarshalJSON gives the form that the summary has. The share is rounded down, so that it never reads better than it is.
func (c Coverage) MarshalJSON() ([]byte, error) {
	form := coverageJSON{Share: math.Floor(c.Share()*1e6) / 1e6}
	for seconds, d := range form.fields(&c) {
		*seconds = float64(d.Microseconds()) / 1e6
	}
	return json.Marshal(form)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Coverage) UnmarshalJSON(text []byte) error {
	var form coverageJSON
	err := json.Unmarshal(text, &form)
	for seconds, d := range form.fields(c) {
		*d = time.Duration(math.Round(*seconds*1e6)) * time.Microsecond
	}
	return err
}
