package node

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Levels holds the globals through which scripts set attributes.
var Levels = map[string]attrs.Level{
	"default": attrs.Default, "force_default": attrs.ForceDefault, "normal": attrs.Normal,
	"override": attrs.Override, "force_override": attrs.ForceOverride,
}

// Writer returns the global of that name if it is one of Levels, or fact.
func (n *Node) Writer(name string) (script.Level, bool) {
	if name == "fact" {
		return factWriter{n}, true
	}
	level, found := Levels[name]
	return levelWriter{n, name, level}, found
}

// Beneath runs the attribute files of a cookbook that is loaded late. They rank as if they had run
// first: what scripts have set so far is set again on top of them.
func (n *Node) Beneath(run func() error) error {
	earlier := slices.Clip(n.writes)
	n.writes = nil
	if err := run(); err != nil {
		return err
	}
	touched := map[string]bool{}
	for _, w := range n.writes {
		touched[w.path[0]] = true
	}
	for _, w := range earlier {
		if touched[w.path[0]] && w.node == nil {
			n.tree.Remove(w.level, w.last, w.path)
		} else if touched[w.path[0]] {
			if err := n.tree.Set(w.level, w.path, w.node); err != nil {
				return err
			}
		}
	}
	n.writes = append(n.writes, earlier...)
	return nil
}

// write is one assignment by a script. Without a node, it is a removal from the levels up to last.
type write struct {
	level, last attrs.Level
	path        []string
	node        *document.Node
}

var groups = map[string]write{
	"default":  {level: attrs.Default, last: attrs.ForceDefault},
	"normal":   {level: attrs.Normal, last: attrs.JSON},
	"override": {level: attrs.Override, last: attrs.ForceOverride},
}

func (n *Node) removeAttr(call *script.Call) (any, error) {
	if err := call.Expect(1, 2, `"a.b", group`); err != nil {
		return nil, err
	}
	path, err := attributePath(call)
	if err != nil {
		return nil, err
	}
	removal := write{level: attrs.Default, last: attrs.ForceOverride}
	if call.Len() == 2 {
		name, err := call.String(1)
		if err != nil {
			return nil, err
		}
		var known bool
		if removal, known = groups[name]; !known {
			return nil, fmt.Errorf(`remove_attr: there is no group %q; give "default", "normal" or "override"`, name)
		}
	}
	removal.path = path
	n.writes = append(n.writes, removal)
	n.tree.Remove(removal.level, removal.last, path)
	return nil, nil
}

// levelWriter is default, override or another of Levels.
type levelWriter struct {
	node  *Node
	name  string
	level attrs.Level
}

func (w levelWriter) Name() string { return w.name }

func (w levelWriter) Peek(path []string) (any, bool) { return w.node.tree.GetLevel(w.level, path) }

func (w levelWriter) Write(path []string, n *document.Node) error {
	markDerived(n, path)
	w.node.writes = append(w.node.writes, write{level: w.level, path: path, node: n})
	return w.node.tree.Set(w.level, path, n)
}

// factWriter is fact, through which a cookbook adds to node.facts.
type factWriter struct{ node *Node }

func (factWriter) Name() string { return "fact" }

func (w factWriter) Peek(path []string) (any, bool) {
	return w.node.tree.GetLevel(attrs.Fact, append([]string{"facts"}, path...))
}

// Write takes a function as the way to gather the fact, once, when it is first read.
func (w factWriter) Write(path []string, n *document.Node) error {
	if f, ok := n.Value.(value.Func); ok {
		n.Value = &gathered{Func: f, node: w.node}
	}
	return levelWriter{w.node, w.Name(), attrs.Fact}.Write(append([]string{"facts"}, path...), n)
}

// gathered is a fact that a cookbook gives as a function.
type gathered struct {
	value.Func
	node   *Node
	result any
	done   bool
	// asOf is the count of reloads at which result was gathered.
	asOf int
}

func (g *gathered) Call(...any) (result any, err error) {
	if !g.done || g.asOf != g.node.facts.Reloads() {
		defer g.node.scope.DeclareInto(nil)()
		g.result, err = g.Func.Call()
		g.done, g.asOf = err == nil, g.node.facts.Reloads()
	}
	return g.result, err
}

// derived is an attribute whose value is a function, evaluated whenever it is read.
type derived struct {
	value.Func
	path    string
	at      diag.Pos
	running bool
}

func markDerived(n *document.Node, path []string) {
	if f, ok := n.Value.(value.Func); ok {
		n.Value = &derived{Func: f, path: strings.Join(path, "."), at: n.At}
	}
	for key, field := range n.Fields {
		markDerived(field, append(slices.Clip(path), key))
	}
	for _, item := range n.Items {
		markDerived(item, path)
	}
}

func (d *derived) Call(...any) (any, error) {
	if d.running {
		return nil, fmt.Errorf("node.%s, derived at %s, depends on itself; derive it from other attributes", d.path, d.at)
	}
	d.running = true
	defer func() { d.running = false }()
	return d.Func.Call()
}
