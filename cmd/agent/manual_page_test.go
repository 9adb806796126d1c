package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// This file reads a page of the manual as steps. docs/testing.md describes the conventions.

// page is a tutorial or a guide.
type page struct {
	// hosts names the throw-away hosts that it needs.
	hosts []string
	steps []step
}

// step is a command, or a file that the reader saves, which is then a command too.
type step struct {
	line int
	// host is "" for the reader's own machine.
	host, command string
	status        int
	// output is what the page shows. If that is nothing, it is not compared.
	output []string
	// inCI means that .ci/run runs the command, since a test cannot run itself.
	inCI bool
}

var (
	hostsComment = regexp.MustCompile(`^<!-- hosts: (.+) -->$`)
	testComment  = regexp.MustCompile(`^<!-- test(?: on ([a-z0-9]+))?: (.+) -->$`)
	prompt       = regexp.MustCompile(`^(?:\$|([a-z][a-z0-9]*)#) (.*)$`)
	exitsWith    = regexp.MustCompile(`# .*exits with (\d+)`)
	savedAs      = regexp.MustCompile("(?i)\\b(save|add) th.* (?:as|to) `([^`]+)`(?: on ([a-z0-9]+))?:$")
)

const inCIComment = "<!-- run by .ci/run -->"

func parsePage(text string) (p page, err error) {
	lines, before := strings.Split(text, "\n"), ""
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		if hosts := hostsComment.FindStringSubmatch(line); hosts != nil {
			p.hosts = strings.Fields(hosts[1])
		} else if hidden := testComment.FindStringSubmatch(line); hidden != nil {
			p.steps = append(p.steps, step{line: i + 1, host: hidden[1], command: hidden[2]})
		} else if language, opens := strings.CutPrefix(line, "```"); opens {
			indent, first := strings.TrimSuffix(lines[i], line), i+2
			var block []string
			for i++; i < len(lines) && lines[i] != indent+"```"; i++ {
				block = append(block, strings.TrimPrefix(lines[i], indent))
			}
			steps, err := blockSteps(before, language, block, first)
			if err != nil {
				return p, fmt.Errorf("line %d: %w", first-1, err)
			}
			p.steps = append(p.steps, steps...)
		}
		if line != "" {
			before = line
		}
	}
	return p, nil
}

// blockSteps is for a fenced block, which follows the line before.
func blockSteps(before, language string, block []string, first int) ([]step, error) {
	if saved := savedAs.FindStringSubmatch(before); saved != nil && language != "console" {
		redirect := map[string]string{"save": ">", "add": ">>"}[strings.ToLower(saved[1])]
		command := fmt.Sprintf("mkdir -p \"$(dirname %[1]s)\" && cat %[2]s%[1]s <<'END OF FILE'\n%[3]s\nEND OF FILE", saved[2], redirect, strings.Join(block, "\n"))
		return []step{{line: first, host: saved[3], command: command}}, nil
	}
	switch language {
	case "", "sh", "bash", "shell":
		return nil, fmt.Errorf("no test would run this block; mark commands as console, and anything else as text")
	case "console":
		return consoleSteps(block, first, before == inCIComment)
	}
	return nil, nil
}

func consoleSteps(block []string, first int, inCI bool) (steps []step, err error) {
	for i := 0; i < len(block); i++ {
		typed := prompt.FindStringSubmatch(block[i])
		if typed == nil && steps == nil {
			return nil, fmt.Errorf("a console block must begin with a prompt, not %q", block[i])
		} else if typed == nil {
			steps[len(steps)-1].output = append(steps[len(steps)-1].output, block[i])
			continue
		}
		s := step{line: first + i, host: typed[1], command: typed[2], inCI: inCI}
		for ; strings.HasSuffix(s.command, `\`) && i+1 < len(block); i++ {
			s.command += "\n" + block[i+1]
		}
		if status := exitsWith.FindStringSubmatch(s.command); status != nil {
			s.status, _ = strconv.Atoi(status[1])
		}
		steps = append(steps, s)
	}
	return steps, nil
}

// varying matches what differs from one run of a command to the next: times, durations, hashes and who ran it.
var varying = regexp.MustCompile(strings.Join([]string{
	`\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d| UTC)?)?`,
	`\b\d+ (?:second|minute|hour)s? (?:ago|from now)|\bjust now\b|\bnow\b`,
	`\b(?:\d+m)?\d+(?:\.\d+)?(?:ms|µs|s)\b`,
	`\b[0-9a-f]{7,}\b`,
	`\bby [\w.-]+@[\w.-]+`,
}, "|"))

func normalise(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "~")), " ")
}

// shows reports whether output is what the page shows. There, "..." stands for any text, or alone for any lines.
func (s step) shows(output string) bool {
	pattern, found := "", ""
	for _, line := range s.output {
		if line = normalise(line); line == "..." {
			pattern += `(?:.*\n)*`
		} else if line != "" {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + `\n`
		}
	}
	for line := range strings.Lines(output) {
		if line = normalise(line); line != "" {
			found += line + "\n"
		}
	}
	return pattern == "" || regexp.MustCompile("^"+pattern+"$").MatchString(found)
}
