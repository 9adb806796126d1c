package declare_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

// show logs the file /f once the resources before it have converged.
const show = `; block("show", func() { info(read_file("/f")) })`

func TestDeclarations(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{
		{Name: "the result is the id", Recipe: `info(file("/f"), resource("directory", "/d", {}))`, Log: "file[/f] directory[/d]"},
		{Name: "a value is captured", Recipe: `s := "early"; file("/f", {content: s}); s = "late"` + show, Log: "early"},
		{Name: "a function is not", Recipe: `s := "early"; file("/f", {content: func() { return s }}); s = "late"` + show, Log: "late"},
		{Name: "compile_time", Recipe: `file("/f", {content: "now", compile_time: true}); info(read_file("/f"))`, Log: "now"},
		{Name: "an unknown type", Recipe: `resource("fiel", "/f")`, Error: `did you mean "file"`},
		{Name: "an unknown property", Recipe: "file(\"/f\", {\n  contnet: \"x\",\n})", Error: `did you mean "content"`, At: compiletest.Recipe + ":2"},
		{Name: "an empty name", Recipe: `file("")`, Error: "empty name"},
		{Name: "a missing target", Recipe: "\n" + `file("/f", {notifies: "run execute[x]"})`, Error: "execute[x]", At: compiletest.Recipe + ":2"},
	})
}

func TestIncludes(t *testing.T) {
	repo := compiletest.Files{"cookbooks/app/recipes/tls.tengo": `info("tls"); include_recipe("app")`}
	compiletest.Check(t, []compiletest.Case{
		{Name: "in place and once", Repo: repo, Recipe: `info(1); include_recipe("::tls"); include_recipe("app::tls"); info(2)`, Log: "1\ntls\n2"},
		{Name: "missing", Repo: repo, Recipe: "\n" + `include_recipe("::tsl")`, Error: "tsl", At: compiletest.Recipe + ":2"},
	})
}

func TestEdits(t *testing.T) {
	const first = `file("/f", {content: "a"}); `
	compiletest.Check(t, []compiletest.Case{
		{Name: "the last is edited", Recipe: first + `file("/f", {content: "b"}); edit_resource("file", "/f", {content: "c"})` + show, Log: "c"},
		{Name: "a missing one is declared", Recipe: `edit_resource("file[/f]", {content: "c"})` + show, Log: "c"},
		{Name: "null takes away", Recipe: first + `edit_resource("file[/f]", {content: null}); info(is_null(find_resource("file[/f]").content))`, Log: "true"},
		{Name: "guards add up", Recipe: `block("b", {only_if: false}, func() { info("ran") }); edit_resource("block[b]", {only_if: true})`},
		{Name: "find gives a copy", Recipe: first + `r := find_resource("file", "/f"); info(r.content); r.content = "b"` + show, Log: "a\na"},
		{Name: "or null", Recipe: `info(is_null(find_resource("file[/f]")))`, Log: "true"},
		{Name: "find declares only what is missing", Recipe: `for s in ["x", "y"] { find_resource("file", "/f", {content: s}) }` + show, Log: "x"},
		{Name: "compile_time is too late", Recipe: first + "\n" + `edit_resource("file[/f]", {compile_time: true})`, Error: "cannot be edited", At: compiletest.Recipe + ":2"},
	})
}
