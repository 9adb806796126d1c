package explain

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/converger/event"
	"agentd/converger/value"
)

// Some inputs are compared part by part, so that what was edited but not used is not blamed:
//
//   - A default is a variable of a template's vars files. Its input is a map from its name to its value as written,
//     and is empty if no file has it.
//   - An item is one of a data bag, or a node, a role, an environment or the saved facts that a search found.
//   - A listing is the sorted names of the items that data_bag or search found.
//
// Each key that differs, at any depth, is a change of its own. So is the order of each map, and each name that a
// listing has gained or lost.

// part is the place of a change within an input.
type part struct {
	// path is one name in a listing.
	path []string
	// then is the whole input as it was, unless that is a listing.
	then map[string]any
	// isOrder means the order of the map at path, without its values.
	isOrder bool
	// onLine means that the cause's line holds the new value, and is not merely near what was removed.
	onLine bool
	// itemKey is the input of the item that a listing has gained or lost.
	itemKey string
}

func isDefault(input *compiler.Input) bool { return input.Kind == event.CauseAttribute }
func isListing(input *compiler.Input) bool { return input.ItemKey != nil }

// hasKeys reports whether an input is a default or an item.
func hasKeys(input *compiler.Input) bool {
	return isDefault(input) || input.Locate != nil && !isListing(input)
}

// keyDiffer compares one default or item.
type keyDiffer struct {
	*differ
	key   string
	input *compiler.Input
	then  map[string]any
	wasAt string
}

// keys adds a change for each key below path in which two maps differ.
func (d keyDiffer) keys(path []string, before, after map[string]any) {
	if _, moved := (&keyOrder{before: value.OrderedKeys(before), after: value.OrderedKeys(after)}).firstMoved(); moved {
		d.add(&change{part: &part{path: path, isOrder: true}, was: present(before), now: present(after), reordered: true})
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(value.Keys(before), value.Keys(after))))) {
		var was, now compiler.Maybe
		was.Value, was.Present = before[name]
		now.Value, now.Present = after[name]
		inner := append(slices.Clip(path), name)
		old, wasMap := was.Value.(map[string]any)
		current, isMap := now.Value.(map[string]any)
		if wasMap && isMap && !isTagged(old) && !isTagged(current) {
			d.keys(inner, old, current)
		} else if equal, reordered := d.same(was, now); !equal || reordered {
			d.add(&change{part: &part{path: inner}, was: was, now: now, reordered: reordered, withheld: hasWithheld(was.Value)})
		}
	}
}

// same tells whether two values are equal, and if so whether their keys have moved.
func (d keyDiffer) same(was, now compiler.Maybe) (equal, reordered bool) {
	if was.Present != now.Present {
		return false, false
	}
	if text, _ := was.Value.(string); strings.HasPrefix(text, withheldMark) {
		return d.compare(strings.TrimPrefix(text, withheldMark), now.Value)
	}
	// Show tells 1 from 1.0, which a template prints differently.
	if value.ShowInOrder(was.Value) == value.ShowInOrder(now.Value) {
		return true, false
	}
	equal = value.Show(was.Value) == value.Show(now.Value)
	return equal, equal
}

func (d keyDiffer) add(c *change) {
	c.key, c.part.then = d.key, d.then
	c.cause = event.Cause{Kind: d.input.Kind, At: d.wasAt}
	path, line, added := c.part.path, 0, false
	if !c.reordered {
		path, line, added = firstEdit(path, c.was.Value, c.now.Value)
	}
	if place := d.input.Locate(path, line); place.File != "" {
		// Which item of a withheld list was edited is not known.
		_, isList := c.now.Value.([]any)
		c.cause.At, c.part.onLine = place.String(), c.now.Present && added && (!c.withheld || !isList)
	}
	if !hasWithheld(c.was.Value) {
		d.show(c, func(v any) any { return v })
	}
	if isDefault(d.input) {
		c.cause.Name = d.secrets.Text(strings.Join(c.part.path, "."))
	} else {
		c.cause.Name = d.secrets.Message(d.input.Name)
		for _, key := range c.part.path {
			c.cause.Field = append(c.cause.Field, d.secrets.Text(key))
		}
		if c.cause.From != nil || c.cause.To != nil {
			c.cause.From, c.cause.To = nested(c.cause.Field, c.cause.From), nested(c.cause.Field, c.cause.To)
		}
	}
	d.changes = append(d.changes, c)
}

// nested returns JSON that has v at path. If v is nil, the last map is empty.
func nested(path []string, v json.RawMessage) json.RawMessage {
	for _, key := range slices.Backward(path) {
		fields := map[string]json.RawMessage{}
		if v != nil {
			fields[key] = v
		}
		v, _ = event.Marshal(fields) // It holds only JSON.
	}
	return v
}

