package plan

import (
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
)

func (c *comparison) identify(s *survey, r *converger.Request, kind Kind) *Change {
	name := func(r *converger.Request) string { return c.secrets.Text(s.plain(r.ID())) }
	change := &Change{Resource: name(r), Kind: kind, At: s.relative(r.At.String())}
	for owner := r.Owner; owner != nil; owner = owner.Owner {
		change.Within = slices.Insert(change.Within, 0, name(owner))
	}
	return change
}

func (c *comparison) notifies(s *survey, r *converger.Request) []string {
	sent := s.engine.Notifies(r)
	for i, text := range sent {
		sent[i] = c.secrets.Text(s.plain(text))
	}
	return sent
}

// kindOf calls a resource changed only if some part of it differs in just the same way whatever the host answers.
func kindOf(f *finding, trials []pair) Kind {
	switch {
	case !slices.ContainsFunc(trials, func(p pair) bool { return p.from.byKey[f.key] != nil }):
		return Added
	case !slices.ContainsFunc(trials, func(p pair) bool { return p.to.byKey[f.key] != nil }):
		return Removed
	case f.before == nil || f.after == nil || f.isSporadic(trials) || !f.isSure():
		return Unknown
	}
	return Changed
}

// isSporadic reports whether some trial lacks the finding. One in which the resource, or one around it, refuses its
// stand-ins at both versions tells nothing.
func (f *finding) isSporadic(trials []pair) bool {
	keys := append(converger.Owners(f.key), f.key)
	return len(f.edits) < len(keep(trials, func(p pair) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return p.to.failures[key] != "" && p.from.failures[key] != "" })
	}))
}

// acts reports whether the edit can make the resource do something in the next run.
func (e *edit) acts() bool {
	matters := func(d difference) bool {
		return !d.isControl && !d.isLatent() || d.property == "action" || isGuard(converger.Setting{Property: d.property})
	}
	return e.after != nil && !e.after.Skipped && !e.after.Waits && (e.before == nil || slices.ContainsFunc(e.differences, matters))
}

func (c *comparison) describe(f *finding, trials []pair) *Change {
	s, r := f.to, f.request()
	if f.after == nil {
		s = f.from
	}
	change := c.identify(s, r, kindOf(f, trials))
	if f.acts() {
		change.Notifies = c.notifies(s, r)
	}
	var notes []string
	note := func(applies bool, text string) {
		if applies && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	hangs := f.isSporadic(trials)
	for _, d := range f.differences {
		note(d.isOpaque(), "its function differs, and only the host can tell the effect")
		if d.isOpaque() {
			continue
		}
		shown, isSteady := c.steadyChange(f, d)
		change.Changes = append(change.Changes, shown)
		hangs = hangs || !isSteady
		note(shown.To == redact.Mask, "it is sensitive, so its content is not shown")
		note(d.to.FromEmpty, "the diff is of what it makes of an empty file")
	}
	note(hangs, "it depends on "+c.show(s, f.dependence()))
	note(f.before != nil && len(f.differences) > 0 && len(keep(f.differences, difference.isLatent)) == len(f.differences), "it takes effect when the resource next acts")
	note(f.after != nil && r.Waits, "it acts only when notified")
	note(f.acts() && r.Guarded, "it acts only if a guard lets it")
	note(!f.from.compiled() && f.before == nil || f.from.failures[f.key] != "", "the older version fails, so the host may have this already")
	change.Note = strings.Join(notes, "; ")
	return change
}

// dependence names the host's answers that a finding hangs on.
func (f *finding) dependence() string {
	const mostNamed, longest = 3, 200
	calls := f.request().HostCalls
	if len(calls) == 0 {
		calls = slices.Concat(f.to.hostCalls, f.from.hostCalls)
	}
	calls = slices.Compact(slices.Sorted(slices.Values(calls)))
	if len(calls) == 0 || len(calls) > mostNamed || len(strings.Join(calls, "")) > longest || f.isSecret() {
		return "what the host answers"
	}
	return strings.Join(calls, " or ")
}

func (e *edit) isSensitive() bool {
	return e.before != nil && e.before.Sensitive || e.after != nil && e.after.Sensitive
}

func (e *edit) isSecret() bool {
	return e.isSensitive() || e.before != nil && e.before.Secret || e.after != nil && e.after.Secret
}

// showDifference redacts by the rules of a run.
func (c *comparison) showDifference(e *edit, d difference) event.Change {
	change := event.Change{Property: c.show(e.to, d.property), From: c.show(e.from, d.from.Value), To: c.show(e.to, d.to.Value)}
	before, wasText := d.from.Text()
	after, isText := d.to.Text()
	isContent := d.from.IsContent() || d.to.IsContent()
	isLong := isContent || strings.Contains(strings.TrimSpace(before), "\n") || strings.Contains(strings.TrimSpace(after), "\n")
	isHarmless := slices.Contains([]string{"mode", "owner", "group", "type", "action", "notifies", "subscribes", "order"}, d.property)
	holdsSecret := e.isSecret() || c.secrets.Holds(before) || c.secrets.Holds(after)
	switch {
	case e.isSensitive() && !isHarmless || holdsSecret && (isLong || strings.HasPrefix(d.to.Value, "sha256:")):
		for _, side := range []*string{&change.From, &change.To} {
			if *side != "" {
				*side = redact.Mask
			}
		}
	case isLong && wasText && isText:
		diff, _ := converger.Diff(e.from.plain(before), e.to.plain(after)) // Without a diff, From and To still tell.
		if change.Diff = c.secrets.Message(diff); !isContent && diff != "" {
			change.From, change.To = "", ""
		}
	}
	return change
}
