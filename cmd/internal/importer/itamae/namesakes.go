package itamae

import (
	"maps"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
)

// namesakes describes the declarations of one "type[name]". Of several, itamae finds the first and the agent the last.
type namesakes struct {
	all []namesake
	// several means that there may be more than one resource, and differ that running one may not be like running another.
	several, differ bool
}

// namesake is one declaration: what it sets, and the branch that it is in of each condition around it.
type namesake struct {
	settings string
	branches map[syntax.Node]int
}

// excludes reports whether the two are in different branches of one condition.
func (a namesake) excludes(b namesake) bool {
	for condition, branch := range a.branches {
		if other, shared := b.branches[condition]; shared && other != branch {
			return true
		}
	}
	return false
}

// branchesOf gives the bodies of which a condition runs one, and nil for any other node.
func branchesOf(n syntax.Node) (bodies [][]syntax.Node) {
	switch n := n.(type) {
	case *syntax.If:
		return [][]syntax.Node{n.Then, n.Else}
	case *syntax.Case:
		for _, when := range n.Whens {
			bodies = append(bodies, when.Body)
		}
		return append(bodies, n.Else)
	}
	return nil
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

// surveyNames notes the declarations in top. varying names the values that may differ each time that it runs.
func (r *repo) surveyNames(file *syntax.File, top syntax.Node, varying []string, branches map[syntax.Node]int) {
	syntax.Walk(top, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.Block, *syntax.Def:
			if n != top {
				r.surveyNames(file, n, slices.Concat(varying, []string{"params"}, boundIn(n)), branches)
				return false
			}
		}
		// Code that runs many times may take each branch.
		if bodies := branchesOf(n); bodies != nil && varying == nil {
			for i, body := range bodies {
				inner := map[syntax.Node]int{n: i}
				maps.Copy(inner, branches)
				r.surveyNames(file, &syntax.Sequence{Body: body}, nil, inner)
			}
			return false
		}
		call := syntax.Bare(n)
		if call == nil || len(call.Args) != 1 {
			return true
		}
		_, declares := catalog.Resource(catalog.Itamae, call.Name)
		if declares {
			r.noteDeclaration(file, call, varying, branches)
		}
		return !declares
	})
}

func (r *repo) noteDeclaration(file *syntax.File, call *syntax.Call, varying []string, branches map[syntax.Node]int) {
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
	id, this := call.Name+"["+spelling(file, call.Args[0])+"]", namesake{strings.Join(statements, "\n"), branches}
	known := r.declared[id]
	known.several, known.differ = known.several || repeats, known.differ || repeats && varies
	for _, other := range known.all {
		if !this.excludes(other) {
			known.several, known.differ = true, known.differ || other.settings != this.settings
		}
	}
	known.all = append(known.all, this)
	r.declared[id] = known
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
