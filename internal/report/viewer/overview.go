package viewer

import (
	"fmt"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/names"
	"example.com/trainbot/internal/analysis/playback"
	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
)

// overview is what the page knows of a recording before it asks for any tick. web/src/types.d.ts has the same types.
type overview struct {
	Bot      string    `json:"bot,omitempty"`
	URL      string    `json:"url,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Trainbot string    `json:"trainbot,omitempty"`
	Scheme   string    `json:"scheme,omitempty"`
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

type incident struct {
	playback.Moment
	Kind     reconcile.Kind `json:"kind"`
	Detail   string         `json:"detail"`
	LastGood uint32         `json:"lastGood"`
	DiffTick *uint32        `json:"diffTick,omitempty"`
	Diff     []difference   `json:"diff,omitempty"`
	Notes    []string       `json:"notes,omitempty"`
}

type difference struct {
	Train  *protocol.GUID `json:"train,omitempty"`
	Node   *int32         `json:"node,omitempty"`
	Field  string         `json:"field"`
	Ours   string         `json:"ours"`
	Server string         `json:"server"`
}

func overviewOf(t *playback.Timeline) overview {
	o := overview{
		Bot: t.Header.Bot, URL: t.Header.URL, Time: t.Header.Time, Trainbot: t.Header.Trainbot,
		Ticks: t.Stats.Ticks, Verified: t.Stats.Verified, Ranges: t.Ranges, Hashes: t.Hashes, Marks: t.Marks,
		Trains: t.Trains(), Tags: t.Tags, Damage: t.Damage, Warnings: t.Warnings,
	}
	if t.Scheme != nil {
		o.Scheme = t.Scheme.String()
	}
	if t.Data != nil {
		o.MasconMax = t.Data.MasconMax()
	}
	for _, finding := range t.Findings {
		o.Incidents = append(o.Incidents, incidentOf(finding))
	}
	return o
}

func incidentOf(finding *playback.Finding) incident {
	i := finding.Incident
	shown := incident{
		Moment: finding.Moment, Kind: i.Kind, Detail: i.Detail, LastGood: i.LastGoodTick, DiffTick: i.DiffTick,
	}
	var places names.Places
	if i.Evidence != nil && i.Evidence.Reference != nil {
		places = names.PlacesOf(&i.Evidence.Reference.Rails.Snapshot)
	}
	for _, d := range i.Diff {
		ours, server := places.Sides(d)
		shown.Diff = append(shown.Diff, difference{d.Train, d.Node, d.Field, ours, server})
	}
	note := func(applies bool, text string) {
		if applies {
			shown.Notes = append(shown.Notes, text)
		}
	}
	note(i.DiffOmitted > 0, fmt.Sprint(i.DiffOmitted, " more differences are left out"))
	note(i.Audit, "found by an audit")
	note(i.DiffNote != "", i.DiffNote)
	note(len(i.UnknownTags) > 0, "unknown events nearby: "+strings.Join(i.UnknownTags, ", "))
	note(i.Hint != "", i.Hint)
	return shown
}
