package scope_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

func TestWhereResourcesMayBeDeclared(t *testing.T) {
	const refused, attributes = "only in a recipe or a custom resource's action", "cookbooks/app/attributes/default.tengo"
	compiletest.Check(t, []compiletest.Case{
		{Name: "an attribute file", Repo: compiletest.Files{attributes: "\nfile(\"/f\")"}, Error: refused, At: attributes + ":2"},
		{Name: "a block", Recipe: "block(\"b\", func() {\n  file(\"/f\")\n})", Error: refused, At: compiletest.Recipe + ":2"},
		{Name: "a block at compile time", Recipe: `block("b", {compile_time: true}, func() { file("/f") })`, Error: refused},
		{Name: "a guard", Recipe: `file("/f", {only_if: func() { file("/g"); return true }})`, Error: refused},
		{Name: "the recipe goes on after one", Recipe: `block("b", {compile_time: true}, func() { info(1) }); info(file("/f"))`, Log: "1\nfile[/f]"},
	})
}

func TestATypeLooksInItsOwnCookbookAndThenInItsCallers(t *testing.T) {
	repo := compiletest.Files{
		"cookbooks/web/resources/page.tengo": `export {actions: {create: func(r) { template("/f", {source: r.name}); info(read_file("/f")) }}}`,
		"cookbooks/web/templates/both.j2":    "web's",
		"cookbooks/app/templates/both.j2":    "app's",
		"cookbooks/app/templates/one.j2":     "only app's",
	}
	compiletest.Check(t, []compiletest.Case{
		{Name: "in both", Repo: repo, Recipe: `web_page("both.j2")`, Log: "web's"},
		{Name: "in the caller's", Repo: repo, Recipe: `web_page("one.j2")`, Log: "only app's"},
	})
}
