package chef

import (
	"slices"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
)

// givenNode names the variable that stands for self in a method that takes its node. No Ruby can spell it.
const givenNode = "<node>"

// onOtherNode finds the method of Chef::Node's mixins that a call means, if its receiver may be a search's result.
func (l *libraries) onOtherNode(call *syntax.Call) *method {
	switch call.Receiver.(type) {
	case *syntax.Variable, *syntax.Call:
		ofResource := isCallOf(call.Receiver, "new_resource") || isCallOf(call.Receiver, "current_resource")
		if m := l.mixedIn(l.inNode, call.Name); m != nil && !ofResource && !isNode(call.Receiver) && !call.Safe && !isTaken(call.Name) && l.owners(call.Name) == nil {
			return m
		}
	}
	return nil
}

// passNodes makes each method that is called on another node take its node, along with the methods that it calls.
func (l *libraries) passNodes(files []*file) {
	var wanted []*method
	for _, f := range files {
		if f.ruby == nil {
			continue
		}
		eachCall(f.ruby.Body, func(call *syntax.Call) {
			var reached []*method
			if m := l.onOtherNode(call); m != nil && l.onlyReadsAttributes(m, &reached) {
				wanted = append(wanted, reached...)
			}
		})
	}
	for _, m := range wanted {
		m.takesNode = true
		eachCall(m.def.Body, func(call *syntax.Call) {
			if isNode(call.Receiver) || call.Receiver == nil && l.mixedIn(l.inNode, call.Name) != nil {
				call.Receiver = &syntax.Variable{Span: call.Span, Name: givenNode}
			}
		})
	}
}

// onlyReadsAttributes reports whether a method uses its node only in ways that a search's result answers too. It lists the methods that it reaches.
func (l *libraries) onlyReadsAttributes(m *method, reached *[]*method) bool {
	if slices.Contains(*reached, m) {
		return true
	}
	*reached = append(*reached, m)
	plain := !isTaken(m.def.Name) && l.owners(m.def.Name) == nil
	eachCall(m.def.Body, func(call *syntax.Call) {
		switch other := l.mixedIn(l.inNode, call.Name); {
		case call.Receiver != nil && !isNode(call.Receiver), isNode(call):
		case other != nil:
			plain = plain && l.onlyReadsAttributes(other, reached)
		case call.Receiver == nil:
			// Any other helper, such as platform?, would ask this host.
			plain = plain && slices.Contains([]string{"Array", "Integer", "Float", "String", "format", "raise"}, call.Name)
		default:
			key, literal := firstLiteral(call)
			_, ofRun := catalog.RunField(catalog.Chef, key)
			plain = plain && call.Name == "[]" && literal && !ofRun
		}
	})
	return plain
}
