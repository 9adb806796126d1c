package resource

import (
	"slices"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Declaration is one resource as a recipe declared it: captured values and closures.
type Declaration struct {
	Type *Type
	Name string
	At   diag.Pos
	// Actions is never empty.
	Actions []string
	// Given holds the type's own properties, in name order.
	Given                []Given
	OnlyIf, NotIf        []Guard
	Notifies, Subscribes []Notification
	CompileTime          bool
	// Sources belongs to the cookbook whose code made the declaration.
	Sources Sources
	// Cookbook is set for a custom type. It is that of the recipe which led to the declaration.
	Cookbook string
	// Blocks, if set, lists the functions that configure() has added so far.
	Blocks func() []value.Func
	// Batch, if set, says when its delayed notifications are delivered.
	Batch *Batch
	// Occurrence counts the earlier declarations of the same ID in its collection.
	Occurrence int

	id      string
	options []Given
}

// Given is a property and the value that a declaration gave it.
type Given struct {
	Property *Property
	Value    any
	// Late values are or hold functions, which are called at converge.
	Late bool
	At   diag.Pos
}

// Guard is a command line (a string), a bool, or a value.Func that returns a bool.
type Guard struct {
	Test any
	At   diag.Pos
}

// Timing says when a notification is delivered.
type Timing string

// The timings.
const (
	Delayed     Timing = "delayed"
	Immediately Timing = "immediately"
	Before      Timing = "before"
)

// Notification is one entry of notifies or subscribes. Other is the target or the source.
type Notification struct {
	Action string
	Other  string
	Timing Timing
	At     diag.Pos
}

// ID is "type[name]".
func (d *Declaration) ID() string { return d.id }

// Declare checks everything that can be known before converge. keyAt, which may be nil,
// finds where a property was written.
func (t *Type) Declare(name string, properties map[string]any, at diag.Pos, keyAt func(string) diag.Pos) (*Declaration, error) {
	d := &Declaration{Type: t, Name: name, At: at, Actions: t.Defaults(), CompileTime: t.CompileTime, id: t.Name + "[" + name + "]"}
	if name == "" {
		return nil, diag.Errorf(at, "%s has an empty name; check the value that it is built from", t.Name)
	}
	d.Given = make([]Given, 0, len(properties))
	if t.Sensitive {
		d.options = []Given{{Property: optionSchema().byName["sensitive"], Value: true, At: at}}
	}
	return d, d.Edit(properties, at, keyAt)
}

// Edit sets more properties. Guards and notifications are added to those already there;
// null takes a property away.
func (d *Declaration) Edit(properties map[string]any, at diag.Pos, keyAt func(string) diag.Pos) error {
	// Unlike value.Keys, this keeps a few keys on the stack.
	keys := make([]string, 0, 8)
	for key := range properties {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		where := at
		if keyAt != nil {
			if found := keyAt(key); found.Line > 0 {
				where = found
			}
		}
		if err := d.set(key, properties[key], where); err != nil {
			return err
		}
	}
	return d.validate()
}

func (d *Declaration) set(key string, v any, at diag.Pos) (err error) {
	own := d.Type.schema()
	if p := own.byName[key]; p != nil {
		d.Given, err = d.give(d.Given, p, v, at)
		return err
	}
	if p := optionSchema().byName[key]; p != nil {
		d.options, err = d.give(d.options, p, v, at)
		return err
	}
	if !slices.Contains(controls, key) {
		known := slices.Concat(value.Keys(own.byName), CommonProperties())
		return diag.Errorf(at, "%s has no property %q%s", d.Type.Name, key, d.hint(key, known))
	}
	if v == nil {
		return nil
	}
	return d.setControl(key, v, at)
}

func (d *Declaration) hint(key string, known []string) string {
	chef := ""
	if d.Type.Body == nil {
		chef = chefPropertyHint(key)
	}
	if hint := diag.Suggest(key, known); hint != "" {
		return hint + chef
	}
	return chef + "; its own are: " + strings.Join(value.Keys(d.Type.schema().byName), ", ")
}

func (d *Declaration) give(list []Given, p *Property, v any, at diag.Pos) ([]Given, error) {
	list = slices.DeleteFunc(list, func(g Given) bool { return g.Property == p })
	if v == nil && !p.TakesNull {
		return list, nil
	}
	given := Given{Property: p, Value: v, At: at, Late: !p.IsFunction && value.IsLate(v)}
	if !given.Late {
		var err error
		if given.Value, err = d.accept(p, v, at); err != nil {
			return nil, err
		}
	}
	return append(list, given), nil
}

// accept coerces and checks a value.
func (d *Declaration) accept(p *Property, v any, at diag.Pos) (any, error) {
	v, err := p.Coerced(v)
	if err != nil {
		return nil, diag.Errorf(at, "%s: %s cannot be coerced: %w", d.ID(), p.Name, err)
	} else if v == nil {
		return nil, nil
	}
	if err := p.Allows(v); err != nil {
		return nil, diag.Errorf(at, "%s: %s %w", d.ID(), p.Name, err)
	}
	return v, nil
}

// Needs is the error for a property that an action requires and the declaration lacks.
func (d *Declaration) Needs(p *Property, action string) error {
	return diag.Errorf(d.At, "%s needs the property %q for the action %s", d.ID(), p.Name, action)
}

func (d *Declaration) validate() error {
	late := slices.ContainsFunc(d.Given, func(g Given) bool { return g.Late })
	if !late && d.Type.schema().validates {
		_, err := d.Resolve()
		return err
	}
	for _, p := range d.Type.schema().implied {
		if find(d.Given, p) != nil {
			continue
		}
		if _, err := d.implied(p); err != nil {
			return err
		}
		for _, action := range p.RequiredBy {
			if slices.Contains(d.Actions, action) && p.Default == nil && !p.IsName {
				return d.Needs(p, action)
			}
		}
	}
	return nil
}

// implied is the value of a property that was not given.
func (d *Declaration) implied(p *Property) (any, error) {
	switch {
	case p.IsName:
		return d.accept(p, d.Name, d.At)
	case p.Required && p.Default == nil:
		return nil, diag.Errorf(d.At, "%s needs the property %q", d.ID(), p.Name)
	case p.Coerce != nil && !value.IsLate(p.Default):
		return d.accept(p, p.Default, d.At)
	}
	return p.Default, nil
}

func find(list []Given, p *Property) *Given {
	for i := range list {
		if list[i].Property == p {
			return &list[i]
		}
	}
	return nil
}

// NameIsPath reports whether the name stands for the managed path.
func (d *Declaration) NameIsPath() bool {
	p := d.Type.schema().path
	return p != nil && p.IsName && find(d.Given, p) == nil
}

// PlainPath is the managed path, or "" if there is none or it is lazy.
func (d *Declaration) PlainPath() string {
	if d.NameIsPath() {
		return d.Name
	}
	if given := find(d.Given, d.Type.schema().path); given != nil {
		path, _ := value.String(given.Value)
		return path
	}
	return ""
}

// IsLate reports whether any property or guard is a closure.
func (d *Declaration) IsLate() bool {
	isFunction := func(g Guard) bool { return value.IsLate(g.Test) }
	return slices.ContainsFunc(d.Given, func(g Given) bool { return g.Late }) ||
		slices.ContainsFunc(d.OnlyIf, isFunction) || slices.ContainsFunc(d.NotIf, isFunction)
}
