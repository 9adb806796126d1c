package cookbooktest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// answers is a test's option commands.
type answers struct {
	byText map[string]command.Result
	// patterns lists the texts that hold a star, longest first.
	patterns []string
	// unanswered is the error for the first question that has no answer.
	unanswered error
	// used holds the texts that answered a command, and assumed the commands that succeeded for want of an answer.
	used    map[string]bool
	assumed []string
}

func newAnswers(given map[string]command.Result) *answers {
	a := &answers{byText: map[string]command.Result{}, used: map[string]bool{}}
	for _, key := range value.Keys(given) {
		text := strings.TrimSpace(key)
		if a.byText[text] = given[key]; strings.Contains(text, "*") {
			a.patterns = append(a.patterns, text)
		}
	}
	slices.SortStableFunc(a.patterns, func(x, y string) int { return len(y) - len(x) })
	return a
}

func (a *answers) answer(c command.Command) (*command.Result, error) {
	text := strings.TrimSpace(cmp.Or(c.Script, strings.Join(c.Args, " "), c.Line))
	if result, found := a.byText[text]; found {
		a.used[text] = true
		return &result, nil
	} else if c.Purpose == 0 {
		// A pattern must not silence the tools that resource types run, such as useradd.
		return nil, nil
	}
	for _, pattern := range a.patterns {
		if matches(pattern, text) {
			a.used[pattern] = true
			return new(a.byText[pattern]), nil
		}
	}
	if c.Purpose != command.Question {
		a.assumed = append(a.assumed, text)
		return nil, nil
	}
	err := fmt.Errorf(`the test has no answer for the command %s; add the option commands: {%[1]s: "its stdout"}, or give {status: 1} for one that fails`, value.Show(text))
	a.unanswered = cmp.Or(a.unanswered, err)
	return nil, err
}

// missing is nil if every question had an answer. failure is the run's, which says where the question was asked if it is about that.
func (a *answers) missing(at diag.Pos, failure string) error {
	switch {
	case a.unanswered == nil:
		return nil
	case strings.Contains(failure, a.unanswered.Error()):
		return diag.Errorf(at, "the run failed: %s", failure)
	}
	return diag.At(at, a.unanswered)
}

// idleFailures has a note for each failing answer that no command got, if it may have been meant for one that then succeeded.
func (a *answers) idleFailures() (notes []string) {
	for _, text := range value.Keys(a.byText) {
		if a.byText[text].Status != 0 && !a.used[text] && len(a.assumed) > 0 {
			notes = append(notes, fmt.Sprintf("no command matched %s, so none failed by it%s", value.Show(text), diag.Suggest(text, a.assumed)))
		}
	}
	return notes
}

// matches takes each star, of which the pattern has at least one, for any text. Unlike in a glob,
// slashes and brackets are plain, since commands are full of them.
func matches(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, found := strings.CutPrefix(text, parts[0])
	for i := 1; i < len(parts)-1 && found; i++ {
		_, text, found = strings.Cut(text, parts[i])
	}
	return found && strings.HasSuffix(text, parts[len(parts)-1])
}
