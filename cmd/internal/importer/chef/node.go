package chef

import (
	"slices"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

func isNode(n syntax.Node) bool {
	call := syntax.Bare(n)
	return call != nil && call.Name == "node" && len(call.Args) == 0
}

// indexes splits root[a][b] into its root and its keys.
func indexes(n syntax.Node) (root syntax.Node, keys []syntax.Node) {
	for {
		call, ok := n.(*syntax.Call)
		if !ok || call.Name != "[]" || len(call.Args) != 1 || call.Safe {
			return n, keys
		}
		n, keys = call.Receiver, slices.Insert(keys, 0, call.Args[0])
	}
}

func nodeGlobal() target.Expr { return &target.Global{Name: "node"} }

func thisRun(field string) translate.Value {
	v := translate.Value{Expr: target.Field(&target.Global{Name: "this_run"}, field), Type: translate.Of(translate.String)}
	if field == "roles" || field == "recipes" {
		v.Type = translate.ListOf(v.Type)
	}
	return v
}

// readNode translates a read of node, or of a search's result, in any kind of file.
func (f *file) readNode(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	if v, ok := f.readLevel(t, call); ok {
		return v, true
	}
	if root, keys := indexes(call); isNode(root) && keys != nil {
		return f.readAttribute(t, call, nil, keys, false)
	}
	if v, ok := f.readResult(t, call); ok {
		return v, true
	}
	if root, keys := indexes(call.Receiver); call.Name == "include?" && len(call.Args) == 1 && isNode(root) && slices.Equal(literalKeys(keys), []string{"recipes"}) {
		return f.hasRecipe(t, call), true
	}
	if !f.onNode(call) {
		return translate.Value{}, false
	}
	switch name, count := call.Name, len(call.Args); {
	case (name == "dig" || name == "read") && count > 0:
		return f.readAttribute(t, call, nil, call.Args, true)
	case (name == "attribute?" || name == "key?" || name == "has_key?") && count == 1, name == "exist?" && count > 0:
		return f.hasAttribute(t, call), true
	case name == "run_state":
		return translate.Value{Expr: f.support("run", "state"), Type: translate.Of(translate.Map)}, true
	case name == "name" && count == 0:
		return thisRun("node_name"), true
	case (name == "chef_environment" || name == "environment") && count == 0:
		return thisRun("environment"), true
	case name == "role?" && count == 1:
		return translate.Boolean(target.Builtin("contains", thisRun("roles").Expr, t.Read(call.Args[0]).Expr)), true
	case name == "recipe?" && count == 1:
		return f.hasRecipe(t, call), true
	case f.removesAttribute(call):
		t.Refuse(call, "remove_attr gives no value; read the attribute first")
	case call.Receiver != nil && functions[name].name == "":
		t.Refuse(call, "node.%s has no translation here; read or set the attribute by its keys", name)
	}
	return translate.Value{}, false
}

// hasRecipe asks the run list. Chef also counts the recipes that have been included so far.
func (f *file) hasRecipe(t *translate.Translator, call *syntax.Call) translate.Value {
	name, literal := syntax.Literal(call.Args[0])
	name = qualified(name, f.cookbook)
	if s := f.surveyed(); !literal || f.kind != project.Attributes && (s.included[name] || s.includesComputed) {
		t.Refuse(call, "this_run.recipes lacks the recipes that others include; have the recipe set an attribute, and test that")
	}
	return translate.Boolean(target.Builtin("contains", thisRun("recipes").Expr, target.Text(name)))
}

func (f *file) hasAttribute(t *translate.Translator, call *syntax.Call) translate.Value {
	path, names := readKeys(t, call.Args)
	if fact, isFact := f.factAt(names); isFact {
		fact.Partial = false
		path, _ = factPath(t, call, fact, path)
	}
	return translate.Boolean(target.Builtin("has_attr", target.ListOf(path...)))
}

func readKeys(t *translate.Translator, keys []syntax.Node) (path []target.Expr, names []string) {
	for _, key := range keys {
		path = append(path, t.Read(key).Expr)
	}
	return path, literalKeys(keys)
}

// factAt leaves to the repo the paths that it sets itself, and that are no facts here.
func (f *file) factAt(names []string) (catalog.Fact, bool) {
	fact, isFact := catalog.FactAt(catalog.Chef, names)
	if isFact && (fact.Unported != "" || fact.Path[0] != names[0] && len(names) > 1) {
		if scripts, data := f.surveyed().setters(names); scripts || data {
			return catalog.Fact{}, false
		}
	}
	return fact, isFact
}

// readAttribute reads a path, of which only the last key may be missing, unless it digs. peer is nil for the node itself.
// It leaves a path that may lead into a list or a string to the translator, which asks again for a shorter one.
func (f *file) readAttribute(t *translate.Translator, n, peer syntax.Node, keys []syntax.Node, digs bool) (translate.Value, bool) {
	var path []target.Expr
	names := literalKeys(keys)
	for i, key := range keys {
		v := t.Read(key)
		if i > 0 && !digs && !v.Type.Is(translate.Text) && !f.isFactKey(names[:i+1], v) {
			return translate.Value{}, false
		}
		path = append(path, v.Expr)
	}
	root := nodeGlobal()
	field, ofRun := catalog.RunField(catalog.Chef, names[0])
	switch {
	case peer != nil:
		root = t.Read(peer).Expr
	case ofRun && len(keys) == 1:
		return thisRun(field), true
	}
	v, asked := translate.Value{Type: translate.Of(translate.Any)}, slices.Clone(path)
	fact, isFact := f.factAt(names)
	if peer != nil && (ofRun || names[0] == "recipes") {
		isFact = false
	} else if isFact {
		fact.Partial = fact.Partial && !f.onlyTested(t.File)[n]
		path, v.Type = factPath(t, n, fact, path)
	}
	last := len(path) - 1
	v.Strict, v.Expr = indexed(root, path), target.Builtin("get", indexed(root, path[:last]), path[last])
	switch {
	case peer != nil:
		f.checkPeerRead(t, n, names, isFact)
		if v.Type = v.Type.Or(translate.Nil); digs || isFact && last > 0 {
			v.Expr = target.Builtin("get", root, target.ListOf(path...))
		}
		if isFact && fact.Path[0] != names[0] {
			// A node that knife exported has the fact where Ohai put it.
			v.Expr = target.Builtin("get", root, target.ListOf(path...), target.Builtin("get", root, target.ListOf(asked...)))
		}
		// A result is a plain map, which gives undefined for a missing key.
		v.Strict = nil
	case isFact && !fact.Optional:
		v.Expr = v.Strict
	case digs || isFact:
		v.Expr = target.Builtin("get", root, target.ListOf(path...))
	default:
		// The type stays Any, since -j may give anything. What is expected serves only where a surprise is an error.
		kind, present := f.surveyed().expect(f, n, names)
		if present {
			v.Expr = v.Strict
		} else if f.surveyed().mayBeNil(names[:last]) {
			// get would take nil for an empty map, where Ruby fails.
			v.Expr = target.Ruby("at", indexed(root, path[:last]), path[last])
		}
		if f.kind != project.Template && (present || kind == translate.Map) {
			v.Expected = kind
		}
	}
	return v, true
}

// isFactKey reports whether a key of unknown type stands where a fact has a map.
func (f *file) isFactKey(names []string, key translate.Value) bool {
	parent, isFact := f.factAt(names[:len(names)-1])
	return isFact && parent.Kind == catalog.Map && key.Type.May(translate.Text)
}

func factPath(t *translate.Translator, n syntax.Node, fact catalog.Fact, asked []target.Expr) (path []target.Expr, typ translate.Type) {
	path = fact.Keys(t, n, asked)
	typ = map[catalog.Kind]translate.Type{
		catalog.String: translate.Of(translate.String), catalog.Int: translate.Of(translate.Int),
		catalog.StringList: translate.ListOf(translate.Of(translate.String)), catalog.Map: translate.Of(translate.Map),
	}[fact.Kind]
	if typ.Kind == 0 {
		typ = translate.Of(translate.Any)
	} else if fact.Optional {
		typ = typ.Or(translate.Nil)
	}
	return path, typ
}

// onlyTested holds the expressions of which the file asks only whether they are there.
func (f *file) onlyTested(ruby *syntax.File) map[syntax.Node]bool {
	if f.tested[ruby] != nil {
		return f.tested[ruby]
	}
	tested := map[syntax.Node]bool{}
	f.tested[ruby] = tested
	syntax.Walk(&syntax.Sequence{Body: ruby.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.If:
			tested[n.Condition] = true
		case *syntax.Logic:
			tested[n.Left], tested[n.Right] = tested[n] || n.Operator == "&&", tested[n]
		case *syntax.Call:
			if n.Name == "!" || n.Name == "nil?" {
				tested[n.Receiver] = true
			} else if (n.Name == "only_if" || n.Name == "not_if") && n.Block != nil && len(n.Block.Body) == 1 {
				tested[n.Block.Body[0]] = true
			}
		}
		return true
	})
	return tested
}
