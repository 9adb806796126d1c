package translate

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// scope is a Ruby scope: a file, a method or a block.
type scope struct {
	node      syntax.Node
	outer     *scope
	variables map[string]*variable
	body      *body
	// depth is the number of repeats around it.
	depth int
	// matches stands for $~ in a file or method, if that is read there.
	matches *target.Var
}

// variable is a local variable, a constant or a method.
type variable struct {
	name string
	typ  Type
	// expected joins the Expected kinds of its values.
	expected Kind
	// hoisted means that it is used outside the braces of its first assignment, so it is declared at its scope's level.
	hoisted bool
	// borrowed means that its string may have come from elsewhere. From the offset lent on, it may have gone elsewhere.
	borrowed bool
	lent     int
	// From the offset copied on, a property or attribute has a copy of its list or map, which Ruby would share.
	copied int
	// shares lists the variables whose list or map is this one's, or a part of it.
	shares []*variable

	// captured means that a function that may be called later uses it.
	captured bool

	// These belong to one pass. lives counts the assignments that surely replace its value, and life has its type since the last.
	lives  int
	life   *Type
	target *target.Var
	scope  *scope
	home   *body
	// depth is the number of repeats around its declaration.
	depth int
}

// repeat is a loop or a function, whose lines may run again after later ones.
type repeat struct {
	start int
	// late is set for a function that may be called after any later line.
	late bool
	// walked is the variable whose list or map a loop walks, or nil. position names the loop's own index or key.
	walked   *variable
	position string
}

func newFacts(file *syntax.File) *facts {
	f := &facts{
		variables: map[nameIn]*variable{}, made: map[nameIn]*contents{}, notes: map[nameIn]bool{}, results: map[*syntax.Def]*Type{},
		blocks: map[syntax.Node]*syntax.Block{}, calls: map[syntax.Node]*syntax.Call{}, links: map[[2]*variable]bool{},
		names: map[string]bool{}, members: map[string][]syntax.Node{},
	}
	syntax.Walk(&syntax.Sequence{Body: file.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Variable:
			f.names[n.Name] = true
		case *syntax.Param:
			f.names[n.Name] = true
		case *syntax.Def:
			f.members[n.Name+"()"], f.results[n] = append(f.members[n.Name+"()"], n), &Type{}
		case *syntax.Assign:
			if constant, ok := n.Target.(*syntax.Constant); ok {
				f.members[constant.Name] = append(f.members[constant.Name], n)
			}
		}
		return true
	})
	return f
}

// inScope collects the body of a file, method or block. Only a block sees the variables around it.
func (t *Translator) inScope(n syntax.Node, block bool, translate func()) []target.Stmt {
	defer func(count int) { t.known = t.known[:min(count, len(t.known))] }(len(t.known))
	return t.Body(func() {
		inner := &scope{node: n, variables: map[string]*variable{}, body: t.body, depth: len(t.repeats)}
		if block {
			inner.outer = t.scope
		} else if t.notes[nameIn{n, "$~"}] {
			inner.matches = t.Temporary("last_match", target.Ruby("matches"))
		}
		t.scope = inner
		translate()
	})
}

// frame is the file or method around a scope.
func (s *scope) frame() *scope {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

func (t *Translator) find(name string) *variable {
	for s := t.scope; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return v
		}
	}
	if len(t.members[name]) > 0 {
		return t.top.variables[name]
	}
	return nil
}

// IsLocal reports whether a local variable has that name here.
func (t *Translator) IsLocal(name string) bool { return t.find(name) != nil }

func (t *Translator) variableIn(s syntax.Node, name string) *variable {
	key := nameIn{s, name}
	if t.variables[key] == nil {
		t.variables[key] = &variable{name: name, lent: math.MaxInt, copied: math.MaxInt}
	}
	return t.variables[key]
}

func (t *Translator) declare(s *scope, name string) *variable {
	v := t.variableIn(s.node, name)
	v.target, v.scope, v.home = &target.Var{Name: Identifier(name)}, s, t.body
	v.depth, v.lives, v.life = len(t.repeats), 0, &v.typ
	if bare, isMethod := strings.CutSuffix(name, "()"); isMethod && (t.names[v.target.Name] || bare != v.target.Name && t.members[v.target.Name+"()"] != nil) {
		v.target = t.NewVar(v.target.Name)
	}
	s.variables[name], t.declared = v, append(t.declared, v)
	return v
}

// Identifier spells a Ruby name as a script's: "ready?" is "is_ready".
func Identifier(name string) string {
	name = strings.TrimSuffix(name, "()")
	if bare, ok := strings.CutSuffix(name, "?"); ok {
		name = "is_" + strings.TrimPrefix(bare, "is_")
	}
	return strings.NewReplacer("!", "_now", "::", "_").Replace(name)
}

