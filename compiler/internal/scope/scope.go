// Package scope tracks the surroundings of the script that is running: where its declarations go, if it
// may make any, and which cookbooks led to it. Scripts call each other through recipes, custom resources
// and closures, so each of those changes the scope on the way in and restores it on the way out.
package scope

import (
	"cmp"
	"errors"
	"slices"

	"agentd/compiler/internal/configure"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// ErrCannotDeclare is the error for a declaration in code that may make none.
var ErrCannotDeclare = errors.New("resources can be declared only in a recipe or a custom resource's action, " +
	"not in an attribute file, block, guard or lazy value; move this there")

// Scope is the surroundings of the code that is running.
type Scope struct {
	// Into receives declarations. It is nil where code may not declare any.
	Into resource.Declarer
	// InTaskFile is set while a task file runs, which may define tasks but not declare resources.
	InTaskFile bool
	Configured *configure.Files

	books *cookbook.Set
	// enclosing lists the cookbooks that declared the custom resource whose action is running.
	enclosing []*cookbook.Cookbook
	// declaring is that resource's Cookbook.
	declaring string
	recipes   map[*script.File]bool
}

// New returns a Scope in which nothing may be declared yet.
func New(books *cookbook.Set) *Scope {
	return &Scope{books: books, Configured: configure.New(), recipes: map[*script.File]bool{}}
}

// TopLevel adds the declarations of recipes to the run's collection.
type TopLevel struct {
	*resource.Collection
	World world.World
}

// Declare implements resource.Declarer.
func (t TopLevel) Declare(d *resource.Declaration) error {
	t.Add(d)
	if !d.CompileTime {
		return nil
	}
	return t.World.Early(t.Collection, d)
}

// Compiling reports whether a recipe is running, as opposed to a closure or a custom resource's action.
func (s *Scope) Compiling() bool {
	_, is := s.Into.(TopLevel)
	return is
}

// RunRecipe runs a recipe's script.
func (s *Scope) RunRecipe(file *script.File) error {
	s.recipes[file] = true
	return s.books.Scripts.Run(file)
}

// DeclareInto sends declarations elsewhere until restore is called. With nil they are refused.
func (s *Scope) DeclareInto(into resource.Declarer) (restore func()) {
	outer := s.Into
	s.Into = into
	return func() { s.Into = outer }
}

// RunAction calls a function at converge, with the resources that it declares going to into.
func (s *Scope) RunAction(d *resource.Declaration, into resource.Declarer, action value.Func, args ...any) error {
	defer s.DeclareInto(into)()
	defer s.Configured.Enter(d, action)()
	outer, outerDeclaring := s.enclosing, s.declaring
	defer func() { s.enclosing, s.declaring = outer, outerDeclaring }()
	s.declaring = d.Cookbook
	if declaring, ok := d.Sources.(*cookbook.Sources); ok {
		s.enclosing = declaring.Cookbooks
	}
	err := value.Run(action, args...)
	if err == nil && (d.Type.Atomic || d.Type.Name == "task") {
		// The end of the run is too late to put files back, or to hold off the next task.
		return s.Configured.CheckOrder(d)
	}
	return err
}

// CookbookOf names the cookbook of the recipe that led to a call, through any libraries and custom actions.
func (s *Scope) CookbookOf(call *script.Call) string {
	for _, file := range slices.Backward(s.books.Scripts.Callers()) {
		if s.recipes[file] {
			return s.books.Owner(file).Name
		}
	}
	return cmp.Or(s.declaring, s.books.Owner(call.File).Name)
}

// SourcesOf looks for templates and files in the cookbook whose code makes a call, and then in
// those whose code led to it.
func (s *Scope) SourcesOf(call *script.Call) *cookbook.Sources {
	own := s.books.Owner(call.File)
	cookbooks := []*cookbook.Cookbook{own}
	add := func(b *cookbook.Cookbook) {
		if b != nil && !slices.Contains(cookbooks, b) {
			cookbooks = append(cookbooks, b)
		}
	}
	for _, file := range slices.Backward(s.books.Scripts.Callers()) {
		add(s.books.Owner(file))
		if s.recipes[file] {
			break
		}
	}
	for _, b := range s.enclosing {
		add(b)
	}
	if len(cookbooks) == 1 {
		return own.Alone
	}
	return s.books.Sources(slices.Clone(cookbooks)...)
}
