package check

import (
	"path"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/custom"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// scan checks the files of one cookbook, with the types that a run of it would see. It is a flow.World.
type scan struct {
	*checker
	Compilation
	own *cookbook.Cookbook
	// trees holds nil for a script that does not parse.
	trees   map[string]*script.Tree
	defined map[*custom.Provider]customType
	// undeclared is for the templates that no declaration names: parts of others, and those whose names are computed.
	undeclared templateUse
}

// customType is what can be told of a provider without the host and the attributes.
type customType struct {
	*resource.Type
	// exact is false if its defaults and choices may be others in a run.
	exact bool
	err   error
}

func (k *checker) within(from *repo.Cookbook) *scan {
	s := &scan{checker: k, Compilation: k.Inert(), trees: map[string]*script.Tree{}, defined: map[*custom.Provider]customType{}}
	s.Types.Offers, s.Types.Static = k.offers, true
	if from.Name != "" {
		k.report(ruleData, diag.Pos{File: from.Display}, s.Books.Load(from.Name))
	}
	if s.own = s.Books.Loaded(from.Name); s.own == nil {
		s.own = s.Books.Wrap(from)
	}
	return s
}

// checkScript takes the script's path in the cookbook.
func (s *scan) checkScript(name string) {
	file, err := s.Books.ScriptAt(s.own, name)
	if err != nil {
		s.report(ruleSyntax, diag.Pos{File: s.own.Path(name)}, err)
		return
	}
	var provides *custom.Provider
	for _, p := range s.Types.Custom {
		if p.File.Name == file.Name {
			provides, file = p, p.File
		}
	}
	s.remember(file.Name, string(file.Text))
	unknownNames, valid := s.compile(file)
	if !valid {
		return
	}
	found := flow.Walk(s.tree(file, nil), s)
	for _, confusion := range found.Confusions {
		s.reportConfusion(confusion)
	}
	for _, slip := range found.Slips {
		s.reportSlip(slip)
	}
	shared := path.Dir(name) == "resources" || path.Dir(name) == "libraries"
	for _, call := range found.Calls {
		s.checkCall(callSite{Call: call, file: file, shared: shared})
	}
	for _, assignment := range found.Assignments {
		s.checkAssignment(assignment)
	}
	if provides != nil && unknownNames == 0 {
		s.report(ruleResource, diag.Pos{File: file.Name}, s.define(provides).err)
	}
}

// lenient is an outer scope that accepts the unknown names that have been reported already.
type lenient struct {
	script.Environment
	accepted map[string]bool
	missed   string
}

func (l *lenient) Global(name string) (any, bool) {
	v, found := l.Environment.Global(name)
	switch {
	case found || script.IsCore(name):
		return v, found
	case l.accepted[name]:
		return true, true
	case l.missed == "":
		l.missed = name
	}
	return nil, false
}

// compile reports each unknown name, up to the first error of another kind, which makes the file not valid.
func (s *scan) compile(file *script.File) (unknownNames int, valid bool) {
	const mostNames = 20
	outer := &lenient{Environment: s.Globals, accepted: map[string]bool{}}
	for range mostNames {
		outer.missed = ""
		err := script.New(limit.NewWatch(s.Context, nil), outer).Check(file)
		if outer.missed == "" {
			s.report(ruleSyntax, diag.Pos{File: file.Name}, err)
			return len(outer.accepted), err == nil
		}
		s.report(ruleName, diag.Pos{File: file.Name}, err)
		outer.accepted[outer.missed] = true
	}
	return mostNames, false
}

// tree parses a script that has been read, once. It is nil after any error.
func (s *scan) tree(file *script.File, err error) *script.Tree {
	if err != nil {
		return nil
	}
	tree, known := s.trees[file.Name]
	if !known {
		s.remember(file.Name, string(file.Text))
		tree, _ = script.Parse(file)
		s.trees[file.Name] = tree
	}
	return tree
}

func (s *scan) define(p *custom.Provider) customType {
	t, known := s.defined[p]
	if known {
		return t
	}
	// The walk below may meet the type itself.
	s.defined[p] = t
	if tree := s.tree(p.File, nil); tree != nil {
		t.exact = flow.Walk(tree, s).SelfContained
		if t.Type, t.err = s.Types.Define(p); !t.exact {
			t.err = nil
		}
	}
	s.defined[p] = t
	return t
}

// lookUp is Types.Find, except that a type whose meaning depends on the run list is nil.
func (s *scan) lookUp(name string, from *script.File) (t customType, isType bool) {
	builtin, offers := s.Types.Builtin[name], s.offers[name]
	if s.Types.Custom[name] == nil && builtin == nil && len(offers) == 1 && !script.IsReserved(name) && s.Functions[name] == nil {
		// A cookbook that does not load is reported on its own.
		_, _ = s.Books.Get(offers[0])
	}
	switch p := s.Types.Custom[name]; {
	case builtin != nil && (len(offers) == 0 || p != nil && p.File.Name == from.Name):
		return customType{Type: builtin, exact: true}, true
	case p != nil:
		return s.define(p), true
	}
	return t, builtin != nil || len(offers) > 0 && !script.IsReserved(name) && s.Functions[name] == nil
}

func (s *scan) Type(name string, from *script.File) (*resource.Type, bool) {
	t, isType := s.lookUp(name, from)
	return t.Type, isType
}

func (*scan) IsLevel(name string) bool {
	_, found := node.Levels[name]
	return found
}

func (s *scan) Library(name string, from *script.File) *script.Tree {
	return s.tree(s.Globals.Library(name, from))
}

func (s *scan) Recipe(name string, from *script.File) *script.Tree {
	return s.tree(s.Books.ReadRecipe(s.Books.RecipeNamed(name, from)))
}
