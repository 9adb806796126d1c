package custom

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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

// spec reads the map at path into a tagged struct.
func spec[T any](d *definition, v any, what string, path ...string) (T, error) {
	fields, ok := v.(map[string]any)
	if !ok {
		return *new(T), diag.Errorf(d.at(path...), "%s %w", what, resource.Mismatch("a map", v))
	}
	for _, key := range value.Keys(fields) {
		// One key at a time, so that the error points at its line.
		if _, err := resource.DecodeOptions[T](what, map[string]any{key: fields[key]}); err != nil {
			return *new(T), diag.At(d.at(append(path, key)...), err)
		}
	}
	return resource.DecodeOptions[T](what, fields)
}

func (d *definition) read(exported any) (*resource.Type, error) {
	s, err := spec[struct {
		Provides      string         `prop:"provides"`
		Description   string         `prop:"description"`
		Example       string         `prop:"example"`
		Properties    map[string]any `prop:"properties"`
		Actions       map[string]any `prop:"actions"`
		DefaultAction string         `prop:"default_action"`
	}](d, exported, "the export of a resource file")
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
		s, err := spec[struct {
			Description string     `prop:"description"`
			Run         value.Func `prop:"run"`
		}](d, v, "the action "+name, "actions", name)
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

type propertySpec struct {
	Types       []string `prop:"type"`
	Description string   `prop:"description"`
	Default     any      `prop:"default"`
	Required    bool     `prop:"required"`
	OneOf       []any    `prop:"one_of"`
	Pattern     string   `prop:"pattern"`
	Sensitive   bool     `prop:"sensitive"`
	IsName      bool     `prop:"name_property,alias=name"`
}

func (d *definition) readProperty(name string, given any) error {
	at := func(keys ...string) diag.Pos { return d.at(append([]string{"properties", name}, keys...)...) }
	if slices.Contains(resource.CommonProperties(), name) {
		return diag.Errorf(at(), "every resource has the property %s already; choose another name", name)
	}
	if kind, short := value.String(given); short {
		given = map[string]any{"type": kind}
	}
	s, err := spec[propertySpec](d, given, "the property "+name, "properties", name)
	if err != nil {
		return err
	}
	p := &resource.Property{
		Name: name, Description: s.Description, Kind: strings.Join(s.Types, " or "), Default: s.Default, Required: s.Required,
		Sensitive: s.Sensitive, IsName: s.IsName || name == "name", IsFunction: slices.Contains(s.Types, "function"), OneOf: s.OneOf,
		Pattern: s.Pattern,
	}
	if p.Kind == "" {
		p.Kind = "any"
	}
	checkKind, err := kindCheck(s.Types)
	if err != nil {
		return diag.At(at("type"), err)
	}
	pattern, err := regexp.Compile(s.Pattern)
	if err != nil {
		return diag.Errorf(at("pattern"), "the pattern of %s is not valid: %w", name, err)
	}
	p.Check = func(v any) error {
		if err := checkKind(v); err != nil {
			return err
		}
		return checkPattern(pattern, v)
	}
	d.properties = append(d.properties, p)
	switch f, isFunction := s.Default.(value.Func); {
	case s.Default != nil && p.IsName:
		return diag.Errorf(at("default"), "%s is the name property, so the resource's name is its default; remove one of the two", name)
	case isFunction && !p.IsFunction && script.Parameters(f) == 1:
		d.computed[p], p.Default = f, nil
	case s.Default != nil && !value.IsLate(s.Default):
		if err := p.Allows(s.Default); err != nil {
			return diag.Errorf(at("default"), "the default of %s %w", name, err)
		}
	}
	return nil
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

var kinds = map[string]func(any) bool{
	"any":      func(any) bool { return true },
	"string":   func(v any) bool { return is[string](v) || is[value.Word](v) },
	"int":      is[int64],
	"float":    func(v any) bool { return is[int64](v) || is[float64](v) },
	"bool":     is[bool],
	"list":     is[[]any],
	"array":    is[[]any],
	"map":      is[map[string]any],
	"function": is[value.Func],
}

func kindCheck(names []string) (func(any) error, error) {
	for _, name := range names {
		if kinds[name] == nil {
			return nil, fmt.Errorf("there is no property type %q%s", name, diag.SuggestOrList(name, value.Keys(kinds)))
		}
	}
	return func(v any) error {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return kinds[name](v) }) {
			return nil
		}
		if word, ok := v.(value.Word); ok && slices.Contains(names, "bool") {
			return fmt.Errorf("must be a bool: %w", word.Ambiguous())
		}
		return resource.Mismatch("of type "+strings.Join(names, " or "), v)
	}, nil
}

// checkPattern applies to a scalar, and to each item of a list.
func checkPattern(pattern *regexp.Regexp, v any) error {
	items, _ := v.([]any)
	for _, item := range append(slices.Clip(items), v) {
		if text, scalar := value.Scalar(item); scalar && !pattern.MatchString(text) {
			return fmt.Errorf("must match %s, which %s does not", pattern, value.Show(item))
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
