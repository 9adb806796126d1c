package erb

import (
	"slices"
	"strings"
	"unicode"

	"agentd/cmd/internal/importer/jinja"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// dialect is the translate.Dialect of a template.
type dialect struct {
	*Template
	Options
	// passing is the call that is being handed back to the translator.
	passing syntax.Node
}

// chefVariables are those that Chef gives to every template.
var chefVariables = strings.Fields("node cookbook_name recipe_name recipe_line_string recipe_path recipe_line template_name template_path template_finder")

// byCharacter are the methods whose result depends on whether a string is text or bytes.
var byCharacter = strings.Fields(`== != [] size length chars each_char slice reverse ljust rjust center upcase downcase capitalize swapcase
	include? start_with? end_with? index split sub gsub tr inspect`)

func isNonASCII(n syntax.Node) bool {
	s, ok := n.(*syntax.String)
	return ok && slices.ContainsFunc(s.Parts, func(part syntax.Node) bool {
		text, ok := part.(*syntax.Text)
		return ok && strings.ContainsFunc(text.Value, func(r rune) bool { return r > unicode.MaxASCII })
	})
}

// Statement implements translate.Dialect.
func (d *dialect) Statement(t *translate.Translator, n syntax.Node) bool {
	call := syntax.Bare(n)
	if call == nil || len(call.Args) != 1 {
		return false
	}
	number, numbered := call.Args[0].(*syntax.Int)
	switch numbered = numbered && number.Value >= 0 && int(number.Value) < len(d.texts); {
	case call.Name == textCall && numbered:
		t.Emit(&target.Write{Value: target.Text(d.texts[number.Value])})
	case call.Name == noteCall && numbered:
		t.Emit(&target.Remark{Layout: target.Layout{Above: []string{"#" + d.texts[number.Value]}}})
	case call.Name == printCall:
		t.Emit(&target.Write{Value: t.Shown(call, t.Read(call.Args[0]))})
	case call.Name == escapedCall:
		t.Emit(&target.Write{Value: target.Ruby("escape_xml", t.Shown(call, t.Read(call.Args[0])))})
	case call.Name == debugCall:
		t.Refuse(call, "<%%=== writes to the log, and not to the file; remove the tag")
	default:
		return false
	}
	return true
}

// Value implements translate.Dialect. It checks each call as it is made, so that a condition can be unported without its branches.
func (d *dialect) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	if v, ok := n.(*syntax.Variable); ok && strings.HasPrefix(v.Name, "@") && !strings.HasPrefix(v.Name, "@@") {
		return d.variable(t, v), true
	}
	call, ok := n.(*syntax.Call)
	if !ok || d.passing == n {
		d.passing = nil
		if d.Dialect == nil {
			return translate.Value{}, false
		}
		return d.Dialect.Value(t, n)
	}
	v, ok := d.ownCall(t, call)
	if !ok {
		d.passing = n
		v = t.Read(n)
	}
	if err := jinja.CheckExpr(v.Expr); err != nil {
		t.Refuse(n, "%v", err)
	}
	return v, true
}

func (d *dialect) variable(t *translate.Translator, n *syntax.Variable) translate.Value {
	name := n.Name[1:]
	if d.engine == Erubis && slices.Contains(chefVariables, name) || d.engine == ERB && name == "resource" {
		t.Refuse(n, "%s is the tool's own variable; pass what is needed in variables", n.Name)
	}
	if !jinja.IsFree(name) {
		return translate.Value{Expr: target.Ruby("variable", target.Text(name)), Type: translate.Of(translate.Any)}
	}
	given := &target.Global{Name: name}
	if typ, known := d.Variables[name]; known {
		return translate.Value{Expr: given, Type: typ}
	}
	return translate.Value{Expr: jinja.Optional(given), Strict: given, Type: translate.Of(translate.Any)}
}

func (d *dialect) ownCall(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	switch {
	case d.engine == Erubis && slices.Contains(byCharacter, call.Name) && slices.ContainsFunc(append([]syntax.Node{call.Receiver}, call.Args...), isNonASCII):
		t.Refuse(call, "Chef takes a non-ASCII string in a template's code as bytes, which equal no text; pass the string in variables")
	case call.Receiver != nil:
	case call.Name == textCall || call.Name == printCall || call.Name == noteCall:
		t.Refuse(call, "the template prints where a value is needed; move the text out of the expression")
	case call.Name == "defined?" && len(call.Args) == 1:
		if v, ok := call.Args[0].(*syntax.Variable); ok && strings.HasPrefix(v.Name, "@") && jinja.IsFree(v.Name[1:]) {
			test := jinja.Defined(&target.Global{Name: v.Name[1:]})
			answer := &target.Choice{Condition: test, Then: target.Text("instance-variable"), Else: target.Null()}
			return translate.Value{Expr: answer, Test: test, Type: translate.Of(translate.String | translate.Nil)}, true
		}
	case call.Name == "render" && d.engine == Erubis && (len(call.Args) == 1 || len(call.Args) == 2):
		return render(t, call), true
	}
	return translate.Value{}, false
}

// render translates a partial. It sees the variables that it is given, or else those of its caller.
func render(t *translate.Translator, call *syntax.Call) translate.Value {
	partial := target.Ruby("render", Source(t.Read(call.Args[0]).Expr))
	for _, arg := range call.Args[1:] {
		options, ok := arg.(*syntax.Hash)
		if !ok || len(options.Pairs) != 1 || !isSymbol(options.Pairs[0].Key, "variables") {
			t.Refuse(call, "render has an option other than variables; put the partial in this cookbook, and give it only variables")
		}
		variables := options.Pairs[0].Value
		if hash, ok := variables.(*syntax.Hash); ok {
			// Every template sees node here.
			hash.Pairs = slices.DeleteFunc(hash.Pairs, func(pair *syntax.Pair) bool {
				return isSymbol(pair.Key, "node") && strings.TrimPrefix(strings.TrimSuffix(t.File.Source(pair.Value), ":"), "@") == "node"
			})
		}
		v := t.Value(variables)
		t.Release(v.Type)
		partial.Args = append(partial.Args, v.Expr)
	}
	return translate.Value{Expr: partial, Type: translate.Of(translate.String), Fresh: true}
}

func isSymbol(n syntax.Node, name string) bool {
	symbol, ok := n.(*syntax.String)
	text, _ := syntax.Literal(n)
	return ok && symbol.Quote == syntax.Symbol && text == name
}
