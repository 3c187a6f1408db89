package report

import (
	"encoding/xml"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/trainbot/internal/analysis/result"
	"example.com/trainbot/internal/analysis/verdict"
	"example.com/trainbot/internal/base/text"
	"example.com/trainbot/internal/report/document"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Time       junitTime       `xml:"time,attr"`
	Timestamp  string          `xml:"timestamp,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
	Warnings   string          `xml:"system-out,omitempty"`

	// uses counts each class and name, by which CI systems merge cases.
	uses map[[2]string]int
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Time    junitTime  `xml:"time,attr"`
	Failure *junitNote `xml:"failure"`
	Skipped *junitNote `xml:"skipped"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// junitTime is in seconds. Jenkins's schema allows three decimals and no exponent.
type junitTime float64

func (t junitTime) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(t), 'f', 3, 64), nil
}

func note(message, account string) *junitNote {
	return &junitNote{Message: text.Line(message), Text: account}
}

// add adds a case, which has passed if it has no note.
func (suite *junitSuite) add(class, name string, c junitCase) {
	name = text.Line(name)
	c.Class, c.Name = "trainbot."+class, name
	for suite.uses[[2]string{class, c.Name}] > 0 {
		suite.uses[[2]string{class, name}]++
		c.Name = fmt.Sprintf("%s (%d)", name, suite.uses[[2]string{class, name}])
	}
	suite.uses[[2]string{class, c.Name}]++
	if c.Failure != nil {
		suite.Failures++
	} else if c.Skipped != nil {
		suite.Skipped++
	}
	suite.Tests++
	suite.Cases = append(suite.Cases, c)
}

func failedUnless(passed bool, message, account string) junitCase {
	if passed {
		return junitCase{}
	}
	return junitCase{Failure: note(message, account)}
}

// JUnit has a case for the verdict and one for each incident, threshold, rule and scenario. What the run planned
// and did not do, such as reach its end, is a skipped case.
func (s *Summary) JUnit() ([]byte, error) {
	suite := junitSuite{
		Name: "trainbot " + s.Command, Time: junitTime(s.Seconds), Timestamp: s.Started.Format("2006-01-02T15:04:05"),
		Properties: s.junitProperties(), uses: map[[2]string]int{},
	}
	suite.add(s.Command, "verdict", failedUnless(s.Verdict == verdict.Pass, string(s.Verdict)+": "+s.Reason, s.Text()))
	for n := range s.Incidents {
		i := &s.Incidents[n]
		weight, _ := verdict.Weigh(&s.Result, i)
		account := s.incidentCard(i).Text()
		c := failedUnless(weight == verdict.Pass, Headline(i), account)
		if c.Failure != nil && i.Cause != nil {
			c.Failure.Type = string(i.Cause.Kind)
		}
		if i.Known {
			c.Skipped = note("accepted by --known", account)
		}
		suite.add("incident", Headline(i), c)
	}
	for _, t := range s.Thresholds {
		suite.add("threshold", t.Threshold, failedUnless(t.Passed, "the value was "+outcomeValue(t), ""))
	}
	for _, r := range s.Checks {
		account := document.Card{Title: r.Text, Blocks: []document.Block{{Facts: ruleFacts(r)}}}
		c := failedUnless(r.Result != result.RuleFailed, r.Text, account.Text())
		if r.Result == result.RuleSkipped {
			c.Skipped = note(r.Text, "")
		}
		suite.add("rule", r.Rule, c)
	}
	for i, name := range s.ScenarioNames() {
		suite.add("scenario", name, s.scenarioCase(s.Scenarios[i]))
	}
	for _, shortfall := range s.NotChecked {
		name := strings.ReplaceAll(shortfall.What, "_", " ")
		suite.add("not_checked", name, junitCase{Skipped: note(shortfall.Text, "")})
	}
	for _, warning := range s.Warnings {
		suite.Warnings += "warning: " + text.Line(warning) + "\n"
	}
	content, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, content), err
}

func (s *Summary) scenarioCase(scenario result.Scenario) junitCase {
	c := junitCase{Time: junitTime(scenario.Seconds)}
	var texts []string
	for _, failure := range scenario.Failures {
		texts = append(texts, FailureText(failure))
	}
	switch {
	case scenario.Passed:
	case len(texts) > 0:
		c.Failure = note(scenario.Failures[0].Message, strings.Join(texts, "\n\n"))
	case slices.ContainsFunc(s.Incidents, func(i result.Incident) bool { return i.Counts() }):
		c.Failure = note("it did not pass, in a run with an incident that was not expected", "")
	default:
		c.Skipped = note("some of its steps or faults were not reached", "")
	}
	return c
}

func (s *Summary) junitProperties() []junitProperty {
	properties := []junitProperty{{"verdict", string(s.Verdict)}, {"target", text.Line(s.target())}}
	if s.Running {
		properties = append(properties, junitProperty{"running", "true"})
	}
	if s.CutShort {
		properties = append(properties, junitProperty{"cut_short", "true"})
	}
	if s.Coverage != nil {
		properties = append(properties, junitProperty{"coverage", s.judgedShare()})
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		properties = append(properties, junitProperty{"label." + text.Line(key), text.Line(s.Labels[key])})
	}
	return properties
}
