package repo

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// file is a parsed data file. Its methods take it apart and keep the first mistake in err.
type file struct {
	root *document.Node
	text []byte
	err  error
}

func (f *file) fail(at diag.Pos, format string, args ...any) {
	if f.err == nil {
		f.err = diag.Errorf(at, format, args...).Quote(f.text)
	}
}

func (f *file) wrongShape(n *document.Node, what, want string) {
	f.fail(n.At, "%s must be %s, not %s", what, want, value.Kind(n.Plain()))
}

func isNull(n *document.Node) bool {
	return n == nil || (n.Fields == nil && n.Items == nil && n.Value == nil)
}

// allowOnly refuses other top-level keys, since a mistyped one would silently set nothing.
func (f *file) allowOnly(kind string, keys ...string) {
	for _, key := range value.Keys(f.root.Fields) {
		if slices.Contains(keys, key) || key == "json_class" || key == "chef_type" || IsComment(key) {
			continue
		}
		hint := diag.SuggestOrList(key, keys)
		if longer := key + "_attributes"; slices.Contains(keys, longer) {
			hint = fmt.Sprintf("; did you mean %q?", longer)
		}
		f.fail(f.root.Fields[key].At, "%s has no key %q%s", kind, key, hint)
	}
}

// IsComment knows the keys that people use for remarks, JSON having no comments.
func IsComment(key string) bool {
	return key == "comment" || strings.HasPrefix(key, "_") || strings.HasPrefix(key, "//") || strings.HasPrefix(key, "#")
}

// section returns the map under a top-level key, or nil if it is absent or null.
func (f *file) section(key string) *document.Node {
	n := f.root.Fields[key]
	if isNull(n) {
		return nil
	}
	if n.Fields == nil {
		f.wrongShape(n, key, "a map of names to values")
		return nil
	}
	return n
}

// entries returns the fields of a section.
func (f *file) entries(key string) map[string]*document.Node {
	if n := f.section(key); n != nil {
		return n.Fields
	}
	return nil
}

// textOf returns a string, or "" for null. A number counts if it is sure to be as it was typed.
func (f *file) textOf(n *document.Node, what string) string {
	if isNull(n) {
		return ""
	}
	text, ok := value.Scalar(n.Value)
	switch n.Value.(type) {
	case bool:
		ok = false
	case float64:
		ok = !strings.EqualFold(path.Ext(n.At.File), ".json")
	}
	if !ok {
		f.wrongShape(n, what, "a string in quotes")
		return ""
	}
	return text
}

// without returns the top-level map less some keys.
func (f *file) without(keys ...string) *document.Node {
	rest := &document.Node{At: f.root.At, Fields: maps.Clone(f.root.Fields)}
	for _, key := range keys {
		delete(rest.Fields, key)
	}
	return rest
}

// misnamed reports a file whose key disagrees with its file name. The file name is what counts.
func misnamed(root *document.Node, key, name string) error {
	n := root.Fields[key]
	if isNull(n) {
		return nil
	}
	if inside, _ := value.Scalar(n.Value); inside != name {
		return diag.Errorf(n.At, "%s is %s, but the file is named for %q; make them agree", key, value.Show(n.Plain()), name)
	}
	return nil
}
