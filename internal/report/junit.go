package report

import (
	"encoding/xml"
	"strings"

	"example.com/trainbot/internal/safe"
	"example.com/trainbot/internal/verdict"
)

type junitSuites struct {
	XMLName xml.Name   `xml:"testsuites"`
	Suite   junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name      string      `xml:"name,attr"`
	Tests     int         `xml:"tests,attr"`
	Failures  int         `xml:"failures,attr"`
	Errors    int         `xml:"errors,attr"`
	Time      float64     `xml:"time,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Time    float64       `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit has a case for the verdict, and one for each incident, threshold and scenario.
func (s *Summary) JUnit() ([]byte, error) {
	suite := junitSuite{Name: "trainbot " + s.Command, Time: s.Seconds, Timestamp: s.Started.Format("2006-01-02T15:04:05")}
	add := func(class, name string, seconds float64, passed bool, message, text string) {
		c := junitCase{Class: "trainbot." + class, Name: safe.Line(name), Time: seconds}
		if !passed {
			c.Failure = &junitFailure{safe.Line(message), text}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	add(s.Command, "verdict", 0, s.Verdict == verdict.Pass, string(s.Verdict)+": "+s.Reason, s.Text())
	for n := range s.Incidents {
		i := &s.Incidents[n]
		weight, _ := verdict.Weigh(&s.result, i)
		add("incident", Headline(i), 0, weight == verdict.Pass, Headline(i), Account(i))
	}
	for _, t := range s.Thresholds {
		add("threshold", t.Threshold, 0, t.Passed, "the value was "+outcomeValue(t), "")
	}
	for _, scenario := range s.Scenarios {
		message, texts := "an incident that it did not expect", []string{}
		for n, failure := range scenario.Failures {
			if texts = append(texts, FailureText(failure)); n == 0 {
				message = failure.Message
			}
		}
		add("scenario", scenario.Name, scenario.Seconds, scenario.Passed, message, strings.Join(texts, "\n\n"))
	}
	text, err := xml.MarshalIndent(junitSuites{Suite: suite}, "", "  ")
	return append(append([]byte(xml.Header), text...), '\n'), err
}
