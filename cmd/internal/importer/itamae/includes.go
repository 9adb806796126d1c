package itamae

import (
	"path"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// include translates include_recipe, a require of the repo's own file, and a helper that only includes recipes.
func (r recipe) include(t *translate.Translator, call *syntax.Call) bool {
	reader := &pathReader{repo: r.repo, file: r.name, open: true}
	names, _ := reader.readAll(call.Args...)
	if call.Name != "include_recipe" && call.Name != "require_relative" {
		var ok bool
		if names, ok = r.includedBy(call.Name, names); !ok {
			return false
		}
	}
	for _, name := range names {
		t.Do(target.Builtin("include_recipe", reader.expression(t, r.recipeAt(t, call, name))))
	}
	return true
}

// recipeAt gives the argument of our include_recipe.
func (r recipe) recipeAt(t *translate.Translator, call *syntax.Call, name string) string {
	own := path.Join(root, r.dir())
	whole := absolute(name, own)
	inner, inside := strings.CutPrefix(whole+"/", root+"/")
	inner = path.Clean(inner)
	if inside && strings.Contains(inner, hole) && !strings.Contains(name, "::") {
		if name = "./" + relative(own, whole); path.Ext(name) == ".rb" {
			name = script(name)
		}
		return strings.Replace(name, "./../", "../", 1)
	}
	for _, candidate := range []string{path.Join(inner, "default.rb"), strings.TrimSuffix(inner, ".rb") + ".rb"} {
		if inside && r.recipes[candidate] != nil && (call.Name != "require_relative" || path.Dir(candidate) != inner) {
			return script(relative(r.dir(), candidate))
		}
	}
	if plugin, _, _ := strings.Cut(name, "::"); !strings.ContainsAny(plugin, "/.\x00") {
		t.Refuse(call, "the recipe comes from the plugin itamae-plugin-recipe-%s; copy its recipes into the folder, and include them by path", plugin)
	}
	t.Refuse(call, "the recipe is not in the folder that is imported; import the folder that holds both")
	return ""
}

// includedBy evaluates a call of a method that does nothing but build paths and include them.
func (r *repo) includedBy(method string, args []string) (names []string, ok bool) {
	if len(r.methods[method]) != 1 {
		return nil, false
	}
	def, variables := r.methods[method][0].Node.(*syntax.Def), map[string]string{}
	reader := &pathReader{repo: r, file: r.methods[method][0].file, variables: variables}
	for i, param := range def.Params {
		if i < len(args) {
			variables[param.Name], ok = args[i], true
		} else {
			variables[param.Name], ok = reader.read(param.Default)
		}
		if !ok || param.Kind != syntax.Positional {
			return nil, false
		}
	}
	for _, n := range def.Body {
		assignment, _ := n.(*syntax.Assign)
		if call := syntax.Bare(n); call != nil && call.Name == "include_recipe" && len(call.Args) == 1 {
			var name string
			name, ok = reader.read(call.Args[0])
			names = append(names, name)
		} else if assignment == nil || assignment.Operator != "" {
			return nil, false
		} else if v, isVariable := assignment.Target.(*syntax.Variable); isVariable {
			variables[v.Name], ok = reader.read(assignment.Value)
		} else {
			return nil, false
		}
		if !ok {
			return nil, false
		}
	}
	return names, names != nil && len(args) <= len(def.Params)
}

// helpers takes the statements that add methods to every recipe. Those that only include recipes are written out at each call.
func (r recipe) helpers(t *translate.Translator, n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Def:
		args := make([]string, len(n.Params))
		_, includes := r.includedBy(n.Name, args)
		return includes
	case *syntax.Module:
		if n.Parent != nil {
			return false
		}
		r.helpersIn(t, n.Body)
		return true
	case *syntax.Call:
		class, ok := n.Receiver.(*syntax.Constant)
		if !ok || !strings.HasSuffix(class.Name, "Context") {
			return false
		}
		if n.Name == "class_eval" && n.Block != nil {
			r.helpersIn(t, n.Block.Body)
			return true
		}
		first, _ := (&pathReader{repo: r.repo}).readAll(n.Args[:min(1, len(n.Args))]...)
		return n.Name == "include" || n.Name == "send" && strings.Join(first, "") == "include"
	}
	return false
}

func (r recipe) helpersIn(t *translate.Translator, body []syntax.Node) {
	for _, n := range body {
		if !r.helpers(t, n) && !isBare(n, "private") {
			t.Do(t.Contained(n, func() translate.Value {
				return t.Refuse(n, "a helper for all recipes does more than include others; write it with define, or in the recipe that uses it")
			}).Expr)
		}
	}
}
