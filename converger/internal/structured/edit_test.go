package structured

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	"agentd/converger/value"
)

type editor func(doc any) (any, error)

func (e editor) Edit(doc any) (any, error) { return e(doc) }

// plain turns INI sections into maps, or lists of maps if they are repeated.
func plain(doc any) any {
	fields := maps.Clone(fieldsOf(doc))
	for name, v := range fields {
		if s, isSection := v.(value.Section); isSection && s.Records == nil {
			fields[name] = s.Fields
		} else if isSection {
			var items []any
			for _, record := range s.Records {
				items = append(items, record.Fields)
			}
			fields[name] = items
		}
	}
	return fields
}

// mergePatch applies a change as RFC 7386 does: maps are merged, null deletes, and all else replaces.
func mergePatch(v, change any) any {
	changes, isMap := change.(map[string]any)
	if !isMap {
		return change
	}
	fields := map[string]any{}
	maps.Copy(fields, fieldsOf(v))
	for key, inner := range changes {
		if fields[key] = mergePatch(fields[key], inner); inner == nil {
			delete(fields, key)
		}
	}
	return fields
}

// In each case, change is a JSON merge patch. A want that starts with ! is part of the refusal.
var editCases = []struct{ format, text, change, want string }{
	// New JSON is spaced as its neighbours are.
	{"json", `{"a":"x"}`, `{"b":{"c":["d","e"]}}`, `{"a":"x","b":{"c":["d","e"]}}`},
	{"json", `{ "a" : "x", "b" : "y" }`, `{"c":"z"}`, `{ "a" : "x", "b" : "y", "c" : "z" }`},
	{"json", "{\n  \"a\": {\"b\": true}\n}", `{"a":{"c":["d"]}}`, "{\n  \"a\": {\"b\": true, \"c\": [\"d\"]}\n}"},
	{"json", `{"a":["x"]}`, `{"a":["x","y"]}`, `{"a":["x","y"]}`},

	// A block scalar keeps its value, whatever comes to stand after it.
	{"yaml", "a: |+\n  x\n\n", `{"b":"y"}`, "a: |+\n  x\n\nb: \"y\"\n"},
	{"yaml", "a: |+\n  x\nb: 1\n\n# c\nc: 2\n", `{"b":null}`, "a: |+\n  x\n# c\nc: 2\n"},
	{"yaml", "a: |+\n  x\nb: 1\n\n", `{"b":null}`, "a: |+\n  x\n"},
	{"yaml", "a: |\n  x", `{"b":"z"}`, "a: |-\n  x\nb: z"},
	{"yaml", "a: |\n  x\nb: 1", `{"b":null}`, "a: |\n  x\n"},
	{"yaml", "a: |\n  x\nb: 1\n    # c\nc: 2\n", `{"b":null}`, "a: |\n  x\n# c\nc: 2\n"},

	// A comment on a line of its own outlives the key below it, and a replaced value's comments stay.
	{"yaml", "a: 1\n\n# b\nb: 2 # gone\n# c\nc: 3\n", `{"b":null}`, "a: 1\n\n# b\n# c\nc: 3\n"},
	{"yaml", "a: 1\n# old: 0\nb: 2\n", `{"b":null}`, "a: 1\n# old: 0\n"},
	{"yaml", "a: # 1\n  # 2\n  - x # 3\n  # 4\n  - z\nb: 1\n", `{"a":[]}`, "# 2\n# 3\n# 4\na: [] # 1\nb: 1\n"},
	{"yaml", "a: [\n  x, # 1\n  # 2\n  z,\n  w\n]\n", `{"a":["x","w"]}`, "a: [\n  x, # 1\n  # 2\n  w\n]\n"},
	{"yaml", "a: {b: 1, # 1\n  c: 2}\n", `{"a":"x"}`, "# 1\na: x\n"},
	{"yaml", "l:\n- name: a # 1\n  v: x\n- name: b # 2\n  v: x\n", `{"l":[{"name":"b","v":"z"}]}`, "l:\n- name: b # 2\n  v: z\n"},
	{"yaml", "a: &a {k: x}\nb: *a\n", `{"a":null}`, "!anchor"},
	{"yaml", "a: 1\n---\nb: 2\n", `{"a":"x"}`, "!more than one"},
	{"toml", "a = [\n    # \"x\",\n]\n", `{"a":["z"]}`, "a = [\n    # \"x\",\n    \"z\",\n]\n"},
	{"toml", "a = [\n  # 1\n  \"x\",\n  \"z\", # 2\n]\n", `{"a":["z"]}`, "a = [\n  # 1\n  \"z\", # 2\n]\n"},
	{"toml", "a = [ # 1\n  1, # 2\n] # 3\n", `{"a":true}`, "# 1\n# 2\na = true # 3\n"},
	{"toml", "[a] # 1\nb = 1 # 2\n", `{"a":true}`, "a = true\n# 1\n# 2\n"},
	{"toml", "a = {b=true}\n", `{"a":{"c":true}}`, "a = {b=true,c=true}\n"},
	{"toml", "# a\n[[j]]\nn = 'a' # 1\n\n# b\n[[j]]\nn = 'b'\n", `{"j":[{"n":"b"},{"n":"c"},{"n":"a"}]}`,
		"# b\n[[j]]\nn = 'b'\n\n[[j]]\nn = \"c\"\n\n# a\n[[j]]\nn = 'a' # 1\n"},

	// A value of several lines is replaced whole, and a key that is merely indented is a key.
	{"ini", "[s]\na = x \\\n# 1\n  --b=2\nc = 3\n", `{"s":{"a":"y"}}`, "[s]\na = y\n# 1\nc = 3\n"},
	{"ini", "[s]\na = x \\\n  y\n", `{"s":{"a":"x y"}}`, "[s]\na = x \\\n  y\n"},
	{"ini", "[s]\na = C:\\x\\\nb = 1\n", `{"s":{"b":"2"}}`, "[s]\na = C:\\x\\\nb = 2\n"},
	{"ini", "[s]\na = C:\\x\\\nb = 1\n", `{"s":{"a":"y"}}`, "!go on in line 3"},
	{"ini", "[s]\na =\n  x>=1\n  # 1\n  y = 2\nb = 1\n", `{"s":{"a":"\ny = 2\nz"}}`, "[s]\na =\n  # 1\n  y = 2\n  z\nb = 1\n"},
	{"ini", "[s]\na = x\n  y\n\n  z\n\nb = 1\n", `{"s":{"a":null}}`, "[s]\n\nb = 1\n"},
	{"ini", "[s]\na = x\n  b = 1\n", `{"s":{"a":"y"}}`, "!go on in line 3"},
	{"ini", "[s]\nstart = x\nrun = a\n      B=1\n", `{"s":{"run":"y"}}`, "[s]\nstart = x\nrun = y\n"},
	{"ini", "[mysqld]\na = x\n  skip-networking\n", `{"mysqld":{"a":"y"}}`, "!go on in line 3"},
	{"ini", "[global]\nworkgroup = w\na =\n\tb = 1\n", `{"global":{"b":"2"}}`, "[global]\nworkgroup = w\na =\n\tb = 2\n"},
	{"ini", "[global]\nworkgroup = w\na =\n\tb = 1\n", `{"global":{"a":"y"}}`, "!go on in line 4"},
	{"ini", "[s]\n  a = x\n     b = 1\n", `{"s":{"a":"y"}}`, "[s]\n  a = y\n     b = 1\n"},
	{"ini", "[s]\na = <<END\n[x]\n# y\nEND\nb = 1\n", `{"s":{"a":"y"}}`, "[s]\na = y\nb = 1\n"},
	{"ini", "[s]\na = <<END\nx\nEND\n", `{"s":{"a":"y\nz","b":"1"}}`, "[s]\na = <<END\ny\nz\nEND\nb = 1\n"},
	{"ini", "[s]\na = <<END\nx\nEND\n", `{"s":{"a":"y\nEND"}}`, "!would end the value"},
	{"ini", "[s]\na = \"x\ny\"\nb = \"\"\"\nc = 1\n\"\"\"\n", `{"s":{"a":"1","b":"2"}}`, "[s]\na = 1\nb = 2\n"},
	{"ini", "[s]\na = \"x\nb = 1\nc = 5\"\n", `{"s":{"a":"1"}}`, "!go on in line 4"},

	// Headers, comments, bare keys and repeated keys.
	{"ini", "[*.[ch]] ; see [x]\na = 1\n", `{"*.[ch]":{"a":"2"},"[y]":{"a":"3"}}`, "[*.[ch]] ; see [x]\na = 2\n\n[[y]]\na = 3\n"},
	{"ini", "[s]\n a = 80 ; web\n b = \"x ; y\"\n c = #fff\n", `{"s":{"a":"81","b":"z","c":"red"}}`, "[s]\n ; web\n a = 81\n b = z\n c = red\n"},
	{"ini", "[s]\nquick # a=b\n", `{"s":{"quick":"1"}}`, "[s]\n# a=b\nquick = 1\n"},
	{"ini", "[s]\nquick # a\\\n", `{"s":{"quick":"1"}}`, "[s]\n# a\\\nquick = 1\n"},
	{"ini", "[s]\nk=a\n# b\nk=b ; 2\n", `{"s":{"k":["b ; 2","c"]}}`, "[s]\n# b\nk=b ; 2\nk=c\n"},

	// A repeated header reopens its section, or starts a record.
	{"ini", "[global]\na=1\n[x]\n[global]\nb=2\n", `{"global":{"a":"3","c":"4"}}`, "[global]\na=3\n[x]\n[global]\nb=2\nc=4\n"},
	{"ini", "[mysqld]\na=1\n[mysqld]\na=2\n", `{"mysqld":{"a":"3"}}`, "[mysqld]\na=3\n[mysqld]\n"},
	{"ini", "[s]\na=1\n[s]\na=1\n", `{"s":{"a":"1"}}`, "[s]\na=1\n[s]\na=1\n"},
	{"ini", "[s]\na=1\n[s]\na=2\n", `{"s":{"a":"3"}}`, "!on lines 1, 3; pick one, as in doc.s[0].a = "},
	{"ini", "[s]\na=1\n[s]\na=2\n", `{"s":{"b":"3"}}`, "!ambiguous"},
	{"ini", "[s]\na=1\n[t]\n[s]\na=2\n", `{"s":{"a":"3"}}`, "!ambiguous"},
	{"ini", "[s]\na=1\n[t]\n[s]\na=2\n", `{"s":{"b":"3"}}`, "[s]\na=1\n[t]\n[s]\na=2\nb=3\n"},
	{"ini", "[s]\na=1\n[s]\na=1\n", `{"s":{"a":"2"}}`, "[s]\na=2\n[s]\na=2\n"},
	{"ini", "[PHP]\n[apcu]\na=1\n[apcu]\na=2\n", `{"apcu":{"a":"3"}}`, "[PHP]\n[apcu]\na=3\n[apcu]\n"},
	{"ini", "[global]\nworkgroup=w\n[s]\na=1\n[s]\na=2\n", `{"s":{"a":"3"}}`, "[global]\nworkgroup=w\n[s]\na=3\n[s]\n"},
	{"ini", "[Journal]\na=1\n[Journal]\na=2\n", `{"Journal":{"a":"3","b":"4"}}`, "[Journal]\na=3\n[Journal]\nb=4\n"},
	{"ini", "[remote \"o\"]\na=1\n[remote \"o\"]\na=2\n", `{"remote \"o\"":{"b":"3"}}`, "[remote \"o\"]\na=1\n[remote \"o\"]\na=2\nb=3\n"},
	{"ini", "[Route]\na=1\n[Route]\nb=2\n", `{"Route":{"c":"3"}}`, "!ambiguous"},
	{"ini", "# a\n[Peer]\nk=a\n\n# b\n[Peer]\nk=b\n#e=1\n", `{"Peer":[{"k":"b"},{"k":"a"}]}`, "# b\n[Peer]\nk=b\n#e=1\n\n# a\n[Peer]\nk=a\n"},

	// A syntax error names the habit behind it.
	{"json", "{\n// c\n}", `{}`, "!allows no comments"},
	{"json", `{"a": 1,}`, `{}`, "!trailing comma"},
	{"yaml", "a:\n\tb: 1\n", `{}`, "!not tabs"},

	// An invisible character is named, with its line.
	{"json", "{\"a\": \"\u00a0\",\n\u00a0\"b\": 1}", `{}`, "!line 2: at column 1, U+00A0 is a no-break space"},
	{"json", "{\"a\u200b\": 1}", `{"a":"x"}`, "!U+200B"},
	{"yaml", "a: 1\nb:\u00a02\n", `{}`, "!line 2: at column 3, U+00A0"},
	{"yaml", "a:\n  b:\u00a02\n", `{}`, "!line 2: at column 5, U+00A0"},
	{"yaml", "a:\n\u00a0\u00a0b: 2\n", `{}`, "!line 2: at column 1, U+00A0"},
	{"yaml", "a: 10\u00a0km\n", `{"b":"x"}`, "a: 10\u00a0km\nb: x\n"},
	{"yaml", "a: {b: 1\u00a0, # 1\n  c: 2}\n", `{"a":"x"}`, "# 1\na: x\n"},
	{"yaml", "a: {b: 1,\u0085# 1\n  c: 2}\n", `{"a":"x"}`, "!line 1: U+0085"},
	{"yaml", "a: \"x\u2028y\"\n", `{"b":"x"}`, "a: \"x\u2028y\"\nb: x\n"},
	{"toml", "# \u00a0\na\u00a0= 1\n", `{}`, "!line 2: at column 2, U+00A0"},
	{"ini", "[s]\na\u00a0= 1\n", `{}`, "!line 2: at column 2, U+00A0"},
	{"yaml", "Prix\u00a0HT: 1\n", `{"b":"x"}`, "Prix\u00a0HT: 1\nb: x\n"},
	{"yaml", "Prix\u00a0HT: 1\n", `{"Prix HT":"x"}`, "!U+00A0"},
	{"yaml", "l:\n-\u00a0a: 1\n", `{}`, "!U+00A0"},
	{"ini", "[Mes\u00a0docs]\na = 1\n", `{"Mes\u00a0docs":{"a":"2"}}`, "[Mes\u00a0docs]\na = 2\n"},
	{"ini", "[Mes\u00a0docs]\na = 1\n", `{"Mes docs":{"a":"2"}}`, "!U+00A0"},
	{"ini", "[s]\nguest\u00a0ok = 1\n", `{"s":{"guest ok":"2"}}`, "!U+00A0"},
	{"ini", "[s]\na\xa0= 1\n", `{}`, "!line 2: in this key, U+00A0"},
	{"ini", "[s]\na =\u00a01\n", `{}`, "!line 2: at column 4, U+00A0"},
	{"ini", "[s]\n\ufeff[t]\n", `{}`, "!U+FEFF"},
	{"xml", "<r>\n<a\u00a0b='1'/></r>", `{}`, "!line 2: at column 3, U+00A0"},
}

