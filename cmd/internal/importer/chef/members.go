package chef

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// unit is a library, definition or custom resource while it is translated. Its parts are put in another order than Ruby's.
type unit struct {
	*file
	// r and this are the parameters through which a function knows its resource, and its action or object.
	r, this *target.Var
	// host is the parameter of a method that takes its node.
	host *target.Var
	// above gives, for each part, the last line of the one before it.
	above map[syntax.Node]int
	last  int
	// made holds the nodes that were made for others, since each pass must see the same ones.
	made map[syntax.Node]*syntax.Call
	// refused gives the reason for each node that is unported because of what surrounds it.
	refused map[syntax.Node]string
}

// whole is the Dialect that is given a whole file as one node.
type whole struct {
	translate.Plain
	emit func(*translate.Translator)
}

// Statement implements translate.Dialect.
func (w whole) Statement(t *translate.Translator, _ syntax.Node) bool {
	w.emit(t)
	return true
}

func newUnit(f *file) *unit {
	f.libraries()
	u := &unit{
		file: f, r: &target.Var{Name: "r"}, this: &target.Var{Name: "this"}, host: &target.Var{Name: "host"},
		above: map[syntax.Node]int{}, made: map[syntax.Node]*syntax.Call{}, refused: map[syntax.Node]string{},
	}
	syntax.Walk(&syntax.Sequence{Body: f.ruby.Body}, func(n syntax.Node) bool {
		name := ""
		switch n := n.(type) {
		case *syntax.Variable:
			name = n.Name
		case *syntax.Param:
			name = n.Name
		case *syntax.Def:
			name = n.Name
		}
		switch name {
		case "r":
			u.r.Name = "new_resource"
		case "this":
			u.this.Name = "self"
		case "host":
			u.host.Name = "given_node"
		}
		return true
	})
	if len(f.ruby.Body) > 0 {
		u.last = f.ruby.Body[0].At().Line - 1
	}
	return u
}

// place notes where a part stands. Call it in the order of the source.
func (u *unit) place(n syntax.Node) { u.above[n], u.last = u.last, n.At().EndLine }

// layout gives the comments of a part, and readies those inside it.
func (u *unit) layout(t *translate.Translator, n syntax.Node) target.Layout {
	t.Seek(u.above[n])
	return t.Layout(n)
}

func (u *unit) libraryScript() string {
	return "cookbooks/" + u.cookbook + "/libraries/" + u.libraryName() + ".tengo"
}

// write makes a script of what emit emits, below the comments that open the file. kept holds the Ruby that it translates.
func (u *unit) write(to string, kept []syntax.Node, exported bool, emit func(*translate.Translator)) []translate.Unported {
	source := *u.ruby
	source.Body = []syntax.Node{&syntax.Module{Body: kept}}
	return u.Script(to, &source, translate.Options{Exported: exported, Leading: u.leading, Symbols: u.symbolsOf, Dialect: whole{emit: func(t *translate.Translator) {
		if len(u.ruby.Body) > 0 {
			if header := t.Layout(u.ruby.Body[0]); len(header.Above) > 0 {
				t.Emit(&target.Remark{Layout: target.Layout{Above: header.Above}})
			}
		}
		emit(t)
		t.Seek(u.last)
	}}})
}

// statement emits one part.
func (u *unit) statement(t *translate.Translator, in body, n syntax.Node) {
	t.Seek(u.above[n])
	t.With(in, func() { t.Statements([]syntax.Node{n}) })
}

// define emits methods, each after those that it calls.
func (u *unit) define(t *translate.Translator, defs []*syntax.Def) {
	var done []*syntax.Def
	var visit func(*syntax.Def)
	visit = func(def *syntax.Def) {
		if slices.Contains(done, def) {
			return
		}
		done = append(done, def)
		eachCall([]syntax.Node{def}, func(call *syntax.Call) {
			if i := slices.IndexFunc(defs, func(other *syntax.Def) bool { return other.Name == call.Name }); i >= 0 {
				visit(defs[i])
			}
		})
		m := u.library.methods[def]
		in := u.body(u.needs(m))
		in.inside, in.onResource = m.module, m.onResource
		u.statement(t, in, def)
	}
	for _, def := range defs {
		visit(def)
	}
}

// needs says which of r and this some code is given, or must be.
type needs uint8

const (
	needsResource needs = 1 << iota
	needsThis
)

// ofAction holds the bare calls that only a running action answers, and ofDeclaration those that new_resource does too.
var (
	ofAction      = []string{"current_resource", "converge_by", "converge_if_changed", "run_action", "action"}
	ofDeclaration = []string{"property_is_set?", "sensitive", "declared_type", "cookbook_name", "to_s"}
)

// callee finds the repo's method that a call in m, or in a resource's block if m is the zero method, may mean.
func (f *file) callee(in *module, call *syntax.Call) *method {
	if call.Receiver == nil || isCallOf(call.Receiver, "new_resource") {
		if m := f.ownMethods[call.Name]; m != nil {
			return m
		}
	}
	return f.resolve(nil, in, call)
}

func isCallOf(n syntax.Node, name string) bool {
	call := syntax.Bare(n)
	return call != nil && call.Name == name && len(call.Args) == 0
}

func (f *file) needs(m *method) needs {
	if m == nil {
		return 0
	} else if m.ofObject() {
		return needsThis
	}
	return m.file.needsOf(m, []syntax.Node{m.def}, map[*method]bool{m: true})
}

// needsOf looks through some code of a method, and through what that calls.
func (f *file) needsOf(in *method, code []syntax.Node, seen map[*method]bool) (all needs) {
	syntax.Walk(&syntax.Sequence{Body: code}, func(n syntax.Node) bool {
		if v, ok := n.(*syntax.Variable); in.module == nil && (ok && v.Name[0] == '@' || isWord(n, ownFields)) {
			all |= needsThis
		}
		call, ok := n.(*syntax.Call)
		if !ok {
			return true
		}
		bare := call.Receiver == nil
		switch m := f.callee(in.module, call); {
		case m != nil && !seen[m] && !m.ofObject():
			seen[m] = true
			all |= m.file.needsOf(m, []syntax.Node{m.def}, seen)
		case m != nil:
		case f.callsBack(in.module, call):
			all |= needsThis
		case isCallOf(call, "new_resource"), bare && in.onResource && len(call.Args) == 0 && f.isProperty(in.module, call.Name):
			all |= needsResource
		case call.Name == "sensitive" && len(call.Args) > 0, call.Name == "action" && len(call.Args) > 0:
		case bare && (slices.Contains(ofAction, call.Name) || f.otherAction(call) != ""),
			(bare || isCallOf(call.Receiver, "new_resource")) && slices.Contains(ofDeclaration, call.Name):
			all |= needsThis
		}
		return true
	})
	return all
}

// leading implements translate.Options.Leading.
func (u *unit) leading(_ *translate.Translator, def *syntax.Def, call *syntax.Call) (params []*target.Var) {
	m := u.library.methods[def]
	if m != nil && m.ofObject() && call != nil && call.Receiver != nil {
		return nil
	}
	if m != nil && m.takesNode && call == nil {
		params = append(params, u.host)
	}
	wanted := u.needs(m)
	if wanted&needsResource != 0 {
		params = append(params, u.r)
	}
	if wanted&needsThis != 0 {
		params = append(params, u.this)
	}
	return params
}
