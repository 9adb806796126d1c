// Package resource is the contract between the compiler, the engine and the resource types:
// schemas, declarations and steps.
package resource

import (
	"fmt"
	"slices"
	"sync"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Type is a kind of resource. Validation, dry runs, history and the reference pages derive from it.
type Type struct {
	Name        string
	Description string
	// Example is a recipe that uses the type.
	Example string
	// Actions lists the default first. Every type also has "nothing".
	Actions []Action
	// DefaultActions is set if a declaration takes several by default. CompileTime is the default of that property.
	DefaultActions []string
	CompileTime    bool
	// Sensitive is the default of that option.
	Sensitive bool
	// Imperative types act whenever their guards allow, as execute does.
	Imperative bool
	// Positional names a function property that may be given as a bare argument: block(name, func).
	Positional string
	// DefaultName, if set, lets a recipe leave the name out: apt_update().
	DefaultName string
	// ListName names the property that takes a list given as the name: package(["a", "b"]) is package[a, b].
	ListName string
	// Replayed types only run recipe code, which may assign variables. Their steps are applied
	// again, without a host, when a change is explained.
	Replayed bool
	// Body is set for a custom type. It runs an action, which declares further resources.
	Body func(d *Declaration, action string, values []Given, into Declarer) error
	// Atomic is for a Body whose files all go back if it fails, or the commands in its property verify do.
	Atomic bool
	// Peek says what the action create will read, so that the engine may do so ahead of its turn.
	Peek Peek

	schema func() *schema
}

// Peek is what a type reads of its path.
type Peek int

// The kinds of Peek.
const (
	NoPeek Peek = iota
	PeekAtEntry
	PeekAtContent
	// PeekAtGivenContent is PeekAtContent if the property content is given, and else PeekAtEntry.
	PeekAtGivenContent
)

// Declarer receives the resources that a custom action declares.
type Declarer interface {
	// Declare converges the resource before it returns.
	Declare(*Declaration) error
	// Find returns the last "type[name]" of this action or else of those around it, or nil.
	Find(id string) *Declaration
}

// HostError is recipe code's failure to read the host, which a change that a dry run did not
// make may explain.
type HostError struct{ Err error }

func (e *HostError) Error() string { return e.Err.Error() }
func (e *HostError) Unwrap() error { return e.Err }

// Action is one thing that a type can do.
type Action struct {
	Name, Description string
	// Imperative marks one action, such as touch, of a type that otherwise is not.
	Imperative bool
	// Advisory marks an action that only describes the host as it is, so a dry run never calls it unknown.
	Advisory bool
}

// IsImperative reports whether an action acts whenever its guards allow.
func (t *Type) IsImperative(action string) bool {
	return t.Imperative || slices.ContainsFunc(t.Actions, func(a Action) bool { return a.Name == action && a.Imperative })
}

// Nothing is the action that waits for a notification.
const Nothing = "nothing"

// Property describes one property of a type.
type Property struct {
	Name        string
	Description string
	// Kind is the type as the reference pages show it.
	Kind string
	// Default is nil when there is none.
	Default   any
	Required  bool
	Sensitive bool
	// IsName makes the resource's name the default.
	IsName bool
	// IsPath marks the path that the resource manages.
	IsPath bool
	// IsFunction properties receive a function uncalled.
	IsFunction bool
	OneOf      []any
	// Pattern is for the reference pages. Check enforces it.
	Pattern string
	// Check refuses a value of the wrong type or form. Its message follows the property's name.
	Check func(v any) error
	// Coerce, if set, converts each value other than null before it is checked.
	Coerce func(v any) (any, error)
	// RequiredBy lists the actions that need a property which is not Required by all.
	RequiredBy []string
	// TakesNull makes null a value that outranks the default. Otherwise it means "not given".
	TakesNull bool

	forGuards bool
	field     *field
}

// Allows is Check, and OneOf too.
func (p *Property) Allows(v any) error {
	if err := p.Check(v); err != nil {
		return err
	}
	if len(p.OneOf) > 0 && !slices.ContainsFunc(p.OneOf, func(choice any) bool { return value.Equal(choice, v) }) {
		return fmt.Errorf("must be one of %s, not %s", value.Show(p.OneOf), value.Show(v))
	}
	return nil
}

// Coerced is v after Coerce.
func (p *Property) Coerced(v any) (any, error) {
	if p.Coerce == nil || v == nil {
		return v, nil
	}
	return p.Coerce(v)
}

// Defaults lists the actions of a declaration that names none.
func (t *Type) Defaults() []string {
	if t.DefaultActions != nil {
		return slices.Clone(t.DefaultActions)
	}
	return []string{t.Actions[0].Name}
}

// Properties lists the type's own properties.
func (t *Type) Properties() []*Property { return t.schema().list }

// Custom makes t a type with these properties. It must have a Body.
func Custom(t Type, properties []*Property) *Type {
	t.schema = sync.OnceValue(func() *schema { return newSchema(properties) })
	return &t
}

// CheckAction refuses an action that the type lacks.
func (t *Type) CheckAction(name string, at diag.Pos) error {
	if name == Nothing || slices.ContainsFunc(t.Actions, func(a Action) bool { return a.Name == name }) {
		return nil
	}
	known := []string{Nothing}
	for _, action := range t.Actions {
		known = append(known, action.Name)
	}
	return diag.Errorf(at, "%s has no action %q%s", t.Name, name, diag.SuggestOrList(name, known))
}
