package script

import (
	"strings"
	"testing"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// withGlobals is an outer scope that also has values.
type withGlobals struct {
	sandbox
	globals map[string]any
}

func (w withGlobals) Global(name string) (any, bool) {
	v, found := w.globals[name]
	return v, found
}

func TestRuntimesThatShareACacheKeepTheirOwnState(t *testing.T) {
	const counter = `seen := {n: 0}; export func() { seen.n++; return import("lib/name") + who + seen.n }`
	cache := &Cache{}
	export := func(text, library string, globals map[string]any) (any, error) {
		rt := cache.NewRuntime(limit.NewWatch(t.Context(), nil), withGlobals{sandbox{"lib/name": library}, globals})
		exported, _, err := rt.Export(&File{Name: "r.tengo", Text: []byte(text)})
		return exported, err
	}
	first, _ := export(counter, `export "old "`, map[string]any{"who": "a"})
	second, _ := export(counter, `export "new "`, map[string]any{"who": "b"})
	edited, _ := export(`export who + "!"`, "", map[string]any{"who": "c"})
	got, err := value.Resolve([]any{first, second, first, edited})
	if want := `["old a1", "new b1", "old a2", "c!"]`; err != nil || value.Show(got) != want {
		t.Errorf("got %s, %v; want %s", value.Show(got), err, want)
	}
	if _, err := export(counter, "", nil); err == nil || !strings.Contains(err.Error(), `r.tengo:1:71: "who" is not a variable`) {
		t.Errorf("without the global, got %v", err)
	}
}
