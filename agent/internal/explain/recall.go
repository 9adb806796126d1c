package explain

import "agentd/compiler"

// inputsOf serves each input from the trial, else from this run, else from the earlier one.
func (q *causeSearch) inputsOf(values map[*change]compiler.Maybe) func(string) (any, bool) {
	replaced, parts, returning := map[string]any{}, map[string][]partValue{}, map[string]bool{}
	for c, v := range values {
		if c.part != nil {
			parts[c.key] = append(parts[c.key], partValue{c.part, v})
			returning[c.part.itemKey] = true
		} else if c.path == nil {
			replaced[c.key] = v.Value
		}
	}
	for key, some := range parts {
		replaced[key] = withParts(q.Compilation.Inputs()[key].Value, some)
	}
	return func(key string) (any, bool) {
		if v, ok := replaced[key]; ok {
			return v, true
		}
		if input := q.Compilation.Inputs()[key]; input != nil {
			return input.Value, true
		}
		if v, ok := q.then.repeatsNow[key]; ok {
			return v, true
		}
		stored, _ := q.then.input(q.secrets.Fingerprint(key))
		was, known := stored.value()
		if !known && returning[key] {
			// An item that comes back shows where it goes, even with masks for its secrets.
			was.Value, known = stored.fields(was)
		}
		if known {
			replaced[key] = was.Value
		}
		return was.Value, known
	}
}
