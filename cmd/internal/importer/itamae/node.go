package itamae

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// attributes is the Dialect that reads node, and the keys of a Mash by method. Templates have no more than this.
type attributes struct {
	translate.Plain
	*repo
}

var node = &target.Global{Name: "node"}

func isNode(n syntax.Node) bool { return isBare(n, "node") }

// key gives what a call reads of a Mash, as x[key] or as x.key.
func key(n syntax.Node) syntax.Node {
	call, ok := n.(*syntax.Call)
	switch {
	case !ok || call.Receiver == nil || call.Safe || call.Block != nil || call.Pass != nil:
	case call.Name == "[]" && len(call.Args) == 1:
		return call.Args[0]
	case len(call.Args) == 0 && isKeyName(call.Name, isNode(call.Receiver)):
		return &syntax.String{Span: call.Span, Quote: syntax.Plain, Parts: []syntax.Node{&syntax.Text{Span: call.Span, Value: call.Name}}}
	}
	return nil
}

// keyPath splits start[a].b into its start and its keys.
func keyPath(n syntax.Node) (start syntax.Node, keys []syntax.Node) {
	for last := key(n); last != nil; last = key(n) {
		n, keys = n.(*syntax.Call).Receiver, slices.Insert(keys, 0, last)
	}
	return n, keys
}

// assignedKeys gives the path of an attribute that is the target of an assignment.
func assignedKeys(n syntax.Node) []syntax.Node {
	if start, keys := keyPath(n); isNode(start) {
		return keys
	}
	return nil
}

// Value implements translate.Dialect.
func (a attributes) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	call, ok := n.(*syntax.Call)
	if !ok {
		return translate.Value{}, false
	}
	start, keys := keyPath(call)
	_, isVariable := start.(*syntax.Variable)
	switch {
	case isNode(start) && keys != nil:
		return a.read(t, call, keys, false)
	case isNode(call.Receiver) && call.Name == "dig" && len(call.Args) > 0:
		return a.read(t, call, call.Args, true)
	case isNode(call.Receiver) && slices.Contains([]string{"key?", "has_key?", "include?"}, call.Name) && len(call.Args) == 1:
		name := t.Read(call.Args[0]).Expr
		if text, _ := target.TextOf(name); isOurFact(text) {
			t.Refuse(call, "node.%s is a fact here, and so is always there; give the attribute another name", text)
		}
		return translate.Boolean(target.Builtin("has_attr", target.ListOf(name))), true
	case isNode(call.Receiver) && call.Name == "validate!":
		t.Refuse(call, "node.validate! does more than give a schema; write the schema out, or test the attributes with if and fail")
	case isNode(call.Receiver):
		t.Refuse(call, "node.%s has no translation here; read or set the attribute by its keys", call.Name)
	case keys != nil && call.Name != "[]" && (isVariable || isBare(start, "params")):
		if of := t.Read(call.Receiver); of.Type.May(translate.Map) {
			return t.Index(call, of, t.Read(keys[len(keys)-1])), true
		}
	}
	return translate.Value{}, false
}

// isOurFact reports whether a fact hides the attribute of that name here.
func isOurFact(name string) bool {
	fact, _ := catalog.FactAt(catalog.Chef, []string{name})
	return name == "facts" || len(fact.Path) > 0 && fact.Path[0] == name
}

// read reads a path, of which only the last key may be missing, unless it digs. It leaves
// a path that may lead into a list or a string to the translator, which asks again for a shorter one.
func (a attributes) read(t *translate.Translator, n syntax.Node, keys []syntax.Node, digs bool) (translate.Value, bool) {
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
	v, top := translate.Value{Type: translate.Of(translate.Any)}, names[0]
	fact, isFact := catalog.FactAt(catalog.Itamae, names)
	// The inventory's user and group hold every account, so a recipe that reads one whole means an attribute.
	if a.writes[top] > 0 || a.inNodeFile[top] || len(names) == 1 && (top == "user" || top == "group") {
		fact, isFact = catalog.Fact{}, false
	}
	if isFact {
		path, v.Type = factPath(t, n, fact, path)
	} else {
		refuseHidden(t, n, top)
	}
	var parent target.Expr
	v.Strict = node
	for _, key := range path {
		parent, v.Strict = v.Strict, &target.Index{Of: v.Strict, Key: key}
	}
	switch {
	case fact.AsString:
		v.Expr, v.Strict, v.Type = target.Builtin("string", v.Strict), nil, translate.Of(translate.String)
	case isFact && !fact.Optional:
		v.Expr = v.Strict
	case digs || isFact:
		v.Expr = target.Builtin("get", node, target.ListOf(path...))
	default:
		v.Expr = target.Builtin("get", parent, path[len(path)-1])
	}
	return v, true
}

