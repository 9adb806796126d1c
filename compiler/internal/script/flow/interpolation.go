package flow

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
)

// Slip is a literal that has #{…} around a name in scope, but is not given to f.
type Slip struct {
	At diag.Pos
	// Hole is the first such #{…}.
	Hole string
}

// interpolation returns the parts of a call of the built-in f.
func (w *walker) interpolation(e *parser.CallExpr) (parts []parser.Expr, ok bool) {
	if name, plain := e.Func.(*parser.Ident); !plain || name.Name != "f" || w.scope.find("f") != nil || w.declares("f") {
		return nil, false
	}
	parts, err := w.tree.Interpolation(e)
	return parts, err == nil
}

func (w *walker) interpolate(parts []parser.Expr) abstract {
	var whole text
	for _, part := range parts {
		code, isCode := part.(*parser.ParenExpr)
		if isCode {
			part = code.Expr
		}
		// A #{ that is still in such a text was escaped.
		w.noted[part] = w.noted[part] || isText(part)
		v := w.expression(part)
		w.readAll(v, part.Pos())
		whole = w.spell(whole) + w.spell(v)
	}
	return whole
}

func isText(e parser.Expr) bool {
	_, ok := e.(*parser.StringLit)
	return ok
}

var slipPatterns = sync.OnceValue(func() (p struct{ hole, name, foreignText, foreignFile *regexp.Regexp }) {
	p.hole = regexp.MustCompile(`[$\\]?#\{[^{}\n]+\}`)
	p.name = regexp.MustCompile(`(?:^#\{|[\s(\[,+*/!-])([A-Za-z_]\w*)`)
	p.foreignText = regexp.MustCompile(`(?m)^#!.*\b(?:ruby|elixir)|\b(?:ruby|rails runner|tmux)\s+(?:-|['"]|set|display|list)|` +
		`^\s*(?:(?:require|require_relative|puts)[ (]["']|def \w|end\s*$)|\bdo\s*\|[\w, ]+\||<%`)
	p.foreignFile = regexp.MustCompile(`(?:\.(?:rb|erb|rake|ru|gemspec|exs?|cr|coffee|pug|haml|slim)|(?:Gem|Rake|Vagrant|Cap|Berks)file|tmux\.conf|irbrc|(?:fluentd?|td-agent)\.conf|\bruby)$`)
	return p
})

// writesRuby reports whether a declaration's text is in a language that has #{…} of its own.
func (w *walker) writesRuby(e *parser.CallExpr) bool {
	targets := slices.Clone(e.Args[:max(0, len(e.Args)-1)])
	for _, arg := range e.Args {
		if properties, ok := arg.(*parser.MapLit); ok {
			for _, element := range properties.Elements {
				if element.Key == "path" || element.Key == "interpreter" {
					targets = append(targets, element.Value)
				}
			}
		}
	}
	return slices.ContainsFunc(targets, func(target parser.Expr) bool {
		return slipPatterns().foreignFile.MatchString(w.literal(target).Ending)
	})
}

// notePlaceholders is told of a call. A text that the script searches for, or gives to its own f, is meant as it stands.
func (w *walker) notePlaceholders(e *parser.CallExpr, callee abstract) {
	name, _ := callee.(global)
	own, _ := e.Func.(*parser.Ident)
	if name != "contains" && !strings.HasPrefix(string(name), "text.re") && (own == nil || own.Name != "f") {
		return
	}
	for i, arg := range e.Args {
		literal, ok := arg.(*parser.StringLit)
		if ok && name == "text.replace" && i == 1 {
			w.placeholders[literal.Value] = true
		}
		// The first argument of replace and its last are text like any other.
		w.noted[arg] = w.noted[arg] || ok && (name != "text.replace" || i == 1)
	}
}

// noteSlip looks at a literal, or a key of a map, once.
func (w *walker) noteSlip(node parser.Node, literal string) {
	if !strings.Contains(literal, "#{") || w.tree != w.root || w.noted[node] {
		return
	}
	w.noted[node] = true
	if w.inRuby && w.property != "" && w.property != "path" || slipPatterns().foreignText.MatchString(literal) {
		return
	}
	for _, hole := range slipPatterns().hole.FindAllString(literal, -1) {
		// $#{list} is Perl's, and \#{ is escaped for some other reader.
		if hole[0] != '#' {
			continue
		}
		for _, match := range slipPatterns().name.FindAllStringSubmatch(hole, -1) {
			if name := match[1]; name == "node" || name == "this_run" || name == "this_script" || w.scope.find(name) != nil {
				w.Slips = append(w.Slips, Slip{At: w.tree.Position(node.Pos()), Hole: hole})
				return
			}
		}
	}
}
