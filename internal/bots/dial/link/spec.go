// Package link impairs a bot's connections as a bad network would: with latency, jitter, a rate limit, freezes and
// cuts. It works on the socket's bytes, below TLS, so it is the same on both wires.
package link

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Limits on a Spec.
const (
	MaxGroups  = 16
	maxLatency = 10 * time.Second
	minPeriod  = 100 * time.Millisecond
	maxPeriod  = 24 * time.Hour
	minRate    = 16
	maxRate    = 10 << 30
)

// whole is the share of all bots. Shares are whole millionths, so that 10% of 50 bots is exactly 5.
const whole = 1_000_000

// Spec is one group of bots and the link that each of them has.
type Spec struct {
	Name string
	// Share is the part of the bots, in millionths.
	Share int64
	// Latency is added in each direction, give or take up to Jitter.
	Latency, Jitter time.Duration
	// Rate is the bytes a second in each direction. Zero means no limit.
	Rate int64
	// Freeze is how long nothing passes, once in every FreezeEvery.
	Freeze, FreezeEvery time.Duration
	// CutEvery is the time between two cuts of the connection. Zero means never.
	CutEvery time.Duration
}

var presets = map[string]string{
	"wifi":        "latency=10ms,jitter=10ms,freeze=300ms/30s",
	"4g":          "latency=35ms,jitter=15ms,rate=1MiB",
	"3g":          "latency=150ms,jitter=40ms,rate=64KiB",
	"satellite":   "latency=300ms,jitter=20ms,rate=256KiB",
	"flaky":       "latency=80ms,jitter=60ms,freeze=3s/30s,cut=2m",
	"slow-reader": "rate=1KiB",
}

// Presets lists the names that stand for a set of settings.
func Presets() []string { return slices.Sorted(maps.Keys(presets)) }

var setters = map[string]func(*Spec, string) error{
	"name":    setName,
	"share":   setShare,
	"latency": func(s *Spec, text string) error { return setDuration(&s.Latency, text, 0, maxLatency) },
	"jitter":  func(s *Spec, text string) error { return setDuration(&s.Jitter, text, 0, maxLatency) },
	"rate":    setRate,
	"freeze":  setFreeze,
	"cut":     func(s *Spec, text string) error { return setDuration(&s.CutEvery, text, minPeriod, maxPeriod) },
}

// ParseSpecs reads one Spec from each text, such as "share=10%,latency=150ms" or "3g,share=5%". A group without a
// name takes its preset's, or else net1, net2 and so on by its place.
func ParseSpecs(texts []string) ([]Spec, error) {
	if len(texts) > MaxGroups {
		return nil, fmt.Errorf("there are %d groups, and the limit is %d", len(texts), MaxGroups)
	}
	var specs []Spec
	var total int64
	for i, text := range texts {
		spec, err := parseSpec(text)
		if err != nil {
			return nil, fmt.Errorf("%.100q: %w", text, err)
		}
		spec.Name = cmp.Or(spec.Name, "net"+strconv.Itoa(i+1))
		if slices.ContainsFunc(specs, func(s Spec) bool { return s.Name == spec.Name }) {
			return nil, fmt.Errorf("two groups are called %s; give one another name=", spec.Name)
		}
		specs, total = append(specs, spec), total+spec.Share
	}
	if total > whole {
		return nil, fmt.Errorf("the shares add up to %s, which is more than all the bots; "+
			"a group without share= has 100%%", percent(total))
	}
	return specs, nil
}

func parseSpec(text string) (Spec, error) {
	var preset string
	var settings []string
	for item := range strings.SplitSeq(text, ",") {
		name := strings.ToLower(strings.TrimSpace(item))
		switch {
		case name == "":
		case strings.Contains(name, "="):
			settings = append(settings, item)
		case setters[name] != nil:
			return Spec{}, fmt.Errorf("%s needs a value, as in share=10%%,latency=150ms", name)
		case presets[name] == "":
			return Spec{}, fmt.Errorf("%.40q is neither KEY=VALUE nor one of the presets %s",
				name, strings.Join(Presets(), ", "))
		case preset != "":
			return Spec{}, fmt.Errorf("%s and %s are two presets, and a group has one", preset, name)
		default:
			preset = name
		}
	}
	spec := Spec{Name: preset, Share: whole}
	if preset != "" {
		_ = spec.set(strings.Split(presets[preset], ",")) // a test reads every preset
	}
	if err := spec.set(settings); err != nil {
		return spec, err
	}
	if spec == (Spec{Name: spec.Name, Share: spec.Share}) {
		return spec, errors.New("it impairs nothing; give a preset, or latency, jitter, rate, freeze or cut")
	}
	return spec, nil
}

