package itamae

import (
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/tengo"
	"agentd/cmd/internal/importer/translate"
)

// recipe is the Dialect of one recipe.
type recipe struct {
	*repo
	name string
	// params is set inside a definition.
	params *target.Var
}

func script(name string) string { return strings.TrimSuffix(name, ".rb") + ".tengo" }

func (r recipe) dir() string { return path.Dir(r.name) }

func (r recipe) write() []translate.Unported {
	file, options := r.recipes[r.name], translate.Options{Dialect: r}
	if file.Error != nil {
		return r.Script(script(r.name), file, options)
	}
	body, unported := translate.File(file, options)
	r.Write(script(r.name), tengo.Print(r.withOwnNotifications(file.Body, body)))
	return unported
}

// withOwnNotifications makes a recipe or definition deliver its delayed notifications at its end, if it may have any.
// A subscriber's wait for the end of the recipe that holds the resource which changed.
func (r recipe) withOwnNotifications(source []syntax.Node, body []target.Stmt) []target.Stmt {
	delays := false
	syntax.Walk(&syntax.Sequence{Body: source}, func(n syntax.Node) bool {
		call := syntax.Bare(n)
		if call == nil {
			return true
		}
		_, declares := catalog.Resource(catalog.Itamae, call.Name)
		delays = delays || call.Name == "notifies" && isDelayed(call) || declares && (r.subscribed[call.Name] || r.subscribed[""])
		return call.Name != "define"
	})
	if !delays || len(body) == 0 {
		return body
	}
	first := body[0].Notes()
	first.Above = slices.Insert(first.Above, 0, "")
	return slices.Insert(body, 0, target.Stmt(&target.Do{Value: target.Builtin("notify_at_recipe_end")}))
}

func isDelayed(notification *syntax.Call) bool {
	if len(notification.Args) < 3 {
		return true
	}
	timing, _ := syntax.Literal(notification.Args[2])
	return timing != "immediately"
}

// otherType is the type that a notification names, or "" if that is computed.
func otherType(notification *syntax.Call) string {
	if len(notification.Args) > 1 {
		if name, _, found := strings.Cut(leadingText(notification.Args[1]), "["); found {
			return name
		}
	}
	return ""
}

// leadingText is the part of a string before its first interpolation.
func leadingText(n syntax.Node) string {
	if s, ok := n.(*syntax.String); ok && len(s.Parts) > 0 {
		if text, ok := s.Parts[0].(*syntax.Text); ok {
			return text.Value
		}
	}
	return ""
}

// Statement implements translate.Dialect.
func (r recipe) Statement(t *translate.Translator, n syntax.Node) bool {
	if r.setAttributes(t, n) || r.helpers(t, n) || validate(t, n) {
		return true
	}
	call := syntax.Bare(n)
	switch {
	case call == nil || len(call.Args) == 0:
		return false
	case r.include(t, call):
	case t.Defined(call.Name) != nil:
		return false
	case call.Name == "define":
		r.define(t, call)
	case r.declare(t, call):
	case call.Block != nil && len(call.Args) == 1 && r.methods[call.Name] == nil:
		t.Refuse(call, "the type %s comes from a plugin, or from outside the folder; write it with define, or as a custom resource", call.Name)
	default:
		return false
	}
	return true
}

func (r recipe) define(t *translate.Translator, call *syntax.Call) {
	name, literal := syntax.Literal(call.Args[0])
	defaults := &target.Map{}
	if len(call.Args) > 1 {
		if _, plain := literalKeys(call.Args[1]); plain {
			defaults, plain = t.Copied(call.Args[1]).Expr.(*target.Map)
			literal = literal && plain
		} else {
			literal = false
		}
	}
	if !literal || call.Block == nil || len(call.Block.Params) > 0 {
		t.Refuse(call, "a definition's name, parameters or block are computed; write them out")
	}
	syntax.Walk(call.Block, func(n syntax.Node) bool {
		read, ok := n.(*syntax.Call)
		if ok && isBare(read.Receiver, "params") && (read.Name == "action" || strings.HasSuffix(strings.TrimRight(t.File.Source(read), `'"]`), "action")) &&
			!slices.ContainsFunc(defaults.Items, func(item *target.Item) bool { return item.Key == "action" }) {
			defaults.Items = append(defaults.Items, &target.Item{Key: "action", Value: target.Text("run")})
		}
		return true
	})
	r.params = t.NewVar("params")
	var body *target.Func
	t.With(r, func() { body, _ = t.Function(call.Block, translate.Closure{Discard: true}) })
	body.Params, body.Body = []*target.Var{r.params}, r.withOwnNotifications(call.Block.Body, body.Body)
	t.Do(target.Builtin("define", target.Text(name), defaults, body))
}

