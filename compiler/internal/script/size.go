package script

import (
	"fmt"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

var errTooLarge = fmt.Errorf("holds more than %d million items or %d MB of text in all; look for a part that it repeats many times",
	maxSteps/1_000_000, limit.MaxTextInAll>>20)

// valueSize is the size of a value that leaves a script. A string or attribute that it holds many
// times costs the script nothing, but counts each time here, as it does for whatever writes the value out.
type valueSize struct {
	items, text int
	// isProperties means that the outermost map needs no order.
	isProperties bool
}

func (e *valueSize) add(items, text int) error {
	if e.items, e.text = e.items+items, e.text+text; e.items > maxSteps || e.text > limit.MaxTextInAll {
		return errTooLarge
	}
	return nil
}

// resolve evaluates the derived attributes in v, and counts the result.
func (e *valueSize) resolve(v any) (any, error) {
	v, err := value.Resolve(v)
	if err != nil {
		return nil, err
	}
	return v, e.count(v)
}

func (e *valueSize) count(v any) (err error) {
	switch v := v.(type) {
	case string:
		return e.add(0, len(v))
	case []any:
		err = e.add(len(v), 0)
		for i := 0; i < len(v) && err == nil; i++ {
			err = e.count(v[i])
		}
	case map[string]any:
		err = e.add(stepsPerMap+2*len(v), 0)
		for key, field := range v {
			if err != nil {
				break
			}
			e.text += len(key)
			err = e.count(field)
		}
	}
	return err
}
