package itamae

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
)

// namesakes describes the declarations of one "type[name]". Of several, itamae finds the first and the agent the last.
type namesakes struct {
	// settings is what the first of them sets.
	settings string
	// several means that there may be more than one resource, and differ that running one may not be like running another.
	several, differ bool
}

// spelling gives a name with each computed part as it is written, so that two uses of one expression match.
func spelling(file *syntax.File, n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Text:
		return n.Value
	case *syntax.Sequence:
		if len(n.Body) == 1 {
			return spelling(file, n.Body[0])
		}
	case *syntax.String:
		var whole strings.Builder
		for _, part := range n.Parts {
			whole.WriteString(spelling(file, part))
		}
		return whole.String()
	}
	return hole + file.Source(n) + hole
}

// surveyNames notes the declarations in n. varying names the values that may differ each time that n runs.
func (r *repo) surveyNames(file *syntax.File, top syntax.Node, varying []string) {
	syntax.Walk(top, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.Block, *syntax.Def:
			if n != top {
				r.surveyNames(file, n, slices.Concat(varying, []string{"params"}, boundIn(n)))
				return false
			}
		}
		call := syntax.Bare(n)
		if call == nil || len(call.Args) != 1 {
			return true
		}
		_, declares := catalog.Resource(catalog.Itamae, call.Name)
		if declares {
			r.noteDeclaration(file, call, varying)
		}
		return !declares
	})
}

func (r *repo) noteDeclaration(file *syntax.File, call *syntax.Call, varying []string) {
	repeats, varies := len(varying) > 0 && !mentions(call.Args[0], varying), false
	var statements []string
	if call.Block != nil {
		for _, n := range call.Block.Body {
			// These say when a resource runs, and not what it does when it is notified.
			if set := syntax.Bare(n); set == nil || set.Name != "action" && set.Name != "subscribes" {
				statements = append(statements, strings.Join(strings.Fields(file.Source(n)), " "))
				varies = varies || mentions(n, varying)
			}
		}
	}
	id, settings := call.Name+"["+spelling(file, call.Args[0])+"]", strings.Join(statements, "\n")
	all, seen := r.declared[id]
	if !seen {
		all.settings = settings
	}
	all.several = seen || repeats
	all.differ = all.differ || all.settings != settings || repeats && varies
	r.declared[id] = all
}

// boundIn names the parameters of n, and the variables that it assigns.
func boundIn(n syntax.Node) (names []string) {
	syntax.Walk(n, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Param:
			names = append(names, n.Name)
		case *syntax.Assign:
			syntax.Walk(n.Target, func(place syntax.Node) bool {
				if v, ok := place.(*syntax.Variable); ok {
					names = append(names, v.Name)
				}
				return true
			})
		}
		return true
	})
	return names
}

func mentions(n syntax.Node, names []string) (found bool) {
	syntax.Walk(n, func(n syntax.Node) bool {
		v, isVariable := n.(*syntax.Variable)
		call := syntax.Bare(n)
		found = found || isVariable && slices.Contains(names, v.Name) || call != nil && len(call.Args) == 0 && slices.Contains(names, call.Name)
		return !found
	})
	return found
}

// isAmbiguous reports whether it matters which resource of its name a notification finds.
// For a subscription it always does, since only one of two like resources changes.
func (d declaration) isAmbiguous(notification *syntax.Call) bool {
	if len(notification.Args) < 2 {
		return false
	}
	others := d.declared[spelling(d.t.File, notification.Args[1])]
	return others.differ || others.several && notification.Name == "subscribes"
}
