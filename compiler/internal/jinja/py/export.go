package py

import (
	"cmp"
	"fmt"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// Export copies v into a value that package value defines, for code outside the template.
func (w *Walk) Export(v any) (any, error) {
	if err := w.countText(v); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case nil, bool, int64, float64, string, value.Word:
		return v, nil
	case Markup:
		return string(v), nil
	case Verbatim:
		return string(v), nil
	case *List, []any:
		items, err := Items(v)
		defer w.Leave()
		if err = cmp.Or(err, w.Enter(len(items))); err != nil {
			return nil, err
		}
		return Map(items, w.Export)
	case *Dict, map[string]any, Object:
		return w.exportMap(v)
	}
	return nil, Mismatch("data", v)
}

// countText counts a string each time that it is met, as whatever writes the value out will.
func (w *Walk) countText(v any) error {
	text, _ := Text(v)
	if w.text += len(text); w.text > limit.MaxTextInAll {
		return fmt.Errorf("the value holds more than %d MiB of text in all", limit.MaxTextInAll>>20)
	}
	return nil
}

func (w *Walk) exportMap(m any) (any, error) {
	entries, err := OrderedEntries(m)
	defer w.Leave()
	if err = cmp.Or(err, w.Enter(len(entries))); err != nil {
		return nil, err
	}
	fields, keys := make(map[string]any, len(entries)), make([]string, len(entries))
	for i, entry := range entries {
		key, ok := Text(entry.Key)
		if !ok {
			return nil, Mismatch("strings as the keys of a map that leaves the template", entry.Key)
		}
		if err := w.countText(key); err != nil {
			return nil, err
		}
		if fields[key], err = w.Export(entry.Value); err != nil {
			return nil, err
		}
		keys[i] = key
	}
	return value.WithOrder(fields, keys), nil
}
