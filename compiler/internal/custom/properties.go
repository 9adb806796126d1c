package custom

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentd/compiler/internal/property"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

func (d *definition) readProperty(name string, given any) error {
	at := d.below("properties", name)
	if slices.Contains(resource.CommonProperties(), name) {
		return diag.Errorf(at(), "every resource has the property %s already; choose another name", name)
	}
	p, code, err := property.Read(name, "the property "+name, given, at)
	if err != nil {
		return err
	}
	p.IsName = p.IsName || name == "name"
	if d.properties = append(d.properties, p); code.Compare {
		d.compared = append(d.compared, p)
	}
	if err := d.readCode(p, code, at); err != nil {
		return err
	}
	switch f, isFunction := p.Default.(value.Func); {
	case p.Default != nil && p.IsName:
		return diag.Errorf(at("default"), "%s is the name property, so the resource's name is its default; remove one of the two", name)
	case isFunction && !p.IsFunction && script.Parameters(f) == 1:
		d.computed[p], p.Default, p.RequiredBy = f, nil, nil
	case p.Default != nil && !value.IsLate(p.Default) && p.Coerce == nil:
		if err := p.Allows(p.Default); err != nil {
			return diag.Errorf(at("default"), "the default of %s %w", name, err)
		}
	}
	return nil
}

// readCode gives a property its functions coerce and validate.
func (d *definition) readCode(p *resource.Property, code property.Code, at property.Positions) error {
	if code.Coerce != nil && script.Parameters(code.Coerce) != 1 {
		return diag.Errorf(at("coerce"), "coerce must be a function of the value: func(v) { … }")
	}
	for _, rule := range value.Keys(code.Validate) {
		test, ok := code.Validate[rule].(value.Func)
		if !ok || script.Parameters(test) != 1 {
			return diag.Errorf(at("validate", rule), `validate must map each rule to a function of the value: {"must be even": func(v) { … }}`)
		}
		if !d.types.Static {
			p.Check = d.withRule(p.Check, rule, test)
		}
	}
	switch {
	case code.Coerce == nil:
	case d.types.Static:
		p.Check, p.OneOf = func(any) error { return nil }, nil
	default:
		p.Coerce = func(v any) (any, error) {
			v, err := d.call(code.Coerce, v)
			if p.Sensitive {
				d.types.secrets.Add(v)
			}
			return v, err
		}
	}
	return nil
}

func (d *definition) withRule(check func(any) error, rule string, test value.Func) func(any) error {
	return func(v any) error {
		if err := check(v); err != nil {
			return err
		}
		answer, err := d.call(test, v)
		if err != nil {
			return fmt.Errorf("cannot be validated: %w", err)
		}
		if holds, err := resource.Bool(answer); err != nil {
			return fmt.Errorf("has the rule %q, whose result %w", rule, err)
		} else if !holds {
			return fmt.Errorf("is %s, but %s", value.Show(v), rule)
		}
		return nil
	}
}

// call is for the functions of a definition that may declare nothing.
func (d *definition) call(f value.Func, args ...any) (any, error) {
	defer d.types.scope.DeclareInto(nil)()
	return f.Call(args...)
}

// fields makes an action's r. A property without a value is null, so that passing it on means "not given".
func (d *definition) fields(name string, values []resource.Given) (map[string]any, error) {
	r := make(map[string]any, len(d.properties)+1)
	for _, p := range d.properties {
		r[p.Name] = nil
	}
	r["name"] = name
	for _, given := range values {
		r[given.Property.Name] = given.Value
	}
	given := maps.Clone(r)
	var others any = given
	if d.chained {
		others = script.Attribute{Value: given, Path: "r"}
	}
	defaults := map[string]*onDemand{}
	for _, p := range d.properties {
		if d.computed[p] != nil && r[p.Name] == nil && (!p.TakesNull || !isAmong(values, p)) {
			defaults[p.Name] = d.once(p, func() (any, error) { return d.compute(p, others) })
			if d.chained {
				given[p.Name] = defaults[p.Name]
			}
		}
	}
	for _, name := range value.Keys(defaults) {
		var err error
		if r[name], err = defaults[name].get(); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// once makes a field that is worked out at most once, and that may not depend on itself.
func (d *definition) once(p *resource.Property, get func() (any, error)) *onDemand {
	started := false
	var v any
	var err error
	return &onDemand{func() (any, error) {
		if !started {
			started, err = true, diag.Errorf(d.at("properties", p.Name, "default"), "the default of %s depends on itself; give one of the properties a plain default", p.Name)
			v, err = get()
		}
		return v, err
	}}
}

func isAmong(values []resource.Given, p *resource.Property) bool {
	return slices.ContainsFunc(values, func(g resource.Given) bool { return g.Property == p })
}

// compute calls a default that is a function of the other properties.
func (d *definition) compute(p *resource.Property, others any) (any, error) {
	v, err := d.computed[p].Call(others)
	if p.Sensitive {
		d.types.secrets.Add(v)
	}
	if err == nil && v != nil && p.Coerce != nil {
		v, err = p.Coerce(v)
	}
	if err == nil && v != nil {
		err = p.Allows(v)
	}
	if _, placed := errors.AsType[*diag.Error](err); err != nil && !placed {
		err = diag.Errorf(d.at("properties", p.Name, "default"), "the default of %s %w", p.Name, err)
	}
	return v, err
}

// onDemand is a field that is worked out only if a script reads it.
type onDemand struct{ get func() (any, error) }

func (f *onDemand) Call(...any) (any, error) { return f.get() }

// earlyFields is r for a resource that has only just been declared, whose lazy values may not be ready.
func (d *definition) earlyFields(declared *resource.Declaration, withComputed bool) script.Attribute {
	r := map[string]any{"name": declared.Name}
	for _, p := range d.properties {
		r[p.Name] = d.once(p, func() (any, error) {
			v, err := declared.Value(p)
			if err != nil || v != nil || !withComputed || d.computed[p] == nil || p.TakesNull && isAmong(declared.Given, p) {
				return v, err
			}
			if d.chained {
				return d.compute(p, script.Attribute{Value: r, Path: "r"})
			}
			return d.compute(p, d.earlyFields(declared, false))
		})
	}
	return script.Attribute{Value: r, Path: "r"}
}

// AddLinks gives a new declaration the notifications and subscriptions that its type has for every resource.
func (ts *Types) AddLinks(declared *resource.Declaration) error {
	d := ts.definitions[declared.Type]
	if d == nil {
		return nil
	}
	for _, key := range value.Keys(d.links) {
		v := d.links[key]
		if f, ok := v.(value.Func); ok {
			var err error
			if v, err = d.call(f, d.earlyFields(declared, true)); err != nil {
				return err
			}
		}
		links := slices.DeleteFunc(slices.Clone(value.List(v)), func(link any) bool { return link == nil })
		if err := declared.Edit(map[string]any{key: links}, d.at(key), nil); err != nil {
			return err
		}
	}
	return nil
}
