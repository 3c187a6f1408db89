package report

import (
	"fmt"
	"math"
	"time"

	"example.com/trainbot/internal/base/text"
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
