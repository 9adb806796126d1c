package hint_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

func TestChefNamesGetAHint(t *testing.T) {
	var cases []compiletest.Case
	for recipe, want := range map[string]string{
		`info(node.chef_environment)`:            "this_run.environment",
		`info(node.macaddress)`:                  "node.facts.macaddress",
		`shell_out("true")`:                      "write shell(command)",
		`resource("local_ruby_block", "a", {})`:  "write block(",
		`file("a", {guard_interpreter: "bash"})`: "a guard is a line for sh",
		`info("a".upcase())`:                     "to_upper",
		`info([1].uniq)`:                         "unique(list)",
		`for k in {a: 1}.keys {}`:                "keys(map)",
		`default.a.b = 1; node.a.each()`:         "for key, item in",
		`path.join("a")`:                         `path := import("path")`,
		`import("text").split("a")`:              "text.split(text, separator)",
		`import("text").repeat("a", "b")`:        "text.repeat(text, count)",
		`if platform?("debian") {}`:              "no name ends in ?",
		`package "nginx" do`:                     "do … end",
		`service("a", {action: :start})`:         "no symbols",
	} {
		cases = append(cases, compiletest.Case{Name: want, Recipe: recipe, Error: want})
	}
	compiletest.Check(t, cases)
}
