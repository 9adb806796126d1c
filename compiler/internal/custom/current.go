package custom

import (
	"slices"
	"strings"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// load asks load_current what is on the host, and fills in the properties that it leaves out.
func (a action) load() (map[string]any, error) {
	if a.loadCurrent == nil {
		return nil, nil
	}
	at := a.at("load_current")
	result, err := a.call(a.loadCurrent, a.r)
	if err != nil || result == nil {
		return nil, err
	}
	found, ok := result.(map[string]any)
	if !ok {
		return nil, diag.Errorf(at, "the result of load_current %w", resource.Mismatch("a map of properties, or null if nothing is there", result))
	}
	for _, key := range value.Keys(found) {
		if _, err := a.property(key); err != nil && key != "name" {
			return nil, diag.Errorf(at, "in the result of load_current: %w", err)
		}
	}
	var values []resource.Given
	for _, p := range a.properties {
		v, stated := found[p.Name]
		if p.Sensitive {
			a.types.secrets.Add(v)
		}
		switch {
		case v != nil || stated && p.TakesNull:
			v, err = p.Coerced(v)
		case p.IsName || p.IsFunction || !slices.Contains(a.compared, p):
			v = a.r[p.Name]
		case p.Default == nil:
			continue
		default:
			if v, err = value.Resolve(p.Default); err == nil {
				v, err = p.Coerced(v)
			}
		}
		if err != nil {
			return nil, diag.At(at, err)
		}
		values = append(values, resource.Given{Property: p, Value: v})
	}
	return a.fields(a.declared.Name, values)
}

// isWanted reports whether the resource says anything of a property. If not, the host may have what it likes.
func (a action) isWanted(p *resource.Property) bool {
	return !p.IsFunction && (a.r[p.Name] != nil || p.TakesNull && isAmong(a.declared.Given, p))
}

func (a action) wants() (wants []resource.Want) {
	for _, p := range a.compared {
		if a.isWanted(p) {
			wants = append(wants, resource.Want{Property: p.Name, Value: value.Show(a.r[p.Name])})
		}
	}
	return wants
}

func (a action) differences(properties []*resource.Property) (changes []event.Change) {
	for _, p := range properties {
		if !a.isWanted(p) || a.current != nil && value.Equal(a.current[p.Name], a.r[p.Name]) {
			continue
		}
		show := value.Show
		if p.Sensitive {
			show = func(any) string { return redact.Mask }
		}
		change := event.Change{Property: p.Name, To: show(a.r[p.Name])}
		if a.current != nil {
			change.From = show(a.current[p.Name])
		}
		changes = append(changes, change)
	}
	return changes
}

func (a action) ifChanged(call *script.Call) (any, error) {
	c, named, err := a.readChange(call, "property…, {options}, func() { … }")
	if err != nil {
		return nil, err
	}
	properties := a.compared
	if named > 0 {
		properties = make([]*resource.Property, named)
	}
	for i := range named {
		if properties[i], err = a.propertyAt(call, i); err != nil {
			return nil, err
		}
	}
	c.Changes, c.Differs = a.differences(properties), a.loadCurrent != nil
	switch {
	case a.current == nil:
		c.Reason = "it did not exist"
		c.Changes = slices.Insert(c.Changes, 0, event.Change{Property: "exists", From: "false", To: "true"})
	case len(c.Changes) == 0 && !a.acting.Surveys():
		return false, nil
	default:
		var names []string
		for _, change := range c.Changes {
			names = append(names, change.Property)
		}
		c.Reason = strings.Join(names, ", ") + " differed"
	}
	return true, a.acting.Change(c)
}
