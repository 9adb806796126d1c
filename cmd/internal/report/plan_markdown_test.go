package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	gfmhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"agentd/agent"
	"agentd/converger/event"
)

// marker is in all text that stands for a branch's, and in none of ours.
const marker = "QQ"

var markdownPieces = []string{
	"`", "``", "```", "````", strings.Repeat("`", 100), strings.Repeat("`", 300), "~~~", "\n", "\n\n", "\r", "\r\n", " ", "    ", "\t", "\\", "|",
	"<b>", "</code>", "</pre>", "<!--", "<img src=x>", "&lt;", "@QQ", "#1", "[QQ](http://QQ.example)", "www.QQ.example", "![QQ](x)", "[QQ]: x",
	"# ", "- ", "> ", "***", "---", "_", ":smile:", "$$", "\x1b[2J", "\x00", "\xff", "\u202e", "\u2028", "é", marker,
}

func branchText(t *rapid.T) string {
	part := rapid.SliceOfN(rapid.SampledFrom(markdownPieces), 0, 5)
	text := strings.Join(part.Draw(t, "before"), "") + marker + strings.Join(part.Draw(t, "after"), "")
	return strings.Repeat(text, rapid.SampledFrom([]int{1, 1, 1, 1, 2, 300}).Draw(t, "times"))
}

func planWith(errorTexts map[string]string, changes []agent.PlanChange) *agent.PlanResult {
	r := &agent.PlanResult{Nodes: 9, Changes: changes}
	r.Errors = slices.Grow(r.Errors, len(errorTexts))
	for node, text := range errorTexts {
		r.Errors = r.Errors[:len(r.Errors)+1]
		r.Errors[len(r.Errors)-1].Node, r.Errors[len(r.Errors)-1].Error = node, text
	}
	return r
}

func asMarkdown(r *agent.PlanResult, warnings ...string) string {
	var text strings.Builder
	out := NewOutput(&text)
	out.PlanMarkdown(r, warnings)
	_ = out.Flush()
	return text.String()
}

// rendered returns the text that a GitHub Flavored Markdown renderer shows inside and outside code, and its elements.
func rendered(t rapid.TB, markdown string) (code, prose string, elements []string) {
	var page bytes.Buffer
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(gfmhtml.WithUnsafe()))
	if err := renderer.Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(&page)
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		switch {
		case n.Type != html.TextNode:
			elements = append(elements, n.Data)
		case n.Parent.Data == "code":
			code += n.Data + "\n"
		default:
			prose += n.Data
		}
	}
	return code, prose, elements
}

func TestBranchTextStaysTextInMarkdown(t *testing.T) {
	ours := []string{"html", "head", "body", "h3", "h4", "p", "strong", "ul", "li", "pre", "code"}
	rapid.Check(t, func(t *rapid.T) {
		text := func() string { return branchText(t) }
		change := agent.PlanChange{
			Resource: text(), Kind: "changed", Nodes: []string{text(), text()}, Notifies: []string{text()}, Note: text(),
			Changes: []event.Change{{Diff: text()}, {Property: text(), From: text(), To: text()}},
			Causes:  []event.Cause{{Kind: event.CauseAttribute, Name: text(), To: []byte(text()), At: text()}, {Kind: event.CauseSource, Name: text()}},
		}
		inner := change
		inner.Within = []string{text()}
		markdown := asMarkdown(planWith(map[string]string{text(): text()}, []agent.PlanChange{change, inner}), text())
		code, prose, elements := rendered(t, markdown)
		if strings.Contains(prose, marker) || strings.ContainsAny(prose, "`@<#") || slices.ContainsFunc(elements, func(e string) bool { return !slices.Contains(ours, e) }) {
			t.Fatalf("a branch's text became markup:\n%s", markdown)
		}
		if name := oneLine(change.Resource); len(name) < 80 && !strings.Contains("\n"+code, "\n"+name+"\n") {
			t.Fatalf("%q is not shown as it is:\n%s", name, markdown)
		}
		if !utf8.ValidString(markdown) || Printable(markdown) != markdown {
			t.Fatalf("unprintable text:\n%q", markdown)
		}
	})
}

func TestMarkdownFitsACommentAndSaysWhatIsLeftOut(t *testing.T) {
	var changes []agent.PlanChange
	for i := range 500 {
		changes = append(changes, agent.PlanChange{
			Resource: fmt.Sprintf("file[%d]", i), Kind: "added", Nodes: []string{"web1"}, Changes: []event.Change{{Diff: strings.Repeat("+é\n", 5*i+1)}},
		})
	}
	markdown := asMarkdown(planWith(map[string]string{"db7": strings.Repeat("broken\n", 20_000)}, changes))
	if len(markdown) > 65_536 {
		t.Errorf("the comment has %d bytes", len(markdown))
	}
	code, prose, _ := rendered(t, markdown)
	if !strings.HasPrefix(code, "db7\nbroken\n") {
		t.Errorf("the error does not come first: %.100s", code)
	}
	shown := strings.Count(code, "file[")
	if want := fmt.Sprintf("0 errors and %d changes", len(changes)-shown); shown == 0 || !strings.Contains(prose, want) || !strings.Contains(prose, "more bytes") {
		t.Errorf("%d changes are shown, but the comment does not say %q:\n%s", shown, want, prose)
	}
}
