package script

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/markup"
)

func length(c *Call) (object, error) {
	o, err := c.rt.currentValue(c.args[0])
	switch o := o.(type) {
	case nil:
		return nil, err
	case *list:
		return integer(int64(o.size())), nil
	case *dict:
		return integer(int64(o.size())), nil
	case *tengo.String:
		return integer(int64(len(o.Value))), nil
	case *tengo.Bytes:
		return integer(int64(len(o.Value))), nil
	}
	return nil, c.mismatch(0, "a list, map or string")
}

func deepCopy(c *Call) (object, error) { return c.rt.copyOf(c.args[0], 0) }

func (rt *Runtime) copyOf(o object, depth int) (object, error) {
	o, err := rt.currentValue(o)
	var keys []string
	var items []object
	switch o := o.(type) {
	case *list:
		items, err = rt.items(o)
	case *dict:
		rt.steps += stepsPerMap
		keys, items, err = rt.entries(o)
	case *element:
		if err := rt.chargeElement(o.xml); err != nil {
			return nil, err
		}
		return &element{xml: o.xml.Copy()}, nil
	default:
		return o, err
	}
	if err == nil {
		err = rt.descend(len(items), depth)
	}
	items = slices.Clone(items)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = rt.copyOf(items[i], depth+1)
	}
	d, isMap := o.(*dict)
	if !isMap {
		return &list{items: items}, err
	}
	fields := make(map[string]object, len(keys))
	for i, key := range keys {
		fields[key] = items[i]
	}
	return &dict{fields: fields, added: d.orderedKeys()}, err
}

// chargeElement charges for a walk through e, which may hold one child many times over.
func (rt *Runtime) chargeElement(e *markup.Element) error {
	const stepsPerElement = 8
	err := rt.charge(stepsPerElement + e.Size())
	for _, child := range e.Children() {
		if err == nil {
			err = rt.chargeElement(child)
		}
	}
	return err
}

func appendItems(c *Call) (object, error) {
	l, err := argument[*list](c, 0, "a list")
	if err != nil {
		return nil, err
	}
	return c.rt.extend(l, c.args[1:])
}

func mapAndKey(c *Call) (*dict, string, error) {
	d, err := argument[*dict](c, 0, "a map")
	if err != nil {
		return nil, "", err
	}
	key, err := c.rt.mapKey(c.args[1])
	return d, key, err
}

func deleteKey(c *Call) (object, error) {
	d, key, err := mapAndKey(c)
	if err != nil {
		return nil, err
	}
	if d.frozen {
		return nil, readOnly(d.path)
	}
	delete(d.fields, key)
	return tengo.UndefinedValue, nil
}

func hasKey(c *Call) (object, error) {
	d, key, err := mapAndKey(c)
	if err != nil {
		return nil, err
	}
	_, inFields := d.fields[key]
	_, inView := d.view[key]
	if inFields || inView {
		return boolean(true), nil
	}
	_, found, err := c.rt.unlisted(d, key)
	return boolean(found), err
}

func sortedKeys(c *Call) (object, error) {
	d, err := argument[*dict](c, 0, "a map")
	if err != nil {
		return nil, err
	}
	var items []object
	for _, key := range d.keys() {
		items = append(items, text(key))
	}
	return &list{items: items}, c.rt.charge(2 * len(items))
}

// merge is shallow: a later map's value replaces an earlier one's.
func merge(c *Call) (object, error) {
	merged := newDict(0)
	for i := range c.args {
		d, err := argument[*dict](c, i, "a map")
		if err != nil {
			return nil, err
		}
		if d, err = c.rt.shallowCopy(d); err != nil {
			return nil, err
		}
		for _, key := range d.added {
			if merged.set(key, d.fields[key]); len(merged.fields) > limit.MaxItems {
				return nil, limit.ErrItems
			}
		}
	}
	return merged, c.rt.charge(stepsPerMap)
}

func listItems(c *Call, want string) ([]object, error) {
	l, err := argument[*list](c, 0, want)
	if err != nil {
		return nil, err
	}
	items, err := c.rt.items(l)
	if err != nil {
		return nil, err
	}
	return items, c.rt.charge(len(items) / 8)
}

func contains(c *Call) (object, error) {
	c.rt.searched = c
	if whole, ok := c.args[0].(*tengo.String); ok {
		part, err := c.String(1)
		return boolean(strings.Contains(whole.Value, part)), err
	}
	items, err := listItems(c, "a list or a string")
	found := false
	for i := 0; i < len(items) && !found && err == nil; i++ {
		found, err = c.rt.equal(items[i], c.args[1], 0)
		err = cmp.Or(err, c.rt.charge(0))
	}
	return boolean(found), err
}

func splice(c *Call) (object, error) {
	l, err := argument[*list](c, 0, "a list")
	if err == nil {
		err = c.rt.prepareWrite(l)
	}
	if err != nil {
		return nil, err
	}
	numbers := [2]int64{0, int64(len(l.items))}
	for i := 1; i < min(c.Len(), 3); i++ {
		if numbers[i-1], err = c.integer(i); err != nil {
			return nil, err
		}
	}
	start, size := numbers[0], int64(len(l.items))
	if start < 0 || start > size || numbers[1] < 0 {
		return nil, errors.New("splice: the start or count is outside the list")
	}
	end := start + min(numbers[1], size-start)
	removed, added := slices.Clone(l.items[start:end]), c.args[min(c.Len(), 3):]
	if len(l.items)-len(removed)+len(added) > limit.MaxItems {
		return nil, limit.ErrItems
	}
	l.items = slices.Concat(l.items[:start], added, l.items[end:])
	return &list{items: removed}, c.rt.charge(len(l.items) / 2)
}
