package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// A symbol is a string in a script. A custom resource can still tell the two apart in a property, because the import sees
// every symbol that the property is given, and makes each declaration fail that gives it the same text as a string.

func (p *customProperty) noteSymbol(n syntax.Node) {
	if text, ok := syntax.Literal(n); ok && kindOf(n) == translate.Symbol && !slices.Contains(p.symbols, text) {
		p.symbols = append(p.symbols, text)
	}
}

// noteSymbolTests marks the properties that the file tests for Symbol or String.
func (f *file) noteSymbolTests() {
	if f.typ == nil || f.ruby == nil {
		return
	}
	note := func(subject syntax.Node, classes []syntax.Node) {
		if names := constantNames(classes); slices.Contains(names, "Symbol") || slices.Contains(names, "String") {
			for _, p := range f.sourcesOf(subject) {
				p.told = true
			}
		}
	}
	syntax.Walk(&syntax.Sequence{Body: f.ruby.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Call:
			if slices.Contains([]string{"is_a?", "kind_of?", "instance_of?"}, n.Name) {
				note(n.Receiver, n.Args)
			}
		case *syntax.Case:
			for _, when := range n.Whens {
				note(n.Subject, when.Patterns)
			}
		}
		return true
	})
	// A value from one of several properties is tested against the symbols of them all.
	var all []string
	for _, p := range f.typ.properties {
		if p.told {
			all = append(all, p.symbols...)
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	for _, p := range f.typ.properties {
		if p.told {
			p.symbols = all
		}
	}
}

// symbolsOf implements translate.Options.Symbols.
func (f *file) symbolsOf(n syntax.Node) []string {
	sources := f.sourcesOf(n)
	if len(sources) == 0 || sources[0].symbols == nil || slices.ContainsFunc(sources, func(p *customProperty) bool { return !p.told }) {
		return nil
	}
	f.Note(f.name, n.At().Line, "a symbol is told from a string by the symbols that this repo passes; add any that other callers pass")
	return sources[0].symbols
}

// sourcesOf lists the properties from which a value comes. It gives nil if a string or symbol may come from elsewhere.
func (f *file) sourcesOf(n syntax.Node) []*customProperty {
	if f.typ == nil || f.typ.file != f || f.isPartial() {
		return nil
	}
	tr := &tracer{file: f, seen: map[syntax.Node]bool{}}
	if !tr.value(n) {
		return nil
	}
	return tr.found
}

// tracer follows a value back through a resource's variables and methods.
type tracer struct {
	*file
	seen  map[syntax.Node]bool
	found []*customProperty
}

func (tr *tracer) value(n syntax.Node) bool {
	if tr.seen[n] && n != nil {
		return true
	}
	tr.seen[n] = true
	switch n := n.(type) {
	case *syntax.Array, *syntax.Hash, *syntax.Int, *syntax.Float:
		return true
	case *syntax.If:
		return tr.result(n.Then) && tr.result(n.Else)
	case *syntax.Variable:
		return tr.variable(n)
	case *syntax.Call:
		return tr.call(n)
	}
	return isWord(n, "nil")
}

func (tr *tracer) result(body []syntax.Node) bool {
	return len(body) == 0 || tr.value(body[len(body)-1])
}

func (tr *tracer) call(n *syntax.Call) bool {
	if p := tr.typ.properties[n.Name]; p != nil && isCallOf(n.Receiver, "new_resource") {
		tr.found = append(tr.found, p)
		fallback := p.options["default"]
		return !p.isName() && p.options["coerce"] == nil && (fallback == nil || kindOf(fallback)&^translate.String != 0)
	} else if n.Receiver != nil {
		return slices.Contains(strings.Fields("compact map flatten uniq to_a"), n.Name)
	}
	defined, traced := false, true
	syntax.Walk(&syntax.Sequence{Body: tr.ruby.Body}, func(inner syntax.Node) bool {
		if def, ok := inner.(*syntax.Def); ok && def.Name == n.Name {
			defined, traced = true, traced && tr.result(def.Body)
			syntax.Walk(def, func(part syntax.Node) bool {
				if jump, ok := part.(*syntax.Jump); ok && jump.Keyword == "return" && jump.Value != nil {
					traced = traced && tr.value(jump.Value)
				}
				return true
			})
		}
		return true
	})
	return defined && traced || n.Name == "Array"
}

// variable follows all that the method around v, or else the file, puts into a variable of its name.
func (tr *tracer) variable(v *syntax.Variable) bool {
	var around syntax.Node = &syntax.Sequence{Body: tr.ruby.Body}
	syntax.Walk(around, func(n syntax.Node) bool {
		if def, ok := n.(*syntax.Def); ok && def.Start <= v.Start && v.Start < def.End {
			around = def
		}
		return true
	})
	def, _ := around.(*syntax.Def)
	traced := v.Name[0] != '@' && v.Name[0] != '$'
	syntax.Walk(around, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Def:
			return n == def
		case *syntax.Param:
			traced = traced && (n.Name != v.Name || def != nil && tr.parameter(def, n))
		case *syntax.Assign:
			syntax.Walk(n.Target, func(part syntax.Node) bool {
				if set, ok := part.(*syntax.Variable); ok && set.Name == v.Name {
					traced = traced && part == n.Target && n.Operator == "" && tr.value(n.Value)
				}
				return true
			})
		}
		return true
	})
	return traced
}

func (tr *tracer) parameter(def *syntax.Def, p *syntax.Param) bool {
	i := slices.Index(def.Params, p)
	traced := i >= 0 && p.Kind == syntax.Positional && p.Default == nil
	eachCall(tr.ruby.Body, func(call *syntax.Call) {
		traced = traced && (call.Name != def.Name || i < len(call.Args) && tr.value(call.Args[i]))
	})
	return traced
}
