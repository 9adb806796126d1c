package translate

import (
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// isSpelledAs tests for Symbol or String where a value may be either. Only the list of its symbols can tell them apart.
func (t *Translator) isSpelledAs(kind Kind, class, subject syntax.Node, v Value) target.Expr {
	var symbols []string
	if t.options.Symbols != nil {
		symbols = t.options.Symbols(subject)
	}
	if symbols == nil {
		t.Refuse(class, "a script cannot tell a symbol from a string; take both in the same way")
	}
	isSymbol := target.Builtin("contains", textList(symbols), v.Expr)
	if kind == Symbol {
		return isSymbol
	}
	return t.using(v, func(v Value) Value {
		return Boolean(target.Op(target.Builtin("is_string", v.Expr), "&&", target.Not(target.Builtin("contains", textList(symbols), v.Expr))))
	}).Expr
}

func textList(texts []string) target.Expr {
	var items []target.Expr
	for _, text := range texts {
		items = append(items, target.Text(text))
	}
	return target.ListOf(items...)
}

// BesideSymbols translates the value of a property whose resource tells these symbols from strings by their text.
func (t *Translator) BesideSymbols(n syntax.Node, symbols []string) target.Expr {
	v := t.Copied(n)
	switch _, kind := spelled(n); {
	case kind == Symbol:
	case v.Type.May(Symbol) || v.Type.May(String) && kind == 0 && t.keepsSymbols(n):
		t.Refuse(n, "the resource tells symbols from strings, and this may be a computed symbol; write each symbol out")
	case v.Type.May(String):
		return target.Ruby("not_symbol", v.Expr, textList(symbols))
	}
	return v.Expr
}

// symbolCase gives the subject of a case for its "when Symbol", and otherwise nil.
func symbolCase(choice *syntax.Case, when *syntax.When) syntax.Node {
	if class, ok := when.Patterns[0].(*syntax.Constant); ok && len(when.Patterns) == 1 && class.Name == "Symbol" {
		return choice.Subject
	}
	return nil
}

// symbolTest gives x for x.is_a?(Symbol), and otherwise nil.
func symbolTest(n syntax.Node) syntax.Node {
	if call, ok := n.(*syntax.Call); ok && (call.Name == "is_a?" || call.Name == "kind_of?" || call.Name == "instance_of?") && len(call.Args) == 1 && !call.Safe {
		if class, ok := call.Args[0].(*syntax.Constant); ok && class.Name == "Symbol" {
			return call.Receiver
		}
	}
	return nil
}

// asSymbol translates a branch in which subject is known to be a symbol.
func (t *Translator) asSymbol(subject syntax.Node, body []syntax.Node, translate func()) {
	assigns := false
	syntax.Walk(&syntax.Sequence{Body: body}, func(n syntax.Node) bool {
		_, isAssign := n.(*syntax.Assign)
		assigns = assigns || isAssign
		return true
	})
	if name, ok := subject.(*syntax.Variable); ok && !assigns && t.find(name.Name) != nil {
		v := t.find(name.Name)
		defer func(before *Type) { v.life = before }(v.life)
		v.life = &Type{Kind: Symbol}
	}
	translate()
}
