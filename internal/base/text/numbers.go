package text

import (
	"fmt"
	"math"
	"strconv"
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
