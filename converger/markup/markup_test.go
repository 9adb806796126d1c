package markup

import (
	"errors"
	"strings"
	"testing"
)

func parse(t *testing.T, text string) *Document {
	t.Helper()
	d, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func checkWritten(t *testing.T, d *Document, want string) {
	t.Helper()
	if got, err := d.Write("\n"); got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestAnUntouchedDocumentIsWrittenAsItWasTyped(t *testing.T) {
	const text = "<?xml version='1.1'?>\r\n<!-- c --><x:a  b = 'c&amp;' >&#65;<![CDATA[<]]><d /></x:a >\n"
	d := parse(t, text)
	checkWritten(t, d, text)
	if d.Root.Name() != "x:a" || d.Root.Text() != "A<" || d.Root.Attributes()["b"] != "c&" {
		t.Errorf("read as %s", d.Root.Meaning())
	}
}

func TestEditsKeepTheLayout(t *testing.T) {
	d := parse(t, "<a>\n\t<b id='1'/>\n\t<b id='2' old='x'/>\n</a>\n")
	d.Root.Remove(parse(t, `<b id="1"/>`).Root)
	found, findErr := d.Root.Find(parse(t, `<b id="2"/>`).Root)
	added, addErr := d.Root.Find(parse(t, `<c/>`).Root)
	if err := errors.Join(findErr, addErr, found.SetAttributes(map[string]any{"old": nil, "new": `"`}), added.SetText("1 < 2")); err != nil {
		t.Fatal(err)
	}
	checkWritten(t, d, "<a>\n\t<b id='2' new=\"&#34;\"/>\n\t<c>1 &lt; 2</c>\n</a>\n")
}

func TestMeaningIgnoresOnlyLayout(t *testing.T) {
	meaning := func(text string) string { return parse(t, text).Root.Meaning() }
	if meaning(`<a x="1" y="2"><b/></a>`) != meaning("<a y='2' x='1'>\n<!-- c --><b></b>\n</a>") {
		t.Error("layout changed the meaning")
	}
	if meaning("<a> </a>") == meaning("<a/>") {
		t.Error("the text of a leaf did not change the meaning")
	}
}

func TestFaultyDocumentsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "it has no root element",
		"<a>\n<b>":         "line 2: <b> is never closed",
		"<a></b>":          "</b> does not close the element that is open",
		"<a/><b/>":         "outside the root element",
		"<a x='1' x='2'/>": "repeats an attribute",
		"<a>&nbsp;</a>":    "XML has no entity &nbsp;",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
