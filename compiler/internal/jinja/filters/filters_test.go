package filters

import (
	"context"
	"strings"
	"testing"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// A filter or test that walks a value without its Meter would overflow the stack here, or never
// return. The run has ended, so each has to give up after a little work.
func TestEveryFilterAndTestEndsOnEndlessValues(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	list, dict := py.NewList([]any{nil}), &py.Dict{}
	list.Items[0] = list
	if err := dict.Set("a", dict); err != nil {
		t.Fatal(err)
	}
	var doubled any = int64(1)
	for range 90 {
		doubled = py.NewTuple(doubled, doubled)
	}
	for _, table := range []py.Table{filterTable(), testTable()} {
		for name, builtin := range table {
			for _, v := range []any{list, dict, doubled, py.NewList([]any{dict, dict})} {
				for _, arguments := range [][]any{nil, {v}, {v, v}, {"a"}} {
					meter := &py.Meter{Watch: limit.NewWatch(ctx, nil)}
					result, err := builtin.Apply(v, &py.Args{Positional: arguments, Meter: meter})
					if err == nil && py.Size(result) > 1000 {
						t.Errorf("%s makes %d bytes of an endless value", name, py.Size(result))
					}
				}
			}
		}
	}
}

func TestEscapesAreRefusedBeforeTheyAreMade(t *testing.T) {
	text := strings.Repeat("'", value.MaxText/2)
	for _, name := range []string{"escape", "forceescape", "urlencode", "quote"} {
		result, err := filterTable()[name].Apply(text, &py.Args{Meter: &py.Meter{}})
		if err == nil || py.Size(result) > 0 {
			t.Errorf("%s makes %d bytes, with the error %v", name, py.Size(result), err)
		}
	}
}
