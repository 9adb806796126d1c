package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
)

// Spellings records which settings a repo writes as symbols, and which as strings. A value that comes from another
// file has no type, so it is known by its last name: the key, property or template variable that holds it.
type Spellings map[spelling]Kind

// spelling has no text if it stands for any symbol, also one inside a list or hash.
type spelling struct{ name, text string }

// Learn adds a file's settings. If the file is stored as JSON, as a role is, its symbols have become strings.
func (s Spellings) Learn(file *syntax.File, stored bool) {
	note := func(name string, value syntax.Node, keysStay bool) {
		if text, kind := spelled(value); kind != 0 && stored {
			s[spelling{name, text}] |= String
		} else if kind != 0 {
			s[spelling{name, text}] |= kind
			s[spelling{name: name}] |= kind & Symbol
		} else if !stored && writesSymbol(value, keysStay) {
			s[spelling{name: name}] |= Symbol
		}
	}
	syntax.Walk(&syntax.Sequence{Body: file.Body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			// An attribute's keys become strings.
			if partOf(n.Target) != nil {
				note(lastName(n.Target), n.Value, false)
			}
		case *syntax.Pair:
			if name, ok := syntax.Literal(n.Key); ok {
				note(name, n.Value, true)
			}
		case *syntax.Call:
			if n.Receiver == nil && len(n.Args) == 1 {
				note(n.Name, n.Args[0], true)
			}
		}
		return true
	})
}

// spelled gives the text and the kind of a literal string or symbol.
func spelled(n syntax.Node) (string, Kind) {
	text, ok := syntax.Literal(n)
	if literal, _ := n.(*syntax.String); !ok || text == "" {
		return "", 0
	} else if literal.Quote == syntax.Symbol {
		return text, Symbol
	}
	return text, String
}

func writesSymbol(n syntax.Node, keysStay bool) bool {
	switch n := n.(type) {
	case *syntax.Array:
		for _, item := range n.Items {
			if writesSymbol(item, keysStay) {
				return true
			}
		}
	case *syntax.Hash:
		for _, pair := range n.Pairs {
			if keysStay && writesSymbol(pair.Key, true) || writesSymbol(pair.Value, keysStay) {
				return true
			}
		}
	}
	_, kind := spelled(n)
	return kind == Symbol
}

// lastName is "mode" for node["app"]["mode"], new_resource.mode and @mode.
func lastName(n syntax.Node) string {
	switch n := n.(type) {
	case *syntax.Variable:
		return strings.TrimPrefix(n.Name, "@")
	case *syntax.Call:
		if partOf(n) == nil || len(n.Args) == 0 {
			return n.Name
		}
		name, _ := syntax.Literal(n.Args[len(n.Args)-1])
		return name
	}
	return ""
}

// spelledAlike refuses to compare a value of unknown type with a literal that the repo also sets it to in the other spelling.
func (t *Translator) spelledAlike(subject syntax.Node, typ Type, literal syntax.Node) {
	if list, ok := literal.(*syntax.Array); ok {
		for _, item := range list.Items {
			t.spelledAlike(subject, typ, item)
		}
	}
	text, kind := spelled(literal)
	if kind != 0 && typ.Kind&Any == Any && t.options.Spellings[spelling{lastName(subject), text}]&^kind != 0 {
		t.Refuse(literal, "the repo sets this value as a symbol and compares it with a string, or the reverse, which Ruby takes as different; use strings for both")
	}
}

// printedWhole refuses to inspect or dump a value in which the repo keeps symbols.
func (t *Translator) printedWhole(n syntax.Node, v Value) {
	if t.inspected(n, v.Type); t.keepsSymbols(n) {
		t.inspected(n, Of(Symbol))
	}
}

func (t *Translator) keepsSymbols(n syntax.Node) (found bool) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		if v, ok := inner.(*syntax.Variable); ok && !strings.HasPrefix(v.Name, "@") {
			return false
		}
		name := lastName(inner)
		found = found || t.options.Spellings[spelling{name: name}] != 0 && name != ""
		call, isCall := inner.(*syntax.Call)
		return !isCall || slices.Contains([]string{"to_h", "to_hash", "to_a", "merge", "dup"}, call.Name)
	})
	return found
}

// dumped refuses YAML of a value that may hold symbols, which Ruby writes with their colons.
// It follows a variable back to all that the file assigns to it.
func (t *Translator) dumped(n syntax.Node, typ Type) {
	t.printedWhole(n, Value{Type: typ})
	if t.symbolic == nil {
		t.symbolic = map[string]bool{}
		syntax.Walk(&syntax.Sequence{Body: t.File.Body}, func(inner syntax.Node) bool {
			if assignment, ok := inner.(*syntax.Assign); ok && t.keepsSymbols(assignment.Value) {
				t.symbolic[lastName(wholeOf(assignment.Target))] = true
			}
			return true
		})
	}
	syntax.Walk(n, func(inner syntax.Node) bool {
		if v, ok := inner.(*syntax.Variable); ok && t.symbolic[v.Name] {
			t.inspected(n, Of(Symbol))
		}
		return true
	})
}
