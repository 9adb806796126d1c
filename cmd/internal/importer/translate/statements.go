package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// sink takes a statement's value, and emits what is to become of it. A nil sink drops the value.
// It lets an if or a case that gives a value stay a statement, with the assignment or return in each branch.
type sink func(Value)

func (s sink) give(v Value) {
	if s != nil {
		s(v)
	}
}

// jumps says what next, break and return do here. One that is nil cannot be translated.
type jumps struct{ next, stop, leave func(value syntax.Node) }

func null() Value { return Value{Expr: target.Null(), Type: Of(Nil)} }

// Statements emits some statements, each of which may be unported alone.
func (t *Translator) Statements(nodes []syntax.Node) { t.statements(nodes, nil) }

func (t *Translator) statements(nodes []syntax.Node, last sink) {
	for i, n := range nodes {
		if i == len(nodes)-1 {
			t.statement(n, last)
			return
		}
		t.statement(n, nil)
	}
	last.give(null())
}

func (t *Translator) statement(n syntax.Node, result sink) {
	layout, first, declared := t.Layout(n), len(t.body.statements), len(t.declared)
	why := t.attempt(func() {
		t.into(n, result)
		for _, s := range t.body.statements[first:] {
			if t.options.Check == nil {
				break
			} else if err := t.options.Check(s); err != nil {
				t.Refuse(n, "%v", err)
			}
		}
	})
	if why != nil {
		t.body.statements = t.body.statements[:first]
		for _, v := range t.declared[declared:] {
			if v.home == t.body || v.home.closed {
				delete(v.scope.variables, v.name)
			}
		}
		t.replace(n, t.standIn(n, why), result)
	}
	t.lay(layout, first)
}

// replace emits the stand-in for a statement, and declares what that would have, so that the rest still compiles.
func (t *Translator) replace(n syntax.Node, standIn Value, result sink) {
	var names []string
	syntax.Walk(n, func(inner syntax.Node) bool {
		switch inner := inner.(type) {
		case *syntax.Assign:
			names = append(names, assigned(inner.Target)...)
		case *syntax.Def:
			if namePattern().MatchString(Identifier(inner.Name)) {
				names = append(names, inner.Name+"()")
			}
			return false
		case *syntax.Block:
			return false
		}
		return true
	})
	if _, isAssignment := n.(*syntax.Assign); isAssignment && len(names) == 1 {
		t.Assign(names[0], standIn)
	} else {
		t.Do(standIn.Expr)
	}
	for _, name := range names {
		if t.find(name) == nil {
			t.Assign(name, Value{Expr: target.Null(), Type: Of(Any)})
		}
	}
	if result != nil {
		result(Value{Expr: target.Null(), Type: Of(Any)})
	}
}

func (t *Translator) discard(n syntax.Node) {
	if n != nil {
		t.into(n, nil)
	}
}

// into emits n, and gives its value to result.
func (t *Translator) into(n syntax.Node, result sink) {
	if n == nil || !t.isVariable(n) && t.dialect.Statement(t, n) {
		result.give(null())
		return
	}
	switch n := n.(type) {
	case *syntax.Sequence:
		t.statements(n.Body, result)
	case *syntax.If, *syntax.Case:
		t.branches(n, result)
	case *syntax.While:
		t.while(n, result)
	case *syntax.Jump:
		jump := map[string]func(syntax.Node){"next": t.jumps.next, "break": t.jumps.stop, "return": t.jumps.leave}[n.Keyword]
		if jump == nil {
			t.Refuse(n, "%s leaves a block that becomes a function; write a for loop instead", n.Keyword)
		}
		jump(n.Value)
	case *syntax.Def:
		t.Assign(n.Name+"()", Value{Expr: t.Define(n), Type: Of(Proc)})
		result.give(Value{Expr: target.Text(n.Name), Type: Of(Symbol)})
	case *syntax.Assign:
		t.assignment(n)
		if result != nil {
			result(t.Value(n.Target))
		}
	default:
		t.expression(n, result)
	}
}

func (t *Translator) expression(n syntax.Node, result sink) {
	t.evaluateFirst(n)
	if logic, ok := n.(*syntax.Logic); ok && (result == nil || hasJump(logic.Right)) {
		t.shortCircuit(logic, result)
		return
	}
	if call, ok := n.(*syntax.Call); ok && t.callStatement(call, result) {
		return
	}
	if result != nil {
		result(t.Value(n))
	} else if v := t.Read(n); !harmless(v.Expr) {
		t.Do(v.Expr)
	}
}

// shortCircuit turns "a or b" into an if.
func (t *Translator) shortCircuit(n *syntax.Logic, result sink) {
	var left Value
	if result == nil {
		left.Test = t.Condition(n.Left)
	} else {
		left = t.Value(n.Left)
		left = Value{Expr: t.Temporary("value", left.Expr), Type: left.Type}
	}
	s := &target.If{Condition: Truth(left)}
	if n.Operator == "||" {
		s.Condition = target.Not(s.Condition)
	}
	s.Then, _ = t.branch(func() { t.statement(n.Right, result) })
	s.Else, _ = t.branch(func() { result.give(left) })
	t.Emit(s)
}

