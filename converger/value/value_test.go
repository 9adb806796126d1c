package value

import (
	"errors"
	"strings"
	"testing"
)

type function func() (any, error)

func (f function) Call(...any) (any, error) { return f() }

func returning(v any) function { return func() (any, error) { return v, nil } }

func TestShowAndKind(t *testing.T) {
	for _, c := range []struct {
		v           any
		shown, kind string
	}{
		{nil, "null", "null"},
		{true, "true", "a bool"},
		{int64(-1), "-1", "an int"},
		{1e21, "1000000000000000000000", "a float"},
		{Word{Text: "on"}, `"on"`, "a string"},
		{[]any{"a\n", int64(1)}, `["a\n", 1]`, "a list"},
		{map[string]any{"b": nil, "a": 0.5}, `{"a": 0.5, "b": null}`, "a map"},
		{returning(nil), "<function>", "a function"},
	} {
		if Show(c.v) != c.shown || Kind(c.v) != c.kind {
			t.Errorf("got %s, which is %s; want %s, which is %s", Show(c.v), Kind(c.v), c.shown, c.kind)
		}
	}
}

func TestEqual(t *testing.T) {
	for _, c := range []struct {
		a, b any
		want bool
	}{
		{int64(1), 1.0, true},
		{int64(1), "1", false},
		{Word{Text: "no"}, "no", true},
		{Word{Text: "no"}, false, false},
		{[]any{int64(1)}, List(1.0), true},
		{[]any{}, map[string]any{}, false},
		{map[string]any{"a": nil}, map[string]any{"b": nil}, false},
	} {
		if Equal(c.a, c.b) != c.want || Equal(c.b, c.a) != c.want {
			t.Errorf("%s == %s should be %t", Show(c.a), Show(c.b), c.want)
		}
	}
}

func TestResolveLeavesItsInputAlone(t *testing.T) {
	late := map[string]any{"a": []any{returning(returning("x"))}, "b": true}
	got, err := Resolve(late)
	if want := `{"a": ["x"], "b": true}`; Show(got) != want || err != nil {
		t.Errorf("got %s, %v; want %s", Show(got), err, want)
	}
	if !IsLate(late) || IsLate(got) {
		t.Error("only the input should hold a function")
	}
}

func TestResolveRefusesEndlessFunctions(t *testing.T) {
	var endless function
	endless = func() (any, error) { return endless, nil }
	if _, err := Resolve(endless); err == nil || !strings.Contains(err.Error(), "more than 100 deep") {
		t.Errorf("got %v", err)
	}
}

func TestRunForgivesOnlyAMissingResult(t *testing.T) {
	failure := errors.New("failed")
	for given, want := range map[error]error{ErrNoResult: nil, failure: failure} {
		if err := Run(function(func() (any, error) { return nil, given })); !errors.Is(err, want) {
			t.Errorf("%v gave %v, want %v", given, err, want)
		}
	}
}

func TestMapTextReachesKeysAndWords(t *testing.T) {
	got := Show(MapText(map[string]any{"k": []any{"a", Word{Text: "on"}, returning(nil), true}}, strings.ToUpper))
	if want := `{"K": ["A", "ON", "<function>", true]}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