// names adds a change for each name that a listing has gained or lost.
func (d *differ) names(key string, input *compiler.Input, before, after []any) {
	had, has := setOf(texts(before)), setOf(texts(after))
	for _, name := range slices.Sorted(slices.Values(texts(slices.Concat(before, after)))) {
		if had[name] == has[name] {
			continue
		}
		c := &change{key: key, part: &part{path: []string{name}, itemKey: input.ItemKey(name)}}
		c.was, c.now = compiler.Maybe{Value: name, Present: had[name]}, compiler.Maybe{Value: name, Present: has[name]}
		c.cause = event.Cause{Kind: input.Kind, Name: d.secrets.Message(input.Name), Item: d.secrets.Text(name)}
		c.cause.At = input.Locate(c.part.path, 0).String()
		if c.part.onLine = c.cause.At != ""; !c.part.onLine {
			c.cause.At = cmp.Or(d.then.Inputs[d.secrets.Fingerprint(c.part.itemKey)].At, input.At.String())
		}
		c.cause.From = json.RawMessage("[]")
		c.cause.To, _ = event.Marshal([]string{c.cause.Item}) // Text can always be written.
		if had[name] {
			c.cause.From, c.cause.To = c.cause.To, c.cause.From
		}
		d.changes = append(d.changes, c)
	}
}

func texts(names []any) []string {
	all := make([]string, len(names))
	for i, name := range names {
		all[i], _ = name.(string)
	}
	return all
}

// isTagged reports whether a map stands for one value, such as {"!unsafe": text}.
func isTagged(m map[string]any) bool { return len(m) == 1 && strings.HasPrefix(value.Keys(m)[0], "!") }

// firstEdit follows two values to where they first differ: a path and, in a text, a number of lines.
// added is false if now only lacks something there.
func firstEdit(path []string, was, now any) (_ []string, line int, added bool) {
	differ := func(a, b any) bool { return value.ShowInOrder(a) != value.ShowInOrder(b) }
	switch now := now.(type) {
	case []any:
		before, _ := was.([]any)
		for i, item := range now {
			below := append(slices.Clip(path), strconv.Itoa(i))
			if i >= len(before) {
				return below, 0, true
			} else if differ(before[i], item) {
				path, line, added = firstEdit(below, before[i], item)
				return path, line, added && len(now) >= len(before)
			}
		}
		return path, 0, len(now) >= len(before)
	case map[string]any:
		before, wasMap := was.(map[string]any)
		for _, key := range value.OrderedKeys(now) {
			if wasMap && differ(before[key], now[key]) {
				return firstEdit(append(slices.Clip(path), key), before[key], now[key])
			}
		}
		return path, 0, !wasMap
	case string:
		before, _ := was.(string)
		old, lines := strings.Split(before, "\n"), strings.Split(now, "\n")
		for line < min(len(old), len(lines)-1) && old[line] == lines[line] {
			line++
		}
		return path, line, len(lines) >= len(old)
	}
	return path, 0, true
}

// partValue is what a trial gives one part.
type partValue struct {
	*part
	compiler.Maybe
}

// withParts returns a copy of an input that has these parts. It copies each map on their paths once.
func withParts(now any, parts []partValue) any {
	if names, isList := now.([]any); isList {
		return withNames(names, parts)
	}
	fields, _ := now.(map[string]any)
	return withKeys(fields, parts[0].then, parts, 0)
}

func withNames(now []any, parts []partValue) []any {
	set := setOf(texts(now))
	for _, p := range parts {
		delete(set, p.path[0])
		if name, _ := p.Value.(string); p.Present {
			set[name] = true
		}
	}
	names := make([]any, 0, len(set))
	for _, name := range value.Keys(set) {
		names = append(names, name)
	}
	return names
}

// withKeys is for the maps at one depth of the parts' paths. A key that comes back takes the place that it had in then.
func withKeys(now, then map[string]any, parts []partValue, depth int) map[string]any {
	copied, below := make(map[string]any, len(now)), map[string][]partValue{}
	maps.Copy(copied, now)
	order, others := value.OrderedKeys(now), value.OrderedKeys(then)
	for _, p := range parts {
		switch {
		case len(p.path) == depth:
			ordered, _ := p.Value.(map[string]any)
			order = woven(value.OrderedKeys(ordered), order)
		case len(p.path) > depth+1 || p.isOrder:
			below[p.path[depth]] = append(below[p.path[depth]], p)
		case p.Present:
			copied[p.path[depth]] = p.Value
		default:
			delete(copied, p.path[depth])
		}
	}
	for key, inner := range below {
		fields, _ := now[key].(map[string]any)
		old, _ := then[key].(map[string]any)
		copied[key] = withKeys(fields, old, inner, depth+1)
	}
	return value.WithOrder(copied, slices.DeleteFunc(woven(order, others), func(key string) bool {
		_, has := copied[key]
		return !has
	}))
}
