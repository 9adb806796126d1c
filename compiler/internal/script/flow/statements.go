package flow

import (
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/script"
)

// exit says what a statement is sure to jump out of. Larger values jump further.
type exit int

const (
	staying exit = iota
	leavingTurn
	leavingLoop
	leavingFunction
	leavingRun
)

// frame is one call of a function or file.
type frame struct {
	start   int
	results []abstract
	// waiting holds, by exit, the arms that jump to a point that the walk has yet to reach.
	waiting [leavingRun][]*arm
}

// resumeJumps marks this point as where the waiting arms continue. The first skipped of them belong
// to an outer loop, and keep waiting.
func (w *walker) resumeJumps(e exit, skipped int) {
	for _, a := range w.frame.waiting[e][skipped:] {
		a.resume = w.tick()
	}
	w.frame.waiting[e] = w.frame.waiting[e][:skipped]
}

func (w *walker) body(tree *script.Tree, scope *binding, statements []parser.Stmt) abstract {
	outer := w.context
	w.depth++
	defer func() { w.context, w.depth = outer, w.depth-1 }()
	w.tree, w.scope, w.frame = tree, scope, &frame{start: w.tick()}
	w.block(statements)
	w.resumeJumps(leavingFunction, 0)
	if len(w.frame.results) == 1 {
		return w.frame.results[0]
	}
	return w.unknown()
}

func (w *walker) block(statements []parser.Stmt) (leaves exit) {
	scope, phase := w.scope, w.phase
	defer func() { w.scope, w.phase = scope, phase }()
	for _, s := range statements {
		if e := w.statement(s); e != staying && leaves == staying {
			leaves, w.phase = e, undecided
		}
	}
	return leaves
}

func (w *walker) statement(s parser.Stmt) exit {
	switch s := s.(type) {
	case *parser.AssignStmt:
		w.assign(s.LHS[0], s.Token, s.RHS[0])
	case *parser.IncDecStmt:
		w.assign(s.Expr, s.Token, nil)
	case *parser.ExprStmt:
		if w.expression(s.Expr) == (failed{}) {
			return leavingRun
		}
	case *parser.BlockStmt:
		return w.block(s.Stmts)
	case *parser.IfStmt:
		return w.branch(s)
	case *parser.ForStmt:
		w.loop(s)
	case *parser.ForInStmt:
		w.loopOver(s)
	case *parser.ReturnStmt:
		return w.leave(s.Result)
	case *parser.ExportStmt:
		return w.leave(s.Result)
	case *parser.BranchStmt:
		if s.Token == token.Break {
			return leavingLoop
		}
		return leavingTurn
	}
	return staying
}

func (w *walker) leave(result parser.Expr) exit {
	if v := w.expression(result); w.phase != undecided {
		w.frame.results = append(w.frame.results, v)
	}
	return leavingFunction
}

func (w *walker) assign(target parser.Expr, operator token.Token, source parser.Expr) {
	if name, plain := target.(*parser.Ident); plain && operator == token.Define {
		if _, recursive := source.(*parser.FuncLit); recursive {
			w.define(name.Name, nil)
			w.scope.value = w.expression(source)
		} else {
			w.define(name.Name, w.expression(source))
		}
		return
	}
	w.noteAssignment(target, operator, source)
	u, outer := &update{target: w.target(target)}, w.updating
	w.updating = u
	v := w.expression(source)
	if operator != token.Assign {
		before := w.read(u.target, target.Pos())
		if v = w.add(before, v); operator != token.AddAssign {
			v = w.unknown()
		}
	}
	w.updating = outer
	w.write(u.target, v, target, u.builds)
}

// target is the cell that an assignment changes.
func (w *walker) target(e parser.Expr) *cell {
	root, keys := w.tree.Chain(e)
	name, plain := root.(*parser.Ident)
	switch {
	case plain && len(keys) == 0 && w.scope.find(name.Name) != nil:
		return w.scope.find(name.Name)
	case len(keys) == 0:
		return w.newCell("", nil)
	}
	holder, path := w.expression(root), w.expressions(keys)
	if level, ok := holder.(global); ok && w.world.IsLevel(string(level)) {
		return w.attribute(path)
	}
	last := len(path) - 1
	if o, ok := w.follow(holder, path[:last], e.Pos()).(*object); ok && w.phase != undecided {
		key := w.spell(path[last])
		o.open = o.open || !key.known()
		return w.field(o, key, nil)
	}
	return w.newCell("", nil)
}

// walkArm walks code that may not run. Dead code is walked only for the names in it.
func (w *walker) walkArm(a *arm, dead bool, walk func() exit) exit {
	outer := w.context
	a.outer, w.arm = w.arm, a
	if dead {
		w.phase = undecided
	}
	e := walk()
	w.context, a.end = outer, w.tick()
	if e != staying {
		a.resume = never
	}
	if e != staying && e != leavingRun {
		w.frame.waiting[e] = append(w.frame.waiting[e], a)
	}
	return e
}

// walkBoth walks the two sides of a condition.
func (w *walker) walkBoth(condition parser.Expr, yes, no func() exit) exit {
	holds, sure := w.expression(condition).(bool)
	first := &arm{}
	afterYes := w.walkArm(first, sure && !holds, yes)
	first.resume = never
	afterNo := w.walkArm(&arm{}, sure && holds, no)
	if afterYes == staying {
		first.resume = w.tick()
	}
	return min(afterYes, afterNo)
}

func (w *walker) branch(s *parser.IfStmt) exit {
	defer func(scope *binding) { w.scope = scope }(w.scope)
	w.statement(s.Init)
	return w.walkBoth(s.Cond, func() exit { return w.block(s.Body.Stmts) }, func() exit { return w.statement(s.Else) })
}

// turns walks a loop's body twice, which shows what one turn does to the closures of another.
func (w *walker) turns(once bool, turn func() exit) {
	start, breaks := w.tick(), len(w.frame.waiting[leavingLoop])
	for range 2 {
		continues := len(w.frame.waiting[leavingTurn])
		e := w.walkArm(&arm{loop: start}, false, turn)
		w.resumeJumps(leavingTurn, continues)
		if once || e > leavingTurn || !w.follows() {
			break
		}
	}
	w.resumeJumps(leavingLoop, breaks)
}

func (w *walker) loop(s *parser.ForStmt) {
	outer := w.scope
	defer func() { w.scope = outer }()
	w.statement(s.Init)
	counter := w.scope
	w.turns(false, func() exit {
		// Each turn has its own copy of a counter that the body leaves alone.
		own := counter != outer && len(counter.writes[compiling]) == 0
		if own {
			counter = &binding{outer, w.newCell(counter.name, w.unknown())}
		}
		w.scope = counter
		w.expression(s.Cond)
		e := w.block(s.Body.Stmts)
		if own && len(counter.writes[compiling]) == 0 {
			w.define(counter.name, w.unknown())
		}
		w.statement(s.Post)
		return e
	})
}

func (w *walker) loopOver(s *parser.ForInStmt) {
	if o, ok := w.expression(s.Iterable).(*object); ok {
		w.read(o.whole, s.Iterable.Pos())
	}
	list, literal := s.Iterable.(*parser.ArrayLit)
	w.turns(literal && len(list.Elements) < 2, func() exit {
		w.define(s.Key.Name, w.unknown())
		w.define(s.Value.Name, w.unknown())
		return w.block(s.Body.Stmts)
	})
}
