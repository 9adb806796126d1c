package py

import (
	"math"
	"testing"
)

// The expected texts are what repr gives in Python 3, and "error" where Python raises an exception.
func TestOperationsAgreeWithPython(t *testing.T) {
	m := &Meter{}
	repr := func(v any, err error) string {
		text, reprErr := m.Repr(v)
		if err != nil || reprErr != nil {
			return "error"
		}
		return text
	}
	numbers := []any{int64(1), int64(2), int64(3)}
	for _, c := range []struct{ python, got, want string }{
		{`-7 // 2`, repr(m.Binary("//", int64(-7), int64(2))), `-4`},
		{`-7 % 2`, repr(m.Binary("%", int64(-7), int64(2))), `1`},
		{`4 / 2`, repr(m.Binary("/", int64(4), int64(2))), `2.0`},
		{`1 / 0`, repr(m.Binary("/", int64(1), int64(0))), `error`},
		{`2 ** -1`, repr(m.Binary("**", int64(2), int64(-1))), `0.5`},
		{`True + 1`, repr(m.Binary("+", true, int64(1))), `2`},
		{`"a" + 1`, repr(m.Binary("+", "a", int64(1))), `error`},
		{`"ab" * 2`, repr(m.Binary("*", "ab", int64(2))), `'abab'`},
		{`"%-3s|%05.1f|%#x" % ("é", 2.25, 255)`, repr(m.Printf("%-3s|%05.1f|%#x", NewTuple("é", 2.25, int64(255)))), `'é  |002.2|0xff'`},
		{`[1, 2, 3][-1]`, repr(Item(numbers, int64(-1))), `3`},
		{`[1, 2, 3][::-2]`, repr(Slice(numbers, [3]any{2: int64(-2)})), `[3, 1]`},
		{`"héllo"[1:3]`, repr(Slice("héllo", [3]any{int64(1), int64(3)})), `'él'`},
		{`{1: "a", True: "b", 0: None}`, repr(NewDict([]Entry{{int64(1), "a"}, {true, "b"}, {int64(0), nil}})), `{1: 'b', 0: None}`},
		{`[1, 2, 3] == (1, 2, 3)`, repr(m.Equal(numbers, NewTuple(numbers...))), `False`},
		{`[1, 2] < [1, 2, 3]`, repr(m.Compare("<", numbers[:2], numbers)), `True`},
		{`1 < "2"`, repr(m.Compare("<", int64(1), "2")), `error`},
		{`("it's\n",)`, repr(NewTuple("it's\n"), nil), `("it's\n",)`},
		{`[1e16, 1e-5, float("-inf")]`, repr([]any{1e16, 1e-5, math.Inf(-1)}, nil), `[1e+16, 1e-05, -inf]`},
		{`"ß".upper()`, repr(Upper("ß"), nil), `'SS'`},
		{`"ab".center(5)`, repr(Center("ab", 5), nil), `'  ab '`},
	} {
		if c.got != c.want {
			t.Errorf("%s gave %s, want %s", c.python, c.got, c.want)
		}
	}
}

func TestAListThatHoldsItselfIsRefused(t *testing.T) {
	list := NewList([]any{nil})
	list.Items[0] = list
	if _, err := new(Meter).Repr(list); err == nil || err.Error() != "the value holds itself, or nests too deeply" {
		t.Errorf("got %v", err)
	}
}
