package configure_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

func TestBlocks(t *testing.T) {
	const (
		declare = `config_file("/c.json", {content: "{}", configure: func(doc) { doc.order = "own" }})` + "\n"
		show    = `block("show", func() { info(from_json(read_file("/c.json")).order) })`
	)
	add := func(word string) string {
		return `configure("config_file[/c.json]", func(doc) { doc.order += " ` + word + `" })` + "\n"
	}
	const typeFile = "cookbooks/app/resources/default.tengo"
	action := func(body string) compiletest.Files {
		return compiletest.Files{typeFile: "export {actions: {create: func(r) {\n" + body + "}}}"}
	}
	compiletest.Check(t, []compiletest.Case{
		{Name: "the property first, then the calls", Recipe: add("a") + declare + add("b") + show, Log: "own a b"},
		{Name: "a target in a custom resource", Repo: action(declare), Recipe: "app(\"x\")\n" + add("a") + show, Log: "own a"},
		{Name: "an action before the file", Repo: action(add("a")), Recipe: "app(\"x\")\n" + declare + show, Log: "own a"},
		{
			Name: "an action after the file fails the run at its end", Repo: action(add("a")), Recipe: declare + "app(\"x\")\n" + show,
			Log: "own", Error: "had converged", At: typeFile + ":2",
		},
		{Name: "no target is a compile error", Recipe: "\n" + add("a") + show, Error: "no recipe declares", At: compiletest.Recipe + ":2"},
		{Name: "or one at the end", Repo: action("info(1)"), Recipe: "app(\"x\")\n" + add("a"), Log: "1", Error: "no recipe declares", At: compiletest.Recipe + ":2"},
		{
			Name: "or a warning if an action did not run", Repo: action(declare), Recipe: "app(\"x\", {only_if: false})\n" + add("a"),
			Log: "warn: configure had no effect: config_file[/c.json] was not declared, unless by a custom resource or transaction that did not run",
		},
		{Name: "another type", Recipe: `configure("file[/f]", func(doc) {})`, Error: `takes "config_file[name]"`},
	})
}
