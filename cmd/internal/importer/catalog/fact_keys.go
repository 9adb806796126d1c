package catalog

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// Keys returns the path by which a script reads the fact, or refuses n if it cannot. Each AnyKey takes the next of
// the computed keys in asked, which it may alter.
func (f Fact) Keys(t *translate.Translator, n syntax.Node, asked []target.Expr) (path []target.Expr) {
	if f.Unported != "" {
		t.Refuse(n, "%s", f.Unported)
	}
	if f.Partial {
		t.Refuse(n, "the fact has fewer keys here; read the one that is needed")
	}
	computed := slices.DeleteFunc(asked, func(key target.Expr) bool { _, literal := target.TextOf(key); return literal })
	for _, name := range f.Path {
		key := target.Text(name)
		if name == AnyKey && len(computed) > 0 {
			key, computed = computed[0], computed[1:]
		}
		path = append(path, key)
	}
	return path
}
