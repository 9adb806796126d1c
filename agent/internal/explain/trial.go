package explain

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/value"
)

// trial is one replay.
type trial struct {
	// failed means that it did not compile, or was stopped. Its wants, if any, are those of the recipes that ran.
	failed bool
	// ranNewScript means that it ran a script that the earlier run did not.
	ranNewScript bool
	// wants holds a digest for each question, by its number. broken holds the keys that could not be evaluated.
	wants  []string
	broken map[string]bool
	// rewrites is set only in the trial that puts everything back. It tells whether each resource.Rewriter would
	// have changed the text that this run found.
	rewrites map[*question]bool
	// recalled, if it is set, collects the keys of the inputs that the trial asks for.
	recalled map[string]bool
	// fromRepo is the key of a file that the trial reads from the repo, as it is now.
	fromRepo string
	// moved lists the other changed attributes that it affected. restored tells which of them got their old value.
	moved    []*change
	restored map[*change]bool
}

// outcome is what an action asks for in the trial, "" if it is not declared there.
func (t *trial) outcome(r *question) (wants string, known bool) {
	if t.failed {
		return "", false
	}
	isBroken := func(key string) bool {
		return t.broken[key] || slices.ContainsFunc(converger.Owners(key), func(owner string) bool { return t.broken[owner] })
	}
	wants = t.wants[r.number]
	return wants, wants != "" || len(t.broken) == 0 || !isBroken(r.action.key) && (r.former == "" || !isBroken(r.former))
}

// gives reports whether the action is known to ask for just that.
func (t *trial) gives(r *question, wants string) bool {
	found, known := t.outcome(r)
	return known && found == wants
}

// restores reports whether the action asks for what it did in the earlier run.
func (t *trial) restores(r *question) bool {
	wants, known := t.outcome(r)
	return known && (r.anyBefore || wants == r.before)
}

// clears reports whether the action still asks for what it does now, even if some other recipe failed.
func (t *trial) clears(r *question) bool { return t.wants != nil && t.wants[r.number] == r.now }

// digest is short, since each trial holds one for each resource.
func digest(fingerprints map[string]string) string {
	var text []byte
	for _, property := range value.Keys(fingerprints) {
		text = append(append(append(text, property...), fingerprints[property]...), ' ')
	}
	sum := sha256.Sum256(text)
	return string(sum[:16])
}

// inputs gives some changes another value than this run had.
type inputs = map[*change]compiler.Maybe

func asTheyWere(changes []*change) inputs {
	values := make(inputs, len(changes))
	for _, c := range changes {
		values[c] = c.was
	}
	return values
}

// putBack replays with these inputs as they were.
func (q *causeSearch) putBack(changes ...*change) *trial {
	return q.once(q.nameOf(changes), func() inputs { return asTheyWere(changes) })
}

// allBack puts back every input that can be, which gives the trial that is most like the earlier run.
func (q *causeSearch) allBack() *trial {
	if q.whole == nil {
		changes := slices.Concat(filter(q.changes, replayable), q.unread())
		q.whole = &trial{rewrites: map[*question]bool{}}
		q.replay(q.whole, asTheyWere(changes))
		q.trials[q.nameOf(changes)] = q.whole
	}
	return q.whole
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
	switch {
	case c.isAlterable():
		return q.alter(c)
	case !c.isFile() || c.withheld:
		return &trial{failed: true}
	}
	// The old file may need attributes that went with it.
	return q.putBack(append(slices.Clip(q.removed), c)...)
}

func (c *change) isAlterable() bool {
	return !c.isFile() && c.now.Present && !value.IsLate(c.now.Value) && !c.movesKeys()
}

// alter replays with these inputs changed a little from what they are now.
func (q *causeSearch) alter(changes ...*change) *trial {
	return q.once("~"+q.nameOf(changes), func() inputs {
		values := make(inputs, len(changes))
		for _, c := range changes {
			if c.reordered {
				values[c] = present(reversed(c.now.Value))
			} else {
				values[c] = present(altered(c.now.Value))
			}
		}
		return values
	})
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

// nameOf is the same for the same changes, in whatever order.
func (q *causeSearch) nameOf(changes []*change) string {
	numbers := make([]int, len(changes))
	for i, c := range changes {
		numbers[i] = q.index[c]
	}
	slices.Sort(numbers)
	var name []byte
	for _, n := range numbers {
		name = append(strconv.AppendInt(name, int64(n), 36), ' ')
	}
	return string(name)
}

func (q *causeSearch) once(name string, values func() inputs) *trial {
	if q.trials[name] == nil {
		q.trials[name] = q.replay(new(trial), values())
	}
	return q.trials[name]
}

// replay fills in t, and returns it.
func (q *causeSearch) replay(t *trial, values inputs) *trial {
	if t.failed = q.ctx.Err() != nil || q.then == nil; t.failed {
		return t
	}
	t.wants, t.broken, t.restored = make([]string, len(q.questions)), map[string]bool{}, map[*change]bool{}
	recall := q.inputsOf(values)
	watched := func(key string) (any, bool) {
		if t.recalled != nil {
			t.recalled[key] = true
		}
		if key == t.fromRepo {
			return nil, false
		}
		if strings.HasPrefix(key, string(event.CauseRecipe)+" ") {
			_, ranThen := q.then.Inputs[q.secrets.Fingerprint(key)]
			t.ranNewScript = t.ranNewScript || !ranThen
		}
		if c := q.renamedFiles[key]; c != nil {
			key = c.key
		}
		return recall(key)
	}
	again, err := q.evaluate(&compiler.Replay{Recall: watched, Pins: q.pins(values)}, t)
	if t.failed = err != nil || q.ctx.Err() != nil; t.failed || q.knowsDerived {
		return t
	}
	for _, c := range q.changes {
		if _, set := values[c]; !set && c.path != nil {
			if there := again.Stored(c.path); !c.finds(there, c.now) {
				t.moved, t.restored[c] = append(t.moved, c), c.finds(there, c.was)
			}
		}
	}
	return t
}

// pins sets the trial's attributes. With an old script, it holds the others at their new values,
// so that a script is blamed only for what it did apart from setting attributes.
func (q *causeSearch) pins(values inputs) (pins []compiler.Pin) {
	oldScript, oldFile := false, false
	for c := range values {
		oldScript, oldFile = oldScript || c.cause.Kind == event.CauseRecipe, oldFile || c.isFile()
	}
	for _, c := range q.changes {
		if c.movesKeys() || oldFile && (c.renamedFrom != nil || c.isRenamed) {
			continue
		}
		if v, set := values[c]; set && c.path != nil {
			pins = append(pins, compiler.Pin{Path: c.path, When: c.now, Then: v})
		} else if oldScript && c.path != nil && !c.withheld && !value.IsLate(c.now.Value) {
			pins = append(pins, compiler.Pin{Path: c.path, When: c.was, Then: c.now})
		}
	}
	if oldFile {
		pins = append(pins, q.renamedPins(values)...)
	}
	return slices.Concat(pins, q.unreadPins(values, oldFile), q.orderPins(values, oldScript))
}
