// Package check finds mistakes in a repo without running its recipes.
//
// It reads each cookbook with a compilation of its own, so that names mean what they would in a run of
// that cookbook. Package flow finds the calls in a script and those of their arguments that are literal,
// and this package puts those to the same validation as a run would.
package check

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/custom"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/query"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/schema"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
)

const (
	templateExtension = ".j2"
	// erbExtension is Chef's. Such a file is checked only where it may be used, since an original is often kept beside its rewrite.
	erbExtension = ".erb"
)

func scriptFolders() []string {
	return []string{"attributes", "libraries", "resources", "lookups", "recipes", "tasks"}
}

// Request says what to check.
type Request struct {
	Context context.Context
	Secrets *redact.Redactor
	Repo    *repo.Repo
	// Folder is where Repo is. Files, if there are any, are checked in place of the whole of it.
	Folder string
	Files  []string
	// RunList is the setting of that name.
	RunList []string
	// JSON names the -j files.
	JSON []string
	// Known holds the mistakes in data files that the caller found.
	Known []error
	// Inert returns a new compilation that runs no attribute file, and cannot reach the machine.
	Inert func() Compilation
}

// Compilation is the parts of one that checking needs.
type Compilation struct {
	Books     *cookbook.Set
	Types     *custom.Types
	Lookups   *query.Lookups
	Globals   script.Environment
	Functions map[string]script.Builtin
}

// checker looks for mistakes in a repo.
type checker struct {
	Request
	// offers is shared by the compilations, one for each cookbook.
	offers map[string][]string
	// everywhere lists the cookbooks in which shared code may find its caller's templates.
	everywhere []*cookbook.Cookbook
	// onlyFiles means that every script is a recipe given as a file, so that roles/ and cookbooks/ are plain folders.
	onlyFiles bool
	// taskNames is nil until a task is named.
	taskNames *taskWords
	// schemas is nil until an attribute is checked.
	schemas *schema.Set
	// declared holds the templates that were checked as some declaration uses them.
	declared map[string]bool
	findings []Finding
	texts    map[string][]string
}

// Run returns the findings in order of file and line.
func Run(request Request) (_ []Finding, err error) {
	if _, err := request.Repo.CookbookNames(); err != nil {
		return nil, err
	}
	k := newChecker(request)
	if k.onlyFiles = hasOnlyRecipeFiles(k.Folder); len(k.Files) == 0 && k.onlyFiles {
		k.checkGivenData()
		k.Files = k.recipeFiles()
	} else if len(k.Files) == 0 {
		if err = k.checkRepo(); err == nil {
			k.Files = k.recipeFiles()
		}
	}
	for i := 0; i < len(k.Files) && err == nil; i++ {
		err = k.checkFile(k.Files[i])
	}
	return k.sorted(), err
}

func newChecker(request Request) *checker {
	c := request.Inert()
	return &checker{Request: request, offers: c.Types.Offered(), everywhere: c.Books.All(), texts: map[string][]string{}, declared: map[string]bool{}}
}

func (k *checker) checkRepo() error {
	isThere := func(name string) bool {
		_, err := os.Stat(filepath.Join(k.Folder, name))
		return err == nil
	}
	if !slices.ContainsFunc([]string{"agentd.yaml", "cookbooks", "roles", "environments", "nodes", "data_bags", "stages"}, isThere) {
		return fmt.Errorf("there is no repo in %s, so nothing was checked; name one with --repo, or give files", k.Folder)
	}
	for _, err := range append(k.Repo.CheckData(), k.Known...) {
		k.report(ruleData, diag.Pos{}, err)
	}
	k.checkRunListSetting()
	for _, err := range k.Repo.CheckFacts(len(k.RunList) > 0) {
		k.report(ruleFacts, diag.Pos{}, err)
	}
	for _, layer := range k.Repo.AllLayers(k.JSON) {
		k.checkAttributes(nil, layer.Data)
	}
	for _, b := range k.everywhere {
		if !b.Embedded {
			k.within(b.Cookbook).checkCookbook()
		}
	}
	k.within(k.Repo.Top()).checkTests()
	k.checkRubyFiles()
	return nil
}