func TestEdits(t *testing.T) {
	for _, c := range editCases {
		var change any
		if err := json.Unmarshal([]byte(c.change), &change); err != nil {
			t.Fatal(c.change, err)
		}
		for _, eol := range []string{"\n", "\r\n"} {
			text, want := strings.ReplaceAll(c.text, "\n", eol), strings.ReplaceAll(c.want, "\n", eol)
			document, err := Parse(c.format, text)
			if err == nil {
				document, err = document.Edit(editor(func(doc any) (any, error) { return mergePatch(doc, change), nil }))
			}
			if refusal, refused := strings.CutPrefix(want, "!"); err != nil && (!refused || !strings.Contains(err.Error(), refusal)) {
				t.Errorf("%q with %s: %v, want %q", text, c.change, err, want)
			} else if err == nil && document.Text() != want {
				t.Errorf("%q with %s\n got %q\nwant %q", text, c.change, document.Text(), want)
			}
		}
	}
}

func TestRecordsMeanMoreThanTheirKeys(t *testing.T) {
	for name, equal := range map[string]bool{"global": true, "Route": false} {
		one, _ := Parse("ini", "["+name+"]\na=1\nb=2\n")
		two, _ := Parse("ini", "["+name+"]\na=1\n["+name+"]\nb=2\n")
		if (one.Meaning() == two.Meaning()) != equal {
			t.Errorf("[%s] once means %s, and twice %s", name, one.Meaning(), two.Meaning())
		}
	}
}
