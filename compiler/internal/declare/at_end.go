package declare

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"agentd/compiler/internal/script"
	"agentd/converger/resource"
)

// atEnd declares or edits a resource that acts once, after all others. For a template it returns the
// variables, which every caller shares and adds to.
func (c *Collector) atEnd(call *script.Call) (any, error) {
	acting, inAction := c.Scope.Into.(resource.Acting)
	if !inAction {
		return nil, errors.New("at_end can be called only in a custom resource's action, a transaction or a task; in a recipe, declare the resource last")
	}
	r, err := c.readReference(call)
	if err != nil {
		return nil, err
	}
	for _, key := range []string{"subscribes", "compile_time"} {
		if r.Properties[key] != nil {
			return nil, fmt.Errorf("at_end takes no %s, since the resource acts at the end in any case; remove it", key)
		}
	}
	t, err := c.Types.Find(r.typeName, call.File)
	if err != nil {
		return nil, err
	}
	r.found = acting.FindAtEnd(r.typeName + "[" + r.name + "]")
	var draft *script.Draft
	if t.TakesParts() {
		if draft, err = c.draftOf(call, &r); err != nil {
			return nil, err
		}
	}
	d, actions, err := c.declareAtEnd(call, t, r)
	if err != nil {
		return nil, err
	}
	defer c.Scope.DeclareInto(nil)()
	if err := acting.AtEnd(d, actions); err != nil || draft == nil {
		return d.ID(), err
	}
	return draft, nil
}

// draftOf finds or starts the shared variables, and puts them among r's properties if they are new.
func (c *Collector) draftOf(call *script.Call, r *reference) (*script.Draft, error) {
	var declared any
	for i := 0; r.found != nil && i < len(r.found.Given); i++ {
		if given := r.found.Given[i]; given.Property.Name == resource.PartsProperty {
			declared = given.Value
		}
	}
	draft, started := declared.(*script.Draft)
	for _, v := range []any{declared, r.Properties[resource.PartsProperty]} {
		fields, isMap := v.(map[string]any)
		switch _, isDraft := v.(*script.Draft); {
		case v != nil && !isMap && !isDraft:
			return nil, fmt.Errorf("the variables of %s[%s] must be a plain map, so that actions can add to it", r.typeName, r.name)
		case draft != nil:
			draft.Fill(fields)
		case isMap:
			draft = call.NewDraft(fields)
		}
	}
	if draft == nil {
		draft = call.NewDraft(map[string]any{})
	}
	properties := map[string]any{}
	maps.Copy(properties, r.Properties)
	if delete(properties, resource.PartsProperty); !started {
		properties[resource.PartsProperty] = draft
	}
	r.Properties = properties
	return draft, nil
}

// declareAtEnd also returns the actions that the call names.
func (c *Collector) declareAtEnd(call *script.Call, t *resource.Type, r reference) (d *resource.Declaration, actions []string, err error) {
	if d = r.found; d == nil {
		d, err = c.build(call, t, r.Arguments)
		if err == nil {
			actions = d.Actions
		}
	} else if len(r.Properties) > 0 {
		own, notifies := d.Actions, len(d.Notifies)
		if err = c.edit(call, r); r.Properties["action"] != nil {
			actions = d.Actions
		}
		// Each caller repeats the same notifications.
		earlier := d.Notifies[:min(notifies, len(d.Notifies))]
		added := slices.DeleteFunc(slices.Clone(d.Notifies[len(earlier):]), func(n resource.Notification) bool {
			return slices.ContainsFunc(earlier, func(o resource.Notification) bool { o.At = n.At; return o == n })
		})
		d.Actions, d.Notifies = own, slices.Concat(earlier, added)
	}
	if err == nil && slices.Contains(actions, resource.Nothing) {
		err = errors.New(`at_end needs the action to take at the end, not "nothing"; name it, or leave it out for the default`)
	}
	return d, actions, err
}
