// Package jinja renders Jinja2 templates with trim_blocks, keep_trailing_newline and
// StrictUndefined, or as Ansible does. Package syntax parses them, package py gives values Python's behaviour, package
// filters holds the filters and tests, and this package walks the tree.
package jinja

import (
	"errors"
	"fmt"
	"io/fs"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/value"
)

const (
	// maxCalls is how deep macros, includes, blocks and renders started by a Function may nest.
	maxCalls = 200
	// largestKeptBuffer stops one huge file from pinning its memory.
	largestKeptBuffer = 1 << 20
)

// Loader returns a template's display name (for errors) and text. from is the display name of
// the including template, "" at the top. A missing template wraps fs.ErrNotExist.
type Loader func(name, from string) (display string, text []byte, err error)

// Object is a map whose entries are fetched on demand. Get may return another Object or any
// value that package value defines.
type Object = py.Object

// Function is a global such as lookup or query. variables gives the names visible at the call,
// as plain values; Objects are left out.
type Function = func(args []any, kwargs map[string]any, variables func() map[string]any) (any, error)

// Engine renders templates and caches them once parsed. It is for one goroutine, and a Function
// may call it again.
type Engine struct {
	// Cache may be replaced by one that other Engines of the goroutine use.
	Cache Cache
	// Library, if set, gives a member of a cookbook's library to ruby.library, or calls it with args.
	Library func(library, name string, args []any) (any, error)
	// Attributes, if set, gives the node's attributes without counting as a read of them.
	Attributes func() map[string]any
	// spare is an output buffer that no render is using.
	spare []byte
	// calls and meter count across renders that start one another.
	calls int
	meter py.Meter
	// secrets is nil unless WatchSecrets was called.
	secrets *redact.Redactor

	warn        func(diag.Pos, string)
	warnedNodes map[spot]bool
	warnedLines map[diag.Pos]bool
	// warnedTemplates holds those that seemed to be written for Ansible.
	warnedTemplates map[string]bool
}

// Cache holds parsed templates.
type Cache map[cacheKey]cached

type cacheKey struct {
	display string
	options syntax.Options
	// value is the text of a string in a vars file, since one line may hold several.
	value string
}

type cached struct {
	text     string
	template *syntax.Template
}

// NewEngine returns an Engine with an empty cache. A render stops when watch says so.
func NewEngine(watch *limit.Watch, warn func(at diag.Pos, text string)) *Engine {
	return &Engine{
		Cache: Cache{}, meter: py.Meter{Watch: watch},
		warn: warn, warnedNodes: map[spot]bool{}, warnedLines: map[diag.Pos]bool{}, warnedTemplates: map[string]bool{},
	}
}

// Render returns the output of the template name. globals holds Objects, Functions and values;
// variables outrank them. Neither is changed. An error of load for name itself is returned as it
// is, for the caller to place; any other is a *diag.Error.
func (e *Engine) Render(load Loader, name string, variables, globals map[string]any) (string, error) {
	return e.RenderWith(Options{}, load, name, variables, globals)
}

// top loads the template that a resource names. It returns the Loader for what that includes.
func (e *Engine) top(o Options, load Loader, name string) (*syntax.Template, Loader, error) {
	options := syntax.Options{Settings: syntax.Default}
	if o.Ansible {
		options, load = syntax.Options{Settings: syntax.Ansible, Header: true}, AsRole(load, name)
	}
	t, err := e.template(load, name, "", options)
	return t, load, err
}

// RenderWith is Render with options.
func (e *Engine) RenderWith(o Options, load Loader, name string, variables, globals map[string]any) (string, error) {
	t, load, err := e.top(o, load, name)
	if err != nil {
		return "", err
	}
	if e.calls == 0 {
		e.meter = py.Meter{Watch: e.meter.Watch}
		e.meter.Watch.Begin()
	}
	if err := e.enter(); err != nil {
		return "", diag.At(diag.Pos{File: t.Name}, err)
	}
	defer e.leave()
	r := &render{Engine: e, load: load, globals: globals, out: e.spare[:0], ansible: o.Ansible, overlaid: t.HasHeader, isFile: true}
	if o.Ansible || o.Defaults != nil {
		r.vars = newVariables(o, variables)
	}
	defer func(was bool) { e.meter.Ansible = was }(e.meter.Ansible)
	e.spare, e.meter.Ansible = nil, o.Ansible
	r.top, r.given = t, variables
	r.warnOfHeader()
	p := &page{variables: variables, seesVariables: true, ancestry: []*syntax.Template{t}}
	if err := p.run(r, nil, 0); err != nil {
		return "", err
	}
	if cap(r.out) <= largestKeptBuffer {
		e.spare = r.out
	}
	if o.Ansible {
		return t.WithFinalNewlines(string(r.out)), nil
	}
	return string(r.out), nil
}

