package metrics

import (
	"iter"
	"math"
	"math/bits"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

const (
	// Values are kept in thousandths of their unit, which for a time is the millisecond.
	perUnit  = 1000
	maxValue = int64(time.Hour / time.Microsecond)
	// Up to fewSamples are also kept as they are, since that is far quicker to merge than thousands of buckets.
	fewSamples = 256
)

// Histogram is a distribution to three significant digits, in memory that follows its largest sample: 56 KiB up to
// 65 ms, and at most 190 KiB. Its count, sum and extremes are exact. The zero value is empty.
type Histogram struct {
	buckets              *hdr.Histogram
	count, sum, min, max int64
	first                [fewSamples]int64
}

func (h *Histogram) prepare(low, high int64) {
	if h.buckets == nil || min(high, maxValue) > h.buckets.HighestTrackableValue() {
		// A value falls in the same bucket whatever the range is.
		wider := hdr.New(1, 1<<max(bits.Len64(uint64(min(high, maxValue))), 11)-1, 3)
		if h.buckets != nil {
			wider.Merge(h.buckets)
		}
		h.buckets = wider
	}
	if h.count == 0 {
		h.min, h.max = low, high
	}
	h.min, h.max = min(h.min, low), max(h.max, high)
}

func (h *Histogram) record(thousandths int64) {
	thousandths = max(thousandths, 0)
	h.prepare(thousandths, thousandths)
	h.count, h.sum = h.count+1, h.sum+thousandths
	_ = h.buckets.RecordValue(min(thousandths, maxValue)) // in range
	if h.count <= fewSamples {
		h.first[h.count-1] = thousandths
	}
}

func (h *Histogram) add(other *Histogram) {
	if other.count <= fewSamples {
		for _, thousandths := range other.first[:other.count] {
			h.record(thousandths)
		}
		return
	}
	h.prepare(other.min, other.max)
	h.count, h.sum = h.count+other.count, h.sum+other.sum
	h.buckets.Merge(other.buckets)
}

func (h *Histogram) reset() {
	if h.count > 0 {
		h.buckets.Reset()
		h.count, h.sum = 0, 0
	} else {
		h.buckets = nil // it has not been used since the last reset
	}
}

// Count returns the number of samples.
func (h *Histogram) Count() int64 { return h.count }

// Sum returns the total of the samples.
func (h *Histogram) Sum() float64 { return float64(h.sum) / perUnit }

// Avg returns the mean, or 0 with no samples.
func (h *Histogram) Avg() float64 { return h.Sum() / float64(max(h.count, 1)) }

// Percentile takes 0 to 100, which give the exact extremes. It returns 0 with no samples.
func (h *Histogram) Percentile(p float64) float64 {
	switch {
	case h.count == 0:
		return 0
	case p <= 0:
		return float64(h.min) / perUnit
	case p >= 100:
		return float64(h.max) / perUnit
	}
	// The library rounds a rank to the nearest, which would let more than 1% of the samples lie above p(99).
	rank := max(1, math.Ceil(p*float64(h.count)/100-1e-9))
	return float64(max(h.min, min(h.buckets.ValueAtQuantile(100*rank/float64(h.count)), h.max))) / perUnit
}

// Bars yields each value that has samples, ascending, with their number.
func (h *Histogram) Bars() iter.Seq2[float64, int64] {
	return func(yield func(float64, int64) bool) {
		if h.count == 0 {
			return
		}
		for _, bar := range h.buckets.Distribution() {
			if bar.Count > 0 && !yield(float64(bar.From)/perUnit, bar.Count) {
				return
			}
		}
	}
}