func (k *checker) checkRunListSetting() {
	if len(k.RunList) == 0 {
		return
	}
	expanded, err := k.Repo.Expand(repo.Selection{FallbackRunList: k.RunList})
	if err != nil {
		k.report(ruleData, diag.Pos{}, err)
		return
	}
	books := k.Inert().Books
	for _, recipe := range expanded.Recipes {
		// What a role names has a line, and is reported with the role.
		if from, err := k.Repo.Cookbook(recipe.Cookbook); err == nil && recipe.At.Line == 0 {
			_, err = books.Script(books.Wrap(from), "recipes", recipe.Name)
			k.report(ruleData, recipe.At, err)
		}
	}
}

func (s *scan) checkCookbook() {
	s.checkSchema()
	for _, folder := range scriptFolders() {
		names, err := s.own.Scripts(folder)
		s.report(ruleSyntax, diag.Pos{File: s.own.Path(folder)}, err)
		for _, name := range names {
			s.checkScript(folder + "/" + name + cookbook.ScriptExtension)
		}
	}
	s.checkTemplates(templateExtension, s.undeclared)
	s.checkTests()
}

// checkFile checks a file as part of the cookbook that holds it, if one of the repo's does.
func (k *checker) checkFile(name string) error {
	if info, err := os.Stat(name); err != nil {
		return fmt.Errorf("%w; give files, or none to check the whole repo", err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; give files, or name a repo with --repo", name)
	}
	inRepo, _ := filepath.Rel(k.Folder, hostfs.Abs(hostfs.Source, name))
	from, inner := &repo.Cookbook{FS: os.DirFS(filepath.Dir(name)), Display: filepath.Dir(name)}, filepath.Base(name)
	if parts := strings.SplitN(inRepo, "/", 3); len(parts) == 3 && parts[0] == "cookbooks" && !k.onlyFiles && !isRecipeFile(inRepo) {
		owner, err := k.Repo.Cookbook(parts[1])
		if err != nil {
			k.report(ruleData, diag.Pos{File: name}, err)
			return nil
		}
		from, inner = owner, parts[2]
	} else if folder, below, ok := strings.Cut("/"+name, "/templates/"); ok && (path.Ext(name) == templateExtension || path.Ext(name) == erbExtension) {
		folder = path.Clean("./" + folder)
		if path.IsAbs(name) {
			folder = "/" + folder
		}
		from, inner = &repo.Cookbook{FS: os.DirFS(folder), Display: folder}, "templates/"+below
	}
	switch s := k.within(from); strings.ToLower(path.Ext(name)) {
	case templateExtension, erbExtension:
		if !s.declared[s.own.Path(inner)] {
			s.checkTemplate(inner, templateUse{})
		}
	case ".json", ".yaml", ".yml":
		s.checkData(inner, inRepo)
	default:
		if filepath.Base(filepath.Dir(hostfs.Abs(hostfs.Source, name))) != repo.TestsFolder || !s.checkTest(inner) {
			s.checkScript(inner)
		}
	}
	return nil
}

// checkData parses a data file, and checks it further if it has a part in the repo.
func (s *scan) checkData(name, inRepo string) {
	before := len(s.findings)
	for _, err := range append(s.Repo.CheckData(), s.Known...) {
		if placed(diag.Pos{}, err).Pos.File == inRepo {
			s.report(ruleData, diag.Pos{}, err)
		}
	}
	if len(s.findings) > before {
		return
	}
	text, err := s.Books.ReadText(event.CauseData, s.own, name)
	var root *document.Node
	if err == nil {
		root, err = document.Parse(s.own.Path(name), []byte(text))
	}
	if s.report(ruleData, diag.Pos{File: s.own.Path(name)}, err); err == nil {
		s.checkAttributesOfFile(name, inRepo, root)
	}
}
