package declare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/converger/resource"
)

// reference is the arguments of edit_resource and find_resource.
type reference struct {
	typeName string
	Arguments
	// found is nil if nothing of that name has been declared so far.
	found *resource.Declaration
}

// readReference reads (type, name, {properties}) or ("type[name]", {properties}).
func (c *Collector) readReference(call *script.Call) (r reference, err error) {
	const usage = "type, name, {properties}"
	if c.Scope.Into == nil {
		return r, scope.ErrCannotDeclare
	}
	if err := call.Expect(1, 3, usage); err != nil {
		return r, err
	}
	first, err := call.String(0)
	if err != nil {
		return r, err
	}
	propertiesAt := 1
	typeName, rest, isID := strings.Cut(first, "[")
	if r.typeName, r.name = typeName, strings.TrimSuffix(rest, "]"); isID {
		err = call.Expect(1, 2, usage)
	} else if err = call.Expect(2, 3, usage); err == nil {
		r.NameAt, propertiesAt = 1, 2
		r.name, err = call.String(1)
	}
	if err == nil {
		_, err = c.Types.Find(r.typeName, call.File)
	}
	if err == nil {
		r.Properties, err = call.Map(propertiesAt)
	}
	r.At = propertiesAt
	r.found = c.Scope.Into.Find(r.typeName + "[" + r.name + "]")
	return r, err
}

func (c *Collector) declareReferenced(call *script.Call, r reference) (*resource.Declaration, error) {
	t, err := c.Types.Find(r.typeName, call.File)
	if err != nil {
		return nil, err
	}
	return c.add(call, t, r.Arguments)
}

// editResource changes the last declaration of a name or, as in Chef, makes the first.
func (c *Collector) editResource(call *script.Call) (any, error) {
	r, err := c.readReference(call)
	if err != nil {
		return nil, err
	}
	d := r.found
	switch {
	case d == nil:
		d, err = c.declareReferenced(call, r)
		if err != nil {
			return nil, err
		}
		return d.ID(), nil
	case r.Properties["compile_time"] != nil:
		return nil, errors.New("compile_time cannot be edited, because it takes effect as a resource is declared")
	case !c.Scope.Compiling() && r.Properties["subscribes"] != nil:
		return nil, errors.New("subscribes cannot be edited once converge has begun; give the other resource notifies instead")
	case d.CompileTime:
		c.Warn(call.At, fmt.Sprintf("%s has converged already, as compile_time, so this edit counts only if it is notified", d.ID()))
	}
	return d.ID(), c.edit(call, r)
}

func (c *Collector) edit(call *script.Call, r reference) error {
	d := r.found
	if own, ok := d.Sources.(*cookbook.Sources); ok && r.Properties["source"] != nil {
		d.Sources = c.Books.Sources(slices.Concat(c.Scope.SourcesOf(call).Cookbooks, own.Cookbooks)...)
	}
	HideSensitive(c.Secrets, d.Type, r.Properties)
	c.Listener.Declared(d, call, r.Arguments)
	return d.Edit(r.Properties, call.At, r.keyAt(call))
}

// findResource gives a copy of a declaration's properties, or null. With properties, it declares one that is missing.
func (c *Collector) findResource(call *script.Call) (any, error) {
	r, err := c.readReference(call)
	if err == nil && r.found == nil && r.Properties != nil {
		r.found, err = c.declareReferenced(call, r)
	}
	if err != nil || r.found == nil {
		return nil, err
	}
	return Properties(r.found), nil
}

// Properties gives a declaration's name, actions and properties, with defaults filled in and lazy values left uncalled.
func Properties(d *resource.Declaration) map[string]any {
	fields := map[string]any{"name": d.Name, "action": script.ListOf(d.Actions)}
	for _, p := range d.Type.Properties() {
		if fields[p.Name] = p.Default; p.IsName {
			fields[p.Name] = d.Name
		}
	}
	for _, given := range slices.Concat(d.Given, d.GivenOptions()) {
		fields[given.Property.Name] = given.Value
	}
	return fields
}
