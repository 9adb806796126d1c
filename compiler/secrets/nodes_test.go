package secrets

import "testing"

func TestANodesKeyIsReplacedInPlace(t *testing.T) {
	for _, c := range []struct {
		before string
		change NodeKey
		after  string
	}{
		{"ops\r\n# node a\r\nold\r\n# node b\r\nother", NodeKey{Node: "a", Key: "new", Old: "old"}, "ops\r\n# node b\r\nother\r\n# node a\r\nnew\r\n"},
		{"# copied by hand\nold\nops\n", NodeKey{Node: "a", Old: "old"}, "# copied by hand\nops\n"},
		{"# node a\nold\nops\n", NodeKey{Node: "a", Old: "old"}, "ops\n"},
		{"# node a\nsame\n", NodeKey{Node: "a", Key: "same", Old: "same"}, "# node a\nsame\n"},
		// Someone deleted the key, and left its comment above another's.
		{"# node a\nops\n", NodeKey{Node: "a", Old: "old"}, "# node a\nops\n"},
		{"# node b\nshared\n", NodeKey{Node: "a", Key: "shared"}, "refused"},
	} {
		list := keyList{text: c.before}
		if list.replace(c.change) != nil {
			list.text = "refused"
		}
		if list.text != c.after {
			t.Errorf("%q with %+v: got %q", c.before, c.change, list.text)
		}
	}
}
