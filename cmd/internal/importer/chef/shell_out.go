package chef

import (
	"cmp"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// shellOut translates shell_out, and shell_out!, for which a failure is an error.
func shellOut(t *translate.Translator, call *syntax.Call) translate.Value {
	words, options := call.Args, &target.Map{}
	add := func(key string, v target.Expr) {
		options.Items = append(options.Items, &target.Item{Key: key, Value: v})
	}
	if call.Name == "shell_out" {
		add("check", &target.Literal{Value: false})
	}
	// Chef sets the locale, so that a command's output can be parsed.
	var environment target.Expr = &target.Map{Items: []*target.Item{{Key: "LC_ALL", Value: target.Text("C.UTF-8")}}}
	var own target.Expr
	if hash, ok := words[len(words)-1].(*syntax.Hash); ok && len(words) > 1 {
		words = words[:len(words)-1]
		for _, pair := range hash.Pairs {
			switch name, _ := syntax.Literal(pair.Key); {
			case name == "env" || name == "environment":
				own = t.Read(pair.Value).Expr
			case name == "default_env" && isWord(pair.Value, "false"):
				environment = nil
			case name == "user":
				add(name, t.Read(pair.Value).Expr)
				add("login", &target.Literal{Value: false})
			case slices.Contains(strings.Fields("cwd group input timeout"), name), name == "returns" && call.Name == "shell_out!":
				add(name, t.Read(pair.Value).Expr)
			default:
				t.Refuse(pair, "the command has an option that shell lacks; see the options of shell for another way")
			}
		}
	}
	if own != nil && environment != nil {
		own = target.Ruby("merge", environment, own)
	}
	if environment = cmp.Or(own, environment); environment != nil {
		add("environment", environment)
	}
	var command target.Expr
	if _, splat := words[0].(*syntax.Splat); len(words) == 1 && !splat {
		command = t.Read(words[0]).Expr
	} else if list := t.List(call, words); list.Type.Item().Is(translate.Text) {
		command = list.Expr
	} else {
		// Chef flattens the words, drops each nil, and makes text of the rest.
		word := t.NewVar("word")
		asText := &target.Func{Params: []*target.Var{word}, Body: []target.Stmt{&target.Return{Value: target.Ruby("to_s", word)}}}
		command = target.Helper("list", "map", target.Helper("list", "compact", target.Helper("list", "flatten", list.Expr)), asText)
	}
	return translate.Value{Expr: target.Builtin("shell", command, options), Type: translate.Of(translate.Map)}
}

// commandResult translates a method of what shell_out gives. No other value here has methods of these names.
func commandResult(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	if _, onClass := call.Receiver.(*syntax.Constant); onClass || len(call.Args) > 0 || call.Safe {
		return translate.Value{}, false
	}
	receiver := call.Receiver
	if inner, ok := receiver.(*syntax.Call); ok && inner.Name == "status" && inner.Receiver != nil && (call.Name == "success?" || call.Name == "exitstatus") {
		receiver = inner.Receiver
	} else if call.Name == "success?" {
		return translate.Value{}, false
	}
	switch call.Name {
	case "stdout", "stderr":
		return translate.Value{Expr: target.Field(t.Read(receiver).Expr, call.Name), Type: translate.Of(translate.String), Fresh: true}, true
	case "exitstatus":
		return translate.Value{Expr: target.Field(t.Read(receiver).Expr, "status"), Type: translate.Of(translate.Int)}, true
	case "success?", "error?":
		operator := map[string]string{"success?": "==", "error?": "!="}[call.Name]
		return translate.Boolean(target.Op(target.Field(t.Read(receiver).Expr, "status"), operator, target.Int(0))), true
	}
	return translate.Value{}, false
}

// asShellOut gives the call of shell_out that runs what Mixlib::ShellOut.new makes, or nil for any other node.
func asShellOut(n syntax.Node) *syntax.Call {
	made, ok := n.(*syntax.Call)
	if !ok || made.Name != "new" || len(made.Args) == 0 {
		return nil
	}
	if class, ok := made.Receiver.(*syntax.Constant); !ok || strings.TrimPrefix(class.Name, "::") != "Mixlib::ShellOut" {
		return nil
	}
	at, words := made.Span, slices.Clone(made.Args)
	options := &syntax.Hash{Span: at, Bare: true}
	if given, ok := words[len(words)-1].(*syntax.Hash); ok {
		words, options.Pairs = words[:len(words)-1], slices.Clone(given.Pairs)
	} else if _, isText := words[len(words)-1].(*syntax.String); len(words) > 1 && !isText {
		// The last argument may hold options.
		return nil
	}
	options.Pairs = append(options.Pairs, &syntax.Pair{Span: at, Key: quote(at, "default_env"), Value: &syntax.Word{Span: at, Name: "false"}})
	return bare(at, "shell_out", append(words, options)...)
}

// simplifyCommands turns a Mixlib::ShellOut that the next statement runs into shell_out, and a later error! into a raise.
func simplifyCommands(body []syntax.Node) []syntax.Node {
	for i := 0; i < len(body); i++ {
		assignment, ok := body[i].(*syntax.Assign)
		if !ok || assignment.Operator != "" {
			continue
		}
		variable, ok := assignment.Target.(*syntax.Variable)
		if !ok {
			continue
		}
		sends := func(n syntax.Node, name string) bool {
			call, ok := n.(*syntax.Call)
			if !ok || call.Name != name || len(call.Args) > 0 {
				return false
			}
			receiver, ok := call.Receiver.(*syntax.Variable)
			return ok && receiver.Name == variable.Name
		}
		if run := asShellOut(assignment.Value); run != nil && i+1 < len(body) && sends(body[i+1], "run_command") {
			assignment.Value, body = run, slices.Delete(body, i+1, i+2)
		}
		if run, ok := assignment.Value.(*syntax.Call); !ok || run.Name != "shell_out" && run.Name != "run_command" {
			continue
		}
		for j := i + 1; j < len(body); j++ {
			if check, _ := body[j].(*syntax.Call); sends(body[j], "error!") {
				ask := func(name string) syntax.Node {
					return &syntax.Call{Span: check.Span, Receiver: check.Receiver, Name: name}
				}
				message := quote(check.Span, "the command exited with ", ask("exitstatus"), ": ", ask("stderr"))
				body[j] = &syntax.If{Span: check.Span, Condition: ask("error?"), Then: []syntax.Node{bare(check.Span, "raise", message)}}
			}
		}
	}
	return body
}