func (t *Translator) hoist(v *variable) {
	v.home = v.scope.body
	v.home.statements = append(v.home.statements, &target.Set{Place: v.target, Value: target.Null(), Declare: true})
}

func (t *Translator) mustHoist(v *variable) {
	if !v.hoisted {
		v.hoisted, t.changed = true, true
	}
}

// declareEarly declares the methods and constants that are used above their definitions.
func (t *Translator) declareEarly() {
	var names []string
	for name := range t.members {
		if t.variableIn(nil, name).hoisted {
			names = append(names, name)
		}
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		t.hoist(t.declare(t.top, name))
	}
}

// Member reads a constant that the file defines or, with "()" after the name, a method.
func (t *Translator) Member(name string) (Value, bool) {
	if len(t.members[name]) != 1 {
		return Value{}, false
	}
	v := t.find(name)
	if v == nil || v.home.closed {
		v = t.variableIn(nil, name)
		t.mustHoist(v)
		return Value{Expr: target.Null(), Type: v.typ.orAny()}, true
	}
	return Value{Expr: v.target, Type: v.typ.orAny()}, true
}

func (t *Translator) readVariable(v *variable) Value {
	typ := t.typeOf(v).orAny()
	if !slices.Contains(t.known, v) {
		typ = typ.Or(Nil)
		t.mustHoist(v)
	} else if _, late := t.reach(v, &syntax.Word{}); v.home.closed || late && v.depth > v.scope.depth {
		// All turns of a while loop share one variable, which a function that is called later must see.
		t.mustHoist(v)
	}
	read := Value{Expr: v.target, Type: typ, owner: v}
	if slices.Contains(t.known, v) && v.expected&^typ.Kind == 0 && v.expected != typ.Kind {
		read.Expected = v.expected
	}
	return read
}

func (t *Translator) hold(v *variable, value Value) {
	t.widen(t.typeOf(v), value.Type)
	t.add(&v.expected, cmp.Or(value.Expected, value.Type.Kind))
	if value.Type.May(String) && !value.Fresh && !v.borrowed {
		v.borrowed, t.changed = true, true
	}
	if !slices.Contains(t.known, v) {
		t.known = append(t.known, v)
	}
}

// Bind declares a parameter or a loop's variable, which holds something like value.
func (t *Translator) Bind(name string, value Value) *target.Var {
	if t.scope.variables[name] != nil {
		// Ruby lets a name that starts with _ repeat, and keeps the first.
		return t.NewVar("unused")
	}
	v := t.declare(t.scope, name)
	t.hold(v, value)
	return v.target
}

// Assign emits an assignment to a local variable, and declares it if need be.
func (t *Translator) Assign(name string, value Value) {
	v, declares := t.find(name), false
	switch {
	case v == nil:
		home := t.scope
		if len(t.members[name]) > 0 {
			home = t.top
		}
		if v = t.declare(home, name); v.hoisted && t.body != home.body {
			t.hoist(v)
		} else {
			declares = true
		}
	case v.home.closed:
		t.mustHoist(v)
	case t.body == v.scope.body && value.Type.May(List|Map):
		t.reuse(v)
	}
	t.hold(v, value)
	t.Emit(&target.Set{Place: v.target, Value: value.Expr, Declare: declares})
}

// mention declares a variable as nil, as Ruby does when it sees the left side of an assignment.
func (t *Translator) mention(name string) {
	if t.find(name) == nil {
		t.hoist(t.declare(t.scope, name))
	}
}

// NewVar gives a variable whose name no other in the file has.
func (t *Translator) NewVar(name string) *target.Var {
	for {
		numbered := name
		if t.temporaries[name]++; t.temporaries[name] > 1 {
			numbered = fmt.Sprint(name, t.temporaries[name])
		}
		if !t.names[numbered] && (t.members[numbered+"()"] == nil) {
			return &target.Var{Name: numbered}
		}
	}
}

// Temporary emits the declaration of a NewVar.
func (t *Translator) Temporary(name string, value target.Expr) *target.Var {
	v := t.NewVar(name)
	t.Emit(&target.Set{Place: v, Value: value, Declare: true})
	return v
}

// rename moves aside the variables whose names are keywords, or would hide something that the file uses.
func rename(body []target.Stmt, used map[string]bool) {
	hidden := map[string]bool{}
	for _, word := range strings.Fields("break continue else error export f false for func if immutable import in null return true undefined") {
		hidden[word] = true
	}
	var variables []*target.Var
	target.Walk(body, func(e target.Expr) {
		switch e := e.(type) {
		case *target.Global:
			hidden[e.Name] = true
		case *target.Module:
			hidden[e.Name()] = true
		case *target.Var:
			variables = append(variables, e)
		}
	})
	for _, v := range variables {
		for taken := hidden[v.Name]; taken; taken = used[v.Name] {
			v.Name += "_"
		}
	}
}
