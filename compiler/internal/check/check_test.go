package check_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"agentd/compiler"
	"agentd/compiler/internal/compiletest"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/redact"
)

func TestFindings(t *testing.T) {
	const (
		recipe = compiletest.Recipe
		late   = "d := \"a\"\nblock(\"b\", func() { info(d) })\nd = \"z\""
	)
	// Each file's findings are given as "rule:line".
	for _, c := range []struct{ file, text, want string }{
		{recipe, `file("/f", {content: shell("whoami").stdout})`, ""},
		{recipe, late, "late-read:2"},
		{recipe, "ok := false; block(\"b\", func() { ok = true })\nif ok { info(1) }", "early-read:2"},
		{recipe, "t := \"\"; block(\"b\", func() { t = \"x\" })\nfile(\"f\", {content: t})", "early-property:2"},
		{recipe, "file(\"key\", {content: \"k\"})\ninfo(read_file(\"key\"))", "early-file:2"},
		{recipe, `file("key", {content: "k", compile_time: true}); info(read_file("key"))`, ""},
		{recipe, `for x in [1, 2] { block("b", func() { info(x) }) }`, ""},
		{recipe, "\nx := := 1", "syntax:2"},
		{recipe, "inof(1)\nwran(2)", "name:1 name:2"},
		{recipe, `lookup("fiel", "x")`, "name:1"},
		{recipe, "file(\"/f\", {\n  contnet: \"x\"})", "property:2"},
		{recipe, `file("/f", {mode: "rwx?"})`, "property:1"},
		{recipe, `file("/f", {action: "craete"})`, "action:1"},
		{recipe, `file("/f", {notifies: "rnu execute[x]"})`, "action:1"},
		{recipe, `include_recipe("::none")`, "recipe:1"},
		{recipe, `import("app/none")`, "import:1"},
		{recipe, `template("/f", {source: "none.j2"})`, "source:1"},
		{"cookbooks/app/templates/t.j2", "\n{{ 1 | nosuch }}", "template:2"},
		{"cookbooks/app/resources/r.tengo", `export {actions: 1}`, "resource:1"},
		{"cookbooks/app/tasks/t.tengo", `task("t", {needs: ["none"]})`, "name:1"},
		{"roles/web.yaml", "run_list:\n  - role[none]", "data:2"},

		{recipe, "inof(1) // agent:ignore", ""},
		{recipe, "// agent:ignore name: it is meant\ninof(1)", ""},
		{recipe, "info(1) // agent:ignore\ninof(1)", "name:2"},
		{recipe, "inof(1) // agent:ignore property", "name:1"},
		{recipe, late + " // agent:ignore late-read", ""},
		{"cookbooks/app/templates/t.j2", "{{ 1 | nosuch }} {# agent:ignore #}", ""},
		{"roles/web.yaml", "run_list:\n  - role[none] # agent:ignore", ""},
	} {
		repo := compiletest.Files{recipe: ""}
		repo[c.file] = c.text
		options := compiletest.Options(t, repo)
		options.System = compiletest.Host(t, converger.PretendOptions{Answer: func(ran command.Command) (*command.Result, error) {
			t.Errorf("%q: the check ran %v", c.text, ran)
			return nil, nil
		}})
		findings, err := compiler.Open(options).Check(t.Context(), redact.New(nil))
		var got []string
		for _, f := range findings {
			if got = append(got, fmt.Sprint(f.Rule, ":", f.Line)); f.File != c.file || f.Line == 0 || f.Text != strings.Split(c.text, "\n")[f.Line-1] {
				t.Errorf("%q: the finding is placed at %+v", c.text, f.Place)
			}
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s with %q gives %+v (%v), want %q", path.Base(c.file), c.text, findings, err, c.want)
		}
	}
}

func TestAFolderWithNoRepoIsAnError(t *testing.T) {
	_, err := compiler.Open(compiletest.Options(t, nil)).Check(t.Context(), redact.New(nil))
	if err == nil || !strings.Contains(err.Error(), "nothing was checked") {
		t.Errorf("the error is %v", err)
	}
}
