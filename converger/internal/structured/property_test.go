package structured

import (
	"encoding/xml"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agentd/converger/markup"
	"agentd/converger/value"
)

// No edit touches the key keep, so its line must stay.
var samples = map[string]string{
	"json": "{\n\t\"keep\": [1.10, 123456789012345678901234567890],\n\t\"a\": {\"b\": [1, {\"c\": null}], \"d\": {}},\n\t\"e\": \"x\"\n}\n",
	"yaml": "---\nkeep: &k [0644, 1.10, no] # c\na: # d\n  b:\n  - 1\n  # e\n  - c: 'it''s'\n    d:\n  - - x\n    - \"y\\\"\"\n\n" +
		"  f: >-\n    one\n    two\ng: {h: [1, # i\n    2], é: two words}\nj: *k\nl: !secret m\nm: plain\n  folded\n",
	"toml": "keep = [0o644, 1.10] # c\nd.e = 1\nd.f.g = \"\"\"\nx\"\"\"\n\n[a.b]\nc = [ # h\n  1, # i\n  {j = 2, k.l = 3},\n]\n\n" +
		"[[m]]\nn = 1\n[m.o]\np = true\n[[m]]\n\n[a.q]\n'r s' = { t = 1979-05-27 }\n",
	"ini": "keep=0644 ; c\n\n[a]\n  b = 1\n  c\n# d\n[e]\nf=1\nf=2\ng: h\n[j]\n  i =\n",
}

var awkward = []string{"", "a", "two words", "no", "null", "0644", "1.10", "a: b", "x #y", "- z", `"'\`, "<&>]]>", "é😀", "a\nb\n", " \t\r", "\u0085\u2028", "[a]", "*a"}

type generator struct {
	*rand.Rand
	format string
}

func (g generator) text() string {
	if g.format == "ini" {
		return awkward[g.IntN(10)]
	}
	return awkward[g.IntN(len(awkward))]
}

func (g generator) key() string {
	if g.format == "ini" {
		return string(rune('a' + g.IntN(9)))
	}
	return g.text()
}

func (g generator) value(depth int) any {
	switch kind := g.IntN(6); {
	case g.format == "ini" || kind == 0 || depth > 3:
		return g.text()
	case kind == 1:
		return []any{g.value(depth + 1), g.value(depth + 1)}[:g.IntN(3)]
	case kind == 2:
		return map[string]any{g.key(): g.value(depth + 1)}
	}
	return []any{int64(-7), 2.0, 0.25, true, map[string]any{}}[g.IntN(5)]
}

// change sets, adds or removes one key or item somewhere in v.
func (g generator) change(v any, depth int) any {
	switch v := v.(type) {
	case map[string]any:
		fields, key := maps.Clone(v), g.key()
		if keys := slices.DeleteFunc(value.Keys(v), func(key string) bool { return key == "keep" }); len(keys) > 0 && g.IntN(4) > 0 {
			key = keys[g.IntN(len(keys))]
		}
		switch g.IntN(6) {
		case 0:
			delete(fields, key)
		case 1:
			fields[key] = g.value(depth)
		default:
			fields[key] = g.change(fields[key], depth+1)
		}
		return fields
	case []any:
		items, i := slices.Clone(v), g.IntN(len(v)+1)
		if i == len(v) || g.IntN(4) == 0 {
			return slices.Insert(items, i, g.value(depth))
		} else if g.IntN(3) == 0 {
			return slices.Delete(items, i, i+1)
		}
		items[i] = g.change(items[i], depth+1)
		return items
	}
	return g.value(depth)
}

func TestOneChangeReadsBackAndKeepsTheRest(t *testing.T) {
	for format, sample := range samples {
		t.Run(format, func(t *testing.T) {
			at := strings.Index(sample, "keep")
			kept := strings.TrimSuffix(sample[at:lineEnd(sample, at)], ",")
			for seed := range uint64(100) {
				g, text := generator{rand.New(rand.NewPCG(seed, 0)), format}, sample
				if seed%3 == 0 {
					text = strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
				}
				for range 5 {
					var wanted any
					after := edited(t, format, text, func(doc any) (any, error) {
						var err error
						wanted, err = storable(format, g.change(plain(doc), 0), nil)
						return wanted, err
					})
					again, err := Parse(format, after)
					if read := libraries[format]; err == nil && read != nil {
						err = read([]byte(after), new(map[string]any))
					}
					if err != nil || !same(again.body.root(), wanted) || !strings.Contains(after, kept) ||
						seed%3 == 0 && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
						t.Fatalf("seed %d: %v\n%s\nbecame\n%s", seed, err, text, after)
					}
					text = after
				}
			}
		})
	}
}

func edited(t *testing.T, format, text string, change func(any) (any, error)) string {
	t.Helper()
	var wanted any
	document, err := Parse(format, text)
	if err == nil {
		document, err = document.Edit(editor(func(doc any) (_ any, err error) {
			wanted, err = change(doc)
			return wanted, err
		}))
	}
	if err != nil {
		t.Fatalf("%v\n%s\nwanted %s", err, text, meaning(wanted))
	}
	return document.Text()
}

func TestXMLTextReadsBack(t *testing.T) {
	const kept = "<r xmlns:x='u'><!-- c --><x:a  b='&lt;'><![CDATA[<]]></x:a >"
	for _, text := range awkward {
		after := edited(t, "xml", kept+"<v>old</v></r>", func(doc any) (any, error) {
			root, _ := doc.(*markup.Element)
			v := root.Children()[1]
			if err := v.SetText(text); err != nil {
				return nil, err
			}
			return doc, v.SetAttributes(map[string]any{"a": text})
		})
		var read struct {
			V struct {
				Text      string `xml:",chardata"`
				Attribute string `xml:"a,attr"`
			} `xml:"v"`
		}
		if err := xml.Unmarshal([]byte(after), &read); err != nil || read.V.Text != text || read.V.Attribute != text || !strings.HasPrefix(after, kept) {
			t.Errorf("%q became %s: %v", text, after, err)
		}
	}
}
