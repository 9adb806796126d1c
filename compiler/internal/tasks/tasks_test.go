package tasks_test

import (
	"fmt"
	"strings"
	"testing"

	"agentd/compiler"
	"agentd/compiler/internal/compiletest"
)

const file = "cookbooks/app/tasks/default.tengo"

func plan(t *testing.T, script, calls string) (compiler.TaskPlan, error) {
	options := compiletest.Options(t, compiletest.Files{compiletest.Recipe: `fail("no recipe runs")`, file: script})
	options.Tasks = &compiler.TaskRequest{Calls: strings.Fields(calls)}
	c, _, err := compiletest.Run(t, options)
	return c.TaskPlan, err
}

func names(steps []compiler.TaskStep) string {
	var list []string
	for _, step := range steps {
		list = append(list, step.Task)
	}
	return strings.Join(list, " ")
}

func TestOrder(t *testing.T) {
	const nested = `task("x"); namespace("db", func() { task("x"); task("near", {needs: ["x"]}); task("far", {needs: ["^x"]}) })`
	for _, c := range []struct{ name, script, calls, want string }{
		{"hooks", `task("n"); task("b"); task("a"); before("t", "b"); after("t", "a"); task("t", {needs: ["n"]})`, "t", "n b t a"},
		{"once", `task("n"); task("t", {needs: ["n", "n"]})`, "t n t", "n t"},
		{"its own namespace first", nested, "db:near", "db:x db:near"},
		{"one further out", nested, "db:far", "x db:far"},
		{"defined again", `task("n"); task("t", func(a) {}); task("t", {needs: ["n"]}, func(a) {})`, "t", "n t t"},
		{"a comma in an argument", `task("t", {args: ["a"]})`, `t[x\,y]`, "t"},
	} {
		if got, err := plan(t, c.script, c.calls); err != nil || names(got.Steps) != c.want {
			t.Errorf("%s: the steps are %q (%v), want %q", c.name, names(got.Steps), err, c.want)
		}
	}
}

func TestLaterBodiesInheritRolesAndOnce(t *testing.T) {
	got, err := plan(t, `f := func(a) {}; task("t", {roles: ["web"], once: true}, f); task("t", f); task("t", {roles: ["db"], once: false}, f)`, "t")
	var where []string
	for _, step := range got.Steps {
		where = append(where, fmt.Sprint(step.Roles, step.Once))
	}
	if strings.Join(where, ", ") != "[web] true, [web] true, [db] false" {
		t.Errorf("the bodies run on %q (%v)", where, err)
	}
}

func TestFailureHooksRunInnermostFirstAndMayRepeatATask(t *testing.T) {
	got, err := plan(t, `task("restart"); task("n"); task("mend", {needs: ["restart"]}); task("tell")
		task("t", {needs: ["restart", "n"]}); on_failure("t", "tell"); on_failure("n", "mend")`, "t")
	if err != nil {
		t.Fatal(err)
	}
	var hooks []string
	for _, number := range got.Steps[1].OnFailure {
		hooks = append(hooks, names(got.Handlers[number]))
	}
	if strings.Join(hooks, ", ") != "restart mend, tell" {
		t.Errorf("a failure in n runs %q", hooks)
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct{ script, calls, at, want string }{
		{`task("build")`, "biuld", "", `did you mean "build"`},
		{"task(\"t\", {\n  needs: [\"none\"]})", "t", file + ":2:", `no task "none"`},
		{`task("a", {needs: ["b"]}); task("b", {needs: ["a"]})`, "a", file + ":1:", "a -> b -> a"},
		{`task("t", {args: ["a"]})`, "t[x,y]", "", "too many arguments"},
		{`task("t", {args: ["a"]})`, "t[x", "", "no closing ]"},
		{"\n" + `file("/f")`, "", file + ":2:", "only in a task's body"},
		{`share("a", "b")`, "", file + ":1:", "only in a task's body"},
		{`task("a b")`, "", file + ":1:", "cannot be typed"},
	} {
		if _, err := plan(t, c.script, c.calls); err == nil || !strings.HasPrefix(err.Error(), c.at) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: the error is %v, want %s %s", c.script, err, c.at, c.want)
		}
	}
	compiletest.Check(t, []compiletest.Case{{Name: "a task in a recipe", Recipe: `task("t")`, Error: "tasks/*.tengo"}})
}
