package compiler

import (
	"path"
	"path/filepath"
	"strings"

	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// survey checks the files of one cookbook, with the types that a run of it would see. It is a flow.World.
type survey struct {
	*checker
	c   *Compilation
	own *cookbook
	// trees holds nil for a script that does not parse.
	trees   map[string]*script.Tree
	defined map[*provider]customType
}

// customType is what can be told of a provider without the host and the attributes.
type customType struct {
	*resource.Type
	// exact is false if its defaults and choices may be others in a run.
	exact bool
	err   error
}

func (k *checker) within(from *repo.Cookbook) *survey {
	s := &survey{checker: k, c: k.Inert(k.ctx, k.secrets), trees: map[string]*script.Tree{}, defined: map[*provider]customType{}}
	s.c.offers = k.offers
	if from.Name != "" {
		k.report(ruleData, diag.Pos{File: from.Display}, s.c.load([]string{from.Name}))
	}
	if s.own = s.c.loaded[from.Name]; s.own == nil {
		s.own = s.c.newCookbook(from)
	}
	return s
}

// checkScript takes the script's path in the cookbook.
func (s *survey) checkScript(name string) {
	file, err := s.c.scriptAt(s.own, name)
	if err != nil {
		s.report(ruleSyntax, diag.Pos{File: s.own.display(name)}, err)
		return
	}
	var provides *provider
	for _, p := range s.c.custom {
		if p.file.Name == file.Name {
			provides, file = p, p.file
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
	shared := path.Dir(name) == "resources" || path.Dir(name) == "libraries"
	for _, call := range found.Calls {
		s.checkCall(written{Call: call, file: file, shared: shared})
	}
	if provides != nil && unknownNames == 0 {
		s.report(ruleResource, diag.Pos{File: file.Name}, s.define(provides).err)
	}
}

// lenient is an outer scope that accepts the unknown names that have been reported already.
type lenient struct {
	environment
	accepted map[string]bool
	missed   string
}

func (l *lenient) Global(name string) (any, bool) {
	v, found := l.environment.Global(name)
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
func (s *survey) compile(file *script.File) (unknownNames int, valid bool) {
	const mostNames = 20
	scope := &lenient{environment: environment{s.c}, accepted: map[string]bool{}}
	for range mostNames {
		scope.missed = ""
		err := script.New(limit.NewWatch(s.ctx, nil), scope).Check(file)
		if scope.missed == "" {
			s.report(ruleSyntax, diag.Pos{File: file.Name}, err)
			return len(scope.accepted), err == nil
		}
		s.report(ruleName, diag.Pos{File: file.Name}, err)
		scope.accepted[scope.missed] = true
	}
	return mostNames, false
}

// tree parses a script that has been read, once. It is nil after any error.
func (s *survey) tree(file *script.File, err error) *script.Tree {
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

func (s *survey) define(p *provider) customType {
	t, known := s.defined[p]
	if known {
		return t
	}
	// The walk below may meet the type itself.
	s.defined[p] = t
	if tree := s.tree(p.file, nil); tree != nil {
		t.exact = flow.Walk(tree, s).SelfContained
		if t.Type, t.err = s.c.define(p); !t.exact {
			t.err = nil
		}
	}
	s.defined[p] = t
	return t
}

// lookUp is resourceType, except that a type whose meaning depends on the run list is nil.
func (s *survey) lookUp(name string, from *script.File) (t customType, isType bool) {
	builtin, offers := s.c.types[name], s.offers[name]
	if s.c.custom[name] == nil && builtin == nil && len(offers) == 1 && !script.IsCore(name) && functions[name] == nil {
		// A cookbook that does not load is reported on its own.
		_, _ = s.c.cookbook(offers[0])
	}
	switch p := s.c.custom[name]; {
	case builtin != nil && (len(offers) == 0 || p != nil && p.file.Name == from.Name):
		return customType{Type: builtin, exact: true}, true
	case p != nil:
		return s.define(p), true
	}
	return t, builtin != nil || len(offers) > 0 && !script.IsCore(name) && functions[name] == nil
}

func (s *survey) Type(name string, from *script.File) (*resource.Type, bool) {
	t, isType := s.lookUp(name, from)
	return t.Type, isType
}

func (*survey) IsLevel(name string) bool {
	_, found := levels[name]
	return found
}

func (s *survey) Library(name string, from *script.File) *script.Tree {
	return s.tree(environment{s.c}.Library(name, from))
}

func (s *survey) Recipe(name string, from *script.File) *script.Tree {
	return s.tree(s.recipe(name, from))
}

// recipe finds the script that include_recipe(name) means.
func (s *survey) recipe(name string, from *script.File) (*script.File, error) {
	owner := s.c.owners[from]
	if strings.HasSuffix(name, scriptExtension) && owner.Name == "" {
		if !filepath.IsAbs(name) {
			name = owner.display(name)
		}
		return s.c.scriptFile(name)
	}
	cookbookName, recipe := splitRecipe(name, owner)
	b, err := s.c.cookbook(cookbookName)
	if err != nil {
		return nil, err
	}
	return s.c.script(b, "recipes", recipe)
}
