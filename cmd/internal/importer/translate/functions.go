package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// signature is a method's parameters in the order in which its function takes them: the required ones, the block,
// one map for all keywords, and then the optional ones as a variadic rest.
type signature struct {
	required, optional, keywords []*syntax.Param
	rest, others                 *syntax.Param
	block                        string
}

func (t *Translator) signature(def *syntax.Def) (s signature) {
	for _, p := range def.Params {
		switch {
		case p.Kind == syntax.Keyword:
			s.keywords = append(s.keywords, p)
		case p.Kind == syntax.KeywordRest:
			s.others = p
		case p.Kind == syntax.Rest:
			s.rest = p
		case p.Kind == syntax.BlockParam:
			s.block = p.Name
		case p.Default != nil:
			s.optional = append(s.optional, p)
		case s.rest != nil || s.optional != nil || p.Parts != nil:
			t.Refuse(p, "a method has a required parameter after an optional one, or in parentheses; give it plain parameters")
		default:
			s.required = append(s.required, p)
		}
	}
	syntax.Walk(def, func(n syntax.Node) bool {
		if call := syntax.Bare(n); call != nil && s.block == "" && (call.Name == "yield" || call.Name == "block_given?") {
			s.block = "given_block"
		}
		return true
	})
	return s
}

// Define translates a method into a function, which CallDefined can call.
func (t *Translator) Define(def *syntax.Def) *target.Func {
	if len(t.members[def.Name+"()"]) > 1 || !namePattern().MatchString(Identifier(def.Name)) {
		t.Refuse(def, "a method is defined twice in the file, or is an operator or setter; give it a plain name of its own")
	}
	var result sink
	if t.options.Exported || t.notes[nameIn{def, "used"}] {
		result = func(v Value) {
			t.widen(t.results[def], v.Type)
			t.Emit(&target.Return{Value: v.Expr})
		}
	}
	function := &target.Func{}
	if t.options.Leading != nil {
		function.Params = t.options.Leading(t, def, nil)
	}
	function.Body = t.inScope(def, false, func() {
		t.jumps = jumps{leave: t.returning(result, nil)}
		t.bindSignature(def, function)
		t.statements(def.Body, result)
		t.remark(def.EndLine)
	})
	return function
}

func (t *Translator) bindSignature(def *syntax.Def, function *target.Func) {
	s := t.signature(def)
	given := func(p *syntax.Param, e target.Expr) Value {
		if t.options.Exported {
			return Value{Expr: e, Type: Of(Any)}
		}
		return Value{Expr: e, Type: t.variableIn(def, p.Name).typ}
	}
	bind := func(p *syntax.Param, present target.Expr, v Value) {
		if p.Default != nil {
			v = t.either(present, v, t.Value(p.Default))
		}
		t.Emit(&target.Set{Place: t.Bind(p.Name, v), Value: v.Expr, Declare: true})
	}
	for _, p := range s.required {
		function.Params = append(function.Params, t.Bind(p.Name, given(p, nil)))
	}
	if s.block != "" {
		function.Params = append(function.Params, t.Bind(s.block, Value{Type: Of(Proc | Nil)}))
	}
	var options, optional *target.Var
	if s.keywords != nil || s.others != nil {
		options = t.NewVar("options")
		function.Params = append(function.Params, options)
	}
	if s.optional != nil || s.rest != nil {
		optional = t.NewVar("optional")
		function.Params, function.Variadic = append(function.Params, optional), true
	}
	for i, p := range s.optional {
		bind(p, target.Op(target.Builtin("len", optional), ">", target.Int(i)), given(p, &target.Index{Of: optional, Key: target.Int(i)}))
	}
	if s.rest != nil {
		bind(s.rest, nil, Value{Expr: target.Ruby("drop", optional, target.Int(len(s.optional))), Type: Of(List)})
	}
	named := []target.Expr{options}
	for _, p := range s.keywords {
		bind(p, target.Builtin("has_key", options, target.Text(p.Name)), given(p, target.Ruby("fetch", options, target.Text(p.Name))))
		named = append(named, target.Text(p.Name))
	}
	if s.others != nil {
		bind(s.others, nil, Value{Expr: target.Ruby("except", named...), Type: Of(Map)})
	}
}

// CallDefined translates a call of a method that Define has made into callee, in this file or another.
func (t *Translator) CallDefined(callee target.Expr, def *syntax.Def, n *syntax.Call) Value {
	s, args, call := t.signature(def), n.Args, &target.Call{Callee: callee}
	var options target.Expr = &target.Map{}
	if len(args) > 0 && (s.keywords != nil || s.others != nil) {
		if hash, ok := args[len(args)-1].(*syntax.Hash); ok && hash.Bare {
			args, options = args[:len(args)-1], t.passKeywords(def, s, n, hash)
		}
	}
	params := slices.Concat(s.required, s.optional)
	if len(args) < len(s.required) || len(args) > len(params) && s.rest == nil {
		t.Refuse(n, "a call does not give the arguments that its method takes; pass them one by one")
	}
	for i, arg := range args {
		v := t.Value(arg)
		if call.Args = append(call.Args, v.Expr); i < len(params) {
			t.passArgument(def, params[i], v.Type)
			t.followArgument(n, def, params[i].Name, arg, v)
		} else {
			t.Release(v.Type)
		}
	}
	if s.keywords != nil || s.others != nil {
		call.Args = slices.Insert(call.Args, len(s.required), options)
	}
	if s.block != "" && n.Block != nil && len(n.Block.Params) == 1 && yieldsLines(def) {
		function, _ := t.Function(n.Block, Closure{Params: []Value{{Type: Of(String), Fresh: true}}})
		call.Args = slices.Insert(call.Args, len(s.required), target.Expr(function))
	} else if s.block != "" {
		call.Args = slices.Insert(call.Args, len(s.required), t.proc(n, false).Expr)
	}
	if t.options.Leading != nil {
		for i, v := range t.options.Leading(t, def, n) {
			call.Args = slices.Insert(call.Args, i, target.Expr(v))
		}
	}
	if result := t.results[def]; result != nil {
		return Value{Expr: call, Type: result.orAny()}
	}
	return Value{Expr: call, Type: Of(Any)}
}

// passKeywords translates the keyword arguments of the call n into one map.
func (t *Translator) passKeywords(def *syntax.Def, s signature, n *syntax.Call, hash *syntax.Hash) target.Expr {
	v := t.Value(hash)
	for _, p := range s.keywords {
		t.passArgument(def, p, v.Type.Item())
		for _, pair := range hash.Pairs {
			if name, _ := syntax.Literal(pair.Key); name == p.Name {
				t.followArgument(n, def, name, pair.Value, Value{Type: Of(t.KindOfItem(pair.Value))})
			}
		}
	}
	if t.Release(v.Type); s.others == nil && slices.ContainsFunc(hash.Pairs, func(pair *syntax.Pair) bool {
		name, _ := syntax.Literal(pair.Key)
		return pair.Key != nil && !slices.ContainsFunc(s.keywords, func(p *syntax.Param) bool { return p.Name == name })
	}) {
		t.Refuse(n, "a call gives a keyword that its method does not take; mend the call")
	}
	return v.Expr
}

// passArgument notes what a parameter is given.
func (t *Translator) passArgument(def *syntax.Def, p *syntax.Param, typ Type) {
	if t.results[def] == nil {
		t.Release(typ)
	} else {
		t.widen(&t.variableIn(def, p.Name).typ, typ)
	}
}
