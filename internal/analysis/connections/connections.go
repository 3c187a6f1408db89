// Package connections counts where a run's connections went, and what the server said when it refused or closed them.
package connections

import (
	"cmp"
	"slices"
)

const (
	// Each status or close code keeps this many different texts. A request id in a body would make every one differ.
	maxTexts = 5
	// maxAddresses bounds the list, for a name whose addresses keep changing.
	maxAddresses = 256
	// OtherAddresses stands for the addresses past that bound.
	OtherAddresses = "others"
)

// Counts is plain data. Its JSON form is the summary's "network".
type Counts struct {
	// Proxy is the proxy that the connections went through, and Addresses are then the proxy's.
	Proxy     string    `json:"proxy,omitempty"`
	Addresses []Address `json:"addresses"`
	// Refusals are HTTP answers other than the upgrade, and Closes are close frames from the server.
	Refusals []Refusal `json:"refusals"`
	Closes   []Close   `json:"closes"`
	// Links gives the settings of each impaired group, by its name.
	Links map[string]string `json:"links,omitempty"`
}

// Address is what happened at one IP address and port.
type Address struct {
	Address string `json:"address"`
	// Bots counts those that joined here at least once.
	Bots int `json:"bots"`
	// Connections counts those that opened, and Unreachable the attempts that did not.
	Connections int `json:"connections"`
	Unreachable int `json:"unreachable"`
	// FailedJoins counts the connections that opened and never led to a join, and Lost those that broke after one.
	FailedJoins int `json:"failed_joins"`
	Lost        int `json:"lost"`
}

// Refusal is one kind of HTTP answer.
type Refusal struct {
	Status   int    `json:"status"`
	ByProxy  bool   `json:"by_proxy,omitempty"`
	Location string `json:"location,omitempty"`
	Body     string `json:"body,omitempty"`
	// OtherTexts marks the entry for the answers of this status whose texts were too many to keep.
	OtherTexts bool `json:"other_texts,omitempty"`
	// RetryAfterSeconds is the longest wait that one of them asked for.
	RetryAfterSeconds float64 `json:"retry_after_seconds,omitempty"`
	Count             int     `json:"count"`
}

// Close is one kind of close frame.
type Close struct {
	Code   int    `json:"code"`
	Reason string `json:"reason,omitempty"`
	// OtherTexts marks the entry for the frames of this code whose reasons were too many to keep.
	OtherTexts bool `json:"other_texts,omitempty"`
	Count      int  `json:"count"`
}

// AddAddress adds counts to those of their address.
func (c *Counts) AddAddress(a Address) {
	at := slices.IndexFunc(c.Addresses, func(old Address) bool { return old.Address == a.Address })
	switch {
	case at >= 0:
		old := c.Addresses[at]
		c.Addresses[at] = Address{
			a.Address, old.Bots + a.Bots, old.Connections + a.Connections, old.Unreachable + a.Unreachable,
			old.FailedJoins + a.FailedJoins, old.Lost + a.Lost,
		}
	case len(c.Addresses) >= maxAddresses && a.Address != OtherAddresses:
		a.Address = OtherAddresses
		c.AddAddress(a)
	default:
		c.Addresses = append(c.Addresses, a)
	}
}

// AddRefusal counts refusals, and reports whether they are the first of their status.
func (c *Counts) AddRefusal(r Refusal) (first bool) {
	texts := 0
	for i := range c.Refusals {
		old := &c.Refusals[i]
		if old.Status != r.Status || old.ByProxy != r.ByProxy {
			continue
		}
		texts++
		if old.Location == r.Location && old.Body == r.Body && old.OtherTexts == r.OtherTexts {
			old.Count, old.RetryAfterSeconds = old.Count+r.Count, max(old.RetryAfterSeconds, r.RetryAfterSeconds)
			return false
		}
	}
	if texts >= maxTexts && !r.OtherTexts {
		r.Location, r.Body, r.OtherTexts = "", "", true
		return c.AddRefusal(r)
	}
	c.Refusals = append(c.Refusals, r)
	return texts == 0
}

// AddClose counts close frames, and reports whether they are the first of their code.
func (c *Counts) AddClose(frame Close) (first bool) {
	texts := 0
	for i := range c.Closes {
		old := &c.Closes[i]
		if old.Code != frame.Code {
			continue
		}
		texts++
		if old.Reason == frame.Reason && old.OtherTexts == frame.OtherTexts {
			old.Count += frame.Count
			return false
		}
	}
	if texts >= maxTexts && !frame.OtherTexts {
		return c.AddClose(Close{Code: frame.Code, OtherTexts: true, Count: frame.Count})
	}
	c.Closes = append(c.Closes, frame)
	return texts == 0
}

// Plus returns the sum of two counts, which shares no list with either. Addresses are in order, and the most
// frequent refusals and closes come first.
func (c Counts) Plus(other Counts) Counts {
	sum := Counts{Addresses: []Address{}, Refusals: []Refusal{}, Closes: []Close{}}
	for _, part := range []Counts{c, other} {
		sum.Proxy = cmp.Or(sum.Proxy, part.Proxy)
		if sum.Links == nil {
			sum.Links = part.Links
		}
		for _, a := range part.Addresses {
			sum.AddAddress(a)
		}
		for _, r := range part.Refusals {
			sum.AddRefusal(r)
		}
		for _, frame := range part.Closes {
			sum.AddClose(frame)
		}
	}
	slices.SortFunc(sum.Addresses, func(a, b Address) int { return cmp.Compare(a.Address, b.Address) })
	slices.SortStableFunc(sum.Refusals, func(a, b Refusal) int { return b.Count - a.Count })
	slices.SortStableFunc(sum.Closes, func(a, b Close) int { return b.Count - a.Count })
	return sum
}
