package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// objectMethods has the kind of result of each method that ruby.send knows.
var objectMethods = byName(map[string]Kind{
	"to_s netmask scheme host hostname path name dir shell gecos": String,
	"user password query fragment":                                String | Nil,
	"port":                                                        Int | Nil,
	"prefix to_i uid gid size":                                    Int,
	"ipv4? ipv6? private? loopback? prerelease?":                  Bool,
	"mask": Object,
})

func isObject(typ Type) bool { return typ.Kind&^Nil == Object }

// ObjectMethod translates a call on a value that is known to be an Object. It leaves the methods that every value has.
func (t *Translator) ObjectMethod(n *syntax.Call, v Value) (Value, bool) {
	kind, known := objectMethods()[n.Name]
	switch {
	case !isObject(v.Type) || n.Name == "to_s" || slices.Contains(strings.Fields("nil? ! freeze include? between? <=> == != < <= > >= ==="), n.Name):
		return Value{}, false
	case !known || n.Block != nil || len(n.Args) != map[string]int{"mask": 1}[n.Name]:
		t.Refuse(n, "%s has no translation for this kind of value; write what it does in Tengo", n.Name)
	}
	return Value{Expr: target.Ruby("send", append([]target.Expr{v.Expr, target.Text(n.Name)}, t.released(n.Args)...)...), Type: Of(kind), Fresh: true}, true
}

func (t *Translator) objectOperator(n *syntax.Call, left, right Value) Value {
	switch n.Name {
	case "==":
		return Boolean(target.Ruby("equal", left.Expr, right.Expr))
	case "!=":
		return Boolean(target.Not(target.Ruby("equal", left.Expr, right.Expr)))
	case "<", "<=", ">", ">=":
		return Boolean(target.Op(target.Ruby("compare", left.strict(), right.strict()), n.Name, target.Int(0)))
	}
	return t.Refuse(n, "%s has no translation for this kind of value; write what it does in Tengo", n.Name)
}

// printed is an Object that function reads from the output of a command, which fails if there is no such thing.
func printed(function string, command ...string) classMethod {
	return classMethod{1, 1, Object, func(args ...target.Expr) target.Expr {
		return target.Ruby(function, output(command, args[0]))
	}}
}

// chained translates a call on the result of a class method that has no translation alone, as in Time.now.year.
func (t *Translator) chained(n *syntax.Call) (Value, bool) {
	inner, ok := n.Receiver.(*syntax.Call)
	if !ok || n.Block != nil || inner.Block != nil {
		return Value{}, false
	}
	class, ok := inner.Receiver.(*syntax.Constant)
	if !ok || t.members[class.Name] != nil {
		return Value{}, false
	}
	digest, isDigest := classMethods[class.Name+".hexdigest"]
	args := slices.Concat(inner.Args, n.Args)
	switch name := inner.Name + "." + n.Name; {
	case isDigest && name == "new.hexdigest" && len(n.Args) == 1 && len(args) == 1:
		return Value{Expr: digest.build(t.Read(args[0]).strict()), Type: Of(String), Fresh: true}, true
	case isDigest && name == "file.hexdigest" && len(n.Args) == 0 && len(args) == 1:
		return Value{Expr: digest.build(target.Builtin("read_file", t.Read(args[0]).strict())), Type: Of(String), Fresh: true}, true
	case class.Name == "File" && name == "binread.[]" && len(inner.Args) == 2 && len(n.Args) == 1:
		start := target.Ruby("byteslice", target.Builtin("read_file", t.Read(args[0]).strict()), target.Int(0), t.Read(args[1]).Expr)
		return Value{Expr: target.Ruby("byteslice", start, t.Read(args[2]).Expr), Type: Of(String | Nil), Fresh: true}, true
	case class.Name == "Time" && len(args) == 0 && (name == "now.year" || name == "now.to_i"):
		function := map[string]string{"year": "time_year", "to_i": "time_unix"}[n.Name]
		return Value{Expr: target.Helper("times", function, target.Helper("times", "now")), Type: Of(Int)}, true
	}
	return Value{}, false
}

// environment translates what reads ENV.
func (t *Translator) environment(n *syntax.Call) (Value, bool) {
	if len(n.Args) == 0 || !slices.Contains([]string{"[]", "fetch", "key?", "has_key?", "include?"}, n.Name) || len(n.Args) > map[string]int{"fetch": 1}[n.Name]+1 {
		return Value{}, false
	}
	name, fallback := t.Read(n.Args[0]), null()
	if len(n.Args) == 2 {
		fallback = t.Value(n.Args[1])
	}
	v := Value{Type: fallback.Type.Or(String)}
	v.Expr = target.Builtin("lookup", target.Text("env"), name.strict(), &target.Map{Items: []*target.Item{{Key: "default", Value: target.Null()}}})
	switch {
	case n.Name == "fetch" && len(n.Args) == 1:
		missing := target.Builtin("fail", target.Text("the environment lacks "+t.File.Source(n.Args[0])))
		v.Type = Of(String)
		v = t.using(v, func(v Value) Value { return t.either(target.Op(v.Expr, "!=", target.Null()), v, Value{Expr: missing}) })
	case n.Name == "fetch":
		v.Expr = target.Ruby("or", v.Expr, fallback.Expr)
	case n.Name != "[]":
		v = Boolean(target.Op(v.Expr, "!=", target.Null()))
	}
	return v, true
}
