package compare

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/trainbot/internal/analysis/metrics"
	"example.com/trainbot/internal/analysis/verdict"
)

// Rule is a change that fails a comparison: a figure that moves too far, as in tick_gap:p(99)>+20%, or a verdict,
// cause or scenario that gets worse.
type Rule struct {
	text, kind       string
	name, statistic  string
	sign, limit      float64 // the rule fails once sign × change passes limit
	orEqual, percent bool
}

var ruleForm = regexp.MustCompile(
	`^(\w+)(?:\{(?:va:)?(\w+)\})?` + // the metric, and its part
		`(?::([a-zA-Z]+[0-9.]*|[pP]\([0-9.]+\)))?` + // the statistic
		`([<>])(=?)([+-]?)([0-9.].*?)(%?)$`)

// ParseRule reads METRIC:STAT>+CHANGE, METRIC:STAT<-CHANGE, verdict, cause or scenario.
func ParseRule(text string) (Rule, error) {
	r, compact := Rule{text: strings.TrimSpace(text), sign: 1}, strings.Join(strings.Fields(text), "")
	switch word := strings.TrimSuffix(strings.ToLower(compact), "s"); word {
	case kindVerdict, kindCause, kindScenario:
		r.kind = word
		return r, nil
	}
	parts := ruleForm.FindStringSubmatch(compact)
	if parts == nil {
		const examples = "'tick_gap:p(99)>+20%' or 'tps:avg<-5%'"
		return r, fmt.Errorf("the rule %q is not verdict, cause, scenario, or a change such as %s", text, examples)
	}
	if parts[4] == "<" {
		r.sign = -1
	}
	r.orEqual, r.percent = parts[5] != "", parts[8] != ""
	err := r.parseFigure(strings.ToLower(parts[1]), parts[2], strings.ToLower(parts[3]))
	if err == nil {
		err = r.parseLimit(parts[4]+parts[6], strings.ToLower(parts[7]))
	}
	if err != nil {
		return r, fmt.Errorf("the rule %q: %w", text, err)
	}
	return r, nil
}

func (r *Rule) parseFigure(name, label, statistic string) (err error) {
	if only := map[string]string{kindCoverage: "rate", kindCapacity: "bots"}[name]; only != "" {
		r.name, r.statistic = name, only
		if label != "" || cmp.Or(statistic, only) != only {
			return fmt.Errorf("write it as %s:%s", name, only)
		}
		return nil
	}
	r.statistic = strings.NewReplacer("(", "", ")", "").Replace(statistic)
	r.statistic = cmp.Or(map[string]string{"p0": "min", "p50": "med", "p100": "max"}[r.statistic], r.statistic)
	if !metrics.IsCount(r.statistic) && !slices.Contains(metrics.Statistics, r.statistic) {
		const figures = "count, rate, min, avg, med, p(90), p(95), p(99) or max"
		return fmt.Errorf("name one of the figures that a summary has, as in %s:max: %s", name, figures)
	}
	r.name, err = metrics.Named(name, label, r.statistic)
	return err
}

func (r *Rule) parseLimit(operator, amount string) (err error) {
	switch {
	case operator == ">+" || operator == "<-" || (operator == ">" && r.percent):
	case operator == ">" || (operator == "<" && !r.percent):
		return errors.New("a rule limits the change, so give it a sign, as in >+50ms or <-5; " +
			"--threshold limits the figure itself")
	default:
		return errors.New("this would fail a run that has not changed; write >+ for a rise, or <- for a fall")
	}
	r.limit, err = metrics.ParseLimit(amount, !r.percent && unitOf(r.name, r.statistic) == "ms")
	return err
}

// Outcome is a rule as judged.
type Outcome struct {
	Rule    string          `json:"rule"`
	Verdict verdict.Verdict `json:"verdict"`
	Passed  bool            `json:"passed"`
	Detail  string          `json:"detail"`
	// WithinVariation is set if only the runs' own variation kept the rule from failing.
	WithinVariation bool `json:"within_variation,omitempty"`
}

func (r Rule) judge(changes []Change, before, after *Run, strict bool) Outcome {
	switch {
	case r.kind == kindScenario && len(before.Scenarios)+len(after.Scenarios) == 0:
		return Outcome{Verdict: verdict.Inconclusive, Detail: "neither run has a scenario"}
	case r.kind != "":
		return r.judgeFindings(changes)
	}
	return r.judgeFigure(before, after, strict)
}

func (r Rule) judgeFigure(before, after *Run, strict bool) Outcome {
	c := figureChange(before, after, r.name, r.statistic)
	if c.New.number == nil {
		return Outcome{Verdict: verdict.Failed, Detail: "cannot be checked, because the new run has no " + r.name}
	}
	if c.Old.number == nil {
		return Outcome{Verdict: verdict.Failed, Detail: "cannot be checked, because the old run has no " + r.name}
	}
	was, is := *c.Old.number, *c.New.number
	moved, limit := r.sign*(is-was), r.limit
	if r.percent {
		limit *= was / 100
	}
	atLimit := math.Abs(moved-limit) <= 1e-9*max(was, is) // 50 to 60 is 20%, however it rounds
	broken := (moved > limit && !atLimit) || (atLimit && r.orEqual && moved > 0)
	outcome := Outcome{Verdict: verdict.Pass, Detail: c.show(c.Old) + " to " + c.show(c.New)}
	if amount := c.amount(); amount != "" {
		outcome.Detail += " (" + amount + ")"
	}
	if broken && c.WithinVariation && !strict {
		outcome.Verdict, outcome.WithinVariation = verdict.Inconclusive, true
		outcome.Detail += ", which is past the limit but within the runs' own variation; " +
			"longer runs would tell, and --strict fails it"
	} else if broken {
		outcome.Verdict = verdict.Failed
	}
	return outcome
}

// judgeFindings also fails a scenario that the new run left out, since nothing shows that it still passes.
func (r Rule) judgeFindings(changes []Change) Outcome {
	var found []string
	for _, c := range changes {
		switch {
		case c.Kind != r.kind:
		case c.Kind == kindScenario && c.New.text == "":
			found = append(found, c.Name+" did not run")
		case c.Direction != worse:
		case c.Kind == kindVerdict:
			found = append(found, c.Old.text+" to "+c.New.text)
		case c.Kind == kindCause:
			found = append(found, c.Name+" is new")
		default:
			found = append(found, c.Name+" fails")
		}
	}
	if found == nil {
		return Outcome{Verdict: verdict.Pass, Detail: "nothing got worse"}
	}
	return Outcome{Verdict: verdict.Failed, Detail: strings.Join(found, "; ")}
}
