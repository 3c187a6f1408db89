package report

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

const timeLayout = "2006-01-02 15:04:05 UTC"

// ifSet is a part of a sentence that is left out if its value is empty.
func ifSet(format, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// ifAny is a part of a sentence that is left out if its count is zero. With no noun, it gets the bare number.
func ifAny[N int | int64](format string, count N, noun string) string {
	switch {
	case count <= 0:
		return ""
	case noun == "":
		return fmt.Sprintf(format, text.Grouped(count))
	}
	return fmt.Sprintf(format, text.Plural(count, noun))
}

// percent rounds down, so that only a full share reads as 100%.
func percent(share float64) string { return fmt.Sprintf("%g%%", math.Floor(share*1000)/10) }

func rounded(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond)
	}
	return d.Round(time.Second)
}

// addSome gives a fact to each of the first few items.
func addSome[T any](facts *document.Facts, label string, items []T, describe func(T) string) {
	const most = 10
	for _, item := range items[:min(len(items), most)] {
		facts.Add(label, describe(item))
	}
	facts.Add(label, ifAny("and %s more; --json or --out has them all", len(items)-most, ""))
}

// Pairs spells labels or variables as KEY=VALUE, in order.
func Pairs(values map[string]string) (pairs []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, key+"="+values[key])
	}
	return pairs
}
