package chef

import (
	"slices"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

var levels = []string{"default", "force_default", "normal", "override", "force_override"}

// runLibrary stands for node.run_state. A library runs once, so all recipes share its map.
const (
	runLibrary     = "imported/run"
	runLibraryPath = "cookbooks/imported/libraries/run.tengo"
	runLibraryText = "// What recipes tell each other during one run, as in Chef's node.run_state.\nexport {state: {}}\n"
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

func (r recipe) readNode(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	if root, keys := indexes(call); isNode(root) && keys != nil {
		return readAttribute(t, call, keys, false)
	}
	if !isNode(call.Receiver) {
		return translate.Value{}, false
	}
	thisRun := &target.Global{Name: "this_run"}
	switch {
	case call.Name == "dig" && len(call.Args) > 0:
		return readAttribute(t, call, call.Args, true)
	case call.Name == "run_state":
		r.Write(runLibraryPath, runLibraryText)
		return translate.Value{Expr: target.Field(&target.Module{Path: runLibrary}, "state"), Type: translate.Of(translate.Map)}, true
	case call.Name == "name":
		return translate.Value{Expr: target.Field(thisRun, "node_name"), Type: translate.Of(translate.String)}, true
	case call.Name == "chef_environment":
		return translate.Value{Expr: target.Field(thisRun, "environment"), Type: translate.Of(translate.String)}, true
	case call.Name == "role?" && len(call.Args) == 1:
		return translate.Boolean(target.Builtin("contains", target.Field(thisRun, "roles"), t.Read(call.Args[0]).Expr)), true
	case functions[call.Name].name == "":
		t.Refuse(call, "node.%s has no translation here; read or set the attribute by its keys", call.Name)
	}
	return translate.Value{}, false
}

// readAttribute reads a path, of which only the last key may be missing, unless it digs.
// It leaves a path that may lead into a list or a string to the translator, which asks again for a shorter one.
func readAttribute(t *translate.Translator, n syntax.Node, keys []syntax.Node, digs bool) (translate.Value, bool) {
	var path []target.Expr
	var names []string
	for i, key := range keys {
		v := t.Read(key)
		if i > 0 && !digs && !v.Type.Is(translate.Text) {
			return translate.Value{}, false
		}
		name, literal := target.TextOf(v.Expr)
		if !literal {
			name = catalog.AnyKey
		}
		path, names = append(path, v.Expr), append(names, name)
	}
	v := translate.Value{Type: translate.Of(translate.Any)}
	fact, isFact := catalog.FactAt(catalog.Chef, names)
	if isFact {
		path, v.Type = factPath(t, n, fact, path)
	}
	var parent target.Expr
	v.Strict = &target.Global{Name: "node"}
	for _, key := range path {
		parent, v.Strict = v.Strict, &target.Index{Of: v.Strict, Key: key}
	}
	switch {
	case isFact && !fact.Optional:
		v.Expr = v.Strict
	case digs || isFact:
		v.Expr = target.Builtin("get", &target.Global{Name: "node"}, target.ListOf(path...))
	default:
		v.Expr = target.Builtin("get", parent, path[len(path)-1])
	}
	if fact.AsString {
		v.Expr, v.Strict, v.Type = target.Builtin("string", v.Strict), nil, translate.Of(translate.String)
	}
	return v, true
}

func factPath(t *translate.Translator, n syntax.Node, fact catalog.Fact, asked []target.Expr) (path []target.Expr, typ translate.Type) {
	if fact.Unported != "" {
		t.Refuse(n, "%s", fact.Unported)
	}
	if fact.Partial {
		t.Refuse(n, "the fact has fewer keys here; read the one that is needed")
	}
	computed := slices.DeleteFunc(asked, func(key target.Expr) bool { _, literal := target.TextOf(key); return literal })
	for _, name := range fact.Path {
		key := target.Text(name)
		if name == catalog.AnyKey && len(computed) > 0 {
			key, computed = computed[0], computed[1:]
		}
		path = append(path, key)
	}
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

// setAttribute translates default[a][b] = value, at any level.
func (r recipe) setAttribute(t *translate.Translator, n *syntax.Assign) bool {
	root, keys := indexes(n.Target)
	level, ok := root.(*syntax.Call)
	if !ok || keys == nil || n.Operator != "" || !slices.Contains(levels, level.Name) ||
		!isNode(level.Receiver) && (level.Receiver != nil || r.kind != project.Attributes) {
		return false
	}
	var place target.Expr = &target.Global{Name: level.Name}
	for _, key := range keys {
		v := t.Read(key)
		if !v.Type.May(translate.Text) {
			t.Refuse(key, "an attribute is set by a key that is not a string; set the whole list or hash")
		}
		place = &target.Index{Of: place, Key: v.Expr}
	}
	t.Emit(&target.Set{Place: place, Value: t.Value(n.Value).Expr})
	return true
}