func refuseHidden(t *translate.Translator, n syntax.Node, name string) {
	if isOurFact(name) {
		t.Refuse(n, "node.%s is a fact here, which outranks the attribute; give the attribute another name", name)
	}
}

func factPath(t *translate.Translator, n syntax.Node, fact catalog.Fact, asked []target.Expr) (path []target.Expr, typ translate.Type) {
	path = fact.Keys(t, n, asked)
	if fact.Kind == catalog.String && !fact.Optional {
		return path, translate.Of(translate.String)
	}
	return path, translate.Of(translate.Any)
}

// setAttributes translates what changes node. Defaults go to the level default, and all else to override, above the node's file.
func (r recipe) setAttributes(t *translate.Translator, n syntax.Node) bool {
	if assignment, ok := n.(*syntax.Assign); ok {
		keys := assignedKeys(assignment.Target)
		if keys != nil {
			assign(t, assignment, keys)
		}
		return keys != nil
	}
	call, ok := n.(*syntax.Call)
	if !ok || len(call.Args) != 1 || call.Block != nil || !isNode(call.Receiver) || !strings.HasSuffix(call.Name, "merge!") {
		return false
	}
	keys, plain := literalKeys(call.Args[0])
	if !plain {
		t.Refuse(call, "the hash that is merged into node is computed; write out its top-level keys")
	}
	for i, pair := range call.Args[0].(*syntax.Hash).Pairs {
		if refuseHidden(t, pair, keys[i]); call.Name != "reverse_merge!" {
			merge(t, pair, []syntax.Node{pair.Key})
			continue
		}
		set := &target.Set{Place: target.Field(&target.Global{Name: "default"}, keys[i])}
		if i > 0 {
			set.Layout = t.Layout(pair)
		}
		if set.Value = t.Copied(pair.Value).Expr; r.writes[keys[i]] > 1 {
			set.Value = target.Ruby("reverse_merge", target.Builtin("get", node, target.Text(keys[i])), set.Value)
		}
		t.Emit(set)
	}
	return true
}

// merge sets each leaf, since a Mash merges at every depth.
func merge(t *translate.Translator, pair *syntax.Pair, keys []syntax.Node) {
	inner, plain := literalKeys(pair.Value)
	if !plain || len(inner) == 0 {
		assign(t, &syntax.Assign{Span: pair.Span, Value: pair.Value}, keys)
		return
	}
	for _, pair := range pair.Value.(*syntax.Hash).Pairs {
		merge(t, pair, append(slices.Clip(keys), pair.Key))
	}
}

func assign(t *translate.Translator, n *syntax.Assign, keys []syntax.Node) {
	top, _ := syntax.Literal(keys[0])
	refuseHidden(t, n, top)
	var place target.Expr = &target.Global{Name: "override"}
	path := target.ListOf()
	for _, key := range keys {
		v := t.Read(key)
		if !v.Type.May(translate.Text) {
			t.Refuse(key, "an attribute is set by a key that is not a string; set the whole list or hash")
		}
		place, path.Items = &target.Index{Of: place, Key: v.Expr}, append(path.Items, &target.Item{Value: v.Expr})
	}
	present := translate.Value{Expr: target.Builtin("get", node, path), Type: translate.Of(translate.Any)}
	switch n.Operator {
	case "||":
		t.Emit(&target.If{Condition: target.Not(translate.Truth(present)), Then: t.Body(func() {
			t.Emit(&target.Set{Place: place, Value: t.Copied(n.Value).Expr})
		})})
	case "":
		v := t.Copied(n.Value)
		if v.Type.May(translate.Map) {
			v.Expr = target.Ruby("replacement", present.Expr, v.Expr)
		}
		t.Emit(&target.Set{Place: place, Value: v.Expr})
	default:
		t.Refuse(n, "an attribute is changed with an operator; assign its new value")
	}
}
