package compare

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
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
		if withoutPort(was) != withoutPort(is) {
			was, is = cmp.Or(was, "not set"), cmp.Or(is, "not set")
			all = append(all, fmt.Sprintf("the runs' settings differ: %s was %s, and is %s", what, was, is))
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
	// A Locust master names the server, so it is not among its workers' settings.
	if before.Command == "worker" && after.Command == "worker" {
		differ("the host", before.URL, after.URL)
	}
	if before.Settings != nil && after.Settings != nil {
		for _, name := range keysOfBoth(before.Settings, after.Settings) {
			if !slices.Contains(outputSettings, name) {
				differ(name, spelled(before.Settings[name]), spelled(after.Settings[name]))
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
	if short := strings.Join(r.Self.ShortOf, " and "); short != "" {
		const format = "trainbot was short of %s in the %s run, so its timings may be worse than the server's"
		all = append(all, fmt.Sprintf(format, short, which))
	}
	return all
}

// spelled is empty for a setting that is not set.
func spelled(setting any) string {
	if setting == nil {
		return ""
	}
	return fmt.Sprint(setting)
}

var portOfURL = regexp.MustCompile(`^(\w+://[^/]*):\d+(/|$)`)

// withoutPort leaves any text but a URL as it is. A server that is started for each run often gets a new port.
func withoutPort(setting string) string { return portOfURL.ReplaceAllString(setting, "$1$2") }
