package check

import (
	"io/fs"
	"path"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// templateUse is what a declaration says of its template, as far as that is literal.
type templateUse struct {
	resource.TemplateOptions
	// given names its variables.
	given []string
	// at is where vars_files is, and from is where those are looked for beside the template's cookbook.
	at   diag.Pos
	from []*cookbook.Cookbook
	// computed means that only a run knows all of the vars files.
	computed bool
}

func useOf(fields map[string]flow.Argument, from *cookbook.Sources) templateUse {
	files, hasFiles := fields["vars_files"]
	use := templateUse{given: value.Keys(fields["variables"].Fields), at: files.At, from: from.Cookbooks, computed: hasFiles && files.Value == nil}
	use.Dialect, _ = fields["dialect"].Value.(string)
	for _, item := range append([]flow.Argument{files}, files.Items...) {
		if name, ok := item.Value.(string); ok {
			use.VarsFiles = append(use.VarsFiles, name)
		}
	}
	return use
}

// checkTemplates checks each of the cookbook's templates that has the extension, unless a declaration has led to that.
func (s *scan) checkTemplates(extension string, use templateUse) {
	// A cookbook need not have the folder.
	_ = fs.WalkDir(s.own.FS, "templates", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && path.Ext(name) == extension && entry.Name()[0] != '.' && !s.declared[s.own.Path(name)] {
			s.checkTemplate(name, use)
		}
		return nil
	})
}

// checkTemplate takes the template's path in the cookbook.
func (s *scan) checkTemplate(name string, use templateUse) {
	shared, source := s.sharedSources(), strings.TrimPrefix(name, "templates/")
	load := func(wanted, from string) (string, []byte, error) {
		if from != "" || wanted != source {
			return shared.Load(wanted, from)
		}
		text, err := s.Books.ReadText(event.CauseSource, s.own, name)
		s.remember(s.own.Path(name), text)
		return s.own.Path(name), []byte(text), err
	}
	at, templates := diag.Pos{File: s.own.Path(name)}, s.Books.Templates
	if _, _, err := load(source, ""); err != nil {
		s.report(ruleTemplate, at, err)
		return
	}
	options, err := s.own.Alone.Options(use.TemplateOptions, load, source, use.from...)
	s.report(ruleSource, use.at, err)
	s.report(ruleTemplate, at, templates.CheckWith(options, load, source))
	for _, err := range templates.Unported(load, source) {
		s.report(ruleUnported, diag.Pos{}, err)
	}
	if !use.computed {
		for _, err := range templates.CheckDefaults(options, load, source, use.given) {
			s.report(ruleDefault, at, err)
		}
	}
}

// sharedSources looks in this cookbook, and then in any that might be the caller.
func (s *scan) sharedSources() *cookbook.Sources {
	return s.Books.Sources(append([]*cookbook.Cookbook{s.own}, s.everywhere...)...)
}
