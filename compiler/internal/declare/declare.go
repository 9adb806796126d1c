package declare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const maxResources = 500_000

var errOutsideTask = errors.New("in a task file, resources can be declared only in a task's body; move this there")

func (c *Collector) declareByName(call *script.Call) (any, error) {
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
func (c *Collector) declare(call *script.Call, typeName string, first int) (any, error) {
	if c.Scope.InTaskFile {
		return nil, errOutsideTask
	} else if c.Scope.Into == nil {
		return nil, scope.ErrCannotDeclare
	}
	t, err := c.Types.Find(typeName, call.File)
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
	call.Recycle(args.Properties)
	return d.ID(), nil
}

func (c *Collector) add(call *script.Call, t *resource.Type, args Arguments) (*resource.Declaration, error) {
	d, err := c.build(call, t, args)
	if err != nil {
		return nil, err
	}
	// The resource may converge at once, and its own closures must not declare more.
	into := c.Scope.Into
	defer c.Scope.DeclareInto(nil)()
	return d, into.Declare(d)
}

// build makes a declaration that is in no collection yet.
func (c *Collector) build(call *script.Call, t *resource.Type, args Arguments) (*resource.Declaration, error) {
	const stepsPerResource = 20
	if c.declared++; c.declared > maxResources {
		return nil, fmt.Errorf("a run may declare at most %d resources; look for a loop that never ends", maxResources)
	}
	HideSensitive(c.Secrets, t, args.Properties)
	if t.Name == "http_request" {
		// Its name is often the URL.
		c.Secrets.Learn(args.name)
	}
	if t.Imperative && !c.Secrets.IsEmpty() && c.Secrets.Holds(args.name) && !c.Secrets.Contains(args.name) {
		// Derived text stays in other names, which identify things on the host. This one is often the command itself.
		c.Secrets.Derive(args.name)
	}
	d, err := t.Declare(args.name, args.Properties, call.At, args.keyAt(call))
	if err != nil {
		return nil, err
	}
	d.Sources, d.Batch = c.Scope.SourcesOf(call), c.batch
	if t.Body != nil {
		d.Cookbook = c.Scope.CookbookOf(call)
		if err := c.Types.AddLinks(d); err != nil {
			return nil, err
		}
	}
	c.Scope.Configured.Note(d)
	c.Listener.Declared(d, call, args)
	return d, call.Charge(stepsPerResource)
}

// HideSensitive makes secrets of the properties that the type calls sensitive.
// It comes before validation, whose errors quote the value.
func HideSensitive(secrets *redact.Redactor, t *resource.Type, properties map[string]any) {
	for _, p := range t.Properties() {
		if p.Sensitive {
			secrets.Add(properties[p.Name])
		}
	}
}

// Arguments is what a call gives for one resource.
type Arguments struct {
	name       string
	Properties map[string]any
	// These say which arguments are the name, the properties and a bare function.
	NameAt, At, FunctionAt int
}

func (a Arguments) keyAt(call *script.Call) func(string) diag.Pos {
	return func(key string) diag.Pos { return call.KeyAt(a.At, key) }
}

func readArguments(call *script.Call, t *resource.Type, first int) (args Arguments, err error) {
	most, usage := first+2, "name, {properties}"
	if t.Positional != "" {
		most, usage = first+3, "name, {properties}, func() { … }"
	}
	args.NameAt, args.At = first, call.Len()
	if t.DefaultName != "" && call.Len() <= first+1 {
		if properties, err := call.Properties(first); err == nil {
			return Arguments{name: t.DefaultName, Properties: properties, NameAt: first, At: first}, nil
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
			positional, args.FunctionAt = f, i
			continue
		}
		if args.At < i {
			return args, fmt.Errorf("%s takes one map of properties; join the two with merge()", t.Name)
		}
		if args.Properties, err = call.Properties(i); err != nil {
			return args, err
		}
		args.At = i
	}
	if positional != nil {
		given := args.Properties
		args.Properties = map[string]any{t.Positional: positional}
		maps.Copy(args.Properties, given)
	}
	if listed != nil {
		given := args.Properties
		args.Properties = map[string]any{t.ListName: listed}
		maps.Copy(args.Properties, given)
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
