package resource

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/value"
)

type schema struct {
	list   []*Property
	byName map[string]*Property
	// implied are the properties that need attention when they are not given.
	implied []*Property
	path    *Property
	// structType is set for built-in types.
	structType reflect.Type
	validates  bool
}

// field is where a built-in type's property lives in its struct.
type field struct {
	index  []int
	decode decoder
}

func newSchema(properties []*Property) *schema {
	s := &schema{list: properties, byName: make(map[string]*Property, len(properties))}
	for _, p := range properties {
		s.byName[p.Name] = p
		if p.Default != nil || p.IsName || p.Required || p.RequiredBy != nil {
			s.implied = append(s.implied, p)
		}
		if p.IsPath {
			s.path = p
		}
	}
	return s
}

// Define makes t a built-in type whose properties are the tagged fields of T and of the
// structs that T embeds:
//
//	Path string `prop:"path,name,path" doc:"The file."`
//	Kind string `prop:"link_type" default:"symbolic" oneof:"symbolic|hard" doc:"…"`
//
// The options after the name are required, sensitive, name (defaults to the resource's name),
// path (the managed path), trim (another path: like the managed one, it loses a final slash),
// guard (command guards inherit it) and alias=OTHER.
// decoderFor lists the field types. A pointer field is nil when the property is not given.
func Define[T any, P interface {
	*T
	Planner
}](t Type) *Type {
	t.schema = sync.OnceValue(func() *schema {
		s := structSchema(reflect.TypeFor[T]())
		_, s.validates = any(P(nil)).(Validator)
		return s
	})
	return &t
}

func structSchema(structType reflect.Type) *schema {
	var properties []*Property
	aliases := map[string]*Property{}
	for _, f := range reflect.VisibleFields(structType) {
		tag, tagged := f.Tag.Lookup("prop")
		if !tagged {
			continue
		}
		options := strings.Split(tag, ",")
		p := fieldProperty(options[0], f, slices.Contains(options[1:], "path") || slices.Contains(options[1:], "trim"))
		for _, option := range options[1:] {
			if option == "trim" {
				continue
			}
			if alias, ok := strings.CutPrefix(option, "alias="); ok {
				aliases[alias] = p
				continue
			}
			*map[string]*bool{
				"required": &p.Required, "sensitive": &p.Sensitive, "name": &p.IsName,
				"path": &p.IsPath, "guard": &p.forGuards,
			}[option] = true
		}
		properties = append(properties, p)
	}
	s := newSchema(properties)
	s.structType = structType
	maps.Copy(s.byName, aliases)
	return s
}

func fieldProperty(name string, f reflect.StructField, isPath bool) *Property {
	kind, decode := decoderFor(f.Type)
	if isPath {
		decode = pathDecoder(decode)
	}
	p := &Property{
		Name: name, Description: f.Tag.Get("doc"), Kind: kind,
		IsFunction: f.Type == reflect.TypeFor[value.Func]() || reflect.PointerTo(f.Type).Implements(reflect.TypeFor[FunctionSetter]()),
		field:      &field{index: f.Index, decode: decode},
		Check:      func(v any) error { return decode(reflect.New(f.Type).Elem(), v) },
	}
	if f.Type == reflect.TypeFor[string]() || f.Type == reflect.TypeFor[*string]() {
		p.Check = func(v any) error {
			if _, isText := v.(string); isText {
				return nil
			}
			return decode(reflect.New(f.Type).Elem(), v)
		}
	}
	if text, ok := f.Tag.Lookup("default"); ok {
		p.Default = tagValue(text, p)
	}
	if choices, ok := f.Tag.Lookup("oneof"); ok {
		for choice := range strings.SplitSeq(choices, "|") {
			p.OneOf = append(p.OneOf, choice)
		}
	}
	return p
}

// tagValue reads a default as text if the property takes text, else as an int or bool.
func tagValue(text string, p *Property) any {
	if p.Check(text) == nil {
		return text
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	}
	return text == "true"
}
