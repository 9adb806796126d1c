package cookbook_test

import (
	"testing"

	"agentd/compiler"
	"agentd/compiler/internal/compiletest"
)

func TestLoading(t *testing.T) {
	needs := func(constraint string) compiletest.Files {
		return compiletest.Files{
			"cookbooks/app/metadata.yaml":            "dependencies:\n  web: '" + constraint + "'\n",
			"cookbooks/app/attributes/default.tengo": `info("app")`,
			"cookbooks/web/metadata.yaml":            "version: 7.3.0",
			"cookbooks/web/attributes/default.tengo": `info("web")`,
		}
	}
	compiletest.Check(t, []compiletest.Case{
		{Name: "dependencies first, then recipes", Repo: needs(">= 7.2"), Recipe: `info("recipe")`, Log: "web\napp\nrecipe"},
		{Name: "a version that does not fit", Repo: needs("< 7.0"), Error: "7.3.0", At: "cookbooks/app/metadata.yaml:2"},
		{Name: "an embedded cookbook", Recipe: `include_recipe("std")`, Log: "embedded 1"},
		{Name: "the repo's replaces it whole", Repo: compiletest.Files{"cookbooks/std/recipes/default.tengo": `info("own", has_attr("n"))`}, Recipe: `include_recipe("std")`, Log: "own false"},
		{
			Name: "a library may declare", Repo: compiletest.Files{"cookbooks/web/libraries/helpers.tengo": `export {config: func(name) { return file("/" + name) }}`},
			Recipe: `info(import("web/helpers").config("f"))`, Log: "file[/f]",
		},
		{Name: "a missing library", Recipe: "\n" + `import("app/none")`, Error: "none", At: compiletest.Recipe + ":2"},
	}, func(o *compiler.Options) {
		o.Embedded = compiletest.Files{"std/recipes/default.tengo": `info("embedded", node.n)`, "std/attributes/default.tengo": "default.n = 1"}.FS()
	})
}

func TestSources(t *testing.T) {
	const show = `; block("show", func() { info(read_file("/f")) })`
	repo := compiletest.Files{
		"cookbooks/app/files/default/motd":   "{{ as it is }}",
		"cookbooks/app/templates/page.j2":    `{{ word }} {% include "part.j2" %}`,
		"cookbooks/app/files/site/css/a.css": "a {}",
		"cookbooks/app/templates/part.j2":    "{{ node.port }}",
	}
	compiletest.Check(t, []compiletest.Case{
		{Name: "a file", Repo: repo, Recipe: `cookbook_file("/f", {source: "motd"})` + show, Log: "{{ as it is }}"},
		{Name: "a template", Repo: repo, Recipe: `default.port = 80; template("/f", {source: "page.j2", variables: {word: "port"}})` + show, Log: "port 80"},
		{Name: "a folder", Repo: repo, Recipe: `remote_directory("/d", {source: "site"}); block("b", func() { info(read_file("/d/css/a.css")) })`, Log: "a {}"},
		{Name: "a missing source", Repo: repo, Recipe: `template("/f", {source: "pgae.j2"})`, Error: `there is no cookbooks/app/templates/pgae.j2; did you mean "page.j2"?`},
		{Name: "a missing variable", Repo: repo, Recipe: `template("/f", {source: "page.j2"})`, Error: "word", At: "cookbooks/app/templates/page.j2:1"},
	})
}
