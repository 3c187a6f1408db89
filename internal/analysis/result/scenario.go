package result

import "fmt"

// Scenario is what became of a scenario. Its JSON form is part of the summary.
type Scenario struct {
	Name     string    `json:"name"`
	File     string    `json:"file"`
	Passed   bool      `json:"passed"`
	Failures []Failure `json:"failures"`
	// NotReached lists the steps that no bot got through, in a scenario that did not fail.
	NotReached []Unreached `json:"not_reached,omitempty"`
	Drivers    *Drivers    `json:"drivers,omitempty"`
	Seed       uint64      `json:"seed,omitempty"`
	EndTick    uint32      `json:"end_tick,omitempty"`
	// EndHash is the train hash and the rail hash of a stepped server.
	EndHash string  `json:"end_hash,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// TwoResults says how two stepped runs of one plan ended differently, and is "" if they did not.
func TwoResults(a, b Scenario) string {
	if a.EndHash == "" || b.EndHash == "" || (a.EndTick == b.EndTick && a.EndHash == b.EndHash) {
		return ""
	}
	return fmt.Sprintf("the server gave two results for one plan: hash %s at tick %d, then %s at tick %d; look for "+
		"a wall clock, a random number or id with no seed, or the order of a hash map",
		a.EndHash, a.EndTick, b.EndHash, b.EndTick)
}

// Failure is a step or an expectation that was not met.
type Failure struct {
	// At is file:line:column, and Source that line.
	At      string `json:"at"`
	Source  string `json:"source"`
	Message string `json:"message"`
	Bot     string `json:"bot,omitempty"`
	// Tick is the server's.
	Tick uint32 `json:"tick"`
	Seen []Seen `json:"seen,omitempty"`
	// Bots counts those that failed at this step. The rest describes the first.
	Bots int `json:"bots"`
}

// Seen is the value of one part of a failed condition.
type Seen struct {
	Expression string `json:"expression"`
	Value      string `json:"value"`
}

// Unreached is the first step of a role that no bot got through, and how many such steps the role has.
type Unreached struct {
	Role   string `json:"role"`
	At     string `json:"at"`
	Source string `json:"source"`
	Steps  int    `json:"steps"`
}

// Drivers counts the bots that came to a ride step, and those of them that got a seat.
type Drivers struct {
	Wanted int `json:"wanted"`
	Seated int `json:"seated"`
}
