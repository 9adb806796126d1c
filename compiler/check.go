package compiler

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/repo"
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

// checker looks for mistakes in a repo.
type checker struct {
	*Program
	ctx     context.Context
	secrets *redact.Redactor
	// offers is shared by the compilations, one for each cookbook.
	offers map[string][]string
	// everywhere lists the cookbooks in which shared code may find its caller's templates.
	everywhere []*cookbook
	// known holds the mistakes in data files that the caller found.
	known []error
	// tasks is nil until a task is named.
	tasks    *taskWords
	findings []Finding
	texts    map[string][]string
}

// Check finds the mistakes in the files of the options or, with none, in the whole repo. It runs no
// command. Of the scripts it runs only the top level of a custom type's file, cut off from the host.
// known holds mistakes in the repo's data files to report with its own.
func (p *Program) Check(ctx context.Context, secrets *redact.Redactor, known ...error) ([]Finding, error) {
	k := &checker{Program: p, ctx: ctx, secrets: secrets, known: known, texts: map[string][]string{}}
	c := p.Inert(ctx, secrets)
	k.offers = c.offered()
	names, err := c.cookbookNames()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if from, err := p.repo.Cookbook(name); err == nil {
			k.everywhere = append(k.everywhere, c.newCookbook(from))
		}
	}
	if len(p.options.Files) == 0 {
		err = k.checkRepo()
	}
	for i := 0; i < len(p.options.Files) && err == nil; i++ {
		err = k.checkFile(p.options.Files[i])
	}
	return k.sorted(), err
}

func (k *checker) checkRepo() error {
	isThere := func(name string) bool {
		_, err := os.Stat(filepath.Join(k.options.Repo, name))
		return err == nil
	}
	if !slices.ContainsFunc([]string{"agentd.yaml", "cookbooks", "roles", "environments", "nodes", "data_bags", "stages"}, isThere) {
		return fmt.Errorf("there is no repo in %s, so nothing was checked; name one with --repo, or give files", k.options.Repo)
	}
	for _, err := range append(k.repo.CheckData(), k.known...) {
		k.report(ruleData, diag.Pos{}, err)
	}
	k.checkRunListSetting()
	for _, b := range k.everywhere {
		if !b.Embedded {
			k.within(b.Cookbook).checkCookbook()
		}
	}
	return nil
}

func (k *checker) checkRunListSetting() {
	if len(k.options.RunList) == 0 {
		return
	}
	node, err := k.repo.Expand(repo.Selection{FallbackRunList: k.options.RunList})
	if err != nil {
		k.report(ruleData, diag.Pos{}, err)
		return
	}
	c := k.Inert(k.ctx, k.secrets)
	for _, recipe := range node.Recipes {
		// What a role names has a line, and is reported with the role.
		if from, err := k.repo.Cookbook(recipe.Cookbook); err == nil && recipe.At.Line == 0 {
			_, err = c.script(c.newCookbook(from), "recipes", recipe.Name)
			k.report(ruleData, recipe.At, err)
		}
	}
}

func (s *survey) checkCookbook() {
	for _, folder := range scriptFolders() {
		names, err := s.own.Scripts(folder)
		s.report(ruleSyntax, diag.Pos{File: s.own.display(folder)}, err)
		for _, name := range names {
			s.checkScript(folder + "/" + name + scriptExtension)
		}
	}
	s.checkTemplates(templateExtension)
}

// checkTemplates checks each of the cookbook's templates that has the extension.
func (s *survey) checkTemplates(extension string) {
	// A cookbook need not have the folder.
	_ = fs.WalkDir(s.own.FS, "templates", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) == extension && entry.Name()[0] != '.' {
			s.checkTemplate(name)
		}
		return nil
	})
}

// checkFile checks a file as part of the cookbook that holds it, if one of the repo's does.
func (k *checker) checkFile(name string) error {
	if info, err := os.Stat(name); err != nil {
		return fmt.Errorf("%w; give files, or none to check the whole repo", err)
	} else if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; give files, or name a repo with --repo", name)
	}
	inRepo, _ := filepath.Rel(k.options.Repo, absolute(name))
	from, inner := &repo.Cookbook{FS: os.DirFS(filepath.Dir(name)), Display: filepath.Dir(name)}, filepath.Base(name)
	if parts := strings.SplitN(inRepo, "/", 3); len(parts) == 3 && parts[0] == "cookbooks" {
		owner, err := k.repo.Cookbook(parts[1])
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
		s.checkTemplate(inner)
	case ".json", ".yaml", ".yml":
		s.checkData(inner, inRepo)
	default:
		s.checkScript(inner)
	}
	return nil
}

// checkData parses a data file, and checks it further if it has a part in the repo.
func (s *survey) checkData(name, inRepo string) {
	before := len(s.findings)
	for _, err := range append(s.repo.CheckData(), s.known...) {
		if placed(diag.Pos{}, err).Pos.File == inRepo {
			s.report(ruleData, diag.Pos{}, err)
		}
	}
	if len(s.findings) > before {
		return
	}
	text, err := s.c.readText(event.CauseData, s.own, name)
	if err == nil {
		_, err = document.Parse(s.own.display(name), []byte(text))
	}
	s.report(ruleData, diag.Pos{File: s.own.display(name)}, err)
}

// checkTemplate takes the template's path in the cookbook.
func (s *survey) checkTemplate(name string) {
	shared := s.sharedSources()
	load := func(wanted, from string) (string, []byte, error) {
		if from != "" {
			return shared.load(wanted, from)
		}
		text, err := s.c.readText(event.CauseSource, s.own, name)
		s.remember(s.own.display(name), text)
		return s.own.display(name), []byte(text), err
	}
	s.report(ruleTemplate, diag.Pos{File: s.own.display(name)}, s.c.templates.Check(load, name))
}

// sharedSources looks in this cookbook, and then in any that might be the caller.
func (s *survey) sharedSources() *sources {
	return &sources{c: s.c, cookbooks: append([]*cookbook{s.own}, s.everywhere...)}
}
