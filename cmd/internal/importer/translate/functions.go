package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// Closure says how a block becomes a function.
type Closure struct {
	// Params describes the arguments, by their Type and Fresh. A parameter past these may be anything.
	Params []Value
	// Result, if set, converts what the block gives, as Truth does.
	Result func(Value) target.Expr
	// Discard drops what the block gives.
	Discard bool
	// After, if set, runs before each way out of a block that discards, and may Emit a return.
	After func()
	// Immediate means that the function is never called after the call that it is given to.
	Immediate bool
	// lambda means that return leaves the block itself.
	lambda bool
}

// AsMethod is for a block that Ruby makes into a method, so that return leaves the block itself.
func (c Closure) AsMethod() Closure {
	c.lambda = true
	return c
}

// Function translates a block, and gives the type of its result too.
func (t *Translator) Function(block *syntax.Block, how Closure) (*target.Func, Type) {
	function, typ := &target.Func{}, Type{}
	var result sink = func(v Value) {
		if typ = t.Join(typ, v.Type); how.Result != nil {
			v.Expr = how.Result(v)
		}
		t.Emit(&target.Return{Value: v.Expr})
	}
	if how.Discard {
		result = nil
	}
	defer func(outer []repeat) { t.repeats = outer }(t.repeats)
	t.repeats = append(slices.Clip(t.repeats), repeat{start: block.Start, late: !how.Immediate})
	function.Body = t.inScope(block, true, func() {
		t.jumps = jumps{next: t.returning(result, how.After)}
		if how.lambda {
			t.jumps.leave = t.jumps.next
		}
		for i, param := range block.Params {
			v := Value{Type: Of(Any)}
			if i < len(how.Params) {
				v = how.Params[i]
			}
			function.Params = append(function.Params, t.bindParam(param, v))
		}
		if t.statements(block.Body, result); how.After != nil {
			how.After()
		}
		t.remark(block.EndLine)
	})
	return function, typ.orAny()
}

func (t *Translator) returning(result sink, after func()) func(syntax.Node) {
	return func(value syntax.Node) {
		if t.into(value, result); after != nil {
			after()
		} else if result == nil {
			t.Emit(&target.Return{})
		}
	}
}

// bindParam declares a block's parameter, and emits what takes it apart.
func (t *Translator) bindParam(param *syntax.Param, v Value) *target.Var {
	if param.Kind != syntax.Positional || param.Default != nil {
		t.Refuse(param, "a block has a parameter that is optional, or takes several values; give it plain parameters")
	}
	if param.Parts == nil {
		return t.Bind(param.Name, v)
	}
	whole := t.NewVar("entry")
	t.bindParts(param.Parts, Value{Expr: whole, Type: v.Type})
	return whole
}

// bindParts declares parameters that take their values from one list.
func (t *Translator) bindParts(params []*syntax.Param, whole Value) {
	parts, item := t.Temporary("parts", target.Ruby("unpack", whole.Expr, target.Int(len(params)))), t.spreadType(whole.Type)
	for i, param := range params {
		t.bindTo(param, Value{Expr: &target.Index{Of: parts, Key: target.Int(i)}, Type: item})
	}
}

func (t *Translator) bindTo(param *syntax.Param, v Value) {
	if param.Parts != nil {
		t.bindParts(param.Parts, v)
	} else {
		t.Emit(&target.Set{Place: t.bindParam(param, v), Value: v.Expr, Declare: true})
	}
}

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
	if len(t.members[def.Name+"()"]) > 1 || !isName(Identifier(def.Name)) {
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
			v := t.Value(hash)
			args, options = args[:len(args)-1], v.Expr
			for _, p := range s.keywords {
				t.passArgument(def, p, v.Type.Item())
			}
			if t.Release(v.Type); s.others == nil && slices.ContainsFunc(hash.Pairs, func(pair *syntax.Pair) bool {
				name, _ := syntax.Literal(pair.Key)
				return pair.Key != nil && !slices.ContainsFunc(s.keywords, func(p *syntax.Param) bool { return p.Name == name })
			}) {
				t.Refuse(n, "a call gives a keyword that its method does not take; mend the call")
			}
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
		} else {
			t.Release(v.Type)
		}
	}
	if s.keywords != nil || s.others != nil {
		call.Args = slices.Insert(call.Args, len(s.required), options)
	}
	if s.block != "" {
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

// passArgument notes what a parameter is given.
func (t *Translator) passArgument(def *syntax.Def, p *syntax.Param, typ Type) {
	if t.results[def] == nil {
		t.Release(typ)
	} else {
		t.widen(&t.variableIn(def, p.Name).typ, typ)
	}
}

// proc is a call's block as a value, or nil if it has none.
func (t *Translator) proc(n *syntax.Call, lambda bool) Value {
	block := t.BlockOf(n)
	switch {
	case block != nil:
		function, result := t.Function(block, Closure{lambda: lambda})
		t.Release(result)
		return Value{Expr: function, Type: Of(Proc)}
	case n.Pass != nil:
		return t.Value(n.Pass)
	}
	return null()
}

// BlockOf is a call's block, with &:name written out. It is nil if there is none.
func (t *Translator) BlockOf(n *syntax.Call) *syntax.Block {
	name, ok := syntax.Literal(n.Pass)
	if !ok {
		return n.Block
	}
	if t.blocks[n.Pass] == nil {
		at := n.Pass.At()
		t.blocks[n.Pass] = &syntax.Block{
			Span: at, Params: []*syntax.Param{{Span: at, Kind: syntax.Positional, Name: "item"}},
			Body: []syntax.Node{&syntax.Call{Span: at, Receiver: &syntax.Variable{Span: at, Name: "item"}, Name: name}},
		}
	}
	return t.blocks[n.Pass]
}

// Inline emits statements of a block that runs once, where it stands. Its variables stay its own.
func (t *Translator) Inline(block *syntax.Block, nodes []syntax.Node) {
	statements := t.inScope(block, true, func() {
		t.jumps = jumps{leave: t.jumps.leave}
		t.Statements(nodes)
		// The block has no braces of its own to keep its names from those of its neighbours.
		for _, v := range t.declared {
			if v.scope == t.scope && v.home == t.body {
				v.target.Name = t.NewVar(v.target.Name).Name
			}
		}
	})
	t.body.statements = append(t.body.statements, statements...)
}
