package explain

import (
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/compiler/document"
	"agentd/converger/event"
	"agentd/converger/value"
)

// The order of a map's keys is an input too, since items follows it. A map whose keys have moved is a change of its
// own, beside those of its values, so that each can be put back alone.

// keyOrder is the keys of one attribute in both runs.
type keyOrder struct {
	path          []string
	before, after []string
}

// firstMoved returns the first key that has overtaken another. Keys that only one run has do not count.
func (o *keyOrder) firstMoved() (key string, moved bool) {
	before, after := common(o.before, o.after), common(o.after, o.before)
	for i, key := range after {
		if key != before[i] {
			return key, true
		}
	}
	return "", false
}

func setOf(keys []string) map[string]bool {
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// common returns those of keys that are among others.
func common(keys, others []string) []string {
	among := setOf(others)
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !among[key] })
}

// woven returns keys, with each of others that it lacks right after the key that this follows in others.
func woven(keys, others []string) (all []string) {
	known, following := setOf(keys), map[string][]string{}
	previous, started := "", false
	for _, key := range others {
		switch {
		case known[key]:
			previous, started = key, true
		case started:
			following[previous] = append(following[previous], key)
		default:
			all = append(all, key)
		}
	}
	for _, key := range keys {
		all = append(append(all, key), following[key]...)
	}
	return all
}

// order adds a change if the keys of a map have moved, and the run has read that map as a whole.
func (d *differ) order(kind event.CauseKind, o *keyOrder, was, now compiler.Maybe) {
	if len(o.path) == 0 || slices.Equal(o.before, o.after) {
		return
	}
	// No script names this key, so it counts as read only with the map around it.
	const anyKey = "\x01"
	key, moved := o.firstMoved()
	name := strings.Join(o.path, ".")
	if !moved || d.listed[name] || !d.wasRead(append(slices.Clip(o.path), anyKey)) {
		return
	}
	d.listed[name] = true
	c := &change{path: o.path, was: was, now: now, reordered: true, keys: o}
	at := d.Compilation.PlacedAt(append(slices.Clip(o.path), key))
	c.cause = event.Cause{Kind: kind, Name: d.secrets.Text(name), At: at.String()}
	if !hasWithheld(was.Value) {
		d.show(c, func(v any) any { return v })
	}
	d.changes = append(d.changes, c)
}

// movesKeys reports whether c is the order of a map alone, without its values.
func (c *change) movesKeys() bool { return c.keys != nil && len(c.keys.path) == len(c.path) }

// finds reports whether a trial has the attribute as it is in one of the runs, as far as c is concerned.
func (c *change) finds(inTrial, inRun compiler.Maybe) bool {
	if !c.movesKeys() {
		return inTrial.Equal(inRun) && (!c.reordered || value.SameOrder(inTrial.Value, inRun.Value))
	}
	found, _ := inTrial.Value.(map[string]any)
	wanted, _ := inRun.Value.(map[string]any)
	_, moved := (&keyOrder{before: value.OrderedKeys(wanted), after: value.OrderedKeys(found)}).firstMoved()
	return !moved
}

// orderPins gives each map its old order if the trial puts that back. Any other map that gets a key from a pin
// keeps its new order, with that key in its own place.
func (q *causeSearch) orderPins(values map[*change]compiler.Maybe, oldScript bool) (pins []compiler.Pin) {
	isOld := map[*keyOrder]bool{}
	for _, c := range q.changes {
		if _, set := values[c]; c.keys != nil && (set || oldScript) {
			isOld[c.keys] = isOld[c.keys] || set && c.movesKeys()
		}
	}
	for o, old := range isOld {
		first, second := o.after, o.before
		if old {
			first, second = second, first
		}
		pins = append(pins, compiler.Pin{Path: o.path, Order: woven(first, second)})
	}
	return pins
}

// exactFingerprint is fingerprint, followed by a second one for the order of any keys that are not sorted.
func (t *Tracker) exactFingerprint(v any) string {
	if value.IsSorted(v) {
		return t.fingerprint(v)
	}
	return t.fingerprint(v) + " " + t.secrets.Fingerprint(value.ShowInOrder(v))
}

// compare tells from the exactFingerprint that a snapshot holds whether v is equal, and if so whether its keys have moved.
func (d *differ) compare(stored string, v any) (equal, reordered bool) {
	now := d.exactFingerprint(v)
	before, _, _ := strings.Cut(stored, " ")
	after, _, _ := strings.Cut(now, " ")
	return before == after, before == after && stored != now && d.ordered
}

// orderedLike gives the maps in was, which come from a snapshot without order, that of their counterparts in now.
// Putting such a value back then changes no order.
func orderedLike(was, now any) {
	switch was := was.(type) {
	case []any:
		items, _ := now.([]any)
		for i := range min(len(was), len(items)) {
			orderedLike(was[i], items[i])
		}
	case map[string]any:
		fields, _ := now.(map[string]any)
		for key, field := range was {
			orderedLike(field, fields[key])
		}
		value.WithOrderOf(was, fields)
	}
}

// reversed returns v with the keys of each map the other way round.
func reversed(v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = reversed(item)
		}
		return items
	case map[string]any:
		fields, keys := make(map[string]any, len(v)), value.OrderedKeys(v)
		for key, field := range v {
			fields[key] = reversed(field)
		}
		slices.Reverse(keys)
		return value.WithOrder(fields, keys)
	}
	return v
}

// asJSON writes a value of c. Its keys are sorted, unless their order is what changed.
func (c *change) asJSON(v any) (string, error) {
	if c.reordered {
		return document.ToOrderedJSON(v)
	}
	return document.ToJSON(v, "")
}
