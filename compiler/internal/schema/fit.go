package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/repo"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// AnyKey stands for a key that a script computes, which `agent check` cannot know.
const AnyKey = "…"

// TypeFinder gives the resource type that a cookbook's schema names, or nil if it is not known.
// Unless it is exact, only the names of its properties can be relied on.
type TypeFinder func(from *repo.Cookbook, name string) (t *resource.Type, exact bool)

// fitter collects the misfits of one written value.
type fitter struct {
	cookbook *repo.Cookbook
	findType TypeFinder
	// bags is nil if no data bag is to be read.
	bags    *repo.Repo
	misfits []*diag.Error
}

// within is what a value takes from those around it.
type within struct {
	sensitive bool
	// list says that no other level can add keys, since the items of a list do not merge.
	list bool
}

func (f *fitter) report(at diag.Pos, format string, args ...any) {
	f.misfits = append(f.misfits, diag.Errorf(at, format, args...))
}

func isList(v any) bool {
	_, is := v.([]any)
	return is
}

// isUnknown is true of null, which takes a value away, and of a derived attribute.
func isUnknown(n *document.Node) bool {
	_, derived := n.Value.(value.Func)
	return derived || n.Value == nil && n.Fields == nil && n.Items == nil
}

func (f *fitter) fit(s *Shape, name string, n *document.Node, in within) {
	if isUnknown(n) {
		return
	}
	in.sensitive = in.sensitive || s.Sensitive
	p := s.Property
	if s.choosesItems && isList(n.Plain()) {
		p = new(*p)
		p.OneOf = nil
		choice := &Shape{Property: &resource.Property{Kind: "any", OneOf: s.OneOf, Check: func(any) error { return nil }}}
		for i, item := range n.Items {
			f.fit(choice, fmt.Sprintf("%s[%d]", name, i), item, in)
		}
	}
	if err := refusal(p, n.Plain(), in.sensitive); err != nil {
		f.report(n.At, "%s %w", name, err)
		return
	}
	if bag, isName := value.String(n.Value); isName && s.BagItems != nil && f.bags != nil {
		f.fitBag(s.BagItems, bag)
	}
	if s.Each != nil {
		for i, item := range n.Items {
			f.fit(s.Each, fmt.Sprintf("%s[%d]", name, i), item, within{sensitive: in.sensitive, list: true})
		}
	}
	for _, key := range value.Keys(n.Fields) {
		switch field, inner := n.Fields[key], s.inner(key); {
		case key == AnyKey && (s.Keys != nil || s.Resource != ""):
		case s.Resource != "" && s.Keys[key] == nil:
			f.fitProperty(s, name, key, field, in)
		case inner != nil:
			f.fit(inner, name+"."+key, field, in)
		case s.Keys != nil && !repo.IsComment(key):
			f.report(field.At, "%s has no key %q%s", name, key, diag.SuggestOrList(key, value.Keys(s.Keys)))
		}
	}
	if in.list && n.Fields != nil {
		for _, key := range value.Keys(s.Keys) {
			if field := n.Fields[key]; s.Keys[key].Required && (field == nil || field.Plain() == nil) {
				f.report(n.At, "%s.%s is required; set it", name, key)
			}
		}
	}
}

// fitBag passes over what cannot be read, since the recipe that reads the bag reports that.
func (f *fitter) fitBag(s *Shape, bag string) {
	// An item that names a bag in turn could lead back to this one.
	inner := fitter{cookbook: f.cookbook, findType: f.findType}
	ids, _ := f.bags.DataBag(bag)
	for _, id := range ids {
		if item, err := f.bags.DataBagItem(bag, id); err == nil {
			fields := maps.Clone(item.Fields)
			delete(fields, "id")
			inner.fit(s, bag+"."+id, &document.Node{At: item.At, Fields: fields}, within{})
		}
	}
	f.misfits = append(f.misfits, inner.misfits...)
}

// refusal says why p does not allow v. The message follows the attribute's name.
func refusal(p *resource.Property, v any, sensitive bool) error {
	err := p.Check(v)
	if err == nil && !value.IsLate(v) {
		if err = p.Allows(v); err != nil && !sensitive {
			return fmt.Errorf("%w%s", err, suggestChoice(v, p.OneOf))
		}
	}
	if err == nil || !sensitive {
		return err
	}
	wanted := "of type " + p.Kind
	if len(p.OneOf) > 0 {
		wanted = "one of its choices"
	} else if p.Pattern != "" {
		wanted += " and match " + p.Pattern
	}
	return fmt.Errorf("must be %s; its value is sensitive, and so is not shown", wanted)
}

func suggestChoice(v any, choices []any) string {
	typed, isText := value.String(v)
	var texts []string
	for _, choice := range choices {
		if text, ok := value.String(choice); ok && isText {
			texts = append(texts, text)
		}
	}
	return diag.Suggest(typed, texts)
}

// fitProperty checks one key of a map that holds a resource's properties.
func (f *fitter) fitProperty(s *Shape, name, key string, n *document.Node, in within) {
	if f.findType == nil {
		return
	}
	t, exact := f.findType(f.cookbook, s.Resource)
	if t == nil {
		return
	}
	known := append(resource.CommonProperties(), value.Keys(s.Keys)...)
	for _, p := range t.Properties() {
		if known = append(known, p.Name); p.Name == key {
			if exact && !isUnknown(n) {
				if err := refusal(p, n.Plain(), in.sensitive || p.Sensitive); err != nil {
					f.report(n.At, "%s.%s %w", name, key, err)
				}
			}
			return
		}
	}
	// Only a declaration knows the other spellings of a property, and what the common ones take.
	isCommon := slices.Contains(known, key)
	if isCommon && (in.sensitive || isUnknown(n) || value.IsLate(n.Plain())) {
		return
	}
	_, err := t.Declare(AnyKey, map[string]any{key: n.Plain()}, diag.Pos{}, func(string) diag.Pos { return n.At })
	switch refused, ok := errors.AsType[*diag.Error](err); {
	case !ok || refused.Pos != n.At:
	case isCommon:
		f.report(n.At, "%s: %w", name, refused.Err)
	default:
		f.report(n.At, "%s has no key %q%s", name, key, diag.SuggestOrList(key, known))
	}
}

// Missing reports the required attributes that the merged value v, which is at path, lacks. Those in
// lists are left to Set.Misfits. setAt says where a map was set.
func (s *Shape) Missing(path []string, v any, setAt func(path []string) diag.Pos) (missing []*diag.Error) {
	fields, isMap := v.(map[string]any)
	if !isMap {
		return nil
	}
	for _, key := range value.Keys(s.Keys) {
		if wanted := s.Keys[key]; wanted.Required && fields[key] == nil {
			at := wanted.Node.At
			if len(path) > 1 {
				at = setAt(path)
			}
			missing = append(missing, diag.Errorf(at, "%s.%s is required; set it", strings.Join(path, "."), key))
		}
	}
	for _, key := range value.Keys(fields) {
		if inner := s.inner(key); inner != nil {
			missing = append(missing, inner.Missing(append(slices.Clip(path), key), fields[key], setAt)...)
		}
	}
	return missing
}
