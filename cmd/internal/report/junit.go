package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strconv"
	"strings"

	"agentd/agent"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int          `xml:"tests,attr"`
	Failures int          `xml:"failures,attr"`
	Errors   int          `xml:"errors,attr"`
	Seconds  junitSeconds `xml:"time,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Seconds junitSeconds  `xml:"time,attr"`
	Skipped *junitMessage `xml:"skipped"`
	Failure *junitMessage `xml:"failure"`
	Log     string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junitSeconds has three decimals and no exponent, as the schema demands.
type junitSeconds float64

func (s junitSeconds) MarshalText() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(s), 'f', 3, 64), nil
}

// JUnit writes the XML that CI servers read, with a suite for each file.
func JUnit(w io.Writer, report *agent.TestReport) error {
	var all junitSuites
	for i, r := range report.Tests {
		if i == 0 || r.File != report.Tests[i-1].File {
			all.Suites = append(all.Suites, junitSuite{Name: oneLine(r.File)})
		}
		suite := &all.Suites[len(all.Suites)-1]
		// XML cannot hold most control characters, so they are spelled out as on a terminal.
		c := junitCase{Name: oneLine(cmp.Or(r.Name, wholeFile)), Class: suite.Name, Seconds: junitSeconds(r.Seconds), Log: Printable(strings.Join(r.Log, "\n"))}
		switch r.Status {
		case agent.TestSkipped:
			c.Skipped = &junitMessage{Message: r.Note}
			suite.Skipped++
		case agent.TestFailed:
			first, _, _ := strings.Cut(r.Error, "\n")
			c.Failure = &junitMessage{Message: Printable(first), Text: Printable(r.Error + "\n" + r.Details)}
		}
		suite.Cases = append(suite.Cases, c)
		suite.add(c)
		all.add(c)
	}
	text, err := xml.MarshalIndent(all, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func (n *junitCounts) add(c junitCase) {
	n.Tests++
	if n.Seconds += c.Seconds; c.Failure != nil {
		n.Failures++
	}
}
