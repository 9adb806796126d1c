// Package flow follows a script without running it, to find code that confuses the two phases: compile
// time, when a recipe's own lines run, and converge, when the closures that it gave to resources do.
//
// It walks the code as a run would: helpers, libraries and included recipes where they are called,
// each loop for two turns, both arms of a branch, and last the closures that resources were given.
// Every read and write of a variable is noted with its phase. Code whose phase cannot be told is
// walked only for the names in it, so that doubt never becomes a finding.
package flow

import (
	"math"
	"slices"

	"github.com/d5/tengo/v2/parser"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// Past these limits, calls are no longer followed and loops get one turn, so the rest of a walk is linear.
const (
	maxSteps = 1_000_000
	maxDepth = 30
)

// World tells the walk what the names that a script does not define stand for.
type World interface {
	// Type reports whether a name is a resource type. The type is nil if its properties are not known.
	Type(name string, from *script.File) (t *resource.Type, isType bool)
	// IsLevel reports whether assigning below a name sets an attribute.
	IsLevel(name string) bool
	// Recipe and Library return nil for a script that cannot be read.
	Recipe(name string, from *script.File) *script.Tree
	Library(name string, from *script.File) *script.Tree
}

// Result is what a walk found.
type Result struct {
	// Calls lists the file's own calls of outer names, and its imports as calls of "import".
	Calls []Call
	// Assignments lists the attributes that the file itself sets.
	Assignments []Assignment
	Confusions  []Confusion
	Slips       []Slip
	// SelfContained says that running the file's top level needs nothing but the language.
	SelfContained bool
}

type phase int

const (
	compiling phase = iota
	converging
	// undecided is for code that never runs, or whose phase is not known. Its reads and writes are not noted.
	undecided
)

// context is the part of the walker's state that is restored when it leaves a function or an arm.
type context struct {
	tree  *script.Tree
	scope *binding
	phase phase
	arm   *arm
	frame *frame
	// declared is when the closure that is converging was given to its resource.
	declared moment
	// property is the one whose value is being worked out.
	property string
	// inRuby says that the declaration being worked out writes or runs text that has #{…} of its own.
	inRuby bool
	// updating is the cell on the left of the assignment that is being worked out.
	updating *update
}

type walker struct {
	context
	Result
	world World
	root  *script.Tree

	clock, symbols, depth int
	cells                 []*cell
	attributes            map[string]*cell
	closures              []*closure
	deferred              []deferred
	entered               map[*parser.FuncLit]bool
	noted                 map[parser.Node]bool
	exports               map[*script.Tree]abstract
	made                  map[text][]creation
	seenReads             map[fileRead]bool
	// placeholders holds the texts that the script replaces in others.
	placeholders map[string]bool
}

// deferred is a closure that waits for converge.
type deferred struct {
	*closure
	declared moment
}

// Walk follows one script, and the recipes and libraries that it brings in.
func Walk(tree *script.Tree, world World) Result {
	w := &walker{
		world: world, root: tree, Result: Result{SelfContained: true},
		attributes: map[string]*cell{}, entered: map[*parser.FuncLit]bool{}, noted: map[parser.Node]bool{},
		exports: map[*script.Tree]abstract{}, made: map[text][]creation{}, seenReads: map[fileRead]bool{}, placeholders: map[string]bool{},
	}
	w.file(tree)
	for _, d := range w.deferred {
		w.context = context{phase: converging, declared: d.declared, arm: &arm{}}
		w.invoke(d.closure, nil)
	}
	w.context = context{phase: undecided}
	// Functions that were never called are walked for their names. That may add nested ones to the list.
	for i := 0; i < len(w.closures); i++ {
		if c := w.closures[i]; c.tree == tree && !w.entered[c.code] {
			w.enter(c, nil)
		}
	}
	for _, c := range w.cells {
		w.findLateReads(c)
		w.findEarlyReads(c)
	}
	w.Slips = slices.DeleteFunc(w.Slips, func(s Slip) bool { return w.placeholders[s.Hole] })
	return w.Result
}

// file walks a script, once, and returns what it exports.
func (w *walker) file(tree *script.Tree) abstract {
	if exported, started := w.exports[tree]; started {
		return exported
	}
	if tree == nil || !w.follows() {
		return w.unknown()
	}
	w.exports[tree] = w.unknown()
	w.exports[tree] = w.body(tree, nil, tree.Statements)
	return w.exports[tree]
}

// follows reports whether calls are still followed into their bodies.
func (w *walker) follows() bool {
	return w.phase != undecided && w.depth < maxDepth && w.clock < maxSteps
}

// moment is a place in a script and a time in the walk, whose clock ticks at each step.
type moment struct {
	tree *script.Tree
	pos  parser.Pos
	time int
	arm  *arm
}

func (w *walker) now(p parser.Pos) moment { return moment{w.tree, p, w.tick(), w.arm} }

func (w *walker) tick() int {
	w.clock++
	return w.clock
}

func (m moment) at() diag.Pos { return m.tree.Position(m.pos) }

// arm is code that may not run: one side of a branch, or one turn of a loop.
type arm struct {
	outer *arm
	// A run that took this arm skips what the walk saw from end to resume.
	end, resume int
	// loop is when the loop began, if this is a turn of one.
	loop int
}

const never = math.MaxInt

// leadsTo reports whether one run can pass m and later reach other.
func (m moment) leadsTo(other moment) bool {
	for a := m.arm; a != nil; a = a.outer {
		if a.end < other.time && other.time < a.resume {
			return false
		}
	}
	return m.time < other.time
}

// loopSince is the start of the outermost loop around m that began after a time, or 0.
func (m moment) loopSince(time int) (start int) {
	for a := m.arm; a != nil; a = a.outer {
		if a.loop > time {
			start = a.loop
		}
	}
	return start
}
