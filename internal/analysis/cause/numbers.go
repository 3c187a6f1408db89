package cause

import (
	"math"
	"math/bits"
	"strconv"
	"strings"

	"example.com/trainbot/internal/base/text"
)

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

// ulps counts the float64 values from a to b.
func ulps(a, b float64) uint64 {
	rank := func(x float64) uint64 {
		if bits := math.Float64bits(x); bits>>63 == 0 {
			return bits | 1<<63
		}
		return ^math.Float64bits(x)
	}
	return max(rank(a), rank(b)) - min(rank(a), rank(b))
}

// nudged moves a number away from zero by some ulps.
func nudged(x float64, by int64) float64 {
	if x == 0 {
		return 0
	}
	return math.Float64frombits(uint64(int64(math.Float64bits(x)) + by))
}

func narrow(x float64) float64 { return float64(float32(x)) }

// rounded keeps some significant decimal digits of x.
func rounded(x float64, digits int) float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', digits-1, 64), 64) // it reads what it wrote
	return short
}

// rounding is a way to lose digits of a double.
type rounding struct {
	how string
	of  func(float64) float64
}

var roundings = func() []rounding {
	all := []rounding{{"as a float32", narrow}}
	for decimals := 1; decimals <= 12; decimals++ {
		scale := math.Pow10(decimals)
		how := "rounded to " + text.Plural(decimals, "decimal")
		all = append(all, rounding{how, func(x float64) float64 { return math.Round(x*scale) / scale }})
	}
	for digits := 6; digits <= 15; digits++ {
		how := "rounded to " + text.Plural(digits, "significant digit")
		all = append(all, rounding{how, func(x float64) float64 { return rounded(x, digits) }})
	}
	return all
}()

// roundingOf says how one value is another one rounded. It is empty if it is not, or if that could be chance.
func roundingOf(exact, short float64) string {
	const fewUlps = 1 << 12
	for _, r := range roundings {
		if short != 0 && ulps(exact, short) > fewUlps && r.of(exact) == short {
			return r.how
		}
	}
	return ""
}

// decimalBits is the cost of writing a number's significant digits.
func decimalBits(x float64) float64 { return math.Log2(10) * float64(digits(x)) }

func digits(x float64) int {
	if x == 0 {
		return 0
	}
	mantissa, _, _ := strings.Cut(strconv.FormatFloat(math.Abs(x), 'e', -1, 64), "e")
	return len(strings.ReplaceAll(mantissa, ".", ""))
}

// integerBits is the cost of stating a change to an integer: little if it is small, round or a power of two.
func integerBits(change int64) float64 {
	size := uint64(max(change, -change))
	if bits.OnesCount64(size) == 1 {
		return min(6, 1+float64(bits.Len64(size)))
	}
	return 1 + min(float64(bits.Len64(size)), 3+decimalBits(float64(size)))
}

// changeBits is the cost of stating a change to a float: little if it flips a bit, or if the new value, the step or the
// factor is round.
func changeBits(from, to float64) float64 {
	// A value of few digits is the rounding of all that lie near it.
	const fewDigitsBits = 10
	wasRounded := decimalBits(from) > fewDigitsBits && roundingOf(to, from) != ""
	switch {
	case sameBits(from, to):
		return 0
	case to == 0:
		return 2
	case to == -from || roundingOf(from, to) != "" || wasRounded:
		return 6
	case bits.OnesCount64(math.Float64bits(from)^math.Float64bits(to)) == 1:
		return 8
	}
	cost := min(6+float64(bits.Len64(ulps(from, to))), 4+decimalBits(to))
	if step := rounded(to-from, 4); from+step == to {
		cost = min(cost, 6+decimalBits(step))
	}
	if factor := rounded(to/from, 4); from*factor == to {
		cost = min(cost, 6+decimalBits(factor))
	}
	return cost
}
