package script

import "agentd/converger/value"

// Draft is a map that several calls hand to scripts, which all change the same one. As a value.Func, it gives
// the map as it is by then.
type Draft struct {
	rt     *Runtime
	fields *dict
}

// NewDraft returns a Draft that starts as a copy of fields.
func (c *Call) NewDraft(fields map[string]any) *Draft {
	return &Draft{rt: c.rt, fields: c.rt.fromValue(fields).(*dict)}
}

// Fill sets those of the keys that the map lacks.
func (d *Draft) Fill(fields map[string]any) {
	for _, key := range value.OrderedKeys(fields) {
		if _, has := d.fields.fields[key]; !has {
			d.fields.set(key, d.rt.fromValue(fields[key]))
		}
	}
}

// Call implements value.Func.
func (d *Draft) Call(...any) (any, error) {
	if len(d.rt.active) == 0 {
		d.rt.steps = 0
		d.rt.watch.Begin()
	}
	return d.rt.toValue(d.fields)
}
