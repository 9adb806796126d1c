package chef

import (
	"fmt"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
)

// simplify rewrites Chef's idioms, in place, as plainer Ruby that means the same.
func (f *file) simplify() {
	f.ruby.Body = simplifyStatements(f.ruby.Body)
	simplifyDigests(f.ruby.Body)
	simplifyPairs(f.ruby.Body)
	syntax.Walk(&syntax.Sequence{Body: f.ruby.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.If:
			n.Then, n.Else = simplifyStatements(n.Then), simplifyStatements(n.Else)
		case *syntax.Def:
			simplifyDigests(n.Body)
			n.Body = simplifyCommands(n.Body)
		case *syntax.When:
			n.Body = simplifyStatements(n.Body)
		case *syntax.Block:
			n.Body = simplifyStatements(n.Body)
		case *syntax.Call:
			f.simplifyCall(n)
		}
		return true
	})
	f.findCacheUsers()
}

func simplifyStatements(body []syntax.Node) []syntax.Node { return simplifyCommands(runActions(body)) }

func (f *file) simplifyCall(call *syntax.Call) {
	class, _ := call.Receiver.(*syntax.Constant)
	_, builtin := catalog.Resource(catalog.Chef, call.Name)
	switch {
	case class != nil && class.Name == "Chef::DelayedEvaluator" && call.Name == "new":
		call.Receiver, call.Name = nil, "lazy"
	case call.Name == "run_command" && asShellOut(call.Receiver) != nil:
		*call = *bare(call.Span, "shell_out", asShellOut(call.Receiver).Args...)
	case call.Receiver != nil:
	case call.Name == "search" && call.Block != nil && len(call.Args) > 0:
		*call = syntax.Call{Span: call.Span, Receiver: bare(call.Span, "search", call.Args...), Name: "each", Block: call.Block}
	case (call.Name == "notifies" || call.Name == "subscribes") && len(call.Args) > 1:
		call.Args[1] = resourceID(call.Args[1])
	case (call.Name == "apt_update" || call.Name == "build_essential") && len(call.Args) == 0:
		call.Args = []syntax.Node{quote(call.Span, call.Name)}
	case builtin && len(call.Args) == 1:
		f.platformSources(call)
		if call.Block != nil {
			guardOptions(call)
			f.propertyReads(call)
		}
	}
}

func bare(at syntax.Span, name string, args ...syntax.Node) *syntax.Call {
	return &syntax.Call{Span: at, Name: name, Args: args}
}

// quote joins strings and expressions.
func quote(at syntax.Span, parts ...any) *syntax.String {
	s := &syntax.String{Span: at, Quote: syntax.Plain}
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			s.Parts = append(s.Parts, &syntax.Text{Span: at, Value: part})
		case syntax.Node:
			s.Parts = append(s.Parts, part)
		}
	}
	return s
}

// resourceID turns resources(service: "web") into "service[web]".
func resourceID(n syntax.Node) syntax.Node {
	call := syntax.Bare(n)
	if call == nil || call.Name != "resources" || len(call.Args) != 1 {
		return n
	}
	hash, ok := call.Args[0].(*syntax.Hash)
	if !ok {
		return call.Args[0]
	}
	if len(hash.Pairs) == 1 {
		_, single := hash.Pairs[0].Value.(*syntax.String)
		if typeName, literal := syntax.Literal(hash.Pairs[0].Key); literal && single {
			return quote(call.Span, typeName+"[", hash.Pairs[0].Value, "]")
		}
	}
	return n
}

// calls finds the calls without a receiver, at any depth, that have one of the names.
func calls(n syntax.Node, names ...string) (found []*syntax.Call) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		if call := syntax.Bare(inner); call != nil && slices.Contains(names, call.Name) {
			found = append(found, call)
		}
		return true
	})
	return found
}

// setters finds the calls in a declaration's block that set one of the properties.
func setters(declared *syntax.Call, names ...string) []*syntax.Call {
	if declared.Block == nil {
		return nil
	}
	return slices.DeleteFunc(calls(declared.Block, names...), func(call *syntax.Call) bool { return len(call.Args) == 0 })
}

// runActions turns a declaration that does nothing, with a run_action right after it, into one with compile_time.
func runActions(body []syntax.Node) []syntax.Node {
	for i := 0; i < len(body); i++ {
		run, ok := body[i].(*syntax.Call)
		if !ok || run.Name != "run_action" || len(run.Args) != 1 {
			continue
		}
		if atCompileTime(run.Receiver, run.Args[0]) {
			body[i] = run.Receiver
		} else if v, ok := run.Receiver.(*syntax.Variable); ok && i > 0 && !mentions(body[i+1:], v.Name) {
			if before, ok := body[i-1].(*syntax.Assign); ok && mentions([]syntax.Node{before.Target}, v.Name) && atCompileTime(before.Value, run.Args[0]) {
				body = slices.Replace(body, i-1, i+1, before.Value)
				i--
			}
		}
	}
	return body
}

