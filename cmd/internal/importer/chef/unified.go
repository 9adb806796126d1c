package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// effects says what some code does at once, leaving aside its guards, lazy values and ruby_blocks.
type effects uint8

const (
	declaresResource effects = 1 << iota
	usesHost
)

var (
	lateCalls   = strings.Fields("lazy only_if not_if block verify")
	hostCalls   = strings.Fields("shell_out shell_out! system which open sleep raise fail converge_by converge_if_changed run_action")
	pureClasses = strings.Fields("JSON Regexp Base64 Shellwords IPAddr Array Hash String Integer Chef::Log Chef::JSONCompat Gem::Version")
	pathCalls   = strings.Fields("join basename dirname extname")
)

func isLate(n syntax.Node) bool {
	call := syntax.Bare(n)
	return call != nil && call.Block != nil && slices.Contains(lateCalls, call.Name)
}

// effectsOf looks through some code, and through the methods that it calls.
func (u *unit) effectsOf(in *module, code syntax.Node, seen map[*method]bool) (all effects) {
	syntax.Walk(code, func(n syntax.Node) bool {
		all |= u.effectOf(in, n, seen)
		return !isLate(n)
	})
	return all
}

// effectOf leaves aside the nodes inside n.
func (u *unit) effectOf(in *module, n syntax.Node, seen map[*method]bool) effects {
	if s, ok := n.(*syntax.String); ok && s.Quote == syntax.Command {
		return usesHost
	}
	call, ok := n.(*syntax.Call)
	if !ok {
		return 0
	}
	m := u.callee(in, call)
	if m == nil {
		_, m = u.library.ofObject(call)
	}
	class, onClass := call.Receiver.(*syntax.Constant)
	switch {
	case u.declares(call) || call.Receiver == nil && (call.Name == "include_recipe" || u.library.definitions[call.Name] != nil):
		return declaresResource
	case m != nil && !seen[m]:
		seen[m] = true
		return u.effectsOf(m.module, m.def, seen)
	case m != nil:
	case u.otherAction(call) != "":
		return declaresResource | usesHost
	case call.Receiver == nil && slices.Contains(hostCalls, call.Name),
		onClass && !slices.Contains(pureClasses, class.Name) && !slices.Contains(pathCalls, call.Name):
		return usesHost
	}
	return 0
}

// order follows an action without unified_mode. Chef runs all its Ruby before its first resource acts, and here each
// resource acts as it is declared. The two agree unless later Ruby and an earlier resource can see each other.
type order struct {
	*unit
	declared bool
	// shared holds the variables that the guards, lazy values and blocks so far mention, with "node" for the node.
	// It is true for those that they may change.
	shared map[string]bool
}

const notUnified = "without unified_mode, Chef runs this before the action's earlier resources act, and here it runs after them; " +
	"move it above them, or check that the order does not matter"

func (u *unit) checkOrder(action *syntax.Block) {
	syntax.Walk(&syntax.Sequence{Body: action.Body}, (&order{unit: u, shared: map[string]bool{}}).visit)
}

// nameAt names the variable at the start of a chain of calls.
func nameAt(n syntax.Node) string {
	for {
		if v, ok := n.(*syntax.Variable); ok {
			return v.Name
		}
		call, ok := n.(*syntax.Call)
		if !ok {
			return ""
		} else if isNode(call) {
			return "node"
		}
		n = call.Receiver
	}
}

// changedBy names the variable that n assigns to, or changes in place.
func changedBy(n syntax.Node) string {
	if assignment, ok := n.(*syntax.Assign); ok {
		return nameAt(assignment.Target)
	} else if call, ok := n.(*syntax.Call); ok && translate.ChangesReceiver(call.Name) {
		return nameAt(call.Receiver)
	}
	return ""
}

func (o *order) visit(n syntax.Node) bool {
	if isLate(n) {
		syntax.Walk(n, func(inner syntax.Node) bool {
			o.shared[nameAt(inner)] = o.shared[nameAt(inner)]
			o.shared[changedBy(inner)] = true
			return true
		})
		delete(o.shared, "")
		return false
	}
	call, isCall := n.(*syntax.Call)
	if isCall && o.declares(call) {
		// Its name and properties are worked out before it is declared.
		if syntax.Walk(call.Args[0], o.visit); call.Block != nil {
			syntax.Walk(call.Block, o.visit)
		}
		o.declared = true
		return false
	}
	does := o.effectOf(nil, n, map[*method]bool{})
	_, seen := o.shared[changedBy(n)]
	// A template reads the node when it acts.
	if does == declaresResource|usesHost || o.declared && (does&usesHost != 0 || seen || changedBy(n) == "node" || o.shared[nameAt(n)]) {
		o.refused[n] = notUnified
	}
	o.declared = o.declared || does&declaresResource != 0
	if isCall && call.Block != nil && call.Receiver != nil {
		// A loop's second turn follows its first.
		syntax.Walk(call.Receiver, o.visit)
		syntax.Walk(call.Block, o.visit)
		syntax.Walk(call.Block, o.visit)
		return false
	} else if loop, ok := n.(*syntax.While); ok {
		syntax.Walk(&syntax.Sequence{Body: loop.Body}, o.visit)
	}
	return true
}
