package markup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// edits makes seeded random edits, and tells what each gave and what the text then was.
func edits(t *testing.T, seed uint64, withIndex bool) (log []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	name := func() string { return pick("a", "b", "c") }
	text := func() string { return pick("1", "2", "3", "4", "1 2", " 1", "1\u200b", "") }
	source := "<r>"
	for range 12 {
		n := name()
		source += fmt.Sprintf(`%s<%s k="%s"><%s>%s</%[4]s></%[2]s>`, pick("\n ", "\n ", "", "<!---->"), n, text(), "a", text())
	}
	doc, err := Parse(source + strings.Repeat("<!---->", mostSearched) + "\n</r>")
	if err != nil {
		t.Fatal(err)
	}
	if !withIndex {
		doc.Root.index = &index{positions: map[trait][]int{}, abandoned: true}
	}
	var pattern func(depth int) *Element
	pattern = func(depth int) *Element {
		e, _ := New(name())
		switch kind := random.IntN(4); {
		case kind == 0:
			_ = e.SetAttributes(map[string]any{"k": text()})
		case kind == 1:
			_ = e.SetText(text())
		case kind == 2 && depth < 2:
			_ = e.Append(pattern(depth + 1))
		}
		return e
	}
	held := []*Element{doc.Root.Children()[0]}
	for range 60 {
		e, other := doc.Root, held[random.IntN(len(held))]
		if random.IntN(2) == 0 {
			e = held[random.IntN(len(held))]
		}
		var found *Element
		switch err = nil; random.IntN(9) {
		case 0:
			err = other.SetAttributes(map[string]any{"k": []any{text(), text(), nil}[random.IntN(3)]})
		case 1:
			err = other.SetText(text())
		case 2:
			e.Remove(pattern(0))
		case 3:
			e.Remove(other)
		case 4:
			if seed%2 == 0 {
				doc.Root.Remove(other)
			}
			err = e.Append(other)
		default:
			if found, err = e.Find(pattern(0)); err == nil {
				held = append(held, found)
			}
		}
		written, _ := doc.Write("\n")
		log = append(log, fmt.Sprint(slices.Index(e.Children(), found), err, written))
	}
	return log
}

func TestIndexChangesNoResult(t *testing.T) {
	for seed := range uint64(100) {
		want := edits(t, seed, false)
		for i, got := range edits(t, seed, true) {
			if got != want[i] {
				t.Fatalf("seed %d, edit %d gave\n%s\nand without an index\n%s", seed, i, got, want[i])
			}
		}
	}
}

func TestEditsOfManyChildrenVisitFew(t *testing.T) {
	const count = 2000
	var source strings.Builder
	for i := range count {
		fmt.Fprintf(&source, "\n <e kind=\"a\"><id>%d</id></e>", i)
	}
	doc, err := Parse("<r>" + source.String() + "\n</r>")
	if err != nil {
		t.Fatal(err)
	}
	withID := func(id int) *Element {
		pattern, _ := Parse(fmt.Sprintf(`<e kind="a"><id>%d</id></e>`, id))
		return pattern.Root
	}
	for i := range count {
		if _, err := doc.Root.Find(withID(count + i)); err != nil {
			t.Fatal(err)
		}
		doc.Root.Remove(withID(i))
	}
	children, work := doc.Root.Children(), doc.Root.TakeWork()
	if len(children) != count || !children[0].isLike(withID(count)) || work > 50*count {
		t.Errorf("%d children are left, from %s, after %d visits", len(children), children[0].Meaning(), work)
	}
}

func TestManyAttributesKeepTheirOrder(t *testing.T) {
	e, _ := New("e")
	var want strings.Builder
	for i := range 3 * mostSearched {
		name := fmt.Sprint("k", i)
		_ = e.SetAttributes(map[string]any{name: "old", "last": nil})
		_ = e.SetAttributes(map[string]any{name: "new", "last": "1"})
		want.WriteString(" " + name + `="new"`)
	}
	if got, _ := (&Document{Root: e}).Write("\n"); got != "<e"+want.String()+` last="1"/>` {
		t.Error(got)
	}
}
