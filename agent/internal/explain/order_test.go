package explain

import (
	"testing"

	"agentd/compiler/document"
)

const writesInOrder = `spell := func(m) { text := ""; for pair in items(m) { text += pair[0] }; return text }
file("ordered", {content: spell(node.rules)})
file("sorted", {content: to_json(node.rules)})
file("listed", {content: spell(node.list[0]) + get(node, ["extra", "text"], "")})`

func TestOrderIsACause(t *testing.T) {
	s := newSite(t)
	s.expect(writesInOrder, `{"rules": {"z": 1, "m": 1, "a": 1}, "list": [{"y": 1, "b": 1}]}`, "file[ordered]: new", "file[sorted]: new", "file[listed]: new")
	s.expect(writesInOrder, `{"rules": {"m": 1, "z": 2, "a": 1}, "list": [{"b": 1, "y": 1}]}`,
		`file[ordered]: attribute rules {"z":1,"m":1,"a":1}>{"m":1,"z":2,"a":1}`,
		`file[sorted]: attribute rules.z 1>2`,
		`file[listed]: attribute list [{"y":1,"b":1}]>[{"b":1,"y":1}]`)
	s.expect(writesInOrder, `{"rules": {"m": 1, "a": 1}, "list": [{"b": 1, "y": 1}], "extra": {"text": "!"}}`,
		`file[ordered]: attribute rules.z`, `file[sorted]: attribute rules.z`, `file[listed]: attribute extra >{"text":"!"}`)
}

func TestASnapshotWithoutOrderBlamesNone(t *testing.T) {
	s := newSite(t)
	s.expect(writesInOrder, `{"rules": {"z": 1, "a": 1}, "list": [{"y": 1, "b": 1}]}`, "file[ordered]: new", "file[sorted]: new", "file[listed]: new")
	tracker := s.last
	then, err := tracker.takeSnapshot()
	check(t, err)
	then.Ordered = false
	then.Attributes, err = document.ToJSON(tracker.Compilation.Attributes(), "")
	check(t, err)
	for _, c := range tracker.changesSince(then) {
		t.Errorf("%s counts as changed", c.cause.Name)
	}
}
