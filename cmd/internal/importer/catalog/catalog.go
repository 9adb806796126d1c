// Package catalog sets the built-in resource types and the facts of Chef and itamae beside ours. It
// knows no syntax tree: the translator asks by name, and says which values it can see. Whatever
// the catalog does not know is unported.
//
// For one declaration, call Resource, then Type.Property and Type.Action for each that the source
// gives, and last Type.Complete.
package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Dialect is the tool that the source was written for.
type Dialect string

// The dialects.
const (
	Chef   Dialect = "Chef"
	Itamae Dialect = "itamae"
)

// Value is what the translator can see of a value. The zero Value is one that is computed.
type Value struct {
	// Literal is set for a string without interpolation, a symbol, a number, true, false, nil or a constant.
	Literal bool
	// Text is the string, the symbol without its colon, or else the source: "false", "nil", "0644".
	// For a string with interpolation it may be the part before the first one.
	Text string
}

// Literal returns the Value of a literal.
func Literal(text string) Value { return Value{Literal: true, Text: text} }

func (v Value) is(texts ...string) bool { return v.Literal && slices.Contains(texts, v.Text) }

// Conversion names what the translator must do to a property's value. In all of them a symbol becomes a string.
type Conversion string

// The conversions.
const (
	// Keep is for a value that means the same here. A lazy one becomes a function.
	Keep Conversion = ""
	// Mode turns an integer into a string of octal digits, so that 0644 and 420 are both "0644". A string stays.
	Mode Conversion = "mode"
	// Arguments makes a list of several arguments. A single one stays.
	Arguments Conversion = "arguments"
	// TemplateName is one name, or a list of names, of the cookbook's templates, which the import renames.
	TemplateName Conversion = "template name"
	// RecipeTemplate is itamae's source of a template: a path from the recipe's folder, or :auto.
	RecipeTemplate Conversion = "recipe template"
	// RecipeFile is itamae's source of a file: a path from the recipe's folder, or :auto.
	RecipeFile Conversion = "recipe file"
	// RecipeFolder is a path from the recipe's folder. Its files get mode 0644 here, so one with an executable file is unported.
	RecipeFolder Conversion = "recipe folder"
	// Block turns a Ruby block into a function whose result is ignored.
	Block Conversion = "block"
	// EditBlock turns a block that changes its string in place into a function that returns the new string.
	EditBlock Conversion = "edit block"
	// Verifier is a command, or a block that takes a path and whose result must become a bool. Each call adds to a list.
	Verifier Conversion = "verifier"
	// Guard is a command, or a block whose result must become a bool. In Chef each call adds to a list, and
	// a hash of options or a list of words is unported. In itamae the last call wins.
	Guard Conversion = "guard"
	// Notification is an action of the target's type, the target, and a Timing. Each call adds to a list.
	Notification Conversion = "notification"
	// Actions is an action or a list of them, each of which goes through Type.Action.
	Actions Conversion = "actions"
)

// Property says what becomes of a property. Exactly one of Name, Dropped and Unported is set.
type Property struct {
	// Name is ours.
	Name       string
	Conversion Conversion
	// Dropped says why the property can be left out.
	Dropped string
	// Unported says what differs and what to do.
	Unported string
}

// Action says what becomes of an action. Either Name or Unported is set.
type Action struct {
	// Name is ours.
	Name     string
	Unported string
}

// Declaration is what the translator can see of a whole declaration.
type Declaration struct {
	Name Value
	// Properties has each property that the block may set, under the source's name, notifies included.
	Properties map[string]Value
	// Actions has the source's names. It is empty for the default action, and for a computed one.
	Actions []string
	// CommandGuard is set if an only_if or not_if is a command, and not a block.
	CommandGuard bool
}

// has reports whether any of the properties is given.
func (d Declaration) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		v, given := d.Properties[name]
		return given && !v.is("nil")
	})
}