func (s *Spec) set(settings []string) error {
	seen := map[string]bool{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		if setters[key] == nil {
			keys := strings.Join(slices.Sorted(maps.Keys(setters)), ", ")
			return fmt.Errorf("%.40q is not one of the keys %s", key, keys)
		} else if seen[key] {
			return fmt.Errorf("%s is given twice", key)
		}
		seen[key] = true
		if err := setters[key](s, strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	return nil
}

var nameForm = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`)

func setName(s *Spec, text string) error {
	s.Name = strings.ToLower(text)
	if !nameForm.MatchString(s.Name) {
		return errors.New("must be up to 32 letters, digits, - and _")
	} else if s.Name == "unimpaired" {
		return errors.New("cannot be unimpaired, which is the group of the bots without --net")
	}
	return nil
}

func setShare(s *Spec, text string) error {
	number, isPercent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if isPercent {
		share /= 100
	}
	// A bare 1 could mean all the bots or one in a hundred.
	if err != nil || (!isPercent && share >= 1) {
		return errors.New("must be a percentage such as 10%, or a fraction such as 0.1")
	}
	if !(share*whole >= 1 && share <= 1) {
		return errors.New("must be from 0.0001% to 100%")
	}
	s.Share = int64(math.Round(share * whole))
	return nil
}

func setDuration(into *time.Duration, text string, least, most time.Duration) (err error) {
	if *into, err = time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", ""))); err != nil {
		return errors.New("must be a duration with its unit, such as 150ms or 2m")
	}
	if *into < least || *into > most {
		return fmt.Errorf("must be from %s to %s", least, most)
	}
	return nil
}

func setFreeze(s *Spec, text string) error {
	length, period, found := strings.Cut(text, "/")
	if !found {
		return errors.New("must be LENGTH/PERIOD, as in 5s/1m for five seconds in every minute")
	}
	if err := setDuration(&s.Freeze, length, time.Millisecond, maxPeriod); err != nil {
		return fmt.Errorf("has a length that %w", err)
	}
	if err := setDuration(&s.FreezeEvery, period, minPeriod, maxPeriod); err != nil {
		return fmt.Errorf("has a period that %w", err)
	}
	if s.Freeze >= s.FreezeEvery {
		return errors.New("must be shorter than its period, or nothing would ever pass")
	}
	return nil
}

var (
	rateForm   = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) *(?i:(ki?|mi?|gi?)?)(B|b|(?i:bit|bps))(?:/s)?$`)
	rateScales = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
)

func setRate(s *Spec, text string) error {
	parts := rateForm.FindStringSubmatch(text)
	if parts == nil {
		return errors.New("must be an amount a second with its unit, such as 500B, 64KiB, 1MB or 2Mbit")
	}
	number, _ := strconv.ParseFloat(parts[1], 64)
	scale, unit := strings.ToLower(parts[2]), parts[3]
	rate := number * rateScales[scale]
	switch {
	case unit == "Bps", unit == "B", unit == "b" && strings.HasSuffix(scale, "i"):
	case unit == "b":
		return fmt.Errorf("could be bits or bytes; write %[1]s%[2]sbit or %[1]s%[2]sB", parts[1], parts[2])
	default:
		rate /= 8
	}
	if rate < minRate || rate > maxRate {
		return fmt.Errorf("must be from %dB to %dGiB", minRate, maxRate>>30)
	}
	s.Rate = int64(rate)
	return nil
}

func percent(share int64) string {
	return strconv.FormatFloat(float64(share)/(whole/100), 'f', -1, 64) + "%"
}

// String gives the share and the impairments in the form that ParseSpecs reads.
func (s Spec) String() string {
	rate := fmt.Sprintf("%dB", s.Rate)
	if s.Rate%(1<<10) == 0 {
		rate = fmt.Sprintf("%dKiB", s.Rate>>10)
	}
	text := "share=" + percent(s.Share)
	add := func(set bool, setting string) {
		if set {
			text += "," + setting
		}
	}
	add(s.Latency > 0, "latency="+s.Latency.String())
	add(s.Jitter > 0, "jitter="+s.Jitter.String())
	add(s.Rate > 0, "rate="+rate)
	add(s.Freeze > 0, "freeze="+s.Freeze.String()+"/"+s.FreezeEvery.String())
	add(s.CutEvery > 0, "cut="+s.CutEvery.String())
	return text
}
