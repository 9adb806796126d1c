package lookup

import (
	"fmt"

	"agentd/converger/resource"
	"agentd/converger/value"
)

func env(c *Call) ([]any, error) {
	return eachTerm(c, func(name string, _ struct{}) ([]any, error) {
		text, set := c.System.LookupEnv(name)
		if fallback, given := c.Options["default"]; given && !set {
			return []any{fallback}, nil
		}
		return []any{text}, nil
	})
}

func vars(c *Call) ([]any, error) {
	return eachTerm(c, func(name string, _ struct{}) ([]any, error) {
		v, found, err := c.Variable(name)
		if !found && err == nil {
			return c.orDefault(fmt.Errorf("there is no variable or attribute %q; set it, or give the option default", name))
		}
		return []any{v}, err
	})
}

func dict(c *Call) ([]any, error) {
	if _, err := decode[struct{}](c.Options); err != nil {
		return nil, err
	}
	entries := []any{}
	for _, term := range c.Terms {
		fields, ok := term.(map[string]any)
		if !ok {
			return nil, misuse("a term %w", resource.Mismatch("a map", term))
		}
		for _, key := range value.Keys(fields) {
			entries = append(entries, map[string]any{"key": key, "value": fields[key]})
		}
	}
	return entries, nil
}

type templateOptions struct {
	Variables   map[string]any `prop:"template_vars"`
	ConvertData toggle         `prop:"convert_data"`
}

func template(c *Call) ([]any, error) {
	return eachTerm(c, func(name string, o templateOptions) ([]any, error) {
		if o.ConvertData {
			return nil, misuse("the result is always text; in place of convert_data, pass it to from_yaml or from_json")
		}
		text, err := c.Render(name, o.Variables)
		return []any{text}, err
	})
}
