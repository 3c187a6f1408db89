package cause

import (
	"encoding/json"
	"slices"

	"example.com/trainbot/protocol"
	"example.com/trainbot/reconcile"
	"example.com/trainbot/sim"
)

// Finding is one mistake, with its share of the incident that showed it.
type Finding struct {
	// Incident is a copy, whose differences have Root and Ulps set.
	Incident reconcile.Incident
	Cause    *Cause
}

// Explain is Find for reports. It gives one finding for each mistake that was made before the bot took a new snapshot,
// and always at least one.
func Explain(incident *reconcile.Incident, data *sim.TrainData, earlier ...*Cause) []Finding {
	return Findings(incident, Find(incident, data, earlier...))
}

// Findings shares an incident out between a cause, which may be nil, and those in its Also.
func Findings(incident *reconcile.Incident, first *Cause) []Finding {
	causes := []*Cause{first}
	if first != nil {
		causes = append(causes, first.Also...)
	}
	findings := make([]Finding, len(causes))
	for i, c := range causes {
		findings[i] = Finding{*incident, c}
		findings[i].Incident.Diff = []reconcile.Difference{}
	}
	for _, d := range incident.Diff {
		owner := slices.IndexFunc(causes, func(c *Cause) bool { return c.actedOn(d.Train) && c.Field == d.Field })
		d.Root, d.Ulps = owner >= 0, ulpsOf(d)
		if !d.Root {
			owner = max(0, slices.IndexFunc(causes, func(c *Cause) bool { return c.actedOn(d.Train) }))
		}
		findings[owner].Incident.Diff = append(findings[owner].Incident.Diff, d)
	}
	for i := 0; i < len(findings) && len(findings) > 1; i++ {
		findings[i].keepOwn(i == 0)
	}
	return findings
}

// keepOwn drops what the incident says of the trains of other mistakes.
func (f *Finding) keepOwn(first bool) {
	i := &f.Incident
	i.Bogies = slices.DeleteFunc(slices.Clone(i.Bogies), func(p reconcile.TrainPlaces) bool {
		return !f.Cause.actedOn(&p.Train)
	})
	i.Events = slices.DeleteFunc(slices.Clone(i.Events), func(t reconcile.Touch) bool {
		return !f.Cause.actedOn(t.Train)
	})
	if !first {
		i.DiffOmitted = 0
	}
}

// actedOn reports whether the cause bears on a train, or with nil on the rails.
func (c *Cause) actedOn(train *protocol.GUID) bool {
	switch {
	case !c.Known():
		return false
	case train == nil:
		return c.Node != nil
	}
	return c.Node == nil && (len(c.trains) == 0 || slices.Contains(c.trains, *train))
}

func ulpsOf(d reconcile.Difference) uint64 {
	var local, server float64
	isFloat := sim.FieldNamed(d.Field)&(sim.FieldSpeed|sim.FieldAccumulated) != 0
	if !isFloat || json.Unmarshal(d.Local, &local) != nil || json.Unmarshal(d.Server, &server) != nil {
		return 0
	}
	return ulps(local, server)
}
