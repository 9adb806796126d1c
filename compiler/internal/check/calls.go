package check

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/configure"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/declare"
	"agentd/compiler/internal/query"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/script/flow"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// callSite is a call in a script.
type callSite struct {
	flow.Call
	file *script.File
	// shared code, in a library or custom type, also finds the templates and files of its caller.
	shared bool
}

func (s *scan) checkCall(call callSite) {
	if len(call.Args) == 0 {
		return
	}
	first, literal := call.Args[0].Value.(string)
	if t, isType := s.lookUp(call.Name, call.file); isType {
		s.checkDeclaration(call, t, true)
		return
	}
	if call.Name == "unported" {
		s.reportUnported(call)
	}
	if s.checkTaskCall(call); !literal {
		return
	}
	switch call.Name {
	case "import":
		err := script.CheckModule(first)
		if strings.Contains(first, "/") {
			_, err = s.Globals.Library(first, call.file)
		}
		s.report(ruleImport, call.At, err)
	case "include_recipe":
		_, err := s.Books.ReadRecipe(s.Books.RecipeNamed(first, call.file))
		s.report(ruleRecipe, call.Args[0].At, err)
	case "configure":
		s.report(ruleName, call.Args[0].At, configure.CheckTarget(first))
	case "lookup", "query":
		if !call.shared {
			s.report(ruleName, call.Args[0].At, s.Lookups.Missing(s.own.Alone, first))
		}
		for _, term := range call.Args[1:] {
			if name, ok := term.Value.(string); ok && strings.TrimPrefix(first, query.BuiltinPrefix) == "template" {
				// One that is missing may be the caller's, or be excused by the option errors.
				_ = s.findSource(s.own.Alone, "templates", name, templateUse{})
			}
		}
	case "resource", "edit_resource", "find_resource", "at_end":
		typeName, name, isID := strings.Cut(first, "[")
		t := s.namedType(typeName, call.file, call.Args[0].At)
		if call.Args = slices.Clone(call.Args); isID {
			call.Args[0].Value = strings.TrimSuffix(name, "]")
		} else {
			call.Args = call.Args[1:]
		}
		s.checkDeclaration(call, t, call.Name == "resource")
		if call.Name == "at_end" && t.Type != nil && len(call.Args) > 1 && call.Args[1].Fields["source"].Value != nil {
			s.checkSource(call, t.Name, call.Args[1].Fields)
		}
	}
}

// namedType finds a type that a string names, and reports it if there is none.
func (s *scan) namedType(name string, from *script.File, at diag.Pos) customType {
	t, isType := s.lookUp(name, from)
	if !isType {
		_, err := s.Types.Find(name, from)
		s.report(ruleName, at, err)
	}
	return t
}

// computed stands for a value that is not literal. As a lazy value, it passes every check.
type computed struct{ value.Func }

func (computed) Call(...any) (any, error) { return nil, errors.New("it is known only in a run") }

// checkDeclaration takes a call whose first argument is the name. It is whole unless it is an edit.
func (s *scan) checkDeclaration(call callSite, t customType, whole bool) {
	if t.Type == nil || len(call.Args) == 0 {
		return
	}
	if t.DefaultName != "" && call.Args[0].Fields != nil {
		call.Args = append([]flow.Argument{{Value: t.DefaultName}}, call.Args...)
	}
	fields := map[string]flow.Argument{}
	for _, arg := range call.Args[1:] {
		switch {
		case arg.Fields != nil:
			for key, field := range arg.Fields {
				fields[key] = field
			}
		case arg.IsFunction && t.Positional != "":
			fields[t.Positional] = arg
		default:
			whole = false
		}
	}
	s.checkProperties(call, t, fields, whole)
	s.checkNotifies(call, fields["notifies"])
	if whole && t.Body == nil {
		s.checkSource(call, t.Name, fields)
	}
}

// checkProperties declares the resource, again without each property that is refused.
func (s *scan) checkProperties(call callSite, t customType, fields map[string]flow.Argument, whole bool) {
	name, named := call.Args[0].Value.(string)
	if !named {
		name = "…"
	}
	properties, keys := map[string]any{}, map[diag.Pos]string{}
	for key, field := range fields {
		common := slices.Contains(resource.CommonProperties(), key)
		keys[field.At] = key
		switch {
		case field.Value != nil && (t.exact || common):
			properties[key] = field.Value
		case field.IsFunction || !common:
			properties[key] = computed{}
		}
	}
	if action, given := fields["action"]; given && action.Value == nil && !action.IsFunction {
		// Only a run knows the action, and so which properties it requires.
		properties["action"] = resource.Nothing
	}
	declare.HideSensitive(s.Secrets, t.Type, properties)
	for whole = whole && t.exact; ; whole = false {
		_, err := t.Declare(name, properties, call.At, func(key string) diag.Pos { return fields[key].At })
		if err == nil {
			return
		}
		key := keys[placed(call.At, err).Pos]
		if _, given := properties[key]; !given {
			if whole && (named || strings.Contains(err.Error(), "needs the property")) {
				s.report(ruleProperty, call.At, err)
			}
			return
		}
		rule := ruleProperty
		if key == "action" {
			rule = ruleAction
		}
		s.report(rule, call.At, err)
		delete(properties, key)
	}
}

