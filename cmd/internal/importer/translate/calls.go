package translate

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

var namePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\d_]*$`) })

// Defined returns the method of that name that the file defines, or nil.
func (t *Translator) Defined(name string) *syntax.Def {
	if all := t.members[name+"()"]; len(all) == 1 {
		def, _ := all[0].(*syntax.Def)
		return def
	}
	return nil
}

// IsRubyMethod reports whether one of Ruby's own values has a method of that name, as far as the translator knows.
func IsRubyMethod(name string) bool {
	_, tabled := methods()[name]
	return tabled || !namePattern().MatchString(strings.TrimRight(name, "?!")) || isLoop(&syntax.Call{Name: name, Receiver: &syntax.Word{}, Block: &syntax.Block{}}) ||
		slices.Contains(strings.Fields("nil? empty? zero? positive? negative? even? odd? is_a? kind_of? dup clone freeze to_sym"), name)
}

// callStatement emits the calls that are better as statements, and reports false for the others.
func (t *Translator) callStatement(n *syntax.Call, result sink) bool {
	switch def := t.Defined(n.Name); {
	case isLoop(n):
		t.loop(n, result)
	case n.Receiver == nil && def != nil && result == nil && !t.isVariable(n):
		callee, _ := t.Member(n.Name + "()")
		t.Do(t.CallDefined(callee.Expr, def, n).Expr)
	case n.Name == "store" && n.Receiver != nil && len(n.Args) == 2 && result == nil && !n.Safe:
		if t.calls[n] == nil {
			t.calls[n] = &syntax.Call{Span: n.Span, Receiver: n.Receiver, Name: "[]", Args: n.Args[:1]}
		}
		t.assignment(&syntax.Assign{Span: n.Span, Target: t.calls[n], Value: n.Args[1]})
	case t.changesString(n):
		t.changeString(n, result)
	default:
		return false
	}
	return true
}

func (t *Translator) call(n *syntax.Call) Value {
	if isLoop(n) || t.changesString(n) {
		return t.enclosed(func(result sink) { t.callStatement(n, result) })
	}
	if n.Receiver == nil {
		if def := t.Defined(n.Name); def != nil {
			callee, _ := t.Member(n.Name + "()")
			t.learn(def, "used")
			return t.CallDefined(callee.Expr, def, n)
		}
		return t.kernel(n)
	}
	if opened, ok := n.Receiver.(*syntax.Call); ok && n.Name == "read" && len(n.Args) == 0 && opened.Name == "open" && len(opened.Args) == 1 && opened.Block == nil {
		if class, ok := opened.Receiver.(*syntax.Constant); ok && class.Name == "File" {
			return Value{Expr: target.Builtin("read_file", t.Read(opened.Args[0]).Expr), Type: Of(String), Fresh: true}
		}
	}
	if constant, ok := n.Receiver.(*syntax.Constant); ok && t.members[constant.Name] == nil {
		if v, ok := t.dialect.Value(t, constant); ok {
			return t.Method(n, v)
		}
		return t.library(constant.Name, n)
	}
	if v, ok := t.chained(n); ok {
		return v
	}
	if inner, ok := n.Receiver.(*syntax.Call); ok && inner.Block == nil && inner.Pass == nil && inner.Receiver != nil && len(inner.Args) == 0 &&
		(inner.Name == "each_with_index" && len(n.Args) == 0 && (n.Name == "map" || n.Name == "collect") || inner.Name == "map" && n.Name == "with_index") {
		return t.mapWithIndex(n, t.Read(inner.Receiver))
	}
	if text, ok := t.opened(n.Receiver); ok && len(n.Args) == 0 && n.Block == nil && (n.Name == "read" || n.Name == "readlines") {
		if n.Name == "readlines" {
			return t.texts(n, target.Ruby("lines", text))
		}
		return Value{Expr: text, Type: Of(String), Fresh: true}
	}
	return t.Method(n, t.receiver(n))
}

func (t *Translator) mapWithIndex(n *syntax.Call, list Value) Value {
	if n.Block == nil || len(n.Block.Params) != 2 {
		t.Refuse(n, "the block of a map with an index does not take two parameters; give it both")
	}
	function, result := t.Function(n.Block, Closure{Params: []Value{t.enumerate(n, list).item, {Type: Of(Int)}}, Immediate: true})
	return Value{Expr: target.Ruby("map", target.Ruby("with_index", append([]target.Expr{list.strict()}, t.released(n.Args)...)...), function), Type: t.container(n, "result", List, result)}
}

// Method translates a call on a receiver that has been translated.
func (t *Translator) Method(n *syntax.Call, receiver Value) Value {
	if !n.Safe || !receiver.Type.May(Nil) {
		return t.method(n, receiver)
	}
	return t.using(receiver, func(v Value) Value {
		missing := target.Op(v.Expr, "==", target.Null())
		v.Type, v.Test = v.Type.without(Nil), nil
		return t.either(missing, null(), t.lend(t.method(n, v), n))
	})
}

func (t *Translator) method(n *syntax.Call, receiver Value) Value {
	if v, ok := t.ObjectMethod(n, receiver); ok {
		return v
	}
	if v, ok := t.operator(n, receiver); ok {
		return v
	}
	n = t.folding(n)
	if m, ok := withBlock()[n.Name]; ok && t.BlockOf(n) != nil {
		return t.tabled(n, m, receiver, t.BlockOf(n))
	}
	if n.Block == nil && n.Pass == nil {
		if v, ok := t.native(n, receiver); ok {
			return v
		}
	}
	if m, ok := methods()[n.Name]; ok {
		return t.tabled(n, m, receiver, t.BlockOf(n))
	}
	if advice, ok := adviceFor()[n.Name]; ok {
		return t.Refuse(n, "%s", advice)
	}
	return t.Refuse(n, "the method %s has no translation; write what it does in Tengo", n.Name)
}

// native translates the methods that need no helper, at least for some types.
func (t *Translator) native(n *syntax.Call, v Value) (Value, bool) {
	typ := v.Type.without(Nil)
	switch {
	case n.Name == "call":
		return Value{Expr: &target.Call{Callee: v.strict(), Args: t.released(n.Args)}, Type: Of(Any)}, true
	case len(n.Args) == 0:
		return t.nativeQuery(n, v)
	case len(n.Args) > 1:
	case n.Name == "respond_to?":
		if name, _ := syntax.Literal(n.Args[0]); name == "empty?" && !v.Type.Is(Regexp|Match|Range|Proc) {
			return t.using(v, func(v Value) Value {
				return Boolean(target.Op(target.Op(target.Builtin("is_string", v.Expr), "||", target.Builtin("is_array", v.Expr)), "||", target.Builtin("is_map", v.Expr)))
			}), true
		}
	case n.Name == "is_a?" || n.Name == "kind_of?" || n.Name == "instance_of?":
		test, ok := t.isA(n.Args[0], n.Receiver, v)
		return Boolean(test), ok
	case n.Name == "<<" && typ.Is(Int):
		return Value{Expr: target.Ruby("shift_left", v.strict(), t.Read(n.Args[0]).Expr), Type: Of(Int)}, true
	case n.Name == "include?" && typ.Is(List), n.Name == "include?" && typ.Is(String):
		item := t.Read(n.Args[0])
		t.compared(n, typ.Item(), item.Type)
		t.spelledAlike(n.Args[0], item.Type, n.Receiver)
		return Boolean(target.Builtin("contains", v.strict(), item.Expr)), true
	}
	return Value{}, false
}

func (t *Translator) nativeQuery(n *syntax.Call, v Value) (Value, bool) {
	typ := v.Type.without(Nil)
	compare := func(left target.Expr, operator string) (Value, bool) {
		return Boolean(target.Op(left, operator, target.Int(0))), true
	}
	switch n.Name {
	case "!":
		return Boolean(target.Not(Truth(v))), true
	case "-@":
		return t.negate(v), true
	case "nil?":
		return Boolean(target.Op(v.Expr, "==", target.Null())), true
	case "freeze", "itself":
		return v, true
	case "to_sym", "intern":
		return Value{Expr: v.strict(), Type: Of(Symbol)}, true
	case "+@":
		return Value{Expr: v.Expr, Type: v.Type, Fresh: v.Fresh, owner: v.owner}, true
	case "dup", "clone":
		return Value{Expr: v.Expr, Type: v.Type, Fresh: true}, !v.Type.May(List | Map)
	case "to_s":
		if v.Type.Is(Text) {
			return Value{Expr: v.Expr, Type: Of(String), Fresh: v.Fresh, owner: v.owner}, true
		} else if v.Type.Is(Int | Bool) {
			return Value{Expr: target.Builtin("string", v.Expr), Type: Of(String), Fresh: true}, true
		}
		return Value{Expr: target.Ruby("to_s", v.Expr), Type: Of(String), owner: v.owner}, t.Shown(n, v) != nil
	case "hex":
		return Value{Expr: target.Ruby("to_i", v.strict(), target.Int(16)), Type: Of(Int)}, true
	case "succ", "next", "pred":
		return Value{Expr: target.Op(v.strict(), map[bool]string{true: "-", false: "+"}[n.Name == "pred"], target.Int(1)), Type: Of(Int)}, typ.Is(Int)
	case "to_i":
		return v, v.Type.Is(Int)
	case "size", "length", "count":
		return Value{Expr: target.Builtin("len", v.strict()), Type: Of(Int)}, typ.Is(List | Map)
	case "empty?":
		return compare(target.Builtin("len", v.strict()), "==")
	case "zero?":
		return compare(v.strict(), "==")
	case "positive?":
		return compare(v.strict(), ">")
	case "negative?":
		return compare(v.strict(), "<")
	case "even?", "odd?":
		return compare(target.Op(v.strict(), "%", target.Int(2)), map[string]string{"even?": "==", "odd?": "!="}[n.Name])
	}
	return Value{}, false
}

// released translates the arguments of a function that the translator cannot see.
func (t *Translator) released(nodes []syntax.Node) (args []target.Expr) {
	for _, n := range nodes {
		v := t.Value(n)
		t.Release(v.Type)
		args = append(args, v.Expr)
	}
	return args
}

var stringChanges = strings.Fields("sub! gsub! strip! lstrip! rstrip! chomp! upcase! downcase! capitalize! tr! delete! delete_prefix! delete_suffix! chop! squeeze!")

// changesString reports whether a call surely changes a string in place.
func (t *Translator) changesString(n *syntax.Call) bool {
	if n.Name != "<<" && n.Name != "concat" && n.Name != "prepend" && n.Name != "replace" {
		return n.Receiver != nil && slices.Contains(stringChanges, n.Name)
	}
	if inner, ok := n.Receiver.(*syntax.Call); ok {
		return t.changesString(inner)
	}
	v := t.local(n.Receiver)
	return v != nil && v.typ.Kind != 0 && v.typ.without(Nil).Is(String)
}

// changeString turns a change in place into an assignment, which is the same if the string has no other name.
func (t *Translator) changeString(n *syntax.Call, result sink) {
	receiver := n.Receiver
	for inner, ok := receiver.(*syntax.Call); ok && inner.Name == "<<"; inner, ok = receiver.(*syntax.Call) {
		receiver = inner.Receiver
	}
	v := t.local(receiver)
	shared := v == nil || v.borrowed || n.Safe
	if !shared {
		_, late := t.reach(v, n)
		shared = v.lent <= n.Start || late && v.lent <= len(t.File.Text)
	}
	if shared {
		t.Refuse(n, "a string is changed in place, and may have another name; assign the new string to each that should see it")
	}
	if receiver != n.Receiver {
		t.into(n.Receiver, nil)
	}
	before := t.readVariable(v)
	if name, bang := strings.CutSuffix(n.Name, "!"); bang {
		t.changeUnlessSame(n, name, v, result)
		return
	}
	if len(n.Args) != 1 {
		t.Refuse(n, "%s has no translation with these arguments; add one string at a time", n.Name)
	}
	arg := t.Read(n.Args[0])
	if !arg.Type.May(String) {
		t.Refuse(n, "a character is added by its number; add it as a string")
	}
	after := map[string]target.Expr{"prepend": target.Op(arg.Expr, "+", before.Expr), "replace": arg.Expr}[n.Name]
	if after == nil {
		after = target.Op(before.Expr, "+", arg.Expr)
	}
	if t.Assign(v.name, Value{Expr: after, Type: Of(String), Fresh: true}); result != nil {
		result(t.Value(receiver))
	}
}

// changeUnlessSame emits a method such as strip!, which gives nil if there was nothing to do.
func (t *Translator) changeUnlessSame(n *syntax.Call, name string, v *variable, result sink) {
	before := t.readVariable(v)
	var untouched target.Expr
	if result != nil && strings.HasSuffix(name, "sub") && len(n.Args) > 0 {
		untouched = t.Temporary("untouched", target.Op(target.Ruby("index", before.Expr, t.Read(n.Args[0]).Expr), "==", target.Null()))
	} else if result != nil {
		untouched = target.Op(t.Temporary("before", before.Expr), "==", before.Expr)
	}
	before.Type = Of(String)
	if t.Assign(v.name, t.tabled(n, methods()[name], before, t.BlockOf(n))); result != nil {
		result(t.either(untouched, null(), t.lend(before, &syntax.Word{Span: syntax.Span{Start: n.End}})))
	}
}
