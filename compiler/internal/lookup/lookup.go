// Package lookup holds the built-in lookups, which carry Ansible's names and options. It knows
// neither scripts nor the input log.
package lookup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"agentd/converger/command"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Call is one use of a built-in lookup, with all that it may reach.
type Call struct {
	Terms   []any
	Options map[string]any

	Context context.Context
	Secrets *redact.Redactor
	// System, Output and the folders are not set for a lookup whose Source is Run.
	System resource.System
	// Folders are where a relative file name is looked for, the first first.
	Folders        []Folder
	Repo, StateDir string
	DryRun         bool

	// Output runs a command, and fails unless it exits with 0.
	Output func(command.Command) (string, error)
	// Render and Variable see the caller's variables. extra outranks them.
	Render   func(template string, extra map[string]any) (string, error)
	Variable func(name string) (v any, found bool, err error)
}

// Source is what a lookup's result depends on, apart from its arguments.
type Source int

const (
	// Run is the variables, attributes and templates of the run.
	Run Source = iota
	// Host is the machine, or a server.
	Host
	// Files is the machine and Call.Folders.
	Files
)

// Builtin is a lookup that comes with the agent.
type Builtin struct {
	Source Source
	Find   func(*Call) ([]any, error)
}

// Builtins returns the lookups by name.
func Builtins() map[string]Builtin {
	return map[string]Builtin{
		"community.general.flattened": {Run, onTerms(flattened)},

		"csvfile":     {Files, csvfile},
		"dict":        {Run, dict},
		"env":         {Host, env},
		"file":        {Files, file},
		"fileglob":    {Files, fileglob},
		"first_found": {Files, firstFound},
		"flattened":   {Run, onTerms(flattened)},
		"items":       {Run, onTerms(items)},
		"list":        {Run, onTerms(list)},
		"nested":      {Run, onTerms(nested)},
		"sequence":    {Run, sequence},
		"subelements": {Run, onTerms(subelements)},
		"together":    {Run, onTerms(together)},
		"ini":         {Files, ini},
		"lines":       {Host, lines},
		"password":    {Host, password},
		"pipe":        {Host, pipe},
		"template":    {Run, template},
		"url":         {Host, fetchURL},
		"vars":        {Run, vars},
	}
}

// IsSlow reports whether the built-in lookup of that name starts a process or asks a server.
func IsSlow(name string) bool { return name == "pipe" || name == "lines" || name == "url" }

// Misuse is a mistake in the call itself, which the option errors does not excuse.
type Misuse struct{ Err error }

func (m Misuse) Error() string { return m.Err.Error() }
func (m Misuse) Unwrap() error { return m.Err }

func misuse(format string, args ...any) error { return Misuse{fmt.Errorf(format, args...)} }

// Join turns what query gives into what lookup gives: one item as it is, and several strings with
// commas between them. Any other list stays a list.
func Join(items []any) any {
	if len(items) == 1 {
		return items[0]
	}
	texts := make([]string, len(items))
	isText := false
	for i, item := range items {
		if texts[i], isText = value.String(item); !isText {
			break
		}
	}
	if !isText {
		return items
	}
	return strings.Join(texts, ",")
}

// eachTerm is the usual lookup: it asks find about each term, a text, and joins the answers.
func eachTerm[O any](c *Call, find func(term string, options O) ([]any, error)) ([]any, error) {
	options, err := decode[O](c.Options)
	if err != nil {
		return nil, err
	}
	terms, err := texts(c.Terms)
	found := []any{}
	for i := 0; i < len(terms) && err == nil; i++ {
		var items []any
		items, err = find(terms[i], options)
		found = append(found, items...)
	}
	return found, err
}

// texts flattens lists of terms.
func texts(terms []any) (flat []string, err error) {
	for _, term := range terms {
		if list, isList := term.([]any); isList {
			inner, err := texts(list)
			if err != nil {
				return nil, err
			}
			flat = append(flat, inner...)
		} else if text, ok := value.Scalar(term); ok {
			flat = append(flat, text)
		} else {
			return nil, misuse("a term %w", resource.Mismatch("a string", term))
		}
	}
	return flat, nil
}

// decode leaves out default, which every lookup takes.
func decode[O any](given map[string]any) (O, error) {
	given = maps.Clone(given)
	delete(given, "default")
	options, err := resource.DecodeOptions[O]("it", given)
	if err != nil {
		return options, Misuse{errors.New(strings.TrimPrefix(err.Error(), "it: "))}
	}
	return options, nil
}

// orDefault answers for a term that names nothing: with the option default, else with err.
func (c *Call) orDefault(err error) ([]any, error) {
	if fallback, given := c.Options["default"]; given {
		return []any{fallback}, nil
	}
	return nil, err
}

const maxLines = 1_000_000

func splitLines(text string) ([]any, error) {
	if strings.Count(text, "\n") > maxLines {
		return nil, fmt.Errorf("there are more than %d lines; ask for fewer", maxLines)
	}
	var items []any
	for line := range strings.Lines(text) {
		items = append(items, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
	}
	return items, nil
}
