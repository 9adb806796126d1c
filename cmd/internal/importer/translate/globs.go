package translate

import (
	"regexp"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

func isGlob(n *syntax.Call) bool {
	class, ok := n.Receiver.(*syntax.Constant)
	return ok && class.Name == "Dir" && (n.Name == "glob" || n.Name == "[]")
}

// glob translates Dir.glob without its block. ruby.visible drops the hidden files that Ruby would not list.
func (t *Translator) glob(n *syntax.Call) Value {
	var base []target.Expr
	if len(n.Args) == 2 {
		if options, ok := n.Args[1].(*syntax.Hash); ok && len(options.Pairs) == 1 {
			if name, _ := syntax.Literal(options.Pairs[0].Key); name == "base" {
				base = append(base, t.Read(options.Pairs[0].Value).strict())
			}
		}
	}
	if len(n.Args) != 1+len(base) || n.Pass != nil {
		t.Refuse(n, "Dir.glob has no translation with these arguments; give it one pattern")
	}
	given := t.Read(n.Args[0])
	if !given.Type.May(String) {
		t.Refuse(n, "Dir.glob has no translation with these arguments; give it one pattern")
	}
	if base != nil {
		given = Value{Expr: target.Join(base[0], target.Text("/"), given.Expr), Type: Of(String)}
	}
	v := t.using(given, func(pattern Value) (all Value) {
		for _, choice := range t.globChoices(n, pattern.Expr) {
			t.checkGlob(n, choice)
			var found target.Expr = target.Ruby("visible", append([]target.Expr{target.Builtin("glob", choice), choice}, base...)...)
			if all.Expr != nil {
				found = target.Op(all.Expr, "+", found)
			}
			all.Expr = found
		}
		return all
	})
	return Value{Expr: v.Expr, Type: t.container(n, "glob", List, Of(String)), Fresh: true}
}

func partsOf(text target.Expr) []target.Expr {
	if format, ok := text.(*target.Format); ok {
		return format.Parts
	}
	return []target.Expr{text}
}

var braces = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([^{\\]*)\{([^{}\\]*)\}(.*)$`) })

// globChoices spells out the braces of a pattern, in Ruby's order.
func (t *Translator) globChoices(n syntax.Node, pattern target.Expr) (all []target.Expr) {
	const most = 16
	parts := partsOf(pattern)
	for i, part := range parts {
		text, _ := target.TextOf(part)
		found := braces().FindStringSubmatch(text)
		if found == nil || strings.Count(text, "{") > most {
			continue
		}
		for choice := range strings.SplitSeq(found[2], ",") {
			one := target.Join(target.Join(parts[:i]...), target.Text(found[1]+choice+found[3]), target.Join(parts[i+1:]...))
			if all = append(all, t.globChoices(n, withoutEmpty(one))...); len(all) > most {
				t.Refuse(n, "the braces of a glob give more than %d patterns; loop over a list of them", most)
			}
		}
		return all
	}
	return []target.Expr{pattern}
}

func withoutEmpty(text target.Expr) target.Expr {
	var parts []target.Expr
	for _, part := range partsOf(text) {
		if literal, ok := target.TextOf(part); !ok || literal != "" {
			parts = append(parts, part)
		}
	}
	return target.Join(parts...)
}

func (t *Translator) checkGlob(n syntax.Node, pattern target.Expr) {
	for i, part := range partsOf(pattern) {
		text, literal := target.TextOf(part)
		if strings.Contains(text, "**") || strings.Contains(text, "{") || strings.Contains(text, "[!") {
			t.Refuse(n, "glob has no **, [! or nested braces; call it once for each folder or choice")
		}
		if strings.Contains(text+"/", "/.*/") {
			t.Refuse(n, "in Ruby the glob .* also gives the folder itself; write .?*")
		}
		if i == 0 && literal && !strings.HasPrefix(text, "/") {
			t.Refuse(n, "a glob starts at the folder in which Ruby was started; give the whole path")
		}
	}
}