// only reports whether the declaration is known to take none but these actions.
func (d Declaration) only(actions ...string) bool {
	return len(d.Actions) > 0 && !slices.ContainsFunc(d.Actions, func(a string) bool { return !slices.Contains(actions, a) })
}

// Addition is a property that keeps the source's default.
type Addition struct {
	Property string
	// Code is the value, as Tengo.
	Code string
}

// Type is a built-in type of a dialect.
type Type struct {
	// Name is ours, whose default action is the same as the source's. It is "" if Unported is set.
	Name string
	// Unported says what to do instead.
	Unported string
	// Symbols lists, for each property in which a custom resource tells symbols from strings, the symbols that it is given.
	Symbols map[string][]string

	dialect Dialect
	source  string
	// same and actions list names, with blanks between. An item "theirs>ours" is renamed.
	same, actions string
	rules         map[string]rule
	// lacks has the advice for actions that are not here.
	lacks    map[string]string
	complete func(Declaration) ([]Addition, string)
}

// rule decides about a property that is not simply the same. If its result sets no outcome, the property keeps its name.
type rule func(Value) Property

// Resource returns a built-in type of the dialect. It reports false for any other name, such as a custom resource's.
func Resource(dialect Dialect, name string) (*Type, bool) {
	t, found := types(dialect)[name]
	if !found {
		return nil, false
	}
	if t.dialect, t.source = dialect, name; t.Unported == "" {
		t.Name = cmp.Or(t.Name, name)
	}
	return &t, true
}

func types(dialect Dialect) map[string]Type {
	if dialect == Itamae {
		return itamaeTypes()
	}
	return chefTypes()
}

// Property says what becomes of a property, including those that every type has.
func (t *Type) Property(name string, v Value) Property {
	if r, found := t.rules[name]; found {
		return r.apply(name, v)
	} else if ours, found := rename(t.same, name); found {
		return Property{Name: ours}
	} else if p, found := Common(t.dialect, name, v); found {
		return p
	}
	return Property{Unported: fmt.Sprintf("the property %s of %s has no counterpart here; see the reference page of %s for another way", name, t.source, t.Name)}
}

// Common says what becomes of a property that every type has, a custom one too. It reports false for any other.
func Common(dialect Dialect, name string, v Value) (Property, bool) {
	rules := chefCommon
	if dialect == Itamae {
		rules = itamaeCommon
	}
	r, found := rules()[name]
	if !found {
		return Property{}, false
	}
	return r.apply(name, v), true
}

func (r rule) apply(name string, v Value) Property {
	p := r(v)
	if p.Dropped == "" && p.Unported == "" {
		p.Name = cmp.Or(p.Name, name)
	}
	return p
}

// Action says what becomes of an action, whether it is declared or notified.
func (t *Type) Action(name string) Action {
	if ours, found := rename(t.actions+" nothing", name); found {
		return Action{Name: ours}
	}
	return Action{Unported: fmt.Sprintf("%s has no action %s here; %s", t.source, name, cmp.Or(t.lacks[name], "do it with execute"))}
}

// RenamesActions reports whether any action has another name here. If so, a computed action cannot be passed on as it is.
func (t *Type) RenamesActions() bool { return strings.Contains(t.actions, ">") }

// Complete returns the properties to add, or else why the declaration as a whole is unported.
func (t *Type) Complete(d Declaration) (additions []Addition, unported string) {
	if t.complete == nil {
		return nil, ""
	}
	return t.complete(d)
}

// Timing gives our word for a notification's timing, which is "" for the default.
// itamae delivers a delayed one at the end of its recipe, which the translator must see to.
func Timing(dialect Dialect, name string) (ours string, found bool) {
	if dialect == Itamae {
		return rename("delay> delayed> immediately", name)
	}
	return rename("delayed> immediately immediate>immediately before", name)
}

func rename(list, name string) (ours string, found bool) {
	for item := range strings.FieldsSeq(list) {
		if theirs, ours, renamed := strings.Cut(item, ">"); theirs == name && renamed {
			return ours, true
		} else if theirs == name {
			return name, true
		}
	}
	return "", false
}
