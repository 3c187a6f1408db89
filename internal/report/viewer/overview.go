package viewer

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/cause"
	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// overview is what the page knows of a recording before it asks for any tick. web/src/types.d.ts has the same types.
type overview struct {
	// Stamp tells the recording from another of the same name.
	Stamp    string    `json:"stamp"`
	Bot      string    `json:"bot,omitempty"`
	URL      string    `json:"url,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Trainbot string    `json:"trainbot,omitempty"`
	Scheme   string    `json:"scheme,omitempty"`
	// Tapped is set for the session of a game's client, and Client says what that did.
	Tapped bool     `json:"tapped,omitempty"`
	Client []string `json:"client,omitempty"`
	// HasKnown is set if an incident may turn out to be a known bug.
	HasKnown bool `json:"hasKnown,omitempty"`
	// Partial is set in a page that leaves ticks out.
	Partial bool `json:"partial,omitempty"`
	// MasconMax is 0 if only order was checked.
	MasconMax int32  `json:"masconMax"`
	Ticks     uint64 `json:"ticks"`
	Verified  uint64 `json:"verified"`

	Ranges    []playback.Range  `json:"ranges,omitempty"`
	Hashes    []playback.Hashes `json:"hashes,omitempty"`
	Marks     []playback.Mark   `json:"marks,omitempty"`
	Incidents []incident        `json:"incidents,omitempty"`
	Trains    []protocol.GUID   `json:"trains,omitempty"`
	Tags      map[string]int    `json:"tags"`
	Damage    string            `json:"damage,omitempty"`
	Warnings  []string          `json:"warnings,omitempty"`
}

// incident is what a bot saw. Once it is explained, there is one for each mistake behind it.
type incident struct {
	playback.Moment
	Kind     reconcile.Kind `json:"kind"`
	Detail   string         `json:"detail"`
	LastGood uint32         `json:"lastGood"`
	DiffTick *uint32        `json:"diffTick,omitempty"`
	Diff     []difference   `json:"diff,omitempty"`
	Notes    []string       `json:"notes,omitempty"`

	Cause *cause.Cause `json:"cause,omitempty"`
	Known bool         `json:"known,omitempty"`
	// Example is how the two sides differ at the end of the cause's example.
	Example []difference `json:"example,omitempty"`
}

type difference struct {
	Train  *protocol.GUID `json:"train,omitempty"`
	Node   *int32         `json:"node,omitempty"`
	Field  string         `json:"field"`
	Ours   string         `json:"ours"`
	Server string         `json:"server"`
	Root   bool           `json:"root,omitempty"`
}

func overviewOf(t *playback.Timeline) overview {
	o := overview{
		Bot: t.Header.Bot, URL: t.Header.URL, Time: t.Header.Time, Trainbot: t.Header.Trainbot,
		Ticks: t.Stats.Ticks, Verified: t.Stats.Verified, Ranges: t.Ranges, Hashes: t.Hashes, Marks: t.Marks,
		Trains: t.Trains(), Tags: t.Tags, Damage: t.Damage, Warnings: t.Warnings,
		Stamp: stampOf(t), Tapped: t.Header.Client, Client: t.Client, HasKnown: len(t.Options.Known) > 0,
	}
	if t.Scheme != nil {
		o.Scheme = t.Scheme.String()
	}
	if t.Data != nil {
		o.MasconMax = t.Data.MasconMax()
	}
	for _, finding := range t.Findings {
		o.Incidents = append(o.Incidents, incidentOf(finding.Moment, finding.Incident, nil))
	}
	return o
}

func stampOf(t *playback.Timeline) string {
	facts := fmt.Appendln(nil, t.Header.Time.UnixNano(), t.Header.Bot, t.Stats, t.Tags, t.Options.Known)
	return fmt.Sprint(crc32.ChecksumIEEE(facts))
}

// explain gives an incident for each mistake behind a finding.
func explain(t *playback.Timeline, finding *playback.Finding) (all []incident, err error) {
	mistakes, err := t.Explain(finding)
	for _, mistake := range mistakes {
		shown := incidentOf(finding.Moment, &mistake.Incident, mistake.Cause)
		shown.Known = t.Options.Known.Accept(mistake.Cause)
		all = append(all, shown)
	}
	return all, err
}

// incidentOf takes a nil cause too.
func incidentOf(at playback.Moment, i *reconcile.Incident, c *cause.Cause) incident {
	shown := incident{
		Moment: at, Kind: i.Kind, Detail: i.Detail, LastGood: i.LastGoodTick, DiffTick: i.DiffTick, Cause: c,
	}
	var places names.Places
	if i.Evidence != nil && i.Evidence.Reference != nil {
		places = names.PlacesOf(&i.Evidence.Reference.Rails.Snapshot)
	}
	worded := func(d reconcile.Difference) difference {
		ours, server := places.Sides(d)
		return difference{d.Train, d.Node, d.Field, ours, server, d.Root}
	}
	for _, d := range i.Diff {
		shown.Diff = append(shown.Diff, worded(d))
	}
	if c != nil && c.Example != nil {
		for _, field := range slices.Sorted(maps.Keys(c.Example.Game)) {
			d := reconcile.Difference{Field: field, Local: c.Example.Game[field], Server: c.Example.Server[field]}
			shown.Example = append(shown.Example, worded(d))
		}
	}
	note := func(applies bool, text string) {
		if applies {
			shown.Notes = append(shown.Notes, text)
		}
	}
	note(i.DiffOmitted > 0, fmt.Sprint(i.DiffOmitted, " more differences are left out"))
	note(i.Audit, "found by an audit")
	note(i.DiffNote != "" && !c.Known(), i.DiffNote)
	note(len(i.UnknownTags) > 0, "unknown events nearby: "+strings.Join(i.UnknownTags, ", "))
	note(i.Hint != "" && !c.Known(), i.Hint)
	return shown
}
