package chef

import (
	"agentd/cmd/internal/importer/catalog"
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
	if r.needsCache[n] {
		recursive := &target.Item{Key: "recursive", Value: &target.Literal{Value: true}}
		t.Do(target.Builtin("directory", r.support("chef", "file_cache_path"), &target.Map{Items: []*target.Item{recursive}}))
	}
	if assignment, ok := n.(*syntax.Assign); ok {
		return r.setAttribute(t, assignment)
	}
	if r.mixesIn(nil, n) {
		return true
	}
	call, ok := n.(*syntax.Call)
	switch {
	case !ok:
		return false
	case call.Name == "run_action":
		t.Refuse(call, "run_action is kept only right after a declaration with action :nothing and no notifies; use compile_time")
	case call.Name == "include_attribute" && r.onNode(call), call.Name == "include_recipe" && call.Receiver == nil:
		for _, name := range call.Args {
			t.Do(target.Builtin(call.Name, t.Read(name).Expr))
		}
		return true
	case r.removesAttribute(call):
		removeAttribute(t, call)
		return true
	case call.Receiver != nil:
		return r.changeAttribute(t, call)
	case r.kind == project.Attributes || t.Defined(call.Name) != nil:
		return false
	}
	return r.editResource(t, call) || r.declare(t, call)
}

// editResource translates the calls that take a type, a name and a resource's block.
func (r recipe) editResource(t *translate.Translator, call *syntax.Call) bool {
	function, ok := map[string]string{"edit_resource": "edit_resource", "edit_resource!": "edit_resource", "find_resource": "find_resource", "declare_resource": ""}[call.Name]
	if !ok || len(call.Args) != 2 || call.Block == nil {
		return false
	}
	typeName, _ := syntax.Literal(call.Args[0])
	tool := Tool{Dialect: catalog.Chef, Type: r.resourceType}
	tool.Finish = func(declared *target.Call, _ *target.Map, seen catalog.Declaration) {
		_, hasPath := seen.Properties["path"]
		if _, hasSource := seen.Properties["source"]; function == "edit_resource" && hasPath && !hasSource {
			t.Refuse(call, "the default source comes from path here, and from the name in Chef; give source")
		} else if function != "" {
			*declared = *target.Builtin(function, target.Text(declared.Function()), declared.Args[0])
		}
	}
	return Declare(t, tool, &syntax.Call{Span: call.Span, Name: typeName, Args: call.Args[1:], Block: call.Block})
}

// Value implements translate.Dialect.
func (r recipe) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	if meant := r.standsFor[n]; meant != nil {
		return t.Read(meant), true
	}
	if v, ok := r.useLibrary(t, n); ok {
		return v, true
	}
	if lazy := syntax.Bare(n); lazy != nil && lazy.Name == "lazy" && lazy.Block != nil && len(lazy.Block.Params) == 0 {
		function, result := t.Function(lazy.Block, translate.Closure{})
		t.Release(result)
		return translate.Value{Expr: function, Type: translate.Of(translate.Proc)}, true
	}
	call, ok := n.(*syntax.Call)
	if !ok || call.Block != nil || t.Defined(call.Name) != nil {
		return translate.Value{}, false
	}
	if v, ok := r.readNode(t, call); ok {
		return v, true
	}
	if class, ok := call.Receiver.(*syntax.Constant); ok {
		return r.classCall(t, class.Name, call)
	}
	if call.Receiver == nil || isNode(call.Receiver) {
		return r.helper(t, call)
	}
	// chef-utils' platform_version compares as a version, so only its conversions are kept.
	if inner := syntax.Bare(call.Receiver); inner != nil && inner.Name == "platform_version" && (call.Name == "to_i" || call.Name == "to_f" || call.Name == "to_s") {
		return t.Method(call, translate.Value{Expr: target.Field(nodeGlobal(), inner.Name), Type: translate.Of(translate.String)}), true
	}
	return commandResult(t, call)
}
