package explain

import "agentd/compiler"

// inputsOf serves each input from the trial, else from this run, else from the earlier one.
func (q *causeSearch) inputsOf(values map[*change]compiler.Maybe) func(string) (any, bool) {
	replaced := map[string]any{}
	for c, v := range values {
		if c.part != nil {
			whole, begun := replaced[c.key].(map[string]any)
			if !begun {
				whole, _ = q.Compilation.Inputs()[c.key].Value.(map[string]any)
			}
			replaced[c.key] = withPart(whole, c.part.then, c.part.path, v)
		} else if c.path == nil {
			replaced[c.key] = v.Value
		}
	}
	return func(key string) (any, bool) {
		if v, ok := replaced[key]; ok {
			return v, true
		}
		if input := q.Compilation.Inputs()[key]; input != nil {
			return input.Value, true
		}
		was, known := q.then.Inputs[q.secrets.Fingerprint(key)].value()
		return was.Value, known
	}
}
