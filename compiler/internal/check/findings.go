package check

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// The rules beside package flow's. docs/check.md describes them all.
const (
	ruleSyntax    = "syntax"
	ruleName      = "name"
	ruleProperty  = "property"
	ruleAction    = "action"
	ruleRecipe    = "recipe"
	ruleImport    = "import"
	ruleSource    = "source"
	ruleTemplate  = "template"
	ruleResource  = "resource"
	ruleData      = "data"
	ruleAttribute = "attribute"
	ruleFacts     = "facts"
	ruleTest      = "test"

	ruleInterpolation = "interpolation"
	ruleUnported      = "unported"
	ruleRuby          = "ruby-file"
	ruleDefault       = "default"
)

// advisoryRules find what does not stop a run. Every new rule belongs here, so that a repo which could
// be published before the rule existed still can.
func advisoryRules() []string {
	return []string{ruleFacts, ruleAttribute, ruleTest, ruleInterpolation, ruleUnported, ruleRuby, ruleDefault}
}

func rules() []string {
	return append(advisoryRules(),
		ruleSyntax, ruleName, ruleProperty, ruleAction, ruleRecipe, ruleImport, ruleSource, ruleTemplate, ruleResource, ruleData,
		flow.LateRead, flow.EarlyRead, flow.EarlyProperty, flow.EarlyFile,
	)
}

// Finding is one mistake. Other and Fix are set only for a confusion of phase.
type Finding struct {
	Place
	Other              *Place
	Rule, Message, Fix string
}

// IsAdvisory reports whether the finding is only a warning to the commands that ship a repo.
func (f Finding) IsAdvisory() bool { return slices.Contains(advisoryRules(), f.Rule) }

// Place is a line of a file. Line and Column are zero when they are not known.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	Text   string `json:"text"`
}

func placed(at diag.Pos, err error) *diag.Error {
	if own, ok := errors.AsType[*diag.Error](err); ok {
		return own
	}
	return &diag.Error{Pos: at, Err: err}
}

// report keeps an error, which may be nil. It is placed at at unless it has a position.
func (k *checker) report(rule string, at diag.Pos, err error) {
	if err == nil {
		return
	}
	if _, unported := errors.AsType[*value.UnportedError](err); unported {
		rule = ruleUnported
	}
	if own := placed(at, err); !k.silenced(rule, own.Pos) {
		k.findings = append(k.findings, Finding{Rule: rule, Place: k.place(own.Pos), Message: k.Secrets.Message(own.Err.Error())})
	}
}

func (k *checker) reportConfusion(c flow.Confusion) {
	if !k.silenced(c.Rule, c.At) && !k.silenced(c.Rule, c.Other) {
		k.findings = append(k.findings, Finding{
			Rule: c.Rule, Place: k.place(c.At), Message: k.Secrets.Text(c.Message), Other: new(k.place(c.Other)), Fix: c.Fix,
		})
	}
}

func (k *checker) place(at diag.Pos) Place {
	const longestQuoted = 400
	p := Place{File: at.File, Line: at.Line, Column: at.Column}
	if line := k.line(at.File, at.Line); len(line) <= longestQuoted {
		p.Text = k.Secrets.Text(line)
	}
	return p
}

// line is "" where there is none. A script's text is known by now; other files are read from the repo.
func (k *checker) line(file string, number int) string {
	if _, known := k.texts[file]; !known && number > 0 {
		data, _ := cookbook.ReadLimited(os.DirFS(k.Folder), filepath.ToSlash(file))
		data, _ = document.Text(file, data)
		k.remember(file, string(data))
	}
	if lines := k.texts[file]; number > 0 && number <= len(lines) {
		return strings.TrimSuffix(lines[number-1], "\r")
	}
	return ""
}

func (k *checker) remember(file, text string) {
	if k.texts[file] == nil {
		k.texts[file] = strings.Split(text, "\n")
	}
}

// silenced looks for agent:ignore in a comment on a line, or alone on the line above.
func (k *checker) silenced(rule string, at diag.Pos) bool {
	if _, ok := ignores(k.line(at.File, at.Line), rule); ok {
		return true
	}
	code, ok := ignores(k.line(at.File, at.Line-1), rule)
	return ok && strings.Trim(code, " \t{") == ""
}

// ignores reports whether a line's comment covers a rule, and returns what is before the comment.
func ignores(line, rule string) (code string, ok bool) {
	before, after, found := strings.Cut(line, "agent:ignore")
	before = strings.TrimRight(before, " \t")
	if code = strings.TrimRight(before, "/#"); !found || code == before {
		return "", false
	}
	words := strings.FieldsFunc(after, func(r rune) bool { return strings.ContainsRune(" \t,:", r) })
	named := 0
	for named < len(words) && slices.Contains(rules(), words[named]) {
		named++
	}
	if named > 0 {
		return code, slices.Contains(words[:named], rule)
	}
	// Other words give a reason, but a misspelt rule must not silence every rule.
	return code, len(words) == 0 || diag.Suggest(words[0], rules()) == "" || len(words) > 1 && !strings.Contains(words[0], "-")
}

// sorted lists each finding once, though many walks may have led to it.
func (k *checker) sorted() []Finding {
	order := func(a, b Finding) int {
		sameSpot := cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
		if a.Other != nil && b.Other != nil {
			return cmp.Or(sameSpot, cmp.Compare(a.Rule, b.Rule))
		}
		return cmp.Or(sameSpot, cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(k.findings, order)
	return slices.CompactFunc(append([]Finding{}, k.findings...), func(a, b Finding) bool { return order(a, b) == 0 })
}
