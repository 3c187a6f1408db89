package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/trainbot/internal/analysis/metrics"
)

// Rule is a change that fails a comparison: a figure that moves too far, as in tick_gap:p(99)>+20%, or a verdict,
// cause or scenario that gets worse.
type Rule struct {
	text, kind       string
	name, statistic  string
	sign, limit      float64 // the rule fails once sign × change passes limit
	orEqual, percent bool
}

var ruleForm = regexp.MustCompile(`^(\w+)(?:\{(?:va:)?(\w+)\})?(?::([a-zA-Z]+[0-9.]*|[pP]\([0-9.]+\)))?([<>])(=?)([+-]?)([0-9.].*?)(%?)$`)

// ParseRule reads METRIC:STAT>+CHANGE, METRIC:STAT<-CHANGE, verdict, cause or scenario.
func ParseRule(text string) (Rule, error) {
	r, compact := Rule{text: strings.TrimSpace(text)}, strings.Join(strings.Fields(text), "")
	if word := strings.TrimSuffix(strings.ToLower(compact), "s"); word == verdict || word == cause || word == scenario {
		r.kind = word
		return r, nil
	}
	parts := ruleForm.FindStringSubmatch(compact)
	if parts == nil {
		return r, fmt.Errorf("the rule %q is not verdict, cause, scenario, or a change such as 'tick_gap:p(99)>+20%%' or 'tps:avg<-5%%'", text)
	}
	r.sign, r.orEqual, r.percent = map[string]float64{">": 1, "<": -1}[parts[4]], parts[5] != "", parts[8] != ""
	err := r.parseFigure(strings.ToLower(parts[1]), parts[2], strings.ToLower(parts[3]))
	if err == nil {
		err = r.parseLimit(parts[4]+parts[6], strings.ToLower(parts[7]))
	}
	if err != nil {
		return r, fmt.Errorf("the rule %q: %w", text, err)
	}
	return r, nil
}

func (r *Rule) parseFigure(name, label, statistic string) error {
	if only := map[string]string{coverage: "rate", capacity: "bots"}[name]; only != "" {
		if r.name, r.statistic = name, only; label != "" || cmp.Or(statistic, only) != only {
			return fmt.Errorf("write it as %s:%s", name, only)
		}
		return nil
	}
	if r.name = name; label != "" {
		r.name = metrics.Labelled(name, label)
	}
	r.statistic = strings.NewReplacer("(", "", ")", "").Replace(statistic)
	r.statistic = cmp.Or(map[string]string{"p0": "min", "p50": "med", "p100": "max"}[r.statistic], r.statistic)
	if !isCount(r.statistic) && !slices.Contains(metrics.Statistics, r.statistic) {
		return fmt.Errorf("name one of the figures that a summary has, as in %s:max: count, rate, min, avg, med, p(90), p(95), p(99) or max", name)
	}
	// A rule names its figure as a threshold does.
	zero := map[bool]string{true: "0ms", false: "0"}[unitOf(r.name, r.statistic) == "ms"]
	_, err := metrics.ParseThreshold(r.name + ":" + r.statistic + "<" + zero)
	return errors.Unwrap(err)
}

func (r *Rule) parseLimit(operator, amount string) (err error) {
	switch {
	case operator == ">+" || operator == "<-" || (operator == ">" && r.percent):
	case operator == ">" || (operator == "<" && !r.percent):
		return errors.New("a rule limits the change, so give it a sign, as in >+50ms or <-5; --threshold limits the figure itself")
	default:
		return errors.New("this would fail a run that has not changed; write >+ for a rise, or <- for a fall")
	}
	if !r.percent && unitOf(r.name, r.statistic) == "ms" {
		d, err := time.ParseDuration(amount)
		if err != nil {
			return fmt.Errorf("%q is neither a percentage nor a time with a unit, such as 50ms", amount)
		}
		r.limit = float64(d) / float64(time.Millisecond)
	} else if r.limit, err = strconv.ParseFloat(amount, 64); err != nil {
		return fmt.Errorf("%q is not a plain number", amount)
	}
	return nil
}

// Outcome is a rule as judged.
type Outcome struct {
	Rule   string `json:"rule"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"`
	// WithinVariation is set if only the runs' own variation kept the rule from failing.
	WithinVariation bool `json:"within_variation,omitempty"`
}

func (r Rule) judge(changes []Change, before, after *Run, strict bool) Outcome {
	if r.kind != "" {
		return r.judgeFindings(changes)
	}
	c := figureChange(before, after, r.name, r.statistic)
	outcome := Outcome{Rule: r.text}
	if c.Old.number == nil || c.New.number == nil {
		lacking := map[bool]string{true: "new", false: "old"}[c.New.number == nil]
		outcome.Detail = fmt.Sprintf("cannot be checked, because the %s run has no %s", lacking, r.name)
		return outcome
	}
	was, is := *c.Old.number, *c.New.number
	moved, limit := r.sign*(is-was), r.limit
	if r.percent {
		limit *= was / 100
	}
	atLimit := math.Abs(moved-limit) <= 1e-9*max(was, is) // 50 to 60 is 20%, however it rounds
	broken := (moved > limit && !atLimit) || (atLimit && r.orEqual && moved > 0)
	outcome.WithinVariation = broken && c.WithinVariation && !strict
	outcome.Passed, outcome.Detail = !broken || outcome.WithinVariation, fmt.Sprintf("%s to %s", c.show(c.Old), c.show(c.New))
	if amount := c.amount(); amount != "" {
		outcome.Detail += " (" + amount + ")"
	}
	if outcome.WithinVariation {
		outcome.Detail += ", which is past the limit but within the runs' own variation; --strict fails it"
	}
	return outcome
}

// judgeFindings also fails a scenario that the new run left out, since nothing shows that it still passes.
func (r Rule) judgeFindings(changes []Change) Outcome {
	var found []string
	for _, c := range changes {
		switch {
		case c.Kind != r.kind:
		case c.Kind == scenario && c.New.text == "":
			found = append(found, c.Name+" did not run")
		case c.Direction == worse:
			found = append(found, map[string]string{verdict: c.Old.text + " to " + c.New.text, cause: c.Name + " is new", scenario: c.Name + " fails"}[c.Kind])
		}
	}
	return Outcome{Rule: r.text, Passed: found == nil, Detail: cmp.Or(strings.Join(found, "; "), "nothing got worse")}
}
