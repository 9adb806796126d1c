package redact

import (
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMessagesMaskPiecesAndDerivedText(t *testing.T) {
	r := New(nil)
	r.Add([]any{"Zq7vKx91wYtp", "correct horse battery", `{"user": "postgres", "pass": "N3w-pass!"}`})
	r.Transformed([]string{"Zq7vKx91wYtp"}, []string{"q7vKx9"})
	r.Transformed([]string{"Zq7vKx91wYtp"}, []string{"q7vKx91wYtp"})
	r.Transformed([]string{"Zq7vKx91wYtp"}, []string{"ZQ7VKX91WYTP"})
	r.Transformed([]string{"key=%s", "ZQ7VKX91WYTP"}, []string{"key=ZQ7VKX91WYTP"})
	r.Transformed([]string{"port = 5432\nkey = Zq7vKx91wYtp"}, []string{"port = 5432", "key = Zq7vKx91wYtp"})
	r.Transformed([]string{`{"user": "postgres", "pass": "N3w-pass!"}`}, []string{"postgres", "N3w-pass!"})
	r.Transformed([]string{"public text"}, []string{"PUBLIC TEXT"})
	for text, want := range map[string]string{
		"q7vKx91wYtp key=ZQ7VKX91WYTP":           "(sensitive) key=(sensitive)",
		"got ZQ7VKX91WYTP and N3w-pass!":         "got (sensitive) and (sensitive)",
		`can't parse "vKx91w" or 'Zq7vKx9'`:      `can't parse "(sensitive)" or '(sensitive)'`,
		"bad value pw=Zq7vKx91... and so on":     "bad value pw=(sensitive)... and so on",
		"key: correct horse\n  battery\nnext: 1": "key: (sensitive)\nnext: 1",
		`"postgres", port = 5432, PUBLIC TEXT`:   `"postgres", port = 5432, PUBLIC TEXT`,
	} {
		if got := r.Message(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if name := "user[N3w-pass!]"; r.Text(name) != name {
		t.Error("derived text changed a name, and so a resource's key")
	}
}

func TestNoCutSplitsASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secret := rapid.StringMatching(`[A-Z][A-Z \n]{4,40}[A-Z]`).Draw(t, "secret")
		filler := rapid.StringMatching(`[a-z \n]{0,20}`)
		text := filler.Draw(t, "before") + secret + filler.Draw(t, "between") + secret + filler.Draw(t, "after")
		r := New(nil)
		r.Add(secret)
		start, end := r.Around(text, rapid.IntRange(0, len(text)).Draw(t, "cut"))
		if shown := r.Text(text[:start]) + r.Text(text[end:]); shown != strings.ToLower(shown) {
			t.Fatalf("shown: %q", shown)
		}
	})
}

func TestURLsShowNoCredentials(t *testing.T) {
	for given, want := range map[string]string{
		"https://al:pw@a.test/x?sig=abc&v=&raw#part": "https://al:xxxxx@a.test/x?sig=xxxxx&v=&raw",
		"https://tok3n@a.test/x?c2VjcmV0cw==":        "https://xxxxx@a.test/x?xxxxx",
		"file:///srv/a":                              "file:///srv/a",
	} {
		address, _ := url.Parse(given)
		if got := URL(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
