package script_test

import (
	"strings"
	"testing"

	"agentd/compiler/internal/compiletest"
)

// raw turns ´ into the backtick that a raw Go string cannot hold.
func raw(text string) string { return strings.ReplaceAll(text, "´", "`") }

func TestInterpolation(t *testing.T) {
	const at = compiletest.Recipe
	compiletest.Check(t, []compiletest.Case{
		{Name: "values", Recipe: `n := 2; info(f("#{n + 1}\t#{true} #{[1.5]} ${HOME} $x #x {} ##{n}#"), f(""))`, Log: "3\ttrue [1.5] ${HOME} $x #x {} #2# "},
		{Name: "raw", Recipe: raw("n := 2; info(f(´a\\n\\#{n}\r\n#{\n{k: \"}\"}.k\n}´))"), Log: "a\\n\\2\n}"},
		{Name: "strings inside", Recipe: raw(`m := {a: "x", if: 1}; info(f("#{m["a"]} #{m[´a´]} #{m[\"a\"] + \"\\t\\\"}\"} #{m.if} #{'}'} #{"http://a"}"))`), Log: "x x x\t\"} 1 } http://a"},
		{Name: "quotes that Tengo can read", Recipe: `info(f("#{import(` + "`list`" + `).join([1, 2], ", ")}"))`, Log: "1, 2"},
		{Name: "nested", Recipe: raw(`n := 1; info(f("a#{f("b#{f(´c#{f(´#{n}´)}´) + "}"}")}"), f("#{f(\"<#{n}>\")}"))`), Log: "abc1} <1>"},
		{Name: "the characters themselves", Recipe: raw(`info(f("\#{a} #{"#{"}b} \\#{1}"), f(´#{"#{"}c}´))`), Log: `#{a} #{b} \1 #{c}`},
		{Name: "closure", Recipe: `n := 1; block("b", func() { info(f("#{n} #{func() { return n }()}")) }); n = 2`, Log: "2 2"},
		{Name: "many parts", Recipe: `info(len(f("` + strings.Repeat("#{1}-", 3000) + `")))`, Log: "6000"},
		{Name: "a loop is linear", Recipe: `s := ""; for i := 0; i < 30000; i++ { s = f("#{s}a line of some text\n") }; info(len(s))`, Log: "600000"},
		{Name: "null", Recipe: raw("x := null\ninfo(f(´a\n  #{ x }´))"), Error: "the value is null", At: at + ":3:6"},
		{Name: "unknown name", Recipe: `info(f("\t#{[\"a\", nope]}"))`, Error: `"nope" is not a variable`, At: at + ":1:21"},
		{Name: "syntax", Recipe: `info(f("a #{1 +* 2}"))`, Error: "expected operand", At: at + ":1:16"},
		{Name: "single quotes", Recipe: `info(f("#{node['ab']}"))`, Error: "strings take double quotes"},
		{Name: "not closed", Recipe: `info(f("a #{1"))`, Error: "is not closed", At: at + ":1:11"},
		{Name: "empty", Recipe: `info(f("#{ }"))`, Error: "is empty"},
		{Name: "two expressions", Recipe: `info(f("#{1) + (2}"))`, Error: "one expression"},
		{Name: "too deep", Recipe: strings.Repeat(`f("#{`, 40) + "1" + strings.Repeat(`}")`, 40), Error: at},
		{Name: "a variable", Recipe: `s := "a"; f(s)`, Error: "written in place"},
		{Name: "a sum", Recipe: `f("a" + "b")`, Error: "written in place"},
		{Name: "two arguments", Recipe: `f("%s", 1)`, Error: "written in place"},
		{Name: "as a value", Recipe: `g := f`, Error: "written in place"},
		{Name: "own function", Recipe: `f := func(...a) { return a }; info(f("#{", "}"), f("#{x}"))`, Log: `["#{", "}"] ["#{x}"]`},
		{Name: "own function, nested quotes", Recipe: `f := func(a) { return a }; info(f("#{m["a"]}"))`, Error: "your own variable"},
		{Name: "own names", Recipe: `list := 1; this_script := 2; for f in [3] { info(list, this_script, f) }; info(f("#{list}"))`, Log: "1 2 3\n1"},
		{
			Name: "a type of a cookbook that is included later", Recipe: `include_recipe("f"); f("#{a}")`, Log: "#{a}",
			Repo: compiletest.Files{
				"cookbooks/f/recipes/default.tengo":   "",
				"cookbooks/f/resources/default.tengo": `export {actions: {run: func(r) { info(r.name) }}}`,
			},
		},
	})
}
