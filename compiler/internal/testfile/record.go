package testfile

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"agentd/compiler/internal/declare"
	"agentd/compiler/internal/script"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Record is what one converge of a test declared and did. It is a declare.Listener.
type Record struct {
	declare.NoListener
	// Declarations lists them all, those inside custom resources too.
	Declarations []*resource.Declaration

	// Failed is the first assertion that did not hold. Neither ignore_failure nor the option fails excuses one.
	Failed error

	types            Types
	recipes, actions []string
	last             map[string]*resource.Declaration
	// values has an entry for each declaration. It is nil until converge has evaluated its properties.
	values map[*resource.Declaration][]resource.Given
}

// Entered implements declare.Listener.
func (r *Record) Entered(recipe string) func() {
	r.recipes = append(r.recipes, recipe)
	return func() {}
}

// Declared implements declare.Listener.
func (r *Record) Declared(d *resource.Declaration, _ *script.Call, _ declare.Arguments) {
	if r.values == nil {
		r.values, r.last = map[*resource.Declaration][]resource.Given{}, map[string]*resource.Declaration{}
	}
	if _, isEdit := r.values[d]; !isEdit {
		r.Declarations, r.values[d], r.last[d.ID()] = append(r.Declarations, d), nil, d
	}
}

// Observe notes one action. values is nil if it ended before its properties were evaluated.
func (r *Record) Observe(d *resource.Declaration, action string, values []resource.Given, acted bool) {
	if _, declared := r.values[d]; declared && values != nil {
		r.values[d] = slices.Clone(values)
	}
	if acted {
		r.actions = append(r.actions, action+" "+d.ID())
	}
}

// Run is the argument of a test's function. read gives the text of a file on the host.
func (r *Record) Run(log []string, types Types, read func(path string) (string, error)) map[string]any {
	r.types = types
	file := func(path string) (any, error) {
		text, err := read(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil, nil
		}
		return text, err
	}
	return map[string]any{
		"file":     &method{`run.file("/path")`, file},
		"resource": &method{`run.resource("type[name]")`, r.resource},
		"actions":  script.ListOf(r.actions),
		"recipes":  script.ListOf(r.recipes),
		"log":      script.ListOf(log),
	}
}

func (r *Record) resource(id string) (any, error) {
	d := r.last[id]
	if d == nil {
		return nil, r.checkID(id)
	}
	fields := declare.Properties(d)
	for _, given := range d.Given {
		if given.Late && r.values[d] != nil {
			// A lazy value that came out null is not among the evaluated ones.
			fields[given.Property.Name] = nil
		}
	}
	for _, given := range r.values[d] {
		fields[given.Property.Name] = given.Value
	}
	fields["notifies"], fields["subscribes"], fields["compile_time"] = spell(d.Notifies), spell(d.Subscribes), d.CompileTime
	return fields, nil
}

// spell writes notifications as a recipe does, without the default timing.
func spell(notifications []resource.Notification) []any {
	texts := make([]any, len(notifications))
	for i, n := range notifications {
		texts[i] = strings.TrimSuffix(n.Action+" "+n.Other+" "+string(n.Timing), " "+string(resource.Delayed))
	}
	return texts
}

// method is a value.Func that takes one string.
type method struct {
	usage string
	call  func(string) (any, error)
}

func (m *method) Call(args ...any) (any, error) {
	if len(args) == 1 {
		if text, ok := value.String(args[0]); ok {
			return m.call(text)
		}
	}
	return nil, fmt.Errorf("this takes one string; call it as %s", m.usage)
}
