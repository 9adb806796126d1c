package diag

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestErrorText(t *testing.T) {
	source := []byte("first\r\n\té := x\r\n" + strings.Repeat("y", 401))
	for want, err := range map[string]error{
		"bad":         Errorf(Pos{}, "bad"),
		"f: bad":      Errorf(Pos{File: "f"}, "bad"),
		"f:3:1: bad":  Errorf(Pos{"f", 3, 1}, "bad").Quote(source),
		"f:9: bad":    At(Pos{"f", 9, 0}, errors.New("bad")),
		"inner:1: no": At(Pos{"outer", 2, 0}, Errorf(Pos{"inner", 1, 0}, "no")),
		"f:2:8: bad\n    2 | \té := x\n      | \t     ^": Errorf(Pos{"f", 2, 8}, "bad").Quote(source),
		"f:1: bad\n  called from g:4:2":                  &Error{Pos: Pos{"f", 1, 0}, Err: errors.New("bad"), Callers: []Pos{{"g", 4, 2}}},
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
	if err := At(Pos{"f", 1, 1}, nil); err != nil {
		t.Errorf("no error became %v", err)
	}
}

func TestSuggestOrList(t *testing.T) {
	for typed, want := range map[string]string{
		"contnet": `; did you mean "content"?`, "MODE": `; did you mean "mode"?`, "permissions": "; choose from content, mode",
	} {
		if got := SuggestOrList(typed, []string{"mode", "content"}); got != want {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}

func TestInvisibleCharacters(t *testing.T) {
	for _, c := range []struct {
		check      func(string) error
		text, want string
	}{
		{CheckKey, "a b", "<nil>"}, {CheckKey, "port\u00a0", "U+00A0 is a no-break space"}, {CheckKey, "po\u200brt", "U+200B is an invisible character"},
		{CheckKey, "👩\u200d💻", "<nil>"},
		{CheckPlainYAML, "10\u00a0km", "<nil>"}, {CheckPlainYAML, "port:\u00a080", "U+00A0"}, {CheckPlainYAML, "-\u2003item", "U+2003"},
	} {
		if got := fmt.Sprint(c.check(c.text)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestBlameInvisiblePassesOverAHarmlessOne(t *testing.T) {
	const text = "# a\u00a0comment\nx =\u00a01\n"
	if err := BlameInvisible("f", text, func(s string) bool { return strings.Contains(s, "x = 1") }); err == nil || err.Pos != (Pos{"f", 2, 4}) {
		t.Errorf("got %v, want an error at f:2:4", err)
	}
	if err := BlameInvisible("f", text, func(string) bool { return false }); err != nil {
		t.Errorf("a text with another mistake gives %v", err)
	}
}
