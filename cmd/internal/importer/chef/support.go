package chef

import (
	"embed"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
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

const certificateType = "openssl_x509_certificate"

// certificate adds a custom resource to the result that stands in for Chef's own. Its other properties, as for a CA, are unported.
func (r *repo) certificate() *catalog.Type {
	text, _ := supportLibraries.ReadFile("support/" + certificateType + ".tengo") // it is embedded
	r.Write("cookbooks/imported/resources/"+certificateType+".tengo", string(text))
	properties := map[string]string{}
	for _, name := range strings.Fields("path owner group mode expire country state city org org_unit common_name email extensions " +
		"subject_alt_name key_file key_type key_length key_curve") {
		properties[name] = name
	}
	return catalog.Custom(catalog.Chef, certificateType, properties, []string{"create"})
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
