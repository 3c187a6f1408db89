package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/base/text"
)

type integer interface{ int | int64 | uint64 }

// Grouped writes 12345 as 12,345.
func Grouped[N integer](n N) string {
	digits := fmt.Sprint(n)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural writes a count with its noun.
func Plural[N integer](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Grouped(n) + " " + noun
}

// Figure keeps three significant digits, which is what the histograms have.
func Figure(v float64) string {
	if v >= 100 || v == 0 {
		return Grouped(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'f', min(3, max(0, 2-int(math.Floor(math.Log10(math.Abs(v)))))), 64)
}

func outcomeValue(o metrics.Outcome) string {
	if o.Value == nil {
		return "no samples"
	}
	return strings.TrimSpace(Figure(*o.Value) + " " + o.Unit)
}

// FailureText gives a scenario's failure over several lines, safe for a terminal.
func FailureText(f result.Failure) string {
	who := ""
	if f.Bots > 1 {
		who = fmt.Sprintf("%s and %d more, at tick %d: ", f.Bot, f.Bots-1, f.Tick)
	} else if f.Bot != "" {
		who = fmt.Sprintf("%s, at tick %d: ", f.Bot, f.Tick)
	}
	lines := []string{text.Line(f.At + ": " + who + f.Message), "    " + text.Line(text.Clip(f.Source, 200))}
	for _, seen := range f.Seen {
		lines = append(lines, text.Line("    saw "+seen.Expression+" = "+seen.Value))
	}
	return strings.Join(lines, "\n")
}
