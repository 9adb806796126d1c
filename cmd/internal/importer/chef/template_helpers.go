package chef

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
)

// dropHelpers removes each "helpers M" that names the repo's own modules.
func (l *libraries) dropHelpers(call *syntax.Call) {
	if call.Block == nil {
		return
	}
	call.Block.Body = slices.DeleteFunc(call.Block.Body, func(n syntax.Node) bool {
		set := syntax.Bare(n)
		if set == nil || set.Name != "helpers" || set.Block != nil || len(l.named(nil, constantNames(set.Args))) != len(set.Args) {
			return false
		}
		l.inTemplates = append(l.inTemplates, l.named(nil, constantNames(set.Args))...)
		return true
	})
}

// templateHelper finds the method of a name among templates' helpers: the cookbook's own, or else the only one.
func (f *file) templateHelper(name string) *method {
	var found []*method
	for _, m := range f.library.ancestors(f.library.inTemplates, nil) {
		if defined := m.mixed[name]; defined != nil && defined.file.cookbook == f.cookbook {
			return defined
		} else if defined != nil {
			found = append(found, defined)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// readsInstance reports whether a method, or one that it may call in its file, uses an @variable. In a helper, that is the template's.
func (m *method) readsInstance() (found bool) {
	reached, pending := map[string]bool{m.def.Name: true}, []string{m.def.Name}
	for ; len(pending) > 0; pending = pending[1:] {
		syntax.Walk(&syntax.Sequence{Body: m.file.ruby.Body}, func(n syntax.Node) bool {
			def, ok := n.(*syntax.Def)
			if ok && def.Name == pending[0] {
				syntax.Walk(def, func(inner syntax.Node) bool {
					if v, ok := inner.(*syntax.Variable); ok && v.Name[0] == '@' {
						found = true
					} else if call := syntax.Bare(inner); call != nil && !reached[call.Name] {
						reached[call.Name], pending = true, append(pending, call.Name)
					}
					return true
				})
			}
			return !ok
		})
	}
	return found
}
