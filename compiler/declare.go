package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const maxResources = 500_000

var errCannotDeclare = errors.New("resources can be declared only in a recipe or a custom resource's action, " +
	"not in an attribute file, block, guard or lazy value; move this there")

// topLevel adds declarations to the run's collection.
type topLevel struct{ *Compilation }

func (t topLevel) Declare(d *resource.Declaration) error {
	t.Collection.Add(d)
	if !d.CompileTime {
		return nil
	}
	return t.host.Early(t.Collection, d)
}

func (t topLevel) Find(id string) *resource.Declaration { return t.Collection.Find(id) }

func (c *Compilation) declareByName(call *script.Call) (any, error) {
	if err := call.Expect(1, 4, "type, name, {properties}"); err != nil {
		return nil, err
	}
	typeName, err := call.String(0)
	if err != nil {
		return nil, err
	}
	return c.declare(call, typeName, 1)
}

// declare handles TYPE(name, {properties}), whose name is argument first. It returns "type[name]".
func (c *Compilation) declare(call *script.Call, typeName string, first int) (any, error) {
	if c.tasks.defining {
		return nil, errOutsideTask
	} else if c.into == nil {
		return nil, errCannotDeclare
	}
	t, err := c.resourceType(typeName, call.File)
	if err != nil {
		return nil, err
	}
	args, err := readArguments(call, t, first)
	if err != nil {
		return nil, err
	}
	d, err := c.add(call, t, args)
	if err != nil {
		return nil, err
	}
	return d.ID(), nil
}

func (c *Compilation) add(call *script.Call, t *resource.Type, args arguments) (*resource.Declaration, error) {
	const stepsPerResource = 20
	if c.declared++; c.declared > maxResources {
		return nil, fmt.Errorf("a run may declare at most %d resources; look for a loop that never ends", maxResources)
	}
	c.hideSensitive(t, args.properties)
	if t.Name == "http_request" {
		// Its name is often the URL.
		c.secrets.Learn(args.name)
	}
	if t.Imperative && !c.secrets.IsEmpty() && c.secrets.Holds(args.name) && !c.secrets.Contains(args.name) {
		// Derived text stays in other names, which identify things on the host. This one is often the command itself.
		c.secrets.Derive(args.name)
	}
	d, err := t.Declare(args.name, args.properties, call.At, args.keyAt(call))
	if err != nil {
		return nil, err
	}
	d.Sources = c.sourcesOf(call)
	c.configuration.note(d)
	c.outline.noteReads(d, call, args)
	if err := call.Charge(stepsPerResource); err != nil {
		return nil, err
	}
	// The resource may converge at once, and its own closures must not declare more.
	into := c.into
	defer c.declareInto(nil)()
	return d, into.Declare(d)
}

// hideSensitive comes before validation, whose errors quote the value.
func (c *Compilation) hideSensitive(t *resource.Type, properties map[string]any) {
	for _, p := range t.Properties() {
		if p.Sensitive {
			c.secrets.Add(properties[p.Name])
		}
	}
}

type arguments struct {
	name       string
	properties map[string]any
	// These say which arguments are the name, the properties and a bare function.
	nameAt, at, functionAt int
}

func (a arguments) keyAt(call *script.Call) func(string) diag.Pos {
	return func(key string) diag.Pos { return call.KeyAt(a.at, key) }
}

func readArguments(call *script.Call, t *resource.Type, first int) (args arguments, err error) {
	most, usage := first+2, "name, {properties}"
	if t.Positional != "" {
		most, usage = first+3, "name, {properties}, func() { … }"
	}
	args.nameAt, args.at = first, call.Len()
	if t.DefaultName != "" && call.Len() <= first+1 {
		if properties, err := call.Map(first); err == nil {
			return arguments{name: t.DefaultName, properties: properties, nameAt: first, at: first}, nil
		}
	}
	if err := call.Expect(first+1, most, usage); err != nil {
		return args, err
	}
	var listed []any
	if args.name, listed, err = readName(call, t, first); err != nil {
		return args, err
	}
	var positional value.Func
	for i := first + 1; i < call.Len(); i++ {
		if f, ok := call.Func(i); ok && t.Positional != "" && positional == nil {
			positional, args.functionAt = f, i
			continue
		}
		if args.at < i {
			return args, fmt.Errorf("%s takes one map of properties; join the two with merge()", t.Name)
		}
		if args.properties, err = call.Map(i); err != nil {
			return args, err
		}
		args.at = i
	}
	if positional != nil {
		given := args.properties
		args.properties = map[string]any{t.Positional: positional}
		maps.Copy(args.properties, given)
	}
	if listed != nil {
		given := args.properties
		args.properties = map[string]any{t.ListName: listed}
		maps.Copy(args.properties, given)
	}
	return args, nil
}

// readName also returns the items of a name that is a list, if the type takes one.
func readName(call *script.Call, t *resource.Type, at int) (name string, listed []any, err error) {
	if name, err = call.String(at); err == nil || t.ListName == "" {
		return name, nil, err
	}
	given, _ := call.Value(at)
	items, isList := given.([]any)
	if !isList {
		return "", nil, err
	}
	// The property's own check refuses an item that is no string.
	names := make([]string, len(items))
	for i, item := range items {
		names[i], _ = value.Scalar(item)
	}
	return cmp.Or(strings.Join(names, ", "), "(none)"), append([]any{}, items...), nil
}

// sourcesOf looks for templates and files in the cookbook whose code makes a call, and then in
// those whose code led to it.
func (c *Compilation) sourcesOf(call *script.Call) *sources {
	own := c.owners[call.File]
	cookbooks := []*cookbook{own}
	add := func(b *cookbook) {
		if b != nil && !slices.Contains(cookbooks, b) {
			cookbooks = append(cookbooks, b)
		}
	}
	for _, file := range slices.Backward(c.scripts.Callers()) {
		add(c.owners[file])
		if c.recipes[file] {
			break
		}
	}
	for _, b := range c.enclosing {
		add(b)
	}
	if len(cookbooks) == 1 {
		return own.alone
	}
	return &sources{c: c, cookbooks: slices.Clone(cookbooks)}
}
