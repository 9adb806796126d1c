package chef

import (
	"strings"

	"agentd/cmd/internal/importer/syntax"
)

// simplifyDigests makes a string of each variable that holds a new Digest, if it is only fed and then asked for its hexdigest.
func simplifyDigests(body []syntax.Node) {
	for i, statement := range body {
		assignment, ok := statement.(*syntax.Assign)
		if !ok || assignment.Operator != "" {
			continue
		}
		variable, isVariable := assignment.Target.(*syntax.Variable)
		made, isCall := assignment.Value.(*syntax.Call)
		if !isVariable || !isCall || made.Name != "new" || len(made.Args) > 0 {
			continue
		}
		class, ok := made.Receiver.(*syntax.Constant)
		if !ok || !strings.HasPrefix(class.Name, "Digest::") {
			continue
		}
		uses, only := digestUses(body[i+1:], variable.Name)
		if !only {
			continue
		}
		assignment.Value = quote(made.Span)
		for _, use := range uses {
			if use.Name == "hexdigest" {
				use.Receiver, use.Args = class, []syntax.Node{use.Receiver}
			} else {
				use.Name = "<<"
			}
		}
	}
}

// digestUses also reports whether the variable is used in no other way.
func digestUses(body []syntax.Node, name string) (uses []*syntax.Call, only bool) {
	mentioned := 0
	syntax.Walk(&syntax.Sequence{Body: body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Variable:
			if n.Name == name {
				mentioned++
			}
		case *syntax.Call:
			v, ok := n.Receiver.(*syntax.Variable)
			if ok && v.Name == name && (n.Name == "hexdigest" && len(n.Args) == 0 || (n.Name == "update" || n.Name == "<<") && len(n.Args) == 1) {
				uses = append(uses, n)
			}
		}
		return true
	})
	return uses, len(uses) == mentioned
}
