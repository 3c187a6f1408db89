package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/trainbot/internal/base/text"
)

// outputSettings say where results go, and change nothing in a run.
var outputSettings = []string{"out", "json", "record", "metrics-addr"}

// warnings lists what makes two runs a poor pair.
func warnings(before, after *Run) []string {
	all := append(append([]string{}, before.warnings("old")...), after.warnings("new")...)
	if after.Started.Before(before.Started) {
		all = append(all, "the new run started before the old one; the order is OLD NEW")
	}
	differ := func(what, was, is string) {
		if was != is {
			all = append(all, fmt.Sprintf("the runs' settings differ: %s was %s, and is %s", what, cmp.Or(was, "not set"), cmp.Or(is, "not set")))
		}
	}
	differ("the command", before.Command, after.Command)
	differ("trainbot's version", before.Version, after.Version)
	if before.TrainDataDigest != "" && after.TrainDataDigest != "" {
		differ("the train data", text.Clip(before.TrainDataDigest, 20), text.Clip(after.TrainDataDigest, 20))
	}
	if before.HashScheme != "" && after.HashScheme != "" {
		differ("the hash scheme", before.HashScheme, after.HashScheme)
	}
	if before.Command == "worker" && after.Command == "worker" { // the master names the server, so it is not among the settings
		differ("the host", before.URL, after.URL)
	}
	if before.Settings != nil && after.Settings != nil {
		for _, name := range keysOfBoth(before.Settings, after.Settings) {
			if !slices.Contains(outputSettings, name) {
				differ(name, compact(before.Settings[name]), compact(after.Settings[name]))
			}
		}
		return all
	}
	differ("verify", before.Verify, after.Verify)
	differ("seed", fmt.Sprint(before.Seed), fmt.Sprint(after.Seed))
	differ("bots", fmt.Sprint(before.Bots.Started), fmt.Sprint(after.Bots.Started))
	if math.Abs(after.Seconds-before.Seconds) > max(0.5, before.Seconds/5) {
		differ("the duration", fmt.Sprintf("%.1fs", before.Seconds), fmt.Sprintf("%.1fs", after.Seconds))
	}
	return append(all, "a summary does not list its settings, so only some could be compared")
}

func (r *Run) warnings(which string) (all []string) {
	if r.Running {
		all = append(all, "the "+which+" summary was written while its run was still going")
	}
	if r.CutShort {
		all = append(all, "the "+which+" run was cut short")
	}
	if short := r.Trainbot.ShortOf; len(short) > 0 {
		all = append(all, fmt.Sprintf("trainbot was short of %s in the %s run, so its timings may be worse than the server's", strings.Join(short, " and "), which))
	}
	return all
}

// compact spells a setting in one way, however its summary was formatted.
func compact(setting json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(setting))
	if decoder.UseNumber(); decoder.Decode(&value) != nil || value == nil {
		return ""
	}
	return fmt.Sprint(value)
}
