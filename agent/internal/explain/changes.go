package explain

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/compiler/document"
	"agentd/converger/event"
	"agentd/converger/value"
)

// change is an input that differs between two runs.
type change struct {
	cause event.Cause
	// path is set for an attribute or fact; key, for any other input.
	path     []string
	key      string
	was, now compiler.Maybe
	// withheld means that the old value was not kept, as for a secret, so it cannot be put back.
	withheld bool
	// derived marks an attribute that changed only because a script computes it from another change.
	// moved marks one that putting back a pool of others has affected.
	derived, moved bool
	// reordered means that nothing but the order of keys has changed.
	reordered bool
	// keys is set if the change moves the keys of an attribute, adds one or removes one.
	keys *keyOrder
	// part is set for a default, an item or a listing, of which was and now are then only that part.
	part *part
	// renamedFrom is set for a new attribute that takes the place of one that is gone. was is then that one's value.
	// isRenamed is set for the one that is gone.
	renamedFrom *change
	isRenamed   bool
	// inner is set for a renamed map, and holds the changes that stand in for it.
	inner []*change
}

func (c *change) isFile() bool {
	return c.cause.Kind == event.CauseRecipe || c.cause.Kind == event.CauseSource
}

// showsAt reports whether the line at "file:line" itself holds the change, so that the line's commit is worth
// showing. That is not so for a call whose result changed, or a declaration that changed by way of a variable.
func (c *change) showsAt(at string) bool {
	if c.part != nil {
		return c.part.onLine
	}
	if !c.isFile() {
		// Of two lines that change places, either may be the one that was edited.
		return c.path != nil && !c.reordered
	}
	before, _ := c.was.Value.(string)
	after, _ := c.now.Value.(string)
	lines := strings.Split(after, "\n")
	number, err := strconv.Atoi(at[strings.LastIndex(at, ":")+1:])
	return err == nil && number >= 1 && number <= len(lines) && !strings.Contains("\n"+before+"\n", "\n"+lines[number-1]+"\n")
}

// changesSince lists the inputs that this run read and that were different then.
func (t *Tracker) changesSince(then *snapshot) []*change {
	if then == nil || t.Compilation == nil {
		return nil
	}
	d := &differ{Tracker: t, wasRead: t.Compilation.WasRead(), listed: map[string]bool{}, isRepeat: map[string]bool{}, then: then, ordered: then.Ordered}
	if attributes, err := document.ParseJSON("snapshot", []byte(then.Attributes)); err == nil {
		was, now := attributes.Plain(), t.Compilation.Attributes()
		if !d.ordered {
			orderedLike(was, now)
		}
		d.tree(event.CauseAttribute, nil, present(was), present(now), nil)
	}
	inputs := t.Compilation.Inputs()
	then.repeatsNow = map[string]any{}
	for _, key := range value.Keys(inputs) {
		input, fingerprint := inputs[key], t.secrets.Fingerprint(key)
		stored, readThen := then.input(fingerprint)
		if !readThen || d.isRepeat[key] {
			continue
		}
		if _, asNames := then.Searches[fingerprint]; input.Expanded != nil && !asNames {
			// An older snapshot holds the search's results as one value.
			input = &compiler.Input{Kind: input.Kind, Name: input.Name, At: input.At, Value: input.Expanded()}
		}
		d.input(key, input, stored)
		d.repeats(key, input, stored)
	}
	return d.changes
}

func present(v any) compiler.Maybe { return compiler.Maybe{Value: v, Present: true} }

type differ struct {
	*Tracker
	wasRead func([]string) bool
	listed  map[string]bool
	changes []*change
	then    *snapshot
	// isRepeat holds the keys that have been compared as repeats of a call. They sort after the call's own.
	isRepeat map[string]bool
	// ordered is the snapshot's Ordered.
	ordered bool
}

// repeats compares the later results of a call. A run that lacks the key of one got its first result again. One that
// is beyond the earlier run's is compared with the last of those.
func (d *differ) repeats(first string, input *compiler.Input, firstStored storedInput) {
	inputs, stored, storedThen := d.Compilation.Inputs(), firstStored, false
	for i, at := range input.Repeats {
		key := compiler.RepeatKey(first, i+2)
		if firstStored.Calls == 0 || i+2 <= firstStored.Calls {
			if stored, storedThen = d.then.Inputs[d.secrets.Fingerprint(key)]; !storedThen {
				stored = firstStored
			}
		}
		switch repeat := inputs[key]; {
		case repeat != nil:
			d.isRepeat[key] = true
			d.input(key, repeat, stored)
		case storedThen:
			d.then.repeatsNow[key] = input.Value
			d.input(key, &compiler.Input{Kind: input.Kind, Name: input.Name, Value: input.Value, At: at}, stored)
		}
	}
}

