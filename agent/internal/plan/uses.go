package plan

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	// hostText finds a call that gives a text from the host. The two answers of exists are both tried anyway.
	hostText    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b(shell|read_file|glob|lookup|query|q|now)\(`) })
	standInText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(hostText().String() + `|\bsecret\(`) })
	property    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+):([^=,][^,]*)`) })
	assignment  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(\w+)\s*:?=[^=]`) })
	// condition finds what a branch or loop tests: after a keyword, before a question mark, or in a comparison.
	condition = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(if|elif|for)\b[^{%]*|\b(only|not)_if\b.*|[\w.]+(\([^()]*\))?[\w.]*\s\?\s|[\w.()\[\] ]+[=!<>]=[\w.() ]+`)
	})
	word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+`) })
	// variable also finds a key, with its dot, which is no variable's name.
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.?\w+`) })
	// token finds a comment, which has no group, a string or a number.
	token = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|\{#.*?#\}|"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|` + "`([^`]*)`" + `|\b(\d+)\b`)
	})
)

// use is a line of a script or template that seems to use the result of some call, directly or by way of variables.
type use struct {
	number int
	text   string
	// decides means that it branches or loops on the result. properties lists those to which it gives the result.
	decides    bool
	properties []string
}

func (u use) inProperty(name string) bool { return slices.Contains(u.properties, name) }

// usesOf reads the text only, and does not run it. It guides the trials, and settles no difference.
func usesOf(call *regexp.Regexp, text string) (uses []use) {
	if !call.MatchString(text) {
		return nil
	}
	holdsResult := map[string]bool{}
	usesResult := func(code string) bool {
		return call.MatchString(code) || slices.ContainsFunc(variable().FindAllString(code, -1), func(name string) bool { return holdsResult[name] })
	}
	for i, line := range strings.Split(text, "\n") {
		code := token().ReplaceAllString(line, " ")
		if !usesResult(code) {
			continue
		}
		for _, assigned := range assignment().FindAllStringSubmatch(code, -1) {
			holdsResult[assigned[1]] = true
		}
		u := use{number: i + 1, text: line, decides: slices.ContainsFunc(condition().FindAllString(code, -1), usesResult)}
		for _, given := range property().FindAllStringSubmatch(code, -1) {
			if usesResult(given[2]) {
				u.properties = append(u.properties, given[1])
			}
		}
		uses = append(uses, u)
	}
	return uses
}

// decisions lists the lines that branch on a text from the host.
func decisions(text string) []use {
	return keep(usesOf(hostText(), text), func(u use) bool { return u.decides })
}

func literalsOf(text string) (literals []string) {
	for _, match := range token().FindAllStringSubmatch(text, -1) {
		if literal := strings.Join(match[1:], ""); literal != "" {
			literals = append(literals, literal)
		}
	}
	return literals
}
