// Package node is how scripts and templates read and write attributes and facts. Package attrs merges
// the levels. This one adds what belongs to a run: it evaluates derived attributes, notes each read in
// the input log, and lets a replay pin an attribute to the value that it had before.
package node

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/facts"
	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/value"
)

// Node is the attributes and facts of one compile.
type Node struct {
	tree      *attrs.Tree
	facts     *facts.Facts
	factNames []string
	pins      *pinned
	// writes lists what scripts have set, in order.
	writes []write

	world   world.World
	scope   *scope.Scope
	secrets *redact.Redactor
}

// New returns a Node over tree, which holds the facts too. Only a replay has pins.
func New(tree *attrs.Tree, f *facts.Facts, pins []Pin, w world.World, s *scope.Scope, secrets *redact.Redactor) *Node {
	return &Node{tree: tree, facts: f, factNames: f.Names(), pins: newPinned(pins), world: w, scope: s, secrets: secrets}
}

// Functions returns the script functions that read attributes.
func (n *Node) Functions() map[string]script.Builtin {
	return map[string]script.Builtin{"attr": n.attr, "has_attr": n.hasAttr, "remove_attr": n.removeAttr, "platform": n.isPlatform, "platform_family": n.isPlatform}
}

// find returns what node has at path, or else at as much of it as exists. depth says how much.
// A derived attribute on the way, or at the end, is evaluated.
func (n *Node) find(path []string) (v any, depth int, err error) {
	found := false
	for depth = len(path); ; depth-- {
		if depth == 0 && len(path) > 0 {
			return nil, 0, nil
		}
		if v, found, err = n.Stored(path[:depth]); err != nil {
			return nil, 0, err
		} else if found {
			break
		}
	}
	if derived, ok := v.(value.Func); ok {
		if v, err = value.Resolve(derived); err != nil {
			return nil, 0, err
		}
		below, more := descend(v, path[depth:])
		return below, depth + more, nil
	}
	return v, depth, nil
}

// descend follows path into v as far as it can.
func descend(v any, path []string) (reached any, depth int) {
	for ; depth < len(path); depth++ {
		fields, _ := v.(map[string]any)
		next, found := fields[path[depth]]
		if !found {
			break
		}
		v = next
	}
	return v, depth
}

// Find is find for scripts and templates, so it also notes the read in the input log.
func (n *Node) Find(path []string, at diag.Pos) (v any, depth int, err error) {
	if err := n.noteRead(path, at); err != nil {
		return nil, 0, err
	}
	return n.find(path)
}

// missing explains that root has the first depth keys of path, where it holds reached, but no more.
func missing(root string, path []string, depth int, reached any) error {
	parent := strings.Join(append([]string{root}, path[:depth]...), ".")
	fields, isMap := reached.(map[string]any)
	if !isMap {
		return fmt.Errorf("%s is %s, so it has no key %q", parent, value.Kind(reached), path[depth])
	}
	return fmt.Errorf("%s has no key %q%s", parent, path[depth], script.MissingKeyHint(path[depth], value.Keys(fields)))
}

// Read implements script.Attributes: it is the global node.
func (n *Node) Read(path []string, at diag.Pos) (any, error) {
	v, depth, err := n.Find(path, at)
	switch {
	case err != nil || depth == len(path):
		return v, err
	case depth == 0:
		return nil, fmt.Errorf("node has no key %q%s", path[0], n.missingKeyHint(path[0]))
	}
	return nil, missing("node", path, depth, v)
}

// missingKeyHint is for a key at the top of node, where Chef has methods and more facts.
func (n *Node) missingKeyHint(key string) string {
	if chef := hint.NodeKey(key); chef != "" {
		return chef + "; if you mean an attribute, set a default for it"
	}
	return script.MissingKeyHint(key, n.tree.Keys(nil))
}

// noteRead also records the value of a fact, since no file in the repo could tell a later run what it was.
func (n *Node) noteRead(path []string, at diag.Pos) error {
	if !n.world.NoteRead(path) {
		return nil
	}
	if len(path) == 0 {
		for _, name := range n.factNames {
			if err := n.noteRead([]string{name}, at); err != nil {
				return err
			}
		}
		return nil
	}
	if !slices.Contains(n.factNames, path[0]) {
		return nil
	}
	v, found, err := n.tree.Get(path)
	n.world.Log().AddFact(path, v, found, at)
	return err
}

// attributePath reads "a.b", or ["a", "b"] for keys that hold a dot.
func attributePath(call *script.Call) ([]string, error) {
	given, err := call.Value(0)
	if dotted, ok := value.String(given); ok || err != nil {
		return strings.Split(dotted, "."), err
	}
	keys, _ := given.([]any)
	path := make([]string, len(keys))
	ok := len(keys) > 0
	for i := 0; i < len(keys) && ok; i++ {
		path[i], ok = value.Scalar(keys[i])
	}
	if !ok {
		return nil, fmt.Errorf(`%s: the path must be a string such as "a.b" or a list of keys, not %s`, call.Name, value.Show(given))
	}
	return path, nil
}

func (n *Node) optional(call *script.Call) (attribute script.Attribute, found bool, err error) {
	path, err := attributePath(call)
	if err != nil {
		return attribute, false, err
	}
	v, depth, err := n.Find(path, call.At)
	return script.Attribute{Value: v, Path: "node." + strings.Join(path, ".")}, depth == len(path), err
}

func (n *Node) attr(call *script.Call) (any, error) {
	if err := call.Expect(1, 2, `"a.b", fallback`); err != nil {
		return nil, err
	}
	attribute, found, err := n.optional(call)
	switch {
	case found || err != nil:
		return attribute, err
	case call.Len() == 2:
		return call.Value(1)
	}
	return nil, nil
}

func (n *Node) hasAttr(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, `"a.b"`); err != nil {
		return nil, err
	}
	_, found, err := n.optional(call)
	return found, err
}

// isPlatform is platform and platform_family: the fact itself, or whether it is among the arguments.
func (n *Node) isPlatform(call *script.Call) (any, error) {
	fact, err := n.Read([]string{call.Name}, call.At)
	if err != nil || call.Len() == 0 {
		return fact, err
	}
	names, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	if list, ok := names[0].([]any); ok {
		names = slices.Concat(list, names[1:])
	}
	return slices.ContainsFunc(names, func(name any) bool { return value.Equal(name, fact) }), nil
}

// InTemplate returns the node that templates see.
func (n *Node) InTemplate() any { return templateNode{node: n} }

// templateNode is node, or a map in it, as a template sees it. Only what it ends up using counts as read.
type templateNode struct {
	node *Node
	path []string
}

func (t templateNode) Get(key string) (any, bool, error) {
	path := append(slices.Clip(t.path), key)
	v, depth, err := t.node.find(path)
	if _, isMap := v.(map[string]any); isMap && depth == len(path) {
		// The template has learnt that the map is there, which counts as a read of a key that no script names.
		t.node.world.NoteRead(append(slices.Clip(path), "\x02"))
		return templateNode{t.node, path}, true, err
	}
	if err == nil {
		err = t.node.noteRead(path, diag.Pos{})
	}
	t.node.secrets.Use(v)
	return v, depth == len(path), err
}

func (t templateNode) Keys() ([]string, error) {
	if len(t.path) == 0 {
		return t.node.tree.Keys(nil), nil
	}
	v, _, err := t.node.Find(t.path, diag.Pos{})
	fields, _ := v.(map[string]any)
	return value.OrderedKeys(fields), err
}
