package jinja

import (
	"slices"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
	"agentd/converger/redact"
)

// WatchSecrets tells the redactor about each text that a template derives from a secret, so that an
// error or a command's output that quotes it can be masked.
func (e *Engine) WatchSecrets(secrets *redact.Redactor) { e.secrets = secrets }

// noteMade is told that a filter, method, slice or % operator made result of its operands.
func (e *Engine) noteMade(result any, operands ...any) {
	if e.secrets == nil || e.secrets.IsEmpty() {
		return
	}
	if to := textsIn(result); to != nil {
		e.secrets.Transformed(textsIn(operands...), to)
	}
}

// textsIn lists the strings in some values. It does not look into an Object, which would count as reading it.
func textsIn(values ...any) (texts []string) {
	// A template's list may contain itself, or the same large list many times.
	const mostVisited = 10_000
	pending := slices.Clone(values)
	for i := 0; i < len(pending); i++ {
		if text, ok := py.Text(pending[i]); ok {
			texts = append(texts, text)
		} else if room := mostVisited - len(pending); room > 0 {
			items := itemsOf(pending[i])
			pending = append(pending, items[:min(len(items), room)]...)
		}
	}
	return texts
}

// itemsOf lists a list's items or a map's values.
func itemsOf(v any) (items []any) {
	switch v := v.(type) {
	case []any:
		return v
	case *py.List:
		return v.Items
	case filters.RubyObject:
		return py.Strings(v.Subjects()).Items
	case *py.Dict, map[string]any:
		entries, _ := py.Entries(v) // only an Object's can fail
		for _, entry := range entries {
			items = append(items, entry.Value)
		}
	}
	return items
}
