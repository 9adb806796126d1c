package chef

import (
	"embed"
	"slices"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

//go:embed support
var supportLibraries embed.FS

// support names a member of a library of the cookbook "imported", and adds that library to the result.
// A library runs once, so all recipes share its values.
func (r *repo) support(library, member string) target.Expr {
	text, _ := supportLibraries.ReadFile("support/" + library + ".tengo") // it is embedded
	r.Write("cookbooks/imported/libraries/"+library+".tengo", string(text))
	return target.Field(&target.Module{Path: "imported/" + library}, member)
}

func readsCachePath(n syntax.Node) bool {
	root, keys := indexes(n)
	class, ok := root.(*syntax.Constant)
	return ok && class.Name == "Chef::Config" && slices.Equal(literalKeys(keys), []string{"file_cache_path"})
}

func usesCachePath(n syntax.Node) (found bool) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		found = found || readsCachePath(inner)
		return !found
	})
	return found
}

// findCacheUsers marks the statements before which the cache folder is declared, since Chef makes it by itself:
// the first that names it in a recipe or an action, or a recipe's first if its cookbook's attributes name it.
func (f *file) findCacheUsers() {
	mark := func(body []syntax.Node) {
		if i := slices.IndexFunc(body, usesCachePath); i >= 0 {
			f.needsCache[body[i]] = true
		}
	}
	switch {
	case f.kind == project.Resource:
		for _, statement := range f.ruby.Body {
			if call := syntax.Bare(statement); call != nil && call.Name == "action" && call.Block != nil {
				mark(call.Block.Body)
			}
		}
	case f.kind != project.Recipe || len(f.ruby.Body) == 0:
	case slices.ContainsFunc(f.files, func(other *file) bool {
		return other.cookbook == f.cookbook && other.kind == project.Attributes && slices.ContainsFunc(other.ruby.Body, usesCachePath)
	}):
		f.needsCache[f.ruby.Body[0]] = true
	default:
		mark(f.ruby.Body)
	}
}
