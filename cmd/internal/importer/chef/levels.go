package chef

import (
	"regexp"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// levels gives our level for each of Chef's methods. Those that end in _unless keep a value that the level has.
var levels = map[string]string{
	"default": "default", "force_default": "force_default", "normal": "normal", "set": "normal", "override": "override", "force_override": "force_override",
	"default_unless": "default", "normal_unless": "normal", "set_unless": "normal", "override_unless": "override",
}

// levelPath splits node.default[a][b] into Chef's method and the keys. It gives no keys for anything else.
func (f *file) levelPath(n syntax.Node) (method string, keys []syntax.Node) {
	root, keys := indexes(n)
	level, ok := root.(*syntax.Call)
	if !ok || levels[level.Name] == "" || len(level.Args) > 0 || !f.onNode(level) {
		return "", nil
	}
	return level.Name, keys
}

// onNode reports whether a call is on the node, which is self in an attribute file.
func (f *file) onNode(call *syntax.Call) bool {
	return isNode(call.Receiver) || call.Receiver == nil && f.kind == project.Attributes
}

// slot is a path at one level.
type slot struct {
	level target.Expr
	path  []target.Expr
}

func (f *file) slotAt(t *translate.Translator, method string, keys []syntax.Node) slot {
	s := slot{level: &target.Global{Name: levels[method]}}
	for i, key := range keys {
		v := t.Read(key)
		if v.Type.Is(translate.Int|translate.Nil) && i > 0 && f.keysAreUnseen(literalKeys(keys[:i])) {
			v.Expr = target.Ruby("to_s", v.Expr)
		} else if !v.Type.May(translate.Text) {
			t.Refuse(key, "an attribute has a key that is not a string, and would give it back as one; use a string, or set the whole list")
		}
		s.path = append(s.path, v.Expr)
	}
	return s
}

// keysAreUnseen reports whether no file reads an attribute from its own node. Then only a search sees its keys,
// and in a Chef server's results they are strings too.
func (r *repo) keysAreUnseen(path []string) bool {
	if slices.ContainsFunc(r.surveyed().read, func(other []string) bool { return overlaps(other, path) }) {
		return false
	}
	named := regexp.MustCompile(`node\W+` + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(path, " ")), " ", `\W+`) + `\b`)
	return !slices.ContainsFunc(r.files, func(f *file) bool {
		if f.kind != project.Template {
			return false
		}
		text, err := r.Read(f.name)
		return err != nil || named.Match(text)
	})
}

func (s slot) place() target.Expr { return indexed(s.level, s.path) }

func (s slot) get(fallback ...target.Expr) target.Expr {
	return target.Builtin("get", append([]target.Expr{s.level, target.ListOf(s.path...)}, fallback...)...)
}

func (s slot) set(v target.Expr) *target.Set { return &target.Set{Place: s.place(), Value: v} }

func indexed(root target.Expr, path []target.Expr) target.Expr {
	for _, key := range path {
		root = &target.Index{Of: root, Key: key}
	}
	return root
}

// readLevel reads what one level has. Chef makes an empty map of a missing key, so that is true.
func (f *file) readLevel(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	method, keys := f.levelPath(n)
	if keys == nil || strings.HasSuffix(method, "_unless") || f.kind == project.Template {
		return translate.Value{}, false
	}
	if _, position := keys[len(keys)-1].(*syntax.Int); position {
		return translate.Value{}, false
	}
	s := f.slotAt(t, method, keys)
	return translate.Value{Expr: s.place(), Type: translate.Of(translate.Any), Test: target.Ruby("truthy", s.get(&target.Map{}))}, true
}

