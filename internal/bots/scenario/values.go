package scenario

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/width"

	"example.com/trainbot/internal/base/yamlfile"
	"example.com/trainbot/protocol"
)

// keyword folds what people vary in a keyword.
func keyword(text string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(width.Fold.String(text))), "-", "_")
}

// fields is a mapping whose keys have been checked.
type fields struct {
	*value
	byKey map[string]*value
}

func (v *value) fields(known ...string) fields {
	if v.kind != yaml.MappingNode {
		v.fail("expected keys here: %s", strings.Join(known, ", "))
	}
	f := fields{v, map[string]*value{}}
	for i, key := range v.keys {
		name := keyword(key.text)
		if !slices.Contains(known, name) {
			key.fail("unknown key %q; %s", key.text, yamlfile.Suggest(name, known))
		}
		if f.byKey[name] != nil {
			key.fail("the key %q is given twice", name)
		}
		f.byKey[name] = v.items[i]
	}
	return f
}

// get returns nil for a key that is absent or has no value.
func (f fields) get(key string) *value {
	if v := f.byKey[key]; v != nil && v.kind != empty {
		return v
	}
	return nil
}

func (f fields) need(key, example string) *value {
	if f.get(key) == nil {
		f.fail("this needs %q, as in %s: %s", key, key, example)
	}
	return f.get(key)
}

// list takes a lone value as a list of one.
func (v *value) list() []*value {
	switch {
	case v == nil || v.kind == empty:
		return nil
	case v.kind == yaml.SequenceNode:
		return v.items
	}
	return []*value{v}
}

func (v *value) pairs(example string) ([]*value, []*value) {
	if v.kind != yaml.MappingNode {
		v.fail("expected names with values here, as in %s", example)
	}
	return v.keys, v.items
}

var placeholder = regexp.MustCompile(`\$\{([^}]*)\}`)

// text returns a scalar with each ${name} replaced by that variable. This and the readers below it take nil, for a
// key that is absent.
func (c *compiler) text(v *value) string {
	if v == nil {
		return ""
	}
	if v.kind != yaml.ScalarNode {
		v.fail("expected a single value here")
	}
	return placeholder.ReplaceAllStringFunc(v.text, func(match string) string {
		name := strings.TrimSpace(match[2 : len(match)-1])
		text, known := c.vars[name]
		if !known {
			v.fail("no variable is called %q; declare it under vars, or pass --var %s=VALUE", name, name)
		}
		c.spend(v, len(text)/16)
		return text
	})
}

func (c *compiler) texts(v *value) (all []string) {
	for _, item := range v.list() {
		all = append(all, c.text(item))
	}
	return all
}

func (c *compiler) choice(v *value, choices ...string) string {
	word := keyword(c.text(v))
	if v != nil && !slices.Contains(choices, word) {
		v.fail("%q is not allowed here; %s", v.text, yamlfile.Suggest(word, choices))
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
	if v != nil && (err != nil || math.IsNaN(n) || math.IsInf(n, 0)) {
		v.fail("%q is not a number", c.text(v))
	}
	return n
}

func (c *compiler) whole(v *value, low, high, fallback int) int {
	if v == nil {
		return fallback
	}
	n := c.number(v)
	if n != math.Trunc(n) || n < float64(low) || n > float64(high) {
		v.fail("expected a whole number from %d to %d", low, high)
	}
	return int(n)
}

const (
	maxTicks = math.MaxInt32
	second   = protocol.TicksPerSecond
	minute   = 60 * second
)

var (
	timePart    = regexp.MustCompile(`^\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*(\pL*)\s*`)
	ticksInUnit = map[string]float64{
		"t": 1, "tick": 1, "ticks": 1,
		"ms": second / 1e3, "millisecond": second / 1e3, "milliseconds": second / 1e3,
		"s": second, "sec": second, "secs": second, "second": second, "seconds": second,
		"m": minute, "min": minute, "mins": minute, "minute": minute, "minutes": minute,
		"h": 60 * minute, "hour": 60 * minute, "hours": 60 * minute,
	}
)

// ticks reads a time such as 10s, 1m30s or 100 ticks, and rounds it up to whole ticks.
func (c *compiler) ticks(v *value) int {
	text, total := strings.Join(strings.Fields(width.Fold.String(c.text(v))), " "), 0.0
	for rest := text; rest != "" || text == ""; {
		part := timePart.FindStringSubmatch(rest)
		if part == nil || (part[2] == "" && part[0] != text) {
			v.fail("%q is not a time; write it as 10s, 1.5s, 2m or 100 ticks", text)
		}
		if part[2] == "" {
			v.fail("%s has no unit, and could be seconds or ticks; write %[1]ss or %[1]s ticks", text)
		}
		perUnit, known := ticksInUnit[strings.ToLower(part[2])]
		if !known {
			v.fail("%q is not a unit of time; use ms, s, m, h or ticks", part[2])
		}
		count, _ := strconv.ParseFloat(part[1], 64) // the pattern has checked it
		total, rest = total+float64(count*perUnit), rest[len(part[0]):]
	}
	if total > maxTicks {
		v.fail("a time may be at most %d ticks", maxTicks)
	}
	return int(math.Ceil(total - 1e-9))
}

// tick takes a bare number too, since its key says that it is a tick.
func (c *compiler) tick(v *value) int {
	tick, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(keyword(c.text(v)), "tick")))
	if err != nil || tick < 0 {
		return c.ticks(v)
	}
	return tick
}
