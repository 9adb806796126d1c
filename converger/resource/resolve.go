package resource

import (
	"reflect"
	"slices"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Resolved is a declaration with its lazy values evaluated and its defaults filled in.
type Resolved struct {
	// Values lists every property that has a value.
	Values []Given
	// Planner is nil for a custom type.
	Planner Planner
	// Path is the managed path as the recipe spelled it, or "".
	Path string
}

// Resolve calls the declaration's lazy values.
func (d *Declaration) Resolve() (Resolved, error) { return d.ResolveInto(nil) }

// ResolveInto is Resolve, with the memory of spare for the result's Values.
func (d *Declaration) ResolveInto(spare []Given) (Resolved, error) {
	s := d.Type.schema()
	values, err := d.evaluate(s, d.Given, spare)
	if err != nil {
		return Resolved{}, err
	}
	resolved := Resolved{Values: values}
	if path := find(values, s.path); path != nil {
		resolved.Path, _ = value.String(path.Value)
	}
	if s.structType == nil {
		return resolved, nil
	}
	filled := reflect.New(s.structType)
	if err := fill(filled, values); err != nil {
		return Resolved{}, err
	}
	resolved.Planner, _ = reflect.TypeAssert[Planner](filled)
	if configurable, ok := resolved.Planner.(Configurable); ok {
		configurable.SetBlocks(d.Blocks)
	}
	if validator, ok := resolved.Planner.(Validator); ok {
		if err := validator.Validate(); err != nil {
			return Resolved{}, diag.Errorf(d.At, "%s: %w", d.ID(), err)
		}
	}
	return resolved, nil
}

// Value is that of one property, or nil. It calls no other's lazy value.
func (d *Declaration) Value(p *Property) (any, error) {
	var given []Given
	if g := find(d.Given, p); g != nil {
		given = append(given, *g)
	}
	values, err := d.evaluate(&schema{implied: []*Property{p}}, given, nil)
	if err != nil {
		return nil, err
	}
	return values[0].Value, nil
}

// Options calls the lazy values among the options.
func (d *Declaration) Options() (Options, error) {
	if len(d.options) == 0 {
		return Options{}, nil
	}
	var options Options
	values, err := d.evaluate(optionSchema(), d.options, nil)
	if err == nil {
		err = fill(reflect.ValueOf(&options), values)
	}
	return options, err
}

// GivenOptions lists the options as they were declared.
func (d *Declaration) GivenOptions() []Given { return d.options }

// GuardCommand is the command for a guard, with what it inherits from the resource. Of the
// lazy values it calls only the inherited ones.
func (d *Declaration) GuardCommand(line string) (command.Command, error) {
	s := d.Type.schema()
	if s.structType == nil {
		return command.Command{Line: line}, nil
	}
	filled := reflect.New(s.structType)
	guarded, ok := reflect.TypeAssert[Guarded](filled)
	if !ok {
		return command.Command{Line: line}, nil
	}
	isOwn := func(g Given) bool { return !g.Property.forGuards }
	inherited := &schema{implied: slices.DeleteFunc(slices.Clone(s.implied), func(p *Property) bool { return !p.forGuards })}
	values, err := d.evaluate(inherited, slices.DeleteFunc(slices.Clone(d.Given), isOwn), nil)
	if err == nil {
		err = fill(filled, values)
	}
	return guarded.GuardCommand(line), err
}

func (d *Declaration) evaluate(s *schema, given, spare []Given) ([]Given, error) {
	values := spare[:0]
	if size := len(given) + len(s.implied); spare == nil || cap(spare) < size {
		values = make([]Given, 0, size)
	}
	for _, g := range given {
		if g.Late {
			if err := d.call(&g); err != nil {
				return nil, err
			}
		}
		if g.Value != nil || g.Property.TakesNull {
			values = append(values, g)
		}
	}
	for _, p := range s.implied {
		if find(values, p) != nil {
			continue
		}
		g := Given{Property: p, At: d.At}
		var err error
		if p.IsName && p.Coerce == nil {
			g.Value = d.Name
		} else {
			g.Value, err = d.implied(p)
		}
		if err == nil && !p.IsFunction && value.IsLate(g.Value) {
			err = d.call(&g)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, g)
	}
	return values, nil
}

func (d *Declaration) call(g *Given) (err error) {
	if g.Value, err = value.Resolve(g.Value); err != nil || g.Value == nil {
		return diag.At(g.At, err)
	}
	if g.Value, err = d.accept(g.Property, g.Value, g.At); err != nil && g.Property.Sensitive {
		// The check's own words quote the value, which nothing knows to be secret yet.
		return diag.Errorf(g.At, "%s: %s is given a value that it does not allow, which is sensitive and so not shown; see `agent docs %s`",
			d.ID(), g.Property.Name, d.Type.Name)
	}
	return err
}

func fill(pointer reflect.Value, values []Given) error {
	for _, g := range values {
		f := g.Property.field
		if err := f.decode(pointer.Elem().FieldByIndex(f.index), g.Value); err != nil {
			return diag.Errorf(g.At, "%s %w", g.Property.Name, err)
		}
	}
	return nil
}
