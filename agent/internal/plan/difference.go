package plan

import (
	"slices"
	"strings"

	"agentd/converger"
)

// difference is one property that a resource has otherwise than before. A side that lacks it is the zero Setting.
type difference struct {
	property string
	from, to converger.Setting
	// isControl means that it is about when the resource acts, and not what it then asks for.
	isControl bool
}

// edit is how one resource differs in one trial.
type edit struct {
	pair
	key string
	// before or after is nil if the resource is not declared there.
	before, after *converger.Request
	differences   []difference
}

// edits lists the resources that differ, in the order of the newer version and then of the older.
func (p pair) edits() (edits []*edit) {
	moved := p.moved()
	for _, key := range p.to.keys {
		e := &edit{pair: p, key: key, before: p.from.byKey[key], after: p.to.byKey[key]}
		if p.to.failures[key] != "" || p.from.active(key) == nil && e.after.Skipped || e.after.OnlyAdvises() {
			continue
		}
		if e.differences = e.compare(); moved[key] != "" {
			e.differences = append(e.differences, difference{property: "order", to: converger.Setting{Value: moved[key]}, isControl: true})
		}
		if e.before == nil || len(e.differences) > 0 {
			edits = append(edits, e)
		}
	}
	for _, key := range p.from.keys {
		// A failure hides what would have been declared after it.
		hidden := func(owner string) bool { return p.to.failures[owner] != "" }
		if r := p.from.active(key); r != nil && !r.OnlyAdvises() && p.to.byKey[key] == nil && p.to.compiled() && !slices.ContainsFunc(converger.Owners(key), hidden) {
			edits = append(edits, &edit{pair: p, key: key, before: r})
		}
	}
	return edits
}

func (e *edit) compare() []difference {
	before, after := e.before, e.after
	switch {
	case before == nil:
		isGiven := func(s converger.Setting) bool { return s.Property != "action" || s.Value != after.Type.Actions[0].Name }
		// A bundled cookbook's check is a long script, and no part of the edit.
		isOwn := func(s converger.Setting) bool {
			return s.Property != "verify" || !strings.HasPrefix(after.At.File, "embedded/")
		}
		return append(e.between(nil, keep(after.Controls, isGiven), true), e.between(nil, keep(after.Settings, isOwn), false)...)
	case after.Skipped:
		return e.between(keep(before.Controls, isGuard), after.Controls, true)
	case before.Skipped:
		return append(e.between(before.Controls, keep(after.Controls, isGuard), true), e.between(nil, after.Settings, false)...)
	}
	return append(e.between(before.Controls, after.Controls, true), e.between(before.Settings, after.Settings, false)...)
}

func isGuard(s converger.Setting) bool { return strings.Contains(s.Property, "_if") }

func keep[T any](list []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !wanted(item) })
}

func (e *edit) between(before, after []converger.Setting, areControls bool) (found []difference) {
	if slices.EqualFunc(before, after, func(a, b converger.Setting) bool { return a.Property == b.Property && a.Value == b.Value }) {
		return nil
	}
	old := make(map[string]converger.Setting, len(before))
	for _, s := range before {
		old[s.Property] = s
	}
	for _, s := range after {
		if was := old[s.Property]; !e.same(was, s) {
			found = append(found, difference{s.Property, was, s, areControls})
		}
		delete(old, s.Property)
	}
	for _, s := range before {
		if _, gone := old[s.Property]; gone && s.Value != "" {
			found = append(found, difference{s.Property, s, converger.Setting{}, areControls})
		}
	}
	// Code that differs adds nothing to an effect of it that can be shown, nor to a resource that is new.
	return keep(found, func(code difference) bool {
		showsEffect := func(d difference) bool {
			return !d.isOpaque() && (len(before) == 0 || d.property == "content" || areControls && isGuard(converger.Setting{Property: d.property}))
		}
		return !code.isOpaque() || !slices.ContainsFunc(found, showsEffect)
	})
}

// same overlooks that the two versions are in different folders, which a lookup may put into a text.
func (e *edit) same(a, b converger.Setting) bool {
	if a.Value == b.Value {
		return true
	}
	before, wasText := a.Text()
	after, isText := b.Text()
	return wasText && isText && a.IsContent() == b.IsContent() && e.from.relative(before) == e.to.relative(after)
}

func (d difference) isOpaque() bool { return d.from.Opaque || d.to.Opaque }

func (d difference) isLatent() bool { return d.from.Latent || d.to.Latent }

func (d difference) equal(other difference) bool {
	return d.property == other.property && d.from.Value == other.from.Value && d.to.Value == other.to.Value
}

// request is the resource at the newest version that declares it.
func (e *edit) request() *converger.Request {
	if e.after != nil {
		return e.after
	}
	return e.before
}

// withoutChance drops the differences that also arise between two surveys of one version, as a random number's do.
func (c *comparison) withoutChance(edits []*edit) []*edit {
	usesChance := func(text string) bool { return strings.Contains(text, `"rand"`) }
	if len(edits) == 0 || !slices.ContainsFunc(edits[0].texts(), usesChance) {
		return edits
	}
	const repeats = 4
	p := edits[0].pair
	for range repeats {
		byKey := map[string]*edit{}
		for _, e := range c.try(p.trial).edits() {
			byKey[e.key] = e
		}
		edits = keep(edits, func(e *edit) bool {
			again := byKey[e.key]
			if again == nil || e.before == nil || e.after == nil {
				return again != nil
			}
			steady := keep(e.differences, func(d difference) bool { return slices.ContainsFunc(again.differences, d.equal) })
			e.differences = steady
			return len(steady) > 0
		})
	}
	return edits
}
