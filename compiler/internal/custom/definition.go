package custom

import (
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
	// chained lets each of those read the others.
	chained bool
	actions map[string]value.Func
	// loadCurrent may be nil. compared lists the properties that if_changed compares if it is given none.
	loadCurrent value.Func
	compared    []*resource.Property
	// links holds the export's notifies and subscribes.
	links map[string]any
}

// below gives the positions of the map at path, and of its keys.
func (d *definition) below(path ...string) property.Positions {
	return func(keys ...string) diag.Pos { return d.at(slices.Concat(path, keys)...) }
}

func (d *definition) read(exported any) (*resource.Type, error) {
	s, err := property.Decode[struct {
		Provides      []string       `prop:"provides"`
		Description   string         `prop:"description"`
		Example       string         `prop:"example"`
		Properties    map[string]any `prop:"properties"`
		Actions       map[string]any `prop:"actions"`
		DefaultAction []string       `prop:"default_action"`
		CompileTime   bool           `prop:"compile_time"`
		Sensitive     bool           `prop:"sensitive"`
		ChainDefaults bool           `prop:"chain_defaults"`
		LoadCurrent   value.Func     `prop:"load_current"`
		Notifies      any            `prop:"notifies"`
		Subscribes    any            `prop:"subscribes"`
	}](exported, "the export of a resource file", d.at)
	if err != nil {
		return nil, err
	}
	if s.Provides != nil && !slices.Contains(s.Provides, d.name) || len(s.Provides) > max(1, len(d.types.books.Scripts.ExportedTexts(d.File, "provides"))) {
		return nil, diag.Errorf(d.at("provides"), "provides is read before the file runs; write it as a plain string in the export")
	}
	d.loadCurrent, d.links = s.LoadCurrent, map[string]any{}
	for key, v := range map[string]any{"notifies": s.Notifies, "subscribes": s.Subscribes} {
		if v != nil {
			d.links[key] = v
		}
	}
	for _, key := range []string{"load_current", "notifies", "subscribes"} {
		if f, ok := exported.(map[string]any)[key].(value.Func); ok && script.Parameters(f) != 1 {
			return nil, diag.Errorf(d.at(key), "%s must be a function of the resource: func(r) { … }", key)
		}
	}
	d.computed, d.chained = map[*resource.Property]value.Func{}, s.ChainDefaults
	for _, name := range value.Keys(s.Properties) {
		if err := d.readProperty(name, s.Properties[name]); err != nil {
			return nil, err
		}
	}
	actions, err := d.readActions(s.Actions, append(s.DefaultAction, "")[0])
	if err != nil {
		return nil, err
	}
	t := resource.Type{Name: d.name, Description: s.Description, Example: s.Example, Actions: actions, Body: d.run, CompileTime: s.CompileTime, Sensitive: s.Sensitive}
	if len(s.DefaultAction) > 1 {
		t.DefaultActions = s.DefaultAction
	}
	return d.checkActions(resource.Custom(t, d.properties))
}

// checkActions returns t if it has each action that its definition names.
func (d *definition) checkActions(t *resource.Type) (*resource.Type, error) {
	for _, name := range t.DefaultActions {
		if err := t.CheckAction(name, d.at("default_action")); err != nil {
			return nil, err
		}
	}
	for _, p := range d.properties {
		for _, name := range p.RequiredBy {
			if err := t.CheckAction(name, d.at("properties", p.Name, "required")); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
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
		case s.Run == nil || script.Parameters(s.Run) != 1 && script.Parameters(s.Run) != 2:
			return nil, diag.Errorf(d.at("actions", name), "the action %s must be a function of the resource: func(r) { … } or func(r, this) { … }", name)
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