func isBare(n syntax.Node, name string) bool {
	call := syntax.Bare(n)
	return call != nil && call.Name == name && len(call.Args) == 0
}

// Value implements translate.Dialect.
func (r recipe) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	if text := r.pathValue(t, n); text != nil {
		return translate.Value{Expr: text, Type: translate.Of(translate.String), Fresh: true}, true
	}
	call, ok := n.(*syntax.Call)
	if !ok || call.Block != nil || call.Receiver == nil && t.Defined(call.Name) != nil {
		return translate.Value{}, false
	}
	if v, ok := commandResult(t, call); ok {
		return v, true
	}
	switch logger, _ := call.Receiver.(*syntax.Call); {
	case isBare(call, "params") && r.params != nil:
		return translate.Value{Expr: r.params, Type: translate.Of(translate.Map)}, true
	case call.Receiver == nil && call.Name == "run_command" && len(call.Args) > 0:
		return runCommand(t, call), true
	case logger != nil && logger.Name == "logger" && len(call.Args) == 1:
		if function := map[string]string{"info": "info", "warn": "warn", "error": "warn"}[call.Name]; function != "" {
			return t.Log(function, call.Args[0]), true
		}
	}
	return attributes{repo: r.repo}.Value(t, n)
}

func runCommand(t *translate.Translator, call *syntax.Call) translate.Value {
	shell := target.Builtin("shell", t.Read(call.Args[0]).Expr)
	if len(call.Args) > 1 {
		options := &target.Map{}
		shell.Args = append(shell.Args, options)
		keys, plain := literalKeys(call.Args[1])
		if !plain || len(call.Args) > 2 {
			t.Refuse(call, "the options of run_command are computed; write them out")
		}
		for i, pair := range call.Args[1].(*syntax.Hash).Pairs {
			switch key := keys[i]; {
			case key == "error":
				options.Items = append(options.Items, &target.Item{Key: "check", Value: t.Condition(pair.Value)})
			case key == "cwd" || key == "user" && slices.Contains(keys, "cwd"):
				options.Items = append(options.Items, &target.Item{Key: key, Value: t.Read(pair.Value).Expr})
			case key == "user":
				t.Refuse(call, "run_command starts in the user's home, and shell does not; give cwd too")
			default:
				t.Refuse(call, "run_command's option %s has no translation; see the options of shell", key)
			}
		}
	}
	return translate.Value{Expr: shell, Type: translate.Of(translate.Map)}
}

// commandResult translates the methods of what run_command gives.
func commandResult(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	if start, _ := keyPath(call); call.Receiver == nil || len(call.Args) > 0 || call.Safe || isNode(start) || isBare(start, "params") {
		return translate.Value{}, false
	}
	field := func(name string) target.Expr { return target.Field(t.Read(call.Receiver).Expr, name) }
	switch call.Name {
	case "stdout", "stderr":
		return translate.Value{Expr: field(call.Name), Type: translate.Of(translate.String)}, true
	case "exit_status":
		return translate.Value{Expr: field("status"), Type: translate.Of(translate.Int)}, true
	case "success?":
		return translate.Boolean(target.Op(field("status"), "==", target.Int(0))), true
	case "failure?":
		return translate.Boolean(target.Op(field("status"), "!=", target.Int(0))), true
	}
	return translate.Value{}, false
}