// evaluateFirst emits the assignment that an expression starts with, as in "if (m = s.match(re))".
func (t *Translator) evaluateFirst(n syntax.Node) {
	switch n := n.(type) {
	case *syntax.Logic:
		t.evaluateFirst(n.Left)
	case *syntax.Call:
		t.evaluateFirst(n.Receiver)
	case *syntax.Assign:
		if !t.evaluated[n] {
			t.into(n, nil)
			t.evaluated[n] = true
		}
	}
}

// branch collects a body that may not run, and the variables that it gives a value.
func (t *Translator) branch(translate func()) ([]target.Stmt, []*variable) {
	count := len(t.known)
	statements := t.Body(translate)
	set := slices.Clone(t.known[count:])
	t.known = t.known[:count]
	return statements, set
}

// arm is a condition with what it guards.
type arm struct {
	test func() target.Expr
	body []syntax.Node
	// symbol, if set, is a symbol wherever the test holds.
	symbol syntax.Node
}

// arms reads an if or a case as a chain. name may emit a variable for the subject of a case.
func (t *Translator) arms(n syntax.Node, name func(Value) Value) (arms []arm, otherwise []syntax.Node) {
	if n, ok := n.(*syntax.If); ok {
		return []arm{{func() target.Expr { return t.containedCondition(n.Condition) }, n.Then, symbolTest(n.Condition)}}, n.Else
	}
	choice, _ := n.(*syntax.Case)
	var subject Value
	if choice.Subject != nil {
		subject = name(t.Contained(choice.Subject, func() Value { return t.Read(choice.Subject) }))
	}
	for _, when := range choice.Whens {
		arms = append(arms, arm{body: when.Body, symbol: symbolCase(choice, when), test: func() (test target.Expr) {
			for _, pattern := range when.Patterns {
				one := t.Contained(pattern, func() Value {
					if choice.Subject == nil {
						return Value{Expr: t.Condition(pattern)}
					}
					t.spelledAlike(choice.Subject, subject.Type, pattern)
					return Value{Expr: t.fits(pattern, choice.Subject, subject)}
				}).Expr
				if test != nil {
					one = target.Op(test, "||", one)
				}
				test = one
			}
			return test
		}})
	}
	return arms, choice.Else
}

func (t *Translator) containedCondition(n syntax.Node) target.Expr {
	return t.Contained(n, func() Value { return Value{Expr: t.Condition(n)} }).Expr
}

func (t *Translator) branches(n syntax.Node, result sink) {
	if short, ok := n.(*syntax.If); ok {
		if result != nil && len(short.Else) > 0 && isChoice(n) && n.At().Line == n.At().EndLine {
			result(t.Value(n))
			return
		}
		t.evaluateFirst(short.Condition)
	}
	arms, otherwise := t.arms(n, func(v Value) Value { return t.named("subject", v) })
	t.chain(arms, otherwise, result)
}

func (t *Translator) chain(arms []arm, otherwise []syntax.Node, result sink) {
	if len(arms) == 0 {
		t.statements(otherwise, result)
		return
	}
	s := &target.If{Condition: arms[0].test()}
	var first, second []*variable
	s.Then, first = t.branch(func() { t.asSymbol(arms[0].symbol, arms[0].body, func() { t.statements(arms[0].body, result) }) })
	s.Else, second = t.branch(func() { t.chain(arms[1:], otherwise, result) })
	t.known = append(t.known, slices.DeleteFunc(first, func(v *variable) bool { return !slices.Contains(second, v) })...)
	t.Emit(s)
}

// named gives a value a variable, unless it can be written twice.
func (t *Translator) named(name string, v Value) Value {
	if !repeatable(v.Expr) {
		return Value{Expr: t.Temporary(name, v.Expr), Type: v.Type}
	}
	return v
}

func hasJump(n syntax.Node) (found bool) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		_, isJump := inner.(*syntax.Jump)
		_, isBlock := inner.(*syntax.Block)
		found = found || isJump
		return !isBlock
	})
	return found
}

// isChoice reports whether n is an expression, or an if or case whose branches each are at most one.
func isChoice(n syntax.Node) bool {
	var bodies [][]syntax.Node
	switch n := n.(type) {
	case *syntax.If:
		bodies = append(bodies, n.Then, n.Else)
	case *syntax.Case:
		for _, when := range n.Whens {
			bodies = append(bodies, when.Body)
		}
		bodies = append(bodies, n.Else)
	case *syntax.Assign, *syntax.Jump, *syntax.While:
		return false
	}
	return !slices.ContainsFunc(bodies, func(body []syntax.Node) bool { return len(body) > 1 || len(body) == 1 && !isChoice(body[0]) })
}
