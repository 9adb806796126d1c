package custom

import (
	"errors"
	"maps"
	"slices"

	"agentd/compiler/internal/property"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// definition turns what a file in resources/ exports into a type.
type definition struct {
	*Provider
	types *Types
	at    func(path ...string) diag.Pos

	properties []*resource.Property
	// computed holds the defaults that are functions of the other properties.
	computed map[*resource.Property]value.Func
	actions  map[string]value.Func
}

// below gives the positions of the map at path, and of its keys.
func (d *definition) below(path ...string) property.Positions {
	return func(keys ...string) diag.Pos { return d.at(slices.Concat(path, keys)...) }
}

func (d *definition) read(exported any) (*resource.Type, error) {
	s, err := property.Decode[struct {
		Provides      string         `prop:"provides"`
		Description   string         `prop:"description"`
		Example       string         `prop:"example"`
		Properties    map[string]any `prop:"properties"`
		Actions       map[string]any `prop:"actions"`
		DefaultAction string         `prop:"default_action"`
	}](exported, "the export of a resource file", d.at)
	if err != nil {
		return nil, err
	}
	if s.Provides != "" && s.Provides != d.name {
		return nil, diag.Errorf(d.at("provides"), "provides is read before the file runs; write it as a plain string in the export")
	}
	d.computed = map[*resource.Property]value.Func{}
	for _, name := range value.Keys(s.Properties) {
		if err := d.readProperty(name, s.Properties[name]); err != nil {
			return nil, err
		}
	}
	actions, err := d.readActions(s.Actions, s.DefaultAction)
	if err != nil {
		return nil, err
	}
	t := resource.Type{Name: d.name, Description: s.Description, Example: s.Example, Actions: actions, Body: d.run}
	return resource.Custom(t, d.properties), nil
}

// readActions lists the default action first.
func (d *definition) readActions(given map[string]any, first string) ([]resource.Action, error) {
	d.actions = map[string]value.Func{}
	var actions []resource.Action
	for _, name := range value.Keys(given) {
		v := given[name]
		if f, bare := v.(value.Func); bare {
			v = map[string]any{"run": f}
		}
		s, err := property.Decode[struct {
			Description string     `prop:"description"`
			Run         value.Func `prop:"run"`
		}](v, "the action "+name, d.below("actions", name))
		switch {
		case err != nil:
			return nil, err
		case name == resource.Nothing:
			return nil, diag.Errorf(d.at("actions", name), `every type has the action "nothing" already; choose another name`)
		case s.Run == nil || script.Parameters(s.Run) != 1:
			return nil, diag.Errorf(d.at("actions", name), "the action %s must be a function of the resource: func(r) { … }", name)
		}
		d.actions[name], actions = s.Run, append(actions, resource.Action{Name: name, Description: s.Description})
	}
	switch {
	case len(actions) == 0:
		return nil, diag.Errorf(d.at("actions"), "%s has no action; add actions: {create: func(r) { … }}", d.name)
	case first == resource.Nothing:
		return slices.Insert(actions, 0, resource.Action{Name: first, Description: "Wait for a notification."}), nil
	case first == "" && len(actions) == 1:
		return actions, nil
	case first == "" && d.actions["create"] == nil:
		return nil, diag.Errorf(d.at("actions"), "%s has several actions and none is create; name one with default_action", d.name)
	case first == "":
		first = "create"
	}
	i := slices.IndexFunc(actions, func(a resource.Action) bool { return a.Name == first })
	if i < 0 {
		return nil, diag.Errorf(d.at("default_action"), "%s has no action %q%s", d.name, first, diag.SuggestOrList(first, value.Keys(given)))
	}
	return slices.Concat(actions[i:i+1], actions[:i], actions[i+1:]), nil
}

func (d *definition) readProperty(name string, given any) error {
	at := d.below("properties", name)
	if slices.Contains(resource.CommonProperties(), name) {
		return diag.Errorf(at(), "every resource has the property %s already; choose another name", name)
	}
	p, err := property.Read(name, "the property "+name, given, at)
	if err != nil {
		return err
	}
	p.IsName = p.IsName || name == "name"
	d.properties = append(d.properties, p)
	switch f, isFunction := p.Default.(value.Func); {
	case p.Default != nil && p.IsName:
		return diag.Errorf(at("default"), "%s is the name property, so the resource's name is its default; remove one of the two", name)
	case isFunction && !p.IsFunction && script.Parameters(f) == 1:
		d.computed[p], p.Default = f, nil
	case p.Default != nil && !value.IsLate(p.Default):
		if err := p.Allows(p.Default); err != nil {
			return diag.Errorf(at("default"), "the default of %s %w", name, err)
		}
	}
	return nil
}

// run is the type's Body. A property without a value is null, so that passing it on means "not given".
func (d *definition) run(declared *resource.Declaration, action string, values []resource.Given, into resource.Declarer) error {
	r := make(map[string]any, len(d.properties)+1)
	for _, p := range d.properties {
		r[p.Name] = nil
	}
	r["name"] = declared.Name
	for _, given := range values {
		r[given.Property.Name] = given.Value
	}
	given := maps.Clone(r)
	for _, p := range d.properties {
		compute := d.computed[p]
		if compute == nil || r[p.Name] != nil {
			continue
		}
		v, err := compute.Call(given)
		if p.Sensitive {
			d.types.secrets.Add(v)
		}
		if err == nil && v != nil {
			err = p.Allows(v)
		}
		if _, placed := errors.AsType[*diag.Error](err); placed {
			return err
		} else if err != nil {
			return diag.Errorf(d.at("properties", p.Name, "default"), "the default of %s %w", p.Name, err)
		}
		r[p.Name] = v
	}
	return d.types.scope.RunAction(declared, into, d.actions[action], r)
}
