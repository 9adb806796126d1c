package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/event"
	"agentd/converger/value"
)

// These bound the trials of one node.
const (
	mostFlipped  = 12
	mostLiterals = 12
)

// trials surveys both versions with each of several guesses at what the host would answer.
func (c *comparison) trials(first pair) []pair {
	first = c.settle(first)
	all := []pair{first}
	if len(first.from.hostCalls)+len(first.to.hostCalls) == 0 {
		return all
	}
	all = append(all, c.try(trial{opposite: true}))
	if calls := callsToFlip(all); len(calls) > 1 {
		for _, call := range calls[:min(len(calls), mostFlipped)] {
			// Another answer cannot matter to a call that is never made.
			if slices.Contains(first.from.hostCalls, call) || slices.Contains(first.to.hostCalls, call) {
				all = append(all, c.try(trial{flipped: call}))
			}
		}
	}
	literals := likelyAnswers(slices.Concat(all[0].texts(), all[1].texts()))
	for _, literal := range literals[:min(len(literals), mostLiterals)] {
		all = append(all, c.try(trial{literal: &literal}))
	}
	return all
}

// callsToFlip puts first the calls that only one version makes, since the edit is about those.
func callsToFlip(trials []pair) []string {
	const inFrom, inTo = 1, 2
	versions := map[string]int{}
	for _, p := range trials {
		for _, call := range p.from.hostCalls {
			versions[call] |= inFrom
		}
		for _, call := range p.to.hostCalls {
			versions[call] |= inTo
		}
	}
	calls := value.Keys(versions)
	slices.SortStableFunc(calls, func(a, b string) int { return versions[a] - versions[b] })
	return calls
}

// likelyAnswers lists the texts with which recipes compare the host's answers, and the empty one.
func likelyAnswers(texts []string) []string {
	answers := []string{""}
	add := func(answer string) {
		if !slices.Contains(answers, answer) {
			answers = append(answers, answer)
		}
	}
	for i, text := range texts {
		if slices.Contains(texts[:i], text) {
			continue
		}
		for _, u := range decisions(text) {
			for _, literal := range literalsOf(u.text) {
				if unquoted, err := strconv.Unquote(`"` + literal + `"`); err == nil {
					literal = unquoted
				}
				add(literal)
				if n, err := strconv.Atoi(literal); err == nil {
					add(strconv.Itoa(n + 1))
				}
			}
		}
	}
	return answers
}

// unreached reports each script that branches on the host's answers, and whose literals were edited without any
// effect in the trials. The edit may be in a branch that no trial took.
func unreached(p pair, found []*Change) (changes []*Change) {
	if len(p.to.hostCalls) == 0 {
		return nil
	}
	before, after := p.from.texts(), p.to.texts()
	for _, name := range value.Keys(after) {
		isCause := func(c *Change) bool {
			return slices.ContainsFunc(c.Causes, func(cause event.Cause) bool { return cause.Name == name })
		}
		old, text := before[name], after[name]
		if old == "" || old == text || len(decisions(text)) == 0 || slices.ContainsFunc(found, isCause) {
			continue
		}
		kind := event.CauseRecipe
		if !strings.HasSuffix(name, ".tengo") {
			kind = event.CauseSource
		}
		// All of a template's text is literal.
		if kind == event.CauseRecipe && slices.Equal(slices.Sorted(slices.Values(literalsOf(old))), slices.Sorted(slices.Values(literalsOf(text)))) ||
			kind == event.CauseSource && templateComment().ReplaceAllString(old, "") == templateComment().ReplaceAllString(text, "") {
			continue
		}
		changes = append(changes, &Change{
			Resource: string(kind) + "[" + name + "]", Kind: Unknown, Causes: []event.Cause{{Kind: kind, Name: name, At: name}},
			Note: "it branches on what the host answers, and the edit had no effect in the branches that the plan tried",
		})
	}
	return changes
}

var templateComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)\{#.*?#\}\n?`) })
