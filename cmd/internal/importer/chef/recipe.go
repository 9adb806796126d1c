package chef

import (
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// recipe is the Dialect of recipes and attribute files.
type recipe struct{ *file }

func importRecipe(f *file) []translate.Unported {
	return f.Script(f.script(), f.ruby, translate.Options{Dialect: recipe{f}})
}

// Statement implements translate.Dialect.
func (r recipe) Statement(t *translate.Translator, n syntax.Node) bool {
	if assignment, ok := n.(*syntax.Assign); ok {
		return r.setAttribute(t, assignment)
	}
	if r.mixesIn(nil, n) {
		return true
	}
	call := syntax.Bare(n)
	if call == nil || r.kind == project.Attributes || t.Defined(call.Name) != nil {
		return false
	}
	if call.Name == "include_recipe" && len(call.Args) > 0 {
		for _, name := range call.Args {
			t.Do(target.Builtin("include_recipe", t.Read(name).Expr))
		}
		return true
	}
	return r.declare(t, call)
}

// Value implements translate.Dialect.
func (r recipe) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	if v, ok := r.useLibrary(t, n); ok {
		return v, true
	}
	call, ok := n.(*syntax.Call)
	if !ok || call.Block != nil || t.Defined(call.Name) != nil {
		return translate.Value{}, false
	}
	if v, ok := r.readNode(t, call); ok {
		return v, true
	}
	if class, ok := call.Receiver.(*syntax.Constant); ok && class.Name == "Chef::Log" && len(call.Args) == 1 {
		if function, ok := map[string]string{"info": "info", "warn": "warn", "error": "warn"}[call.Name]; ok {
			return t.Log(function, call.Args[0]), true
		}
	}
	if call.Receiver != nil && !isNode(call.Receiver) {
		return translate.Value{}, false
	}
	function, ok := functions[call.Name]
	if !ok || len(call.Args) == 0 {
		return translate.Value{}, false
	}
	translated := target.Builtin(function.name)
	for _, arg := range call.Args {
		translated.Args = append(translated.Args, t.Read(arg).Expr)
	}
	return translate.Value{Expr: translated, Type: translate.Of(function.kind)}, true
}

// functions holds the calls that take the same arguments here.
var functions = map[string]struct {
	name string
	kind translate.Kind
}{
	"platform?":        {"platform", translate.Bool},
	"platform_family?": {"platform_family", translate.Bool},
	"data_bag":         {"data_bag", translate.List},
	"data_bag_item":    {"data_bag_item", translate.Map},
}
