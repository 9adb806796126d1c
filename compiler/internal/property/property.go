// Package property reads what a user says of a value: its types, choices, pattern and so on. The
// properties of custom resources and the entries of attribute schemas are both described in this way.
package property

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Positions says where a map was written or, given a key, where that was.
type Positions func(keys ...string) diag.Pos

// Decode reads a map into a tagged struct.
func Decode[T any](v any, what string, at Positions) (T, error) {
	fields, ok := v.(map[string]any)
	if !ok {
		return *new(T), diag.Errorf(at(), "%s %w", what, resource.Mismatch("a map", v))
	}
	decoded, err := resource.DecodeOptions[T](what, fields)
	if err == nil {
		return decoded, nil
	}
	for _, key := range value.Keys(fields) {
		// One key at a time, so that the error points at its line.
		if _, err := resource.DecodeOptions[T](what, map[string]any{key: fields[key]}); err != nil {
			return decoded, diag.At(at(key), err)
		}
	}
	return decoded, err
}

// Spec holds the keys that describe a value.
type Spec struct {
	Types       []string `prop:"type"`
	Description string   `prop:"description"`
	Default     any      `prop:"default"`
	Required    bool     `prop:"required"`
	OneOf       []any    `prop:"one_of"`
	Pattern     string   `prop:"pattern"`
	Sensitive   bool     `prop:"sensitive"`
}

// Expand turns the name of a type into the map that it is short for.
func Expand(given any) any {
	if kind, short := value.String(given); short {
		return map[string]any{"type": kind}
	}
	return given
}

// Code holds the keys of a custom resource's property that its type must act on.
type Code struct {
	Coerce   value.Func     `prop:"coerce"`
	Validate map[string]any `prop:"validate"`
	Compare  bool           `prop:"compare" default:"true"`
}

// Read makes a property of a custom resource. Messages call it what.
func Read(name, what string, given any, at Positions) (*resource.Property, Code, error) {
	given = Expand(given)
	fields, _ := given.(map[string]any)
	requiredBy, byAction := fields["required"].([]any)
	if byAction {
		fields = maps.Clone(fields)
		delete(fields, "required")
		given = fields
	}
	s, err := Decode[struct {
		Spec
		Code
		IsName bool `prop:"name_property,alias=name"`
	}](given, what, at)
	if err != nil {
		return nil, s.Code, err
	}
	types := s.Types
	s.Types = slices.DeleteFunc(slices.Clone(types), func(name string) bool { return name == "null" })
	p, err := s.Property(name, at)
	if err != nil {
		return nil, s.Code, err
	}
	if p.IsName, p.TakesNull = s.IsName, len(s.Types) < len(types); p.TakesNull {
		p.Kind += " or null"
	}
	for _, item := range requiredBy {
		action, ok := value.String(item)
		if !ok {
			return nil, s.Code, diag.Errorf(at("required"), "required %w", resource.Mismatch("a bool or a list of actions", item))
		}
		p.RequiredBy = append(p.RequiredBy, action)
	}
	return p, s.Code, nil
}

// Property makes the property that s describes. It does not check the default.
func (s Spec) Property(name string, at Positions) (*resource.Property, error) {
	checkKind, err := kindCheck(s.Types)
	if err != nil {
		return nil, diag.At(at("type"), err)
	}
	pattern, err := regexp.Compile(s.Pattern)
	if err != nil {
		return nil, diag.Errorf(at("pattern"), "the pattern of %s is not valid: %w", name, err)
	}
	p := &resource.Property{
		Name: name, Description: s.Description, Kind: strings.Join(s.Types, " or "), Default: s.Default, Required: s.Required,
		Sensitive: s.Sensitive, IsFunction: slices.Contains(s.Types, "function"), OneOf: s.OneOf, Pattern: s.Pattern,
	}
	if p.Kind == "" {
		p.Kind = "any"
	}
	p.Check = func(v any) error {
		if err := checkKind(v); err != nil {
			return err
		}
		return checkPattern(pattern, v)
	}
	return p, nil
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

var kinds = map[string]func(any) bool{
	"any":      func(any) bool { return true },
	"string":   func(v any) bool { return is[string](v) || is[value.Word](v) },
	"int":      is[int64],
	"float":    func(v any) bool { return is[int64](v) || is[float64](v) },
	"bool":     is[bool],
	"list":     is[[]any],
	"array":    is[[]any],
	"map":      is[map[string]any],
	"function": is[value.Func],
}

func kindCheck(names []string) (func(any) error, error) {
	for _, name := range names {
		if kinds[name] == nil {
			return nil, fmt.Errorf("there is no property type %q%s", name, diag.SuggestOrList(name, value.Keys(kinds)))
		}
	}
	return func(v any) error {
		if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return kinds[name](v) }) {
			return nil
		}
		if word, ok := v.(value.Word); ok && slices.Contains(names, "bool") {
			return fmt.Errorf("must be a bool: %w", word.Ambiguous())
		}
		return resource.Mismatch("of type "+strings.Join(names, " or "), v)
	}, nil
}

// checkPattern applies to a scalar, and to each item of a list.
func checkPattern(pattern *regexp.Regexp, v any) error {
	items, _ := v.([]any)
	for _, item := range append(slices.Clip(items), v) {
		if text, scalar := value.Scalar(item); scalar && !pattern.MatchString(text) {
			return fmt.Errorf("must match %s, which %s does not", pattern, value.Show(item))
		}
	}
	return nil
}
