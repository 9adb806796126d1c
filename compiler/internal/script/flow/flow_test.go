package flow

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"agentd/compiler/internal/script"
	"agentd/converger/resource"
)

// world has one resource type, the default level, and no other scripts.
type world struct{}

func (world) Type(name string, _ *script.File) (*resource.Type, bool) { return nil, name == "block" }
func (world) IsLevel(name string) bool                                { return name == "default" }
func (world) Recipe(string, *script.File) *script.Tree                { return nil }
func (world) Library(string, *script.File) *script.Tree               { return nil }

// walk takes a script whose lines are separated by " | ".
func walk(t *testing.T, lines string) Result {
	t.Helper()
	tree, err := script.Parse(&script.File{Name: "r.tengo", Text: []byte(strings.ReplaceAll(lines, " | ", "\n"))})
	if err != nil {
		t.Fatal(err)
	}
	return Walk(tree, world{})
}

func TestConfusions(t *testing.T) {
	const reads, writes = `block("r", func() { return x })`, `block("w", func() { x = 2 })`
	for name, c := range map[string]struct{ script, want string }{
		"assigned after a closure that reads it": {`x := 1 | ` + reads + ` | x = 2`, "late-read 2 3"},
		"assigned before the closure":            {`x := 1 | x = 2 | ` + reads, ""},
		"assigned in the other branch":           {`x := 1 | if node.a { ` + reads + ` } else { x = 2 }`, ""},
		"assigned in the next turn":              {`x := 1 | for i in node.a { | x = i | ` + reads + ` }`, "late-read 4 3"},
		"assigned after a return":                {`x := 1 | if node.a { ` + reads + `; return } | x = 2`, ""},
		"a list that the closure waits for":      {`x := [] | ` + reads + ` | x = append(x, 1)`, ""},
		"read before converge assigns it":        {`x := 1 | ` + writes + ` | y := x`, "early-read 3 2"},
		"read in a helper":                       {`x := 1 | f := func() { return x } | ` + writes + ` | f()`, "early-read 2 3"},
		"captured by a property":                 {`x := 1 | ` + writes + ` | block("b", {p: x})`, "early-property 3 2"},
		"read by a later closure":                {`x := 1 | ` + writes + ` | ` + reads, ""},
		"assigned by a compile_time resource":    {`x := 1 | block("w", {compile_time: true, run: func() { x = 2 }}) | y := x`, ""},
		"an attribute that converge sets":        {`block("w", func() { default.a = 1 }) | y := node.a`, "early-read 2 1"},
	} {
		var found []string
		for _, confusion := range walk(t, c.script).Confusions {
			found = append(found, fmt.Sprint(confusion.Rule, " ", confusion.At.Line, confusion.Other.Line))
		}
		if got := strings.Join(found, ", "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCallsKeepWhatIsLiteral(t *testing.T) {
	result := walk(t, `block(node.a + ".conf", {list: [1, "b"], late: func() {}})`)
	if len(result.Calls) != 1 || result.SelfContained {
		t.Fatalf("got %+v, want one call of an outer name", result)
	}
	name, properties := result.Calls[0].Args[0], result.Calls[0].Args[1]
	if name.Value != nil || name.Ending != ".conf" {
		t.Errorf("the name is %+v", name)
	}
	if properties.Value != nil || !properties.Fields["late"].IsFunction || !reflect.DeepEqual(properties.Fields["list"].Value, []any{int64(1), "b"}) {
		t.Errorf("the properties are %+v", properties)
	}
}