func mentions(body []syntax.Node, variable string) (found bool) {
	syntax.Walk(&syntax.Sequence{Body: body}, func(n syntax.Node) bool {
		v, ok := n.(*syntax.Variable)
		found = found || ok && v.Name == variable
		return !found
	})
	return found
}

// atCompileTime leaves alone a resource that notifies, since run_action sends no notification.
func atCompileTime(n, action syntax.Node) bool {
	declared := syntax.Bare(n)
	if declared == nil || setters(declared, "notifies") != nil {
		return false
	}
	actions := setters(declared, "action")
	if len(actions) != 1 || !slices.Contains(declared.Block.Body, syntax.Node(actions[0])) {
		return false
	}
	if name, _ := syntax.Literal(actions[0].Args[0]); name != "nothing" {
		return false
	}
	actions[0].Args[0] = action
	declared.Block.Body = append(declared.Block.Body, bare(endOf(declared), "compile_time", &syntax.Word{Span: endOf(declared), Name: "true"}))
	return true
}

// endOf is the place of a node that is added at the end of n.
func endOf(n syntax.Node) syntax.Span {
	at := n.At()
	return syntax.Span{Line: at.EndLine, EndLine: at.EndLine, Start: at.End, End: at.End}
}

// keep puts a value in a variable of the block, before one of its statements, so that it is evaluated only then.
func keep(block *syntax.Block, before syntax.Node, name string, value syntax.Node) syntax.Node {
	if _, literal := syntax.Literal(value); literal {
		return value
	}
	at := endOf(before)
	at.Line = before.At().Line
	variable := &syntax.Variable{Span: at, Name: name}
	block.Body = slices.Insert(block.Body, slices.Index(block.Body, before), syntax.Node(&syntax.Assign{Span: at, Target: variable, Value: value}))
	return variable
}

// guardOptions turns a command with options into a block. A guard of execute would also inherit its settings.
func guardOptions(declared *syntax.Call) {
	if declared.Name == "execute" && setters(declared, "user", "group", "cwd", "environment", "env", "umask") != nil {
		return
	}
	for _, statement := range slices.Clone(declared.Block.Body) {
		guard := syntax.Bare(statement)
		if guard == nil || guard.Name != "only_if" && guard.Name != "not_if" || len(guard.Args) != 2 {
			continue
		}
		options, ok := guard.Args[1].(*syntax.Hash)
		if !ok {
			continue
		}
		at := guard.Span
		for _, pair := range options.Pairs {
			key, _ := syntax.Literal(pair.Key)
			pair.Value = keep(declared.Block, guard, fmt.Sprint("guard_", key, guard.Line), pair.Value)
		}
		options.Pairs = append(options.Pairs, &syntax.Pair{Span: at, Key: quote(at, "default_env"), Value: &syntax.Word{Span: at, Name: "false"}})
		run := bare(at, "shell_out", keep(declared.Block, guard, fmt.Sprint("guard", guard.Line), guard.Args[0]), options)
		status := &syntax.Call{Span: at, Receiver: run, Name: "status"}
		guard.Args, guard.Block = nil, &syntax.Block{Span: at, Body: []syntax.Node{&syntax.Call{Span: at, Receiver: status, Name: "success?"}}}
	}
}

// propertyReads finds what name, or a property that the block has set once, stands for in the lines below.
func (f *file) propertyReads(declared *syntax.Call) {
	block := declared.Block
	_, isString := declared.Args[0].(*syntax.String)
	for _, name := range strings.Fields("name path source owner user group cwd command destination to home") {
		reads := slices.DeleteFunc(calls(block, name), func(call *syntax.Call) bool { return len(call.Args) > 0 || call.Block != nil })
		set := setters(declared, name)
		isFile := slices.Contains(strings.Fields("file template cookbook_file remote_file directory remote_directory"), declared.Name)
		var value syntax.Node
		switch {
		case len(reads) == 0:
			continue
		case len(set) == 0 && (name == "name" || name == "path" && isFile) && isString:
			value = keep(block, block.Body[0], "own_"+name, declared.Args[0])
		case len(set) == 1 && slices.Contains(block.Body, syntax.Node(set[0])) && set[0].End <= reads[0].Start &&
			calls(set[0], "lazy") == nil && (name != "source" || declared.Name != "remote_file" && declared.Name != "template"):
			value = keep(block, set[0], "own_"+name, set[0].Args[0])
			set[0].Args[0] = value
		default:
			continue
		}
		for _, read := range reads {
			f.standsFor[read] = value
		}
	}
}
