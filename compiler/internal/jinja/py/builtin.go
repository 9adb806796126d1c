package py

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/diag"
)

// Run is the body of a Builtin.
type Run func(subject any, args *Args) (any, error)

// OnItems makes a Run that works on the items of its subject. run must not change them.
func OnItems(run func(items []any, a *Args) (any, error)) Run {
	return func(subject any, a *Args) (any, error) {
		items, err := Items(subject)
		if err != nil {
			return nil, err
		}
		return run(items, a)
	}
}

// Builtin is a filter, test, method or global function.
type Builtin struct {
	Name string
	// TakesUndefined lets an undefined subject or argument through.
	TakesUndefined bool
	// Instant says that the work does not grow with the size of the subject.
	Instant bool

	run                        Run
	parameters, takeNone       []string
	required, positional       int
	anyPositional, anyKeywords bool
}

// Table holds builtins by name.
type Table map[string]*Builtin

// Add defines a builtin from a signature such as "replace old new count?": the name, with aliases
// after "|", then the parameters. "?" marks an optional one, and "??" one for which none is as
// good as leaving it out. "*" and "**" admit further positional and named arguments. Parameters
// after "*" can only be given by name.
func (t Table) Add(signature string, run Run) *Builtin {
	words := strings.Fields(signature)
	names := strings.Split(words[0], "|")
	b := &Builtin{Name: names[0], run: run}
	for _, word := range words[1:] {
		switch name, optional := strings.CutSuffix(word, "?"); word {
		case "*":
			b.anyPositional = true
		case "**":
			b.anyKeywords = true
		default:
			if bare, takesNone := strings.CutSuffix(name, "?"); takesNone {
				name, b.takeNone = bare, append(b.takeNone, bare)
			}
			if b.parameters = append(b.parameters, name); !optional {
				b.required++
			}
			if !b.anyPositional {
				b.positional++
			}
		}
	}
	for _, name := range names {
		t[name] = b
	}
	return b
}

// Apply checks the arguments against the signature and runs the builtin.
func (b *Builtin) Apply(subject any, args *Args) (any, error) {
	if err := cmp.Or(b.check(subject, args), args.Meter.Visit(1+len(args.Positional)+len(args.Keywords))); err != nil {
		return nil, err
	}
	args.builtin, args.err = b, nil
	wroteNone := args.Meter.WroteNone
	result, err := b.run(subject, args)
	switch result.(type) {
	case bool, int64:
		// The text was only tested or counted.
		args.Meter.WroteNone = wroteNone
	}
	if err = cmp.Or(args.err, err); err != nil {
		return nil, fmt.Errorf("%s: %w", b.Name, err)
	}
	return result, nil
}

func (b *Builtin) check(subject any, args *Args) error {
	if len(args.Positional) > b.positional && !b.anyPositional {
		return fmt.Errorf("%s(%s) cannot take %d arguments", b.Name, strings.Join(b.parameters, ", "), len(args.Positional))
	}
	for _, keyword := range args.Keywords {
		switch i := slices.Index(b.parameters, keyword.Name); {
		case i < 0 && !b.anyKeywords:
			return fmt.Errorf("%s has no argument %q%s", b.Name, keyword.Name, diag.SuggestOrList(keyword.Name, b.parameters))
		case i >= 0 && i < min(b.positional, len(args.Positional)):
			return fmt.Errorf("%s is given its argument %q twice", b.Name, keyword.Name)
		}
	}
	for _, name := range b.parameters[min(len(args.Positional), b.required):b.required] {
		if _, given := args.Keyword(name); !given {
			return fmt.Errorf("%s needs the argument %q", b.Name, name)
		}
	}
	if b.TakesUndefined {
		return nil
	}
	err := Defined(subject)
	for _, v := range args.Positional {
		err = cmp.Or(err, Defined(v))
	}
	for _, keyword := range args.Keywords {
		err = cmp.Or(err, Defined(keyword.Value))
	}
	return err
}

// Method is a Builtin bound to its subject.
type Method struct {
	Builtin *Builtin
	Subject any
}

// Kind implements Opaque.
func (m *Method) Kind() string { return "the function " + m.Builtin.Name }

// Invoke implements Callable.
func (m *Method) Invoke(args *Args) (any, error) { return m.Builtin.Apply(m.Subject, args) }

// Keyword is an argument given by name.
type Keyword struct {
	Name  string
	Value any
}

// Args are the arguments of a call. Its getters take a parameter's name and a fallback. One that
// meets the wrong type returns the fallback and makes Apply fail, so a builtin need not check.
type Args struct {
	Positional []any
	Keywords   []Keyword
	Meter      *Meter
	builtin    *Builtin
	err        error
}

// Keyword returns the argument that was given under name.
func (a *Args) Keyword(name string) (v any, given bool) {
	for _, keyword := range a.Keywords {
		if keyword.Name == name {
			return keyword.Value, true
		}
	}
	return nil, false
}

// KeywordEntries returns the named arguments as entries of a map.
func (a *Args) KeywordEntries() []Entry {
	entries := make([]Entry, len(a.Keywords))
	for i, keyword := range a.Keywords {
		entries[i] = Entry{keyword.Name, keyword.Value}
	}
	return entries
}

// Rest returns the positional arguments beyond the named parameters.
func (a *Args) Rest() []any {
	return a.Positional[min(a.builtin.positional, len(a.Positional)):]
}

// Given returns an argument, however it was passed.
func (a *Args) Given(name string) (v any, given bool) {
	if i := slices.Index(a.builtin.parameters, name); i >= 0 && i < min(a.builtin.positional, len(a.Positional)) {
		return a.Positional[i], true
	}
	return a.Keyword(name)
}

// Value returns an argument, or none.
func (a *Args) Value(name string) any { return a.ValueOr(name, nil) }

// ValueOr returns an argument of any type.
func (a *Args) ValueOr(name string, fallback any) any {
	if v, given := a.Given(name); given {
		return v
	}
	return fallback
}

func typed[T any](a *Args, name string, fallback T, kind string, convert func(any) (T, bool)) T {
	v, given := a.Given(name)
	if converted, ok := convert(v); ok {
		return converted
	}
	if given && (v != nil || !slices.Contains(a.builtin.takeNone, name)) {
		a.err = cmp.Or(a.err, Mismatch(kind+" as "+name, v))
	}
	return fallback
}

// Text returns a string argument.
func (a *Args) Text(name, fallback string) string { return typed(a, name, fallback, "a string", Text) }

// Int returns an int argument.
func (a *Args) Int(name string, fallback int) int {
	return int(typed(a, name, int64(fallback), "an int", Int))
}

// Count returns an int argument that says how much to produce, and so is bounded. It is never negative.
func (a *Args) Count(name string, fallback int) int {
	n := a.Int(name, fallback)
	if n > MaxItems {
		a.err = cmp.Or(a.err, fmt.Errorf("%s cannot be more than %d", name, MaxItems))
		return fallback
	}
	return max(n, 0)
}

// Bool returns the truth of an argument.
func (a *Args) Bool(name string, fallback bool) bool {
	truth, err := Truth(a.ValueOr(name, fallback))
	a.err = cmp.Or(a.err, err)
	return truth
}

// Str returns an argument as it would print.
func (a *Args) Str(name, fallback string) string {
	v, given := a.Given(name)
	if !given {
		return fallback
	}
	text, err := a.Meter.Str(v)
	a.err = cmp.Or(a.err, err)
	return text
}
