package script

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// sandbox is an outer scope that has only libraries.
type sandbox map[string]string

func (sandbox) Global(string) (any, bool) { return nil, false }
func (sandbox) GlobalNames() []string     { return nil }
func (sandbox) Now() time.Time            { return time.Now() }
func (sandbox) Print(string, diag.Pos)    {}

func (sandbox) Sleep(ctx context.Context, span time.Duration) error {
	return resource.LocalSystem().Sleep(ctx, span)
}

func (s sandbox) Library(name string, _ *File) (*File, error) {
	text, found := s[name]
	if !found {
		return nil, errors.New("no such library")
	}
	return &File{Name: name, Text: []byte(text)}, nil
}

var libraries = sandbox{
	"lib/twice": `greeting := "hello "; export func(f) { return greeting + f() + f() }`,
	"lib/loop":  `export import("lib/loop")`,
}

// evaluate runs a script, and then the closures in what it exports.
func evaluate(text string) (string, error) {
	exported, _, err := New(limit.NewWatch(context.Background(), nil), libraries).Export(&File{Name: "r.tengo", Text: []byte(text)})
	if err == nil {
		exported, err = value.Resolve(exported)
	}
	return value.Show(exported), err
}

func numbered(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

func TestResults(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"for-in binds per turn":      {`fs := []; for i in [1, 2] { fs = append(fs, func() { return i }) }; export fs`, `[1, 2]`},
		"a counter binds per turn":   {`fs := []; for i := 0; i < 2; i++ { fs = append(fs, func() { return i }) }; export fs`, `[0, 1]`},
		"a closure sees the last":    {`a := 1; f := func() { return a }; a = 2; export f`, `2`},
		"closures share a variable":  {`a := 1; export [func() { a = 5; return 0 }, func() { return a }]`, `[0, 5]`},
		"return ends a file":         {`if true { return 1 }; export 2`, `1`},
		"a closure in another file":  {`word := "x"; export import("lib/twice")(func() { return word + "y" })`, `"hello xyxy"`},
		"sums do not share":          {`a := [1, 2, 3]; b := a + [4]; c := a + [5]; export [b, c]`, `[[1, 2, 3, 4], [1, 2, 3, 5]]`},
		"maps loop in order":         {`s := ""; for k, v in {c: 1, a: 2, b: 3} { s += k }; export s`, `"abc"`},
		"maps print in order":        {`export string({b: 1, a: 2})`, `"{\"a\": 2, \"b\": 1}"`},
		"maps encode in order":       {`export string(import("json").encode({b: 1, a: 9007199254740993}))`, `"{\"a\":9007199254740993,\"b\":1}"`},
		"trailing commas":            {"export [len([1, 2,],), {a: 1,\n},]", `[2, {"a": 1}]`},
		"keywords as keys":           {`m := {import: 1, error: {in: 2}}; export [m.import, m.error.in]`, `[1, 2]`},
		"null":                       {`export [null, is_null(null), null == undefined]`, `[null, true, false]`},
		"a fallback for int":         {`export int("8o", 80)`, `80`},
		"a long literal":             {`x := 1; export len([` + numbered(5000, "x + #", ", ") + `])`, `5000`},
		"a built-in can be shadowed": {`len := 3; export len`, `3`},
		"many appends":               {`l := []; for i in range(0, 300000) { l = append(l, i) }; export len(l)`, `300000`},
		"many additions":             {`s := ""; for i in range(0, 300000) { s += "0123456789" }; export len(s)`, `3000000`},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := evaluate(c.script); err != nil || got != c.want {
				t.Errorf("got %s, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"too many variables":     {numbered(300, "v# := #", "\n"), "r.tengo:256:1: more than 255 variables"},
		"too many constants":     {"x := 0\n" + numbered(70000, `x = "#"`, "\n"), "more than 65536 values"},
		"undefined in a string":  {"m := {port: 1}\nx := \"port=\" + m.prot", `r.tengo:2:14: cannot add to a string: the value is undefined (a map had no key "prot"; did you mean "port"?)`},
		"a wrong verb":           {`format("%d", "x")`, "r.tengo:1:1: format"},
		"division by zero":       {"n := 0\nx := 1 / n", "r.tengo:2:8: division by zero"},
		"overflow":               {"x := 9223372036854775807 + 1", "does not fit"},
		"endless recursion":      {"f := func() { return f() + 1 }\nf()", "calls nest more than 250 deep"},
		"an endless loop":        {"for {}", "r.tengo:1:1: the script has taken more than 30 million steps"},
		"a string that doubles":  {`s := "x"; for { s += s }`, "64 MB"},
		"a list that doubles":    {`l := [1]; for { l += l }`, "at most 2000000 items"},
		"a value inside itself":  {"m := {}; m.self = m\nstring(m)", "r.tengo:2:1: string: argument 1 contains itself"},
		"a bad number":           {`int("8o")`, `cannot convert "8o" to int`},
		"the os module":          {`import("os")`, "the os module cannot be imported"},
		"a library in a cycle":   {`import("lib/loop")`, "imports itself"},
		"a repeated key":         {"x := {a: 1,\na: 2}", `r.tengo:2:1: the key "a" is already given on line 1`},
		"a mistyped name":        {"port := 1\nx := prot", `did you mean "port"?`},
		"a shell comment":        {"# note", "comments start with //"},
		"calling a shadowed one": {"len := 1\nlen([])", "len is the variable from line 1 here, which shadows"},
		"deep brackets":          {"x := " + strings.Repeat("[", 100000), "brackets nest more than 200 deep"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := evaluate(c.script); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v; want an error with %s", err, c.want)
			}
		})
	}
}

func TestAnErrorShowsItsLineAndCallers(t *testing.T) {
	_, err := evaluate("inner := func() { return 1 / 0 }\nouter := func() { return inner() }\nouter()")
	placed, _ := errors.AsType[*diag.Error](err)
	if placed == nil || placed.Line != "inner := func() { return 1 / 0 }" || len(placed.Callers) != 2 || placed.Callers[1].Line != 3 {
		t.Errorf("got %#v", placed)
	}
}

// Lists share storage to keep appends cheap, which must never show.
func TestListsAreIndependent(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
	rapid.Check(t, func(t *rapid.T) {
		model, script := [][]any{{}}, "l := [[]]\n"
		for step := range int64(rapid.IntRange(1, 40).Draw(t, "steps")) {
			i := rapid.IntRange(0, len(model)-1).Draw(t, "list")
			size := len(model[i])
			switch operation := rapid.IntRange(0, 3).Draw(t, "operation"); {
			case operation == 0 && size > 0:
				at := rapid.IntRange(0, size-1).Draw(t, "index")
				model[i][at], script = step, script+fmt.Sprintf("l[%d][%d] = %d\n", i, at, step)
			case operation == 1:
				end := rapid.IntRange(0, size).Draw(t, "end")
				model, script = append(model, slices.Clone(model[i][:end])), script+fmt.Sprintf("l = append(l, l[%d][:%d])\n", i, end)
			default:
				model, script = append(model, append(slices.Clone(model[i]), step)), script+fmt.Sprintf("l = append(l, l[%d] + [%d])\n", i, step)
			}
		}
		var want []any
		for _, list := range model {
			want = append(want, list)
		}
		if got, err := evaluate(script + "export l"); err != nil || got != value.Show(want) {
			t.Fatalf("%s\ngot %s, %v; want %s", script, got, err, value.Show(want))
		}
	})
}
