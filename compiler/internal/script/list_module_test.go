package script_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

func TestListModuleAndSort(t *testing.T) {
	cases := []compiletest.Case{
		{Name: "map", Recipe: `info(list.map([1, 2], string), list.flat_map([1, 2], func(n) { return [n, [n]] }))`, Log: `["1", "2"] [1, [1], 2, [2]]`},
		{Name: "tests", Recipe: `l := [1, 2, 3]; info(list.select(l, odd), list.reject(l, odd), list.find(l, odd), list.find([], odd), list.any(l, odd), list.all(l, odd), list.all([]), list.count(l, odd))`, Log: "[1, 3] [2] 1 null true false true 2"},
		{Name: "totals", Recipe: `add := func(a, b) { return a + b }; info(list.reduce([1, 2], add), list.reduce([1, 2], add, "="), list.reduce([], add), list.sum([1, 2.5]), list.sum(["ab"], len), list.min([2, 1]), list.max(["b", "aa", "cc"], len), list.min([]))`, Log: "3 =12 null 3.5 2 1 aa null"},
		{Name: "groups", Recipe: `g := list.group_by(["aa", "b", "cc"], len); info(g[2], g[1])`, Log: `["aa", "cc"] ["b"]`},
		{Name: "shapes", Recipe: `l := [1, [null, ["None"]]]; info(list.flatten(l), list.flatten(l, 1), list.compact([0, null, {}.a]), list.reverse([1, 2]), list.zip([1, 2], [3]), list.join([1, true, "a"], "-"))`, Log: `[1, null, "None"] [1, null, ["None"]] [0] [2, 1] [[1, 3], [2, null]] 1-true-a`},
		{Name: "ends", Recipe: `l := [1, 2, 3]; info(list.first(l), list.last(l), list.first([]), list.first(l, 2), list.last(l, 9), list.index(l, 3), list.index(l, 4))`, Log: "1 3 null [1, 2] [1, 2, 3] 2 null"},
		{Name: "sets", Recipe: `info(list.unique([1, 1.0, true, "1", "a", "A", {a: [1]}, {a: [1]}]), list.union([2, 2], [1, 2]), list.intersect([3, 1, 3], [3, 1]), list.difference([1, 2, 1], [2]))`, Log: `[1, true, "1", "a", "A", {"a": [1]}] [2, 1] [3, 1] [1, 1]`},
		{Name: "push changes only its list", Recipe: `a := append([1], 2); b := append(a, 3); c := a; list.push(a, 4, 5); info(a, b, c)`, Log: "[1, 2, 4, 5] [1, 2, 3] [1, 2, 4, 5]"},
		{Name: "push to an attribute", Recipe: `default.l = [1]; list.push(node.l, 2)`, Error: "read-only"},
		{Name: "results hold the same maps", Recipe: `m := {}; x := list.unique([m]); x[0].a = 1; info(m.a)`, Log: "1"},
		{Name: "linear", Recipe: `l := []; for i in range(0, 30000) { list.push(l, i); list.last(l) }; info(len(list.difference(l, l[1:])))`, Log: "1"},
		{Name: "holds itself", Recipe: `l := []; list.push(l, l); list.flatten(l)`, Error: "contains itself"},
		{Name: "null in join", Recipe: `list.join(["a", null], ",")`, Error: "item 1 is null"},
		{Name: "no function", Recipe: `list.map([1], "a")`, Error: "must be a function"},
		{Name: "error in the function", Recipe: "list.map([0], func(n) {\nreturn 1 / n })", Error: "division by zero", At: compiletest.Recipe + ":2"},
		{Name: "sort is stable", Recipe: `info(sort(["bb", "c", "aa", "a"], len), sort([[2, "a"], [1, "b"], [1]]), sort([1, 2, 3], func(n) { return [n % 2, -n] }))`, Log: `["c", "a", "bb", "aa"] [[1], [1, "b"], [2, "a"]] [2, 3, 1]`},
		{Name: "sort by what is missing", Recipe: `sort([{a: 1}, {}], func(m) { return m.a })`, Error: `a map had no key "a"`},
	}
	for i := range cases {
		cases[i].Recipe = `list := import("list"); odd := func(n) { return n % 2 == 1 }; ` + cases[i].Recipe
	}
	compiletest.Check(t, cases)
}
