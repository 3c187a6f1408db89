package scenario

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/width"

	"example.com/trainbot/protocol"
)

// keyword folds what people vary in a keyword.
func keyword(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(width.Fold.String(text))), "-", "_")
}

// fields is a mapping whose keys have been checked.
type fields struct {
	place
	byKey map[string]*value
}

func (v *value) fields(known ...string) fields {
	if v.shape != mapping {
		v.fail("expected keys here: " + strings.Join(known, ", "))
	}
	f := fields{v.place, map[string]*value{}}
	for i, key := range v.keys {
		name := keyword(key.text)
		if !slices.Contains(known, name) {
			key.fail(fmt.Sprintf("unknown key %q; %s", key.text, suggest(name, known)))
		}
		if f.byKey[name] != nil {
			key.fail(fmt.Sprintf("the key %q is given twice", name))
		}
		f.byKey[name] = v.items[i]
	}
	return f
}

// get returns nil for a key that is absent or has no value.
func (f fields) get(key string) *value {
	if v := f.byKey[key]; v != nil && v.shape != empty {
		return v
	}
	return nil
}

func (f fields) need(key, example string) *value {
	if f.get(key) == nil {
		f.fail(fmt.Sprintf("this needs %q, as in %s: %s", key, key, example))
	}
	return f.get(key)
}

// list takes a lone value as a list of one.
func (v *value) list() []*value {
	switch {
	case v == nil || v.shape == empty:
		return nil
	case v.shape == sequence:
		return v.items
	}
	return []*value{v}
}

func (v *value) pairs(example string) ([]*value, []*value) {
	if v.shape != mapping {
		v.fail("expected names with values here, as in " + example)
	}
	return v.keys, v.items
}

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

// text returns a scalar with each ${name} replaced by that variable.
func (c *compiler) text(v *value) string {
	if v.shape != scalar {
		v.fail("expected a single value here")
	}
	return placeholder.ReplaceAllStringFunc(v.text, func(match string) string {
		name := strings.TrimSpace(match[2 : len(match)-1])
		text, known := c.vars[name]
		if !known {
			v.fail(fmt.Sprintf("no variable is called %q; declare it under vars, or pass --var %s=VALUE", name, name))
		}
		c.spend(v.place, len(text)/16)
		return text
	})
}

func (c *compiler) choice(v *value, choices ...string) string {
	word := keyword(c.text(v))
	if !slices.Contains(choices, word) {
		v.fail(fmt.Sprintf("%q is not allowed here; %s", v.text, suggest(word, choices)))
	}
	return word
}

// rank is the index of a choice.
func (c *compiler) rank(v *value, choices []string) int {
	return slices.Index(choices, c.choice(v, choices...))
}

func (c *compiler) flag(v *value, fallback bool) bool {
	if v == nil {
		return fallback
	}
	return slices.Contains([]string{"true", "on", "yes"}, c.choice(v, "true", "false", "on", "off", "yes", "no"))
}

func (c *compiler) number(v *value) float64 {
	n, err := strconv.ParseFloat(strings.TrimSpace(c.text(v)), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		v.fail(fmt.Sprintf("%q is not a number", c.text(v)))
	}
	return n
}

func (c *compiler) whole(v *value, low, high, fallback int) int {
	if v == nil {
		return fallback
	}
	n := c.number(v)
	if n != math.Trunc(n) || n < float64(low) || n > float64(high) {
		v.fail(fmt.Sprintf("expected a whole number from %d to %d", low, high))
	}
	return int(n)
}

const maxTicks = math.MaxInt32

var (
	timePart    = regexp.MustCompile(`^\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(\pL*)\s*`)
	ticksInUnit = func() map[string]float64 {
		const second = protocol.TicksPerSecond
		table := map[string]float64{}
		for ticks, names := range map[float64]string{
			1: "t tick ticks", second / 1000.0: "ms millisecond milliseconds", second: "s sec secs second seconds",
			60 * second: "m min mins minute minutes", 3600 * second: "h hour hours",
		} {
			for name := range strings.FieldsSeq(names) {
				table[name] = ticks
			}
		}
		return table
	}()
)

// ticks reads a time such as 10s, 1m30s or 100 ticks, and rounds it up to whole ticks.
func (c *compiler) ticks(v *value) int {
	text, total := strings.Join(strings.Fields(width.Fold.String(c.text(v))), " "), 0.0
	for rest := text; rest != "" || text == ""; {
		part := timePart.FindStringSubmatch(rest)
		if part == nil || (part[2] == "" && part[0] != text) {
			v.fail(fmt.Sprintf("%q is not a time; write it as 10s, 1.5s, 2m or 100 ticks", text))
		}
		if part[2] == "" {
			v.fail(fmt.Sprintf("%s has no unit, and could be seconds or ticks; write %[1]ss or %[1]s ticks", text))
		}
		perUnit, known := ticksInUnit[strings.ToLower(part[2])]
		if !known {
			v.fail(fmt.Sprintf("%q is not a unit of time; use ms, s, m, h or ticks", part[2]))
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern has checked it
		total, rest = total+float64(count*perUnit), rest[len(part[0]):]
	}
	if total > maxTicks {
		v.fail(fmt.Sprintf("a time may be at most %d ticks", maxTicks))
	}
	return int(math.Ceil(total - 1e-9))
}