// setAttribute translates default[a][b] = value, at any level and with any operator.
func (r recipe) setAttribute(t *translate.Translator, n *syntax.Assign) bool {
	method, keys := r.levelPath(n.Target)
	if keys == nil {
		return false
	}
	s, unless := r.slotAt(t, method, keys), strings.HasSuffix(method, "_unless")
	switch {
	case unless && n.Operator != "":
		t.Refuse(n, "%s is used with an operator; assign with a plain =", method)
	case unless:
		t.Emit(&target.If{Condition: target.Op(s.get(), "==", target.Null()), Then: []target.Stmt{s.set(t.Value(n.Value).Expr)}})
	case n.Operator == "":
		t.Emit(s.set(t.Value(n.Value).Expr))
	case n.Operator == "||":
		s.setUnlessTrue(t, t.Value(n.Value).Expr)
	case n.Operator == "&&":
		t.Emit(&target.If{Condition: t.Condition(n.Target), Then: []target.Stmt{s.set(t.Value(n.Value).Expr)}})
	default:
		t.Emit(s.set(t.Value(r.callFor(n, n.Target, n.Operator, n.Value)).Expr))
	}
	return true
}

// callFor gives the call that computes a statement's new value. It is the same node in each pass, as the translator needs.
func (r *repo) callFor(statement, receiver syntax.Node, name string, args ...syntax.Node) syntax.Node {
	if r.newValues[statement] == nil {
		r.newValues[statement] = &syntax.Call{Span: statement.At(), Receiver: receiver, Name: name, Args: args}
	}
	return r.newValues[statement]
}

func (s slot) setUnlessTrue(t *translate.Translator, v target.Expr) {
	set := s.set(v)
	if m, ok := v.(*target.Map); !ok || len(m.Items) > 0 {
		set.Above = []string{"# Chef makes an empty map of a missing key before ||= looks at it."}
		set.Value = target.Ruby("or", s.get(&target.Map{}), v)
	}
	t.Emit(&target.If{Condition: target.Not(target.Ruby("truthy", s.get())), Then: []target.Stmt{set}})
}

// removals gives the group of levels that each of Chef's methods clears, where "" is all of them.
var removals = map[string]string{"rm": "", "rm_default": "default", "rm_normal": "normal", "rm_override": "override"}

func (f *file) removesAttribute(call *syntax.Call) bool {
	_, removes := removals[call.Name]
	return removes && len(call.Args) > 0 && f.onNode(call)
}

func removeAttribute(t *translate.Translator, call *syntax.Call) {
	removal := target.Builtin("remove_attr", t.List(call, call.Args).Expr)
	if group := removals[call.Name]; group != "" {
		removal.Args = append(removal.Args, target.Text(group))
	}
	t.Do(removal)
}

// changeAttribute turns a change in place, such as default[a] << item, into an assignment.
func (r recipe) changeAttribute(t *translate.Translator, call *syntax.Call) bool {
	receiver, args := call.Receiver, call.Args
	for inner, ok := receiver.(*syntax.Call); ok && call.Name == "<<" && inner.Name == "<<"; inner, ok = receiver.(*syntax.Call) {
		receiver, args = inner.Receiver, slices.Concat(inner.Args, args)
	}
	method, keys := r.levelPath(receiver)
	changes := strings.Fields("<< push append concat unshift prepend merge! update delete uniq! sort! compact! flatten!")
	if keys == nil || call.Block != nil || call.Pass != nil || strings.HasSuffix(method, "_unless") || !slices.Contains(changes, call.Name) {
		return false
	}
	s, given := r.slotAt(t, method, keys), t.List(call, args).Expr
	list, plain := given.(*target.List)
	var changed target.Expr
	switch name := call.Name; {
	case name == "unshift" || name == "prepend":
		changed = target.Op(given, "+", s.place())
	case !plain:
		return false
	case len(list.Items) == 0:
		changed = t.Read(r.callFor(call, receiver, strings.TrimSuffix(name, "!"))).Expr
	case name == "<<" || name == "push" || name == "append":
		appended := target.Builtin("append", s.place())
		for _, item := range list.Items {
			appended.Args = append(appended.Args, item.Value)
		}
		changed = appended
	case len(list.Items) > 1:
		return false
	case name == "concat":
		changed = target.Op(s.place(), "+", list.Items[0].Value)
	case name == "delete":
		changed = &target.Choice{
			Condition: target.Builtin("is_array", s.get()),
			Then:      target.Ruby("minus", s.place(), list), Else: target.Ruby("except", s.get(&target.Map{}), list.Items[0].Value),
		}
	default:
		changed = target.Ruby("merge", s.get(&target.Map{}), list.Items[0].Value)
	}
	t.Emit(s.set(changed))
	return true
}