// Check parses the template name and those that it includes, imports or extends by a literal
// name. It finds syntax errors, unknown tags, filters and tests, and missing templates.
func (e *Engine) Check(load Loader, name string) error { return e.CheckWith(Options{}, load, name) }

// CheckWith is Check in the dialect that the options choose.
func (e *Engine) CheckWith(o Options, load Loader, name string) error {
	t, load, err := e.top(o, load, name)
	if err != nil {
		return err
	}
	return e.checkReferences(load, t, map[string]bool{})
}

// Unported returns the error that each call of unported in the template name would give. It is nil if Check fails to parse that.
func (e *Engine) Unported(load Loader, name string) (errs []error) {
	t, _, err := e.top(Options{}, load, name)
	if err != nil {
		return nil
	}
	for _, call := range t.Unported {
		texts := [2]string{"…", "…"}
		for i, argument := range call.Arguments[:min(len(texts), len(call.Arguments))] {
			if literal, ok := argument.Value.(*syntax.Literal); ok {
				texts[i] = fmt.Sprint(literal.Value)
			}
		}
		errs = append(errs, diag.At(t.Position(call.At), &value.UnportedError{Reason: texts[0], Text: texts[1]}))
	}
	return errs
}

func (e *Engine) checkReferences(load Loader, t *syntax.Template, seen map[string]bool) error {
	if seen[t.Name] {
		return nil
	}
	seen[t.Name] = true
	if len(t.Unknown) > 0 {
		return t.Place(t.Unknown[0].At, t.Unknown[0].Err)
	}
	if err := e.enter(); err != nil {
		return diag.At(diag.Pos{File: t.Name}, err)
	}
	defer e.leave()
	for _, reference := range t.References {
		names, literal := literalNames(reference.Template)
		if !literal {
			continue
		}
		other, err := e.firstTemplate(load, names, t, reference.IgnoreMissing)
		if other != nil {
			err = e.checkReferences(load, other, seen)
		}
		if err != nil {
			return t.Place(reference.At, err)
		}
	}
	return nil
}

func literalNames(expr syntax.Expr) (names []any, literal bool) {
	items := []syntax.Expr{expr}
	if list, ok := expr.(*syntax.List); ok {
		items = list.Items
	}
	for _, item := range items {
		name, ok := item.(*syntax.Literal)
		if !ok {
			return nil, false
		}
		names = append(names, name.Value)
	}
	return names, true
}

func (e *Engine) template(load Loader, name, from string, o syntax.Options) (*syntax.Template, error) {
	display, text, err := load(name, from)
	if err != nil {
		return nil, err
	}
	if entry, found := e.Cache[cacheKey{display: display, options: o}]; found && entry.text == string(text) {
		return entry.template, nil
	}
	return e.parse(display, string(text), o)
}

func (e *Engine) parse(display, text string, o syntax.Options) (*syntax.Template, error) {
	key := cacheKey{display: display, options: o}
	if o.Value.File != "" {
		key.value = text
	}
	if entry, found := e.Cache[key]; found && entry.text == text {
		return entry.template, nil
	}
	t, err := syntax.ParseWith(display, text, o)
	if err == nil {
		e.Cache[key] = cached{text, t}
	}
	return t, err
}

// firstTemplate loads the first of names that exists. With mayBeMissing it can return nil.
func (e *Engine) firstTemplate(load Loader, names []any, from *syntax.Template, mayBeMissing bool) (*syntax.Template, error) {
	var missing []error
	for _, v := range names {
		name, ok := py.Text(v)
		if !ok {
			return nil, py.Mismatch("the name of a template", v)
		}
		t, err := e.template(load, name, from.Name, syntax.Options{Settings: from.Settings})
		if !errors.Is(err, fs.ErrNotExist) {
			return t, err
		}
		missing = append(missing, err)
	}
	switch {
	case mayBeMissing:
		return nil, nil
	case len(names) == 0:
		return nil, errors.New("the list of templates is empty; add a name, or ignore missing")
	}
	return nil, errors.Join(missing...)
}

func (e *Engine) enter() error {
	if e.calls >= maxCalls {
		return fmt.Errorf("macros and templates call one another more than %d deep; look for a recursion that never ends", maxCalls)
	}
	if err := e.meter.Spend(1); err != nil {
		return err
	}
	e.calls++
	return nil
}

func (e *Engine) leave() { e.calls-- }
