package explain

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// trial is one replay.
type trial struct {
	failed bool
	// ranNewScript means that it ran a script that the earlier run did not.
	ranNewScript bool
	// wants holds a digest for each action asked about. broken holds the keys that could not be evaluated.
	wants  map[converger.Action]string
	broken map[string]bool
	// moved lists the other changed attributes that it affected. restored tells which of them got their old value.
	moved    []*change
	restored map[*change]bool
}

// outcome is what an action asks for in the trial, "" if it is not declared there.
func (t *trial) outcome(id converger.Action) (wants string, known bool) {
	wants, reached := t.wants[id]
	isBroken := func(key string) bool { return t.broken[key] }
	if !reached && (isBroken(id.Key) || slices.ContainsFunc(converger.Owners(id.Key), isBroken)) {
		return "", false
	}
	return wants, !t.failed
}

// digest is short, since each trial holds one for each resource.
func digest(fingerprints map[string]string) string {
	var text []byte
	for _, property := range value.Keys(fingerprints) {
		text = append(append(append(text, property...), fingerprints[property]...), ' ')
	}
	sum := sha256.Sum256(text)
	return string(sum[:16])
}

// putBack replays with these inputs as they were.
func (q *causeSearch) putBack(changes ...*change) *trial {
	values, numbers := make(map[*change]compiler.Maybe, len(changes)), make([]string, len(changes))
	for i, c := range changes {
		values[c], numbers[i] = c.was, strconv.Itoa(q.index[c])
	}
	slices.Sort(numbers)
	return q.once(strings.Join(numbers, " "), values)
}

// probe puts one change back. Where that cannot be done, or breaks the compile, it alters the
// present value instead, which still shows where that value goes.
func (q *causeSearch) probe(c *change) *trial {
	if !c.withheld {
		if t := q.putBack(c); !t.failed {
			return t
		}
	}
	return q.fallback(c)
}

// fallback is the trial for a change that cannot simply be put back.
func (q *causeSearch) fallback(c *change) *trial {
	if !c.isFile() {
		return q.alter(c)
	}
	if c.withheld {
		return &trial{failed: true}
	}
	// The old file may need attributes that went with it.
	return q.putBack(append(filter(q.changes, func(o *change) bool { return o.path != nil && !o.now.Present && !o.withheld }), c)...)
}

// alter replays with one input changed a little from what it is now.
func (q *causeSearch) alter(c *change) *trial {
	if !c.now.Present || value.IsLate(c.now.Value) || c.movesKeys() {
		return &trial{failed: true}
	}
	changed := altered
	if c.reordered {
		changed = reversed
	}
	return q.once("~"+strconv.Itoa(q.index[c]), map[*change]compiler.Maybe{c: present(changed(c.now.Value))})
}

func altered(v any) any {
	switch v := v.(type) {
	case bool:
		return !v
	case int64:
		return v + 1
	case float64:
		return v + 1
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = altered(item)
		}
		return items
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, field := range v {
			fields[key] = altered(field)
		}
		return value.WithOrderOf(fields, v)
	}
	// A digit in front keeps a number a number, and survives trimming.
	if text, ok := value.String(v); ok {
		return "1" + text
	}
	return v
}

func (q *causeSearch) once(name string, values map[*change]compiler.Maybe) *trial {
	if q.trials[name] == nil {
		q.trials[name] = q.replay(values)
	}
	return q.trials[name]
}

func (q *causeSearch) replay(values map[*change]compiler.Maybe) *trial {
	if q.ctx.Err() != nil || q.then == nil {
		return &trial{failed: true}
	}
	t := &trial{wants: map[converger.Action]string{}, broken: map[string]bool{}, restored: map[*change]bool{}}
	recall := q.inputsOf(values)
	watched := func(key string) (any, bool) {
		if strings.HasPrefix(key, string(event.CauseRecipe)+" ") {
			_, ranThen := q.then.Inputs[q.secrets.Fingerprint(key)]
			t.ranNewScript = t.ranNewScript || !ranThen
		}
		return recall(key)
	}
	again, err := q.evaluate(&compiler.Replay{Recall: watched, Pins: q.pins(values)}, t)
	if err != nil {
		return &trial{failed: true}
	}
	t.failed = q.ctx.Err() != nil
	for _, c := range q.changes {
		if _, set := values[c]; !set && c.path != nil {
			if there := again.Stored(c.path); !c.finds(there, c.now) {
				t.moved, t.restored[c] = append(t.moved, c), c.finds(there, c.was)
			}
		}
	}
	return t
}

// evaluateIn is evaluate for a real run, whose actions the shadow takes again.
func (q *causeSearch) evaluateIn(shadow *converger.Shadow, replay *compiler.Replay, t *trial) (*compiler.Compilation, error) {
	shadow.Texts, replay.Early = q.texts, shadow.Early
	again, err := q.Compilation.Replay(q.ctx, replay)
	if err != nil {
		return nil, err
	}
	shadow.Converge(q.asItRan(again.Collection))
	for id, asked := range q.asked {
		wants, reached := shadow.Wants[id]
		switch {
		case !reached:
		case asked.appeared || slices.Equal(wants, asked.wants):
			t.wants[id] = asked.now
		default:
			t.wants[id] = digest(q.fingerprints(wants))
		}
	}
	for id := range shadow.Errors {
		t.broken[id.Key] = true
	}
	return again, nil
}

// asItRan puts a replay's tasks in the real run's order. The collection has each on_failure task before the steps
// whose variables it reads. One with other tasks, as from an older script, stays as it is.
func (q *causeSearch) asItRan(replayed *resource.Collection) *resource.Collection {
	sameName := func(a, b *resource.Declaration) bool { return a.Name == b.Name }
	if !q.Tasks || !slices.EqualFunc(replayed.Items, q.Compilation.Collection.Items, sameName) {
		return replayed
	}
	ran := new(resource.Collection)
	for _, place := range q.Bodies {
		ran.Items = append(ran.Items, replayed.Items[place])
	}
	return ran
}

// pins sets the trial's attributes. With an old script, it holds the others at their new values,
// so that a script is blamed only for what it did apart from setting attributes.
func (q *causeSearch) pins(values map[*change]compiler.Maybe) (pins []compiler.Pin) {
	oldScript := false
	for c := range values {
		oldScript = oldScript || c.cause.Kind == event.CauseRecipe
	}
	for _, c := range q.changes {
		if c.movesKeys() {
			continue
		}
		if v, set := values[c]; set && c.path != nil {
			pins = append(pins, compiler.Pin{Path: c.path, When: c.now, Then: v})
		} else if oldScript && c.path != nil && !c.withheld && !value.IsLate(c.now.Value) {
			pins = append(pins, compiler.Pin{Path: c.path, When: c.was, Then: c.now})
		}
	}
	return append(pins, q.orderPins(values, oldScript)...)
}
