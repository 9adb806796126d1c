package custom

import (
	"errors"
	"fmt"
	"slices"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// action is one action of one resource while it runs. Scripts see it as their second parameter, this.
type action struct {
	*definition
	declared *resource.Declaration
	acting   resource.Acting
	r        map[string]any
	// current is nil if the thing does not exist, or the type cannot tell.
	current map[string]any
}

// run is the type's Body.
func (d *definition) run(declared *resource.Declaration, name string, values []resource.Given, into resource.Declarer) error {
	r, err := d.fields(declared.Name, values)
	if err != nil {
		return err
	}
	a := action{definition: d, declared: declared, acting: into.(resource.Acting), r: r}
	if d.loadCurrent != nil {
		a.acting.Compares(a.wants())
	}
	args, err := a.arguments(name)
	if err != nil {
		return err
	}
	return d.types.scope.RunAction(declared, into, d.actions[name], args...)
}

// arguments prepares for an action. It works on a copy, since each action has a current value of its own.
func (a action) arguments(name string) (args []any, err error) {
	for _, p := range a.properties {
		if slices.Contains(p.RequiredBy, name) && a.r[p.Name] == nil {
			return nil, a.declared.Needs(p, name)
		}
	}
	if a.current, err = a.load(); err != nil && !a.acting.Surveys() {
		return nil, err
	}
	if script.Parameters(a.actions[name]) == 1 {
		return []any{a.r}, nil
	}
	options, err := a.declared.Options()
	this := map[string]any{
		"name": a.declared.Name, "type": a.declared.Type.Name, "action": name, "cookbook": a.declared.Cookbook,
		"sensitive": options.Sensitive, "current": nil,
	}
	for name, run := range map[string]script.Builtin{"is_set": a.isSet, "run_action": a.runAction, "if_changed": a.ifChanged, "change": a.change} {
		this[name] = script.Method{Name: name, Run: run}
	}
	if a.current != nil {
		this["current"] = a.current
	}
	return []any{a.r, this}, err
}

// propertyAt reads an argument that names a property.
func (a action) propertyAt(call *script.Call, i int) (*resource.Property, error) {
	name, err := call.String(i)
	if err != nil {
		return nil, err
	}
	return a.property(name)
}

func (d *definition) property(name string) (*resource.Property, error) {
	var known []string
	for _, p := range d.properties {
		if known = append(known, p.Name); p.Name == name {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%s has no property %q%s", d.name, name, diag.SuggestOrList(name, known))
}

func (a action) isSet(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, "property"); err != nil {
		return nil, err
	}
	p, err := a.propertyAt(call, 0)
	return isAmong(a.declared.Given, p), err
}

// checkRunning refuses a call from a closure that has outlived the action, or that another resource is calling.
func (a action) checkRunning(call *script.Call) error {
	if a.types.scope.Into != resource.Declarer(a.acting) {
		return fmt.Errorf("%s can be called only by the action itself, not in a block, guard, lazy value or transaction; move it there", call.Name)
	}
	return nil
}

func (a action) runAction(call *script.Call) (any, error) {
	if err := errors.Join(a.checkRunning(call), call.Expect(1, 2, `action, "type[name]"`)); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	if call.Len() == 2 {
		id, err := call.String(1)
		if err != nil {
			return nil, err
		}
		defer a.types.scope.DeclareInto(nil)()
		return nil, a.acting.RunAction(id, name, call.At)
	}
	if err := a.declared.Type.CheckAction(name, call.At); err != nil || name == resource.Nothing {
		return nil, err
	}
	args, err := a.arguments(name)
	if err != nil {
		return nil, err
	}
	return nil, value.Run(a.actions[name], args...)
}

func (a action) change(call *script.Call) (any, error) {
	c, leading, err := a.readChange(call, "description, {options}, func() { … }")
	if err == nil && leading != 1 {
		err = errors.New(`change needs one description, as in change("drop the table", func() { … })`)
	}
	if err == nil {
		c.Reason, err = call.String(0)
	}
	if err != nil {
		return nil, err
	}
	c.Changes = []event.Change{{Property: "run", To: c.Reason}}
	return nil, a.acting.Change(c)
}

// readChange reads the function that ends a call, and the options before it. It counts the other arguments.
func (a action) readChange(call *script.Call, usage string) (c resource.OwnChange, leading int, err error) {
	if err := errors.Join(a.checkRunning(call), call.Expect(1, -1, usage)); err != nil {
		return c, 0, err
	}
	leading = call.Len() - 1
	body, ok := call.Func(leading)
	if !ok {
		return c, 0, fmt.Errorf("%s needs a function as its last argument; call it as %s(%s)", call.Name, call.Name, usage)
	}
	c = resource.OwnChange{At: call.At, Apply: func() error { return value.Run(body) }}
	if given, notMap := call.Map(max(leading-1, 0)); notMap == nil {
		options, err := resource.DecodeOptions[struct {
			DryRunSafe bool `prop:"dry_run_safe"`
		}](call.Name, given)
		c.DryRunSafe = options.DryRunSafe
		return c, leading - 1, err
	}
	return c, leading, nil
}
