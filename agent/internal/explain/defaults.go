package explain

import (
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/converger/event"
	"agentd/converger/value"
)

// A default is a variable of a template's vars files. Its input is a map from its name to its value as written,
// and is empty if no file has it. Each key that differs, at any depth, is a change of its own, so that a key which
// was edited but not used is not blamed.

// part is the place of a change within a default.
type part struct {
	path []string
	// then is the whole input as it was.
	then map[string]any
	// onLine means that the cause's line holds the new value, and is not merely near what was removed.
	onLine bool
}

func isDefault(input *compiler.Input) bool { return input.Kind == event.CauseAttribute }

// defaultKeys adds a change for each key below at.path in which two maps differ.
func (d *differ) defaultKeys(key string, input *compiler.Input, wasAt string, at part, before, after map[string]any) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(value.Keys(before), value.Keys(after))))) {
		var was, now compiler.Maybe
		was.Value, was.Present = before[name]
		now.Value, now.Present = after[name]
		inner := part{path: append(slices.Clip(at.path), name), then: at.then}
		old, wasMap := was.Value.(map[string]any)
		current, isMap := now.Value.(map[string]any)
		if wasMap && isMap && !isTagged(old) && !isTagged(current) && slices.Equal(sharedKeys(old, current), sharedKeys(current, old)) {
			d.defaultKeys(key, input, wasAt, inner, old, current)
			continue
		}
		// Show tells 1 from 1.0, which a template prints differently.
		if was.Present == now.Present && value.ShowInOrder(was.Value) == value.ShowInOrder(now.Value) {
			continue
		}
		c := &change{key: key, part: &inner, was: was, now: now, reordered: was.Present == now.Present && value.Show(was.Value) == value.Show(now.Value)}
		c.cause = event.Cause{Kind: input.Kind, Name: d.secrets.Text(strings.Join(inner.path, ".")), At: wasAt}
		path, line, added := firstEdit(inner.path, was.Value, now.Value)
		if place := input.Locate(path, line); place.File != "" {
			c.cause.At, inner.onLine = place.String(), now.Present && added && !c.reordered
		}
		d.show(c, func(v any) any { return v })
		d.changes = append(d.changes, c)
	}
}

// isTagged reports whether a map stands for one value, such as {"!unsafe": text}.
func isTagged(m map[string]any) bool { return len(m) == 1 && strings.HasPrefix(value.Keys(m)[0], "!") }

// sharedKeys lists the keys of m that other has too, in m's order.
func sharedKeys(m, other map[string]any) []string {
	return slices.DeleteFunc(slices.Clone(value.OrderedKeys(m)), func(key string) bool {
		_, shared := other[key]
		return !shared
	})
}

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

// withPart returns a copy of now that has v at path. A key that comes back takes the place that it had in then.
func withPart(now, then map[string]any, path []string, v compiler.Maybe) map[string]any {
	key, keys := path[0], slices.Clone(value.OrderedKeys(now))
	copied := value.Clone(now)
	if len(path) > 1 {
		inner, _ := now[key].(map[string]any)
		innerThen, _ := then[key].(map[string]any)
		copied[key] = withPart(inner, innerThen, path[1:], v)
		return copied
	}
	if !v.Present {
		delete(copied, key)
		return value.WithOrder(copied, slices.DeleteFunc(keys, func(other string) bool { return other == key }))
	}
	if _, has := now[key]; !has {
		place, earlier := 0, value.OrderedKeys(then)
		for _, other := range earlier[:slices.Index(earlier, key)] {
			place = max(place, slices.Index(keys, other)+1)
		}
		keys = slices.Insert(keys, place, key)
	}
	copied[key] = v.Value
	return value.WithOrder(copied, keys)
}
