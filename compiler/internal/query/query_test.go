package query_test

import (
	"testing"

	"agentd/compiler"
	"agentd/compiler/internal/compiletest"
)

func TestResults(t *testing.T) {
	host := compiletest.Files{"/a": "one\n", "/b": "two\n"}
	compiletest.Check(t, []compiletest.Case{
		{Name: "lookup joins strings", Host: host, Recipe: `info(lookup("file", "/a"), lookup("file", "/a", "/b"))`, Log: "one one,two"},
		{Name: "query gives a list", Host: host, Recipe: `info(to_json([query("file", "/a"), lookup("file", "/a", {wantlist: true})]))`, Log: `[["one"],["one"]]`},
		{Name: "no items stay a list", Recipe: `info(to_json(lookup("fileglob", "/none/*")))`, Log: "[]"},
		{Name: "a lone map is a term", Recipe: `info(to_json(lookup("dict", {b: 2, a: 1})))`, Log: `[{"key":"a","value":1},{"key":"b","value":2}]`},
		{Name: "default for each term", Host: host, Recipe: `info(lookup("file", "/none", "/b", {default: "d"}))`, Log: "d,two"},
		{Name: "strict", Recipe: "\n" + `lookup("file", "/none")`, Error: "/none", At: compiletest.Recipe + ":2"},
		{Name: "ignore", Recipe: `o := {errors: "ignore"}; info(to_json([lookup("file", "/none", o), query("file", "/none", o)]))`, Log: "[null,[]]"},
		{Name: "no excuse for a name", Recipe: `lookup("fiel", "/a", {errors: "ignore"})`, Error: `did you mean "file"`},
		{Name: "nor for an option", Recipe: `lookup("file", "/a", {errors: "ignore", rstirp: true})`, Error: "rstirp"},
		{
			Name: "in a template", Host: host, Recipe: `info(lookup("template", "t.j2", {template_vars: {v: 7}}))`, Log: "<> one 7",
			Repo: compiletest.Files{"cookbooks/app/templates/t.j2": `<{{ lookup('file', '/none', errors='ignore') }}> {{ q('file', '/a')[0] }} {{ lookup('vars', 'v') }}`},
		},
	})
}

func TestYourOwn(t *testing.T) {
	const own = "cookbooks/app/lookups/env.tengo"
	gives := func(result string) string {
		return "export func(terms, variables, options) {\n  return " + result + "\n}"
	}
	other := compiletest.Files{"cookbooks/web/lookups/env.tengo": gives(`["web"]`), "cookbooks/web/lookups/greet.tengo": gives(`[options.word + terms[0]]`)}
	compiletest.Check(t, []compiletest.Case{
		{Name: "before a built-in one", Repo: compiletest.Files{own: gives(`["app"]`)}, Recipe: `info(to_json([lookup("env", "X"), lookup("ansible.builtin.env", "X")]))`, Log: `["app",""]`},
		{Name: "another cookbook's after it", Repo: other, Recipe: `info(to_json([lookup("env", "X"), lookup("web/env", "X")]))`, Log: `["","web"]`},
		{Name: "terms and options", Repo: other, Recipe: `info(lookup("greet", "al", {word: "hi "}))`, Log: "hi al"},
		{Name: "it cannot declare", Repo: compiletest.Files{own: gives(`[file("/f")]`)}, Recipe: `lookup("env", "X")`, Error: "can be declared only", At: own + ":2"},
		{Name: "it returns a list", Repo: compiletest.Files{own: gives("1")}, Recipe: `lookup("env", "X")`, Error: "list"},
	})
}

func TestADryRunKeepsNoPassword(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{
		{Name: "masked", Recipe: `info(lookup("password", "db"), exists("/state/passwords/db"))`, Log: "(sensitive) false"},
	}, func(o *compiler.Options) { o.DryRun = true })
}
