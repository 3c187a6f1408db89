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

// noteUnless is nil for a case that is in order.
func noteUnless(inOrder bool, message, s string) *junitNote {
	if inOrder {
		return nil
	}
	return &junitNote{Message: text.Line(message), Text: s}
}

func (suite *junitSuite) add(c junitCase) {
	c.Class, c.Name = "trainbot."+c.Class, text.Line(c.Name)
	for first := [2]string{c.Class, c.Name}; suite.uses[[2]string{c.Class, c.Name}] > 0; {
		suite.uses[first]++
		c.Name = fmt.Sprintf("%s (%d)", first[1], suite.uses[first])
	}
	if suite.uses[[2]string{c.Class, c.Name}]++; c.Failure != nil {
		suite.Failures++
	} else if c.Skipped != nil {
		suite.Skipped++
	}
	suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
}

// JUnit has a case for the verdict and one for each incident, threshold and scenario. What the run planned and did
// not do, such as reach its end, is a skipped case.
func (s *Summary) JUnit() ([]byte, error) {
	suite := junitSuite{
		Name: "trainbot " + s.Command, Time: junitTime(s.Seconds), Timestamp: s.Started.Format("2006-01-02T15:04:05"),
		Properties: s.junitProperties(), uses: map[[2]string]int{},
	}
	suite.add(junitCase{Class: s.Command, Name: "verdict", Failure: noteUnless(s.Verdict == verdict.Pass, string(s.Verdict)+": "+s.Reason, s.Text())})
	for n := range s.Incidents {
		i := &s.Incidents[n]
		weight, _ := verdict.Weigh(&s.Result, i)
		failure := noteUnless(weight == verdict.Pass, Headline(i), Account(i))
		if failure != nil && i.Cause != nil {
			failure.Type = string(i.Cause.Kind)
		}
		suite.add(junitCase{Class: "incident", Name: Headline(i), Failure: failure})
	}
	for _, t := range s.Thresholds {
		suite.add(junitCase{Class: "threshold", Name: t.Threshold, Failure: noteUnless(t.Passed, "the value was "+outcomeValue(t), "")})
	}
	s.addCheckCases(&suite)
	named := map[string]int{}
	for _, scenario := range s.Scenarios {
		named[scenario.Name]++
	}
	for _, scenario := range s.Scenarios {
		if named[scenario.Name] > 1 { // its file, unlike a number, stays the same from one run to the next
			scenario.Name += " (" + scenario.File + ")"
		}
		suite.add(s.scenarioCase(scenario))
	}
	for _, shortfall := range s.NotChecked {
		name := strings.ReplaceAll(string(shortfall.What), "_", " ")
		suite.add(junitCase{Class: "not_checked", Name: name, Skipped: noteUnless(false, shortfall.Text, "")})
	}
	for _, warning := range s.Warnings {
		suite.Warnings += "warning: " + text.Line(warning) + "\n"
	}
	text, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	return append(append([]byte(xml.Header), text...), '\n'), err
}

func (s *Summary) scenarioCase(scenario result.Scenario) junitCase {
	c := junitCase{Class: "scenario", Name: scenario.Name, Time: junitTime(scenario.Seconds)}
	var texts []string
	for _, failure := range scenario.Failures {
		texts = append(texts, FailureText(failure))
	}
	switch {
	case scenario.Passed:
	case len(texts) > 0:
		c.Failure = noteUnless(false, scenario.Failures[0].Message, strings.Join(texts, "\n\n"))
	case slices.ContainsFunc(s.Incidents, func(i result.Incident) bool { return !i.Expected }):
		c.Failure = noteUnless(false, "it did not pass, in a run with an incident that was not expected", "")
	default:
		c.Skipped = noteUnless(false, "some of its steps or faults were not reached", "")
	}
	return c
}

func (s *Summary) junitProperties() []junitProperty {
	properties := []junitProperty{{"verdict", string(s.Verdict)}, {"target", text.Line(s.target())}}
	if s.CutShort {
		properties = append(properties, junitProperty{"cut_short", "true"})
	}
	if s.Coverage != nil {
		properties = append(properties, junitProperty{"coverage", percent(verdict.JudgedCoverage(&s.Result).Share())})
	}
	for _, key := range slices.Sorted(maps.Keys(s.Labels)) {
		properties = append(properties, junitProperty{"label." + text.Line(key), text.Line(s.Labels[key])})
	}
	return properties
}
