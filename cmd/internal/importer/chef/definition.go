package chef

import (
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// importDefinitions makes a library with a function of params for each define.
func importDefinitions(f *file) []translate.Unported {
	u := newUnit(f)
	for _, n := range f.ruby.Body {
		u.place(n)
	}
	u.refuseBorrowedFiles()
	return u.write(u.libraryScript(), f.ruby.Body, true, func(t *translate.Translator) {
		exported := &target.Map{Tall: true}
		for _, n := range f.ruby.Body {
			call := syntax.Bare(n)
			if call == nil || call.Name != "define" || call.Block == nil || len(call.Args) == 0 || len(call.Args) > 2 {
				u.statement(t, u.body(0), n)
				continue
			}
			name, _ := firstLiteral(call)
			set(t, exported, u.layout(t, n), name, n, func() target.Expr { return u.definition(t, call) })
		}
		t.Emit(&target.Return{Value: exported, Export: true})
	})
}

func (u *unit) definition(t *translate.Translator, define *syntax.Call) (function *target.Func) {
	params, in := t.NewVar("params"), u.body(0)
	in.bound = map[string]translate.Value{"params": {Expr: params, Type: translate.Of(translate.Map)}}
	t.With(in, func() {
		var start []target.Stmt
		if len(define.Args) == 2 {
			start = append(start, &target.Set{Place: params, Value: target.Ruby("merge", t.Value(define.Args[1]).Expr, params)})
		}
		function, _ = t.Function(define.Block, translate.Closure{Discard: true})
		function.Params, function.Body = []*target.Var{params}, append(start, function.Body...)
	})
	return function
}

// useDefinition translates a call of a definition, in whose block each call sets a key of params.
func (f *file) useDefinition(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	library := f.libraries().definitions[call.Name]
	if library == nil || call.Receiver != nil || len(call.Args) > 1 {
		return translate.Value{}, false
	} else if library == f {
		t.Refuse(call, "a definition uses another of its own file; move one into a file of its own")
	}
	params := &target.Map{}
	var body []syntax.Node
	if call.Block != nil {
		body, params.Tall = call.Block.Body, call.Line != call.EndLine
	}
	name := target.Null()
	if len(call.Args) == 1 {
		name = t.Value(call.Args[0]).Expr
	}
	put(params, "name", name)
	for _, n := range body {
		key := syntax.Bare(n)
		if key == nil || len(key.Args) == 0 || key.Block != nil || key.Name == "name" {
			t.Refuse(n, "the block of a definition does more than set parameters; work the values out above it")
		}
		eachCall(key.Args, func(inner *syntax.Call) {
			if isCallOf(inner, "params") {
				t.Refuse(inner, "in a definition's block, params means those being set; put the value in a variable first")
			}
		})
		set(t, params, t.Layout(n), key.Name, n, func() target.Expr {
			if len(key.Args) > 1 {
				return t.List(key, key.Args).Expr
			}
			return t.Value(key.Args[0]).Expr
		})
	}
	return translate.Value{Expr: &target.Call{Callee: target.Field(library.module(), call.Name), Args: []target.Expr{params}}, Type: translate.Of(translate.Nil)}, true
}