// input adds the changes of one input, if it has any.
func (d *differ) input(key string, input *compiler.Input, stored storedInput) {
	equal, reordered := d.compare(stored.Fingerprint, input.Value)
	if equal && !reordered && stored.Absent == input.Absent {
		return
	}
	was, known := stored.value()
	now := compiler.Maybe{Value: input.Value, Present: !input.Absent}
	if !d.ordered {
		orderedLike(was.Value, now.Value)
	}
	if input.Kind == event.CauseFact {
		if !known {
			was = present(withheldMark + stored.Fingerprint)
		}
		d.tree(input.Kind, input.Path, was, now, nil)
		return
	}
	if before, wasMap := stored.fields(was); wasMap && hasKeys(input) {
		after, _ := now.Value.(map[string]any)
		keyDiffer{d, key, input, before, stored.At}.keys(nil, before, after)
		return
	}
	if before, wasList := was.Value.([]any); wasList && isListing(input) {
		after, _ := now.Value.([]any)
		d.names(key, input, before, after)
		return
	}
	c := &change{key: key, was: was, now: now, withheld: !known, reordered: reordered}
	c.cause = event.Cause{Kind: input.Kind, Name: d.secrets.Message(input.Name), At: input.At.String()}
	switch {
	case c.isFile():
		c.cause.At = c.cause.Name + firstDifference(was.Value, now.Value)
	case reordered:
		d.show(c, func(v any) any { return v })
	default:
		d.show(c, differingKeys(was.Value, now.Value))
	}
	d.changes = append(d.changes, c)
}

// tree compares two values key by key, and adds a change for each path at which they differ and are not both maps.
// siblings is the order of the map around path.
func (d *differ) tree(kind event.CauseKind, path []string, was, now compiler.Maybe, siblings *keyOrder) {
	before, wasMap := was.Value.(map[string]any)
	after, isMap := now.Value.(map[string]any)
	if wasMap && isMap {
		keys := &keyOrder{path, value.OrderedKeys(before), value.OrderedKeys(after)}
		d.order(kind, keys, was, now)
		union := maps.Clone(before)
		maps.Copy(union, after)
		for _, key := range value.Keys(union) {
			old, had := before[key]
			current, has := after[key]
			d.tree(kind, append(slices.Clip(path), key), compiler.Maybe{Value: old, Present: had}, compiler.Maybe{Value: current, Present: has}, keys)
		}
		return
	}
	name := strings.Join(path, ".")
	equal := was.Equal(now)
	reordered := equal && !value.SameOrder(was.Value, now.Value)
	if text, _ := was.Value.(string); !equal && now.Present && strings.HasPrefix(text, withheldMark) {
		equal, reordered = d.compare(strings.TrimPrefix(text, withheldMark), now.Value)
	}
	if equal && !reordered || len(path) == 0 || d.listed[name] || kind == event.CauseAttribute && !d.wasRead(path) {
		return
	}
	d.listed[name] = true
	c := &change{path: path, was: was, now: now, withheld: hasWithheld(was.Value), reordered: reordered}
	if was.Present != now.Present {
		c.keys = siblings
	}
	c.cause = event.Cause{Kind: kind, Name: d.secrets.Text(name), At: d.Compilation.SetAt(path).String()}
	d.show(c, func(v any) any { return v })
	d.changes = append(d.changes, c)
}

func hasWithheld(v any) (found bool) {
	value.MapText(v, func(text string) string {
		found = found || strings.HasPrefix(text, withheldMark)
		return text
	})
	return found
}

// show fills in a cause's from and to, unless either is secret.
func (d *differ) show(c *change, part func(any) any) {
	const longest = 2000
	if c.withheld || d.secrets.Reveals(c.was.Value) || d.secrets.Reveals(c.now.Value) {
		return
	}
	encode := func(m compiler.Maybe) json.RawMessage {
		text, err := c.asJSON(value.Plain(part(m.Value)))
		if !m.Present || err != nil {
			return nil
		}
		if len(text) > longest {
			text = `"(` + strconv.Itoa(len(text)) + ` bytes)"`
		}
		return json.RawMessage(text)
	}
	c.cause.From, c.cause.To = encode(c.was), encode(c.now)
}

// differingKeys keeps, of two maps such as a command's results, only the keys in which they differ.
func differingKeys(was, now any) func(any) any {
	before, wasMap := was.(map[string]any)
	after, isMap := now.(map[string]any)
	return func(v any) any {
		fields, _ := v.(map[string]any)
		if !wasMap || !isMap {
			return v
		}
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(key string, _ any) bool { return value.Equal(before[key], after[key]) })
		return fields
	}
}

// firstDifference is ":LINE", or "" unless both values are text.
func firstDifference(was, now any) string {
	before, wasText := was.(string)
	after, isText := now.(string)
	if !wasText || !isText {
		return ""
	}
	same := 0
	for same < min(len(before), len(after)) && before[same] == after[same] {
		same++
	}
	return ":" + strconv.Itoa(1+strings.Count(after[:same], "\n"))
}