// checkNotifies checks types and actions. Whether the target is declared depends on the run list.
func (s *scan) checkNotifies(call callSite, notifies flow.Argument) {
	for _, item := range append([]flow.Argument{notifies}, notifies.Items...) {
		text, _ := item.Value.(string)
		target, _, _ := strings.Cut(text, "[")
		if words := strings.Fields(target); len(words) == 2 && target != text {
			if t := s.namedType(words[1], call.file, item.At); t.Type != nil {
				s.report(ruleAction, item.At, t.CheckAction(words[0], item.At))
			}
		}
	}
}

// checkSource looks for the file that a template or cookbook_file is made from.
func (s *scan) checkSource(call callSite, typeName string, fields map[string]flow.Argument) {
	folder, suffix := "templates", templateExtension
	if typeName == "cookbook_file" {
		folder, suffix = "files", ""
	} else if _, given := fields["source"]; typeName != "template" && (typeName != configure.FileType || !given) {
		return
	}
	if source := fields["source"]; folder == "templates" && source.Value == nil && strings.HasSuffix(source.Ending, erbExtension) {
		s.checkTemplates(erbExtension, templateUse{})
	}
	names, at := sourceNames(call, fields, suffix)
	from := s.own.Alone
	if call.shared {
		from = s.sharedSources()
	}
	use := useOf(fields, from)
	if use.Dialect == "ansible" {
		s.undeclared.Dialect, s.undeclared.computed = use.Dialect, true
	}
	if given, ok := fields["cookbook"]; ok {
		name, _ := given.Value.(string)
		var err error
		if from, err = from.Of(name); err != nil || name == "" {
			s.report(ruleSource, given.At, err)
			return
		}
	}
	var absent []string
	for _, name := range names {
		err := s.findSource(from, folder, name, use)
		// A recipe that is given as a file may name a file that only its host has.
		if err == nil || path.IsAbs(name) && s.own.Name == "" {
			return
		}
		absent = append(absent, err.Error())
	}
	if absent != nil {
		s.report(ruleSource, at, errors.New(strings.Join(absent, "; ")))
	}
}

// findSource also checks a template that it finds, unless the check of its own cookbook does.
func (s *scan) findSource(from *cookbook.Sources, folder, name string, use templateUse) error {
	return from.Search(folder, name, func(b *cookbook.Cookbook, name string) error {
		_, err := fs.Stat(b.FS, name)
		switch {
		case err != nil || folder != "templates":
		case b == s.own:
			s.declared[b.Path(name)] = true
			s.checkTemplate(name, use)
		case (path.Ext(name) != templateExtension || use.Dialect != "" || use.VarsFiles != nil) && !b.Embedded:
			s.declared[b.Path(name)] = true
			s.within(b.Cookbook).checkTemplate(name, use)
		}
		return err
	})
}

// sourceNames lists the candidates for a source. There are none if it is computed or not needed.
func sourceNames(call callSite, fields map[string]flow.Argument, suffix string) (names []string, at diag.Pos) {
	source, given := fields["source"]
	if action, ok := fields["action"]; ok {
		needsSource := func(a flow.Argument) bool {
			return a.Value == "create" || a.Value == "create_if_missing" || a.Value == resource.Nothing && given
		}
		if !slices.ContainsFunc(append([]flow.Argument{action}, action.Items...), needsSource) {
			return nil, at
		}
	}
	if given {
		for _, item := range append([]flow.Argument{source}, source.Items...) {
			if name, ok := item.Value.(string); ok && source.Value != nil {
				names = append(names, name)
			}
		}
		return names, source.At
	}
	target, ok := fields["path"]
	if !ok {
		target = call.Args[0]
	}
	if target.Ending != "" && (target.Value != nil || strings.Contains(strings.TrimRight(target.Ending, "/"), "/")) {
		names = []string{path.Base(target.Ending) + suffix}
	}
	return names, call.At
}
