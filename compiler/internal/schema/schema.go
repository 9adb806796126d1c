// Package schema reads the attribute_schema of cookbooks, and finds the attributes that do not fit.
//
// It looks at what was written, not at the merged values, so each mistake has a file and a line. It calls
// no derived attribute and reads nothing through the World, so why-changed never learns of it.
package schema

import (
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/property"
	"agentd/compiler/internal/repo"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Shape describes one attribute.
type Shape struct {
	*resource.Property
	// Keys is nil unless the attribute is a map whose keys are known.
	Keys map[string]*Shape
	// Each describes a list's items, and the values of a map's other keys.
	Each *Shape
	// Resource names a type whose properties the map may hold besides Keys.
	Resource string
	// BagItems, for an attribute that names a data bag, describes each item of that bag without its id.
	BagItems *Shape
	// Node is the entry in the metadata.
	Node *document.Node

	// choosesItems says that one_of is about each item of a list, since no list is among the choices.
	choosesItems bool
}

// Schema is the attribute_schema of one cookbook. Its Keys are those under the cookbook's name.
type Schema struct {
	*Shape
	Cookbook *repo.Cookbook
}

// RootName is where a cookbook's attributes sit. A script cannot write a hyphen after "node.".
func RootName(cookbook string) string { return strings.ReplaceAll(cookbook, "-", "_") }

// Read returns nil for a cookbook that has no schema.
func Read(b *repo.Cookbook) (*Schema, error) {
	if b.AttributeSchema == nil {
		return nil, nil
	}
	root := &document.Node{At: b.AttributeSchema.At, Fields: map[string]*document.Node{"keys": b.AttributeSchema}}
	shape, err := readShape(RootName(b.Name), root, false)
	if err != nil {
		return nil, err
	}
	return &Schema{shape, b}, nil
}

type spec struct {
	property.Spec
	Keys     map[string]any `prop:"keys"`
	Each     any            `prop:"each"`
	Resource string         `prop:"resource"`
	BagItems any            `prop:"bag_items"`
}

// readShape reads the entry for the attribute of that name. It is repeated if it lies inside an each.
func readShape(name string, n *document.Node, repeated bool) (*Shape, error) {
	at := func(keys ...string) diag.Pos {
		if len(keys) > 0 && n.Fields[keys[0]] != nil {
			return n.Fields[keys[0]].At
		}
		return n.At
	}
	s, err := property.Decode[spec](property.Expand(n.Plain()), "the schema of "+name, at)
	if err != nil {
		return nil, err
	}
	hasKeys := s.Keys != nil || s.Resource != ""
	switch {
	case s.Types == nil && hasKeys:
		s.Types = []string{"map"}
	case s.Types == nil && s.BagItems != nil:
		s.Types = []string{"string"}
	case s.Types == nil && s.Each != nil:
		s.Types = []string{"list", "map"}
	}
	shape := &Shape{Resource: s.Resource, Node: n}
	if shape.Property, err = s.Property(name, at); err != nil {
		return nil, err
	}
	takes := func(v any) bool { return shape.Check(v) == nil }
	shape.choosesItems = s.OneOf != nil && s.Types != nil && takes([]any{}) && !slices.ContainsFunc(s.OneOf, isList)
	switch {
	case hasKeys && !takes(map[string]any{}):
		return nil, diag.Errorf(at("type"), "keys and resource describe a map, but %s is of type %s; for a list of maps, put them under each", name, shape.Kind)
	case s.Each != nil && !takes(map[string]any{}) && !takes([]any{}):
		return nil, diag.Errorf(at("each"), "each describes what a list or map holds, but %s is of type %s; remove one of the two", name, shape.Kind)
	case s.BagItems != nil && !slices.Contains(s.Types, "string"):
		return nil, diag.Errorf(at("bag_items"), "bag_items is for the name of a data bag, but %s is of type %s; make it a string", name, shape.Kind)
	case s.Default != nil && repeated:
		return nil, diag.Errorf(at("default"), "%s is inside an each, so it cannot have a default; supply one in the recipe", name)
	}
	if s.Keys != nil {
		shape.Keys = map[string]*Shape{}
	}
	for _, key := range value.Keys(s.Keys) {
		if shape.Keys[key], err = readShape(name+"."+key, n.Fields["keys"].Fields[key], repeated); err != nil {
			return nil, err
		}
	}
	if s.Each != nil {
		if shape.Each, err = readShape(name+".*", n.Fields["each"], true); err != nil {
			return nil, err
		}
	}
	if s.BagItems != nil {
		if shape.BagItems, err = readShape(name+".*", n.Fields["bag_items"], true); err != nil {
			return nil, err
		}
	}
	if s.Default != nil {
		var f fitter
		if f.fit(shape, "the default of "+name, n.Fields["default"], within{}); f.misfits != nil {
			return nil, f.misfits[0]
		}
	}
	return shape, nil
}

// Walk visits the shapes below s, each before those inside it. The key "*" stands for an each.
func (s *Shape) Walk(visit func(path []string, shape *Shape)) {
	s.walk(nil, func(s *Shape) []string { return value.Keys(s.Keys) }, visit)
}

// WalkInOrder is Walk with keys in the order written.
func (s *Shape) WalkInOrder(visit func(path []string, shape *Shape)) {
	s.walk(nil, func(s *Shape) []string {
		if s.Keys == nil {
			return nil
		}
		return slices.DeleteFunc(s.Node.Fields["keys"].Keys(), func(key string) bool { return s.Keys[key] == nil })
	}, visit)
}

func (s *Shape) walk(path []string, keys func(*Shape) []string, visit func([]string, *Shape)) {
	step := func(key string, inner *Shape) {
		below := append(slices.Clip(path), key)
		visit(below, inner)
		inner.walk(below, keys, visit)
	}
	for _, key := range keys(s) {
		step(key, s.Keys[key])
	}
	if s.Each != nil {
		step("*", s.Each)
	}
}

// Requires reports whether any attribute below s is required.
func (s *Shape) Requires() (found bool) {
	s.Walk(func(_ []string, shape *Shape) { found = found || shape.Required })
	return found
}

// inner is the shape of a key of a map, or nil.
func (s *Shape) inner(key string) *Shape {
	if known := s.Keys[key]; known != nil {
		return known
	}
	return s.Each
}

// Secrets visits the parts of n that the shape calls sensitive.
func (s *Shape) Secrets(n *document.Node, visit func(v any)) {
	if s == nil {
		return
	}
	if s.Sensitive {
		visit(n.Plain())
		return
	}
	for key, field := range n.Fields {
		s.inner(key).Secrets(field, visit)
	}
	for _, item := range n.Items {
		s.Each.Secrets(item, visit)
	}
}
