package itamae

import (
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/chef"
	"agentd/cmd/internal/importer/erb"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// declaration is one call that declares a resource, or uses a definition.
type declaration struct {
	recipe
	t    *translate.Translator
	call *syntax.Call
	// parameters holds a definition's, and is nil for a built-in type.
	parameters map[string]string
}

func (r recipe) declare(t *translate.Translator, call *syntax.Call) bool {
	d := declaration{recipe: r, t: t, call: call}
	if names, defined := r.definitions[call.Name]; defined {
		d.parameters = map[string]string{"action": "action", "user": "user", "cwd": "cwd"}
		for _, name := range names {
			d.parameters[name] = name
		}
	}
	return chef.Declare(t, chef.Tool{Dialect: catalog.Itamae, Type: d.resourceType, Convert: d.convert, Finish: d.finish}, call)
}

func (d declaration) resourceType(name string) (*catalog.Type, bool) {
	if name == d.call.Name && d.parameters != nil {
		return catalog.Custom(catalog.Itamae, name, d.parameters, nil), true
	}
	return catalog.Resource(catalog.Itamae, name)
}

func (d declaration) convert(call *syntax.Call, property catalog.Property) (target.Expr, bool) {
	t, single := d.t, len(call.Args) == 1 && call.Block == nil
	_, toDefinition := d.definitions[otherType(call)]
	switch how := property.Conversion; {
	case how == catalog.Notification && (d.parameters != nil || toDefinition):
		t.Refuse(call, "a notification to or from a definition does nothing in itamae; leave it out, or move it to a resource inside")
	case how == catalog.Notification && d.isAmbiguous(call):
		t.Refuse(call, "itamae notifies the first of two resources of one name, and the agent the last; give them different names")
	case how == catalog.Guard && d.parameters != nil:
		t.Refuse(call, "a definition has a guard, which itamae asks once for all its resources; move it to those, or use an if")
	case how == catalog.Guard && single && d.call.Name != "git":
		return t.Copied(call.Args[0]).Expr, true
	case how == catalog.EditBlock:
		return d.edit(call), true
	case !single:
	case how == catalog.RecipeTemplate || how == catalog.RecipeFile || how == catalog.RecipeFolder:
		return d.source(call.Args[0]), true
	}
	return nil, false
}

// edit turns a block that changes its text in place into a function that returns the text.
func (d declaration) edit(call *syntax.Call) target.Expr {
	if call.Block == nil || len(call.Block.Params) != 1 || call.Block.Params[0].Name == "" {
		d.t.Refuse(call, "the block of an edit does not take the text as its one parameter; write it so")
	}
	text := &syntax.Variable{Span: call.Block.Params[0].Span, Name: call.Block.Params[0].Name}
	syntax.Walk(call.Block, func(n syntax.Node) bool {
		if assignment, ok := n.(*syntax.Assign); ok {
			syntax.Walk(assignment.Target, func(place syntax.Node) bool {
				if v, ok := place.(*syntax.Variable); ok && v.Name == text.Name {
					d.t.Refuse(n, "an edit assigns to its text, which may or may not reach the file; use replace, sub! or gsub!")
				}
				return true
			})
		}
		return true
	})
	function, _ := d.t.Function(call.Block, translate.Closure{
		Params: []translate.Value{{Type: translate.Of(translate.String), Fresh: true}}, Discard: true,
		After: func() { d.t.Emit(&target.Return{Value: d.t.Read(text).Expr}) },
	})
	return function
}

// setting finds the last statement of the block that sets a property for certain, and reports whether any other may.
func (d declaration) setting(name string) (certain *syntax.Call, uncertain bool) {
	if d.call.Block == nil {
		return nil, false
	}
	for _, statement := range d.call.Block.Body {
		syntax.Walk(statement, func(n syntax.Node) bool {
			if call := syntax.Bare(n); call != nil && call.Name == name && len(call.Args) == 1 {
				if uncertain = n != statement; !uncertain {
					certain = call
				}
			}
			return true
		})
	}
	return certain, uncertain
}

func (d declaration) finish(declared *target.Call, properties *target.Map, seen catalog.Declaration) {
	if d.parameters != nil {
		declared.Callee, declared.Args = &target.Global{Name: "invoke"}, slices.Insert(declared.Args, 0, target.Text(d.call.Name))
		return
	}
	d.keepPrivate(properties, seen)
	source, uncertain := d.setting("source")
	if source != nil || d.call.Name != "template" && d.call.Name != "remote_file" || slices.Equal(seen.Actions, []string{"delete"}) {
		return
	}
	auto := d.t.Contained(d.call, func() translate.Value { return translate.Value{Expr: d.auto(uncertain)} })
	properties.Items = slices.Insert(properties.Items, 0, &target.Item{Key: "source", Value: auto.Expr})
}

// keepPrivate gives the mode of itamae's temporary file to a file whose own mode may turn out not to be set.
func (d declaration) keepPrivate(properties *target.Map, seen catalog.Declaration) {
	_, hasContent := seen.Properties["content"]
	writes := hasContent || slices.Contains([]string{"template", "remote_file", "http_request"}, d.call.Name)
	mode, hasMode := seen.Properties["mode"]
	if certain, _ := d.setting("mode"); writes && hasMode && (certain == nil || !mode.Literal || mode.Text == "nil") {
		properties.Items = append(properties.Items, &target.Item{Key: "mode_on_write", Value: target.Text("0600")})
	}
}

// folder is where a relative source starts in the result.
func (d declaration) folder() string {
	if d.call.Name == "template" {
		return "templates"
	}
	return "files"
}

// source translates a path from the recipe's folder, or :auto.
func (d declaration) source(n syntax.Node) target.Expr {
	if symbol, ok := n.(*syntax.String); ok && symbol.Quote == syntax.Symbol {
		return d.auto(false)
	}
	reader := &pathReader{repo: d.repo, file: d.name, open: true}
	name, _ := reader.read(n)
	var source target.Expr
	switch own := path.Join(root, d.dir(), d.folder()); {
	case strings.HasPrefix(name, hole):
		if d.call.Name == "remote_directory" {
			d.t.Refuse(n, "the source of a remote_directory is computed, so its files' modes are not known; write it out")
		}
		given := d.t.Read(n).Expr
		source = &target.Choice{Condition: target.Helper("text", "has_prefix", given, target.Text("/")), Then: given, Else: target.Join(target.Text("../"), given)}
	case path.IsAbs(name) && !strings.HasPrefix(name, root):
		if d.call.Name == "template" {
			d.t.Refuse(n, "the template is outside the folder that is imported; move it in, and import again")
		}
		source = reader.expression(d.t, name)
	default:
		whole := absolute(name, path.Join(root, d.dir()))
		if !strings.Contains(whole, hole) {
			return d.found(n, strings.TrimPrefix(whole, root+"/"))
		}
		source = reader.expression(d.t, relative(own, whole))
	}
	if d.call.Name == "template" {
		return erb.Source(source)
	}
	return source
}

// found names a file or folder of the source as a declaration here does.
func (d declaration) found(n syntax.Node, name string) target.Expr {
	switch {
	case d.call.Name == "remote_directory":
		d.checkFolder(n, name)
	case d.recipes[name] != nil:
		d.t.Refuse(n, "the source is Ruby that was taken for a recipe; move it to %s/, and import again", d.folder())
	case !d.has[name]:
		d.t.Refuse(n, "the source is not in the folder that is imported; add it, and import again")
	case d.call.Name == "template":
		d.rendered[name] = true
		name = erb.Name(name)
	default:
		d.copied[name] = true
	}
	return target.Text(relative(path.Join(d.dir(), d.folder()), name))
}

func (d declaration) checkFolder(n syntax.Node, folder string) {
	if !d.KeepFolders(folder) {
		d.t.Refuse(n, "the source is a link, or is not in the folder that is imported; put the folder itself there, and import again")
	}
	for _, name := range d.Files {
		if !strings.HasPrefix(name, folder+"/") {
			continue
		}
		if d.copied[name] = true; d.recipes[name] != nil || !d.IsPlain(name) {
			d.t.Refuse(n, "the folder holds a link, Ruby, or a file whose mode is not 0644; copy that with cookbook_file, and give files_mode")
		}
	}
}

// auto finds the longest tail of the resource's path under the recipe's templates or files.
// Where the import cannot tell, or the source may be set later, the run tries each.
func (d declaration) auto(mayBeUnused bool) target.Expr {
	n := d.call.Args[0]
	if given, uncertain := d.setting("path"); uncertain {
		d.t.Refuse(d.call, "the source follows from a path that is set under a condition; give source too")
	} else if given != nil {
		n = given.Args[0]
	}
	whole, _ := (&pathReader{repo: d.repo, file: d.name, open: true}).read(n)
	folder, extensions := path.Join(d.dir(), d.folder())+"/", []string{""}
	if d.call.Name == "template" {
		extensions = []string{".erb", ""}
	}
	known, tails := whole, "/"+whole
	if i := strings.LastIndex(whole, hole); i >= 0 {
		known, tails = whole[i+len(hole):], whole[i+len(hole):]
	}
	undecided := known != whole && slices.ContainsFunc(d.Files, func(name string) bool {
		inner, below := strings.CutPrefix(name, folder)
		return below && (strings.HasSuffix(inner, known) || strings.HasSuffix(inner, known+extensions[0]))
	})
	for _, tail, more := strings.Cut(tails, "/"); more && !undecided; _, tail, more = strings.Cut(tail, "/") {
		for _, extension := range extensions {
			if d.has[folder+tail+extension] {
				return d.found(n, folder+tail+extension)
			}
		}
	}
	if !undecided && !mayBeUnused {
		d.t.Refuse(n, "no file in %s/ fits the resource's path; add it, or give source", d.folder())
	}
	sources := target.Ruby("auto_sources", d.t.Read(n).Expr)
	if d.call.Name == "template" {
		sources.Args = append(sources.Args, target.Text(erb.Name(".erb")))
	}
	return sources
}
