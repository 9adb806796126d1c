package resource

import (
	"fmt"
	"reflect"
	"sync"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// DecodeOptions fills a struct, tagged as for Define, from the options of the named function.
func DecodeOptions[T any](function string, options map[string]any) (T, error) {
	var result T
	s := schemaOfOptions(reflect.TypeFor[T]())
	set := func(p *Property, v any) error {
		if v == nil {
			return nil
		}
		err := p.Allows(v)
		if err == nil {
			err = p.field.decode(reflect.ValueOf(&result).Elem().FieldByIndex(p.field.index), v)
		}
		if err != nil {
			return fmt.Errorf("%s: the option %s %w", function, p.Name, err)
		}
		return nil
	}
	for _, p := range s.implied {
		if err := set(p, p.Default); err != nil {
			return result, err
		}
	}
	for _, key := range value.Keys(options) {
		p := s.byName[key]
		if p == nil {
			return result, fmt.Errorf("%s has no option %q%s", function, key, diag.SuggestOrList(key, value.Keys(s.byName)))
		}
		if err := set(p, options[key]); err != nil {
			return result, err
		}
	}
	return result, nil
}

// optionSchemas holds a *schema by struct type, since reading the tags costs more than the decoding.
var optionSchemas sync.Map

func schemaOfOptions(structType reflect.Type) *schema {
	s, known := optionSchemas.Load(structType)
	if !known {
		s, _ = optionSchemas.LoadOrStore(structType, structSchema(structType))
	}
	return s.(*schema)
}
