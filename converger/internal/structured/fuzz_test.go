package structured

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"agentd/converger/markup"
	"agentd/converger/value"
)

// longestFuzzed keeps the search for comments, which parses a text once for each, quick.
const longestFuzzed = 1000

// libraries read without any code of ours.
var libraries = map[string]func([]byte, any) error{"json": json.Unmarshal, "yaml": yaml.Unmarshal, "toml": toml.Unmarshal}

// commentBeforeValue finds a YAML comment between a key or dash and its value. Any number of those go with the key.
var commentBeforeValue = regexp.MustCompile(`[:-](\s+[&!]\S*)*\s+#`)

func FuzzJSON(f *testing.F) { fuzzEdits(f, "json") }
func FuzzYAML(f *testing.F) { fuzzEdits(f, "yaml") }
func FuzzTOML(f *testing.F) { fuzzEdits(f, "toml") }
func FuzzINI(f *testing.F)  { fuzzEdits(f, "ini") }

// fuzzEdits demands that a random edit is refused, or reads back as asked and keeps the other values and the comments.
func fuzzEdits(f *testing.F, format string) {
	f.Add(samples[format], uint64(0))
	for i, c := range editCases {
		if c.format == format {
			f.Add(c.text, uint64(i))
		}
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		if len(text) > longestFuzzed {
			return
		}
		before, err := Parse(format, text)
		if err != nil {
			return
		}
		if after := edited(t, format, text, func(doc any) (any, error) { return plain(doc), nil }); after != text {
			t.Fatalf("no change made %q of %q", after, text)
		}
		comments := findComments(before)
		for round := range uint64(4) {
			e := &singleEdit{generator: generator{rand.New(rand.NewPCG(seed, round)), format}}
			e.check(t, text, comments)
		}
	})
}

// findComments returns the ends of lines that start with # or ; and that the document means the same without.
func findComments(d *Document) (comments []string) {
	text, wanted := d.Text(), d.Meaning()
	for at := 0; at < len(text); at++ {
		if text[at] != '#' && (text[at] != ';' || d.format != "ini") {
			continue
		}
		end := lineEnd(text, at)
		// What follows an INI header belongs to it.
		isHeader := d.format == "ini" && strings.HasPrefix(strings.TrimSpace(text[lineStart(text, at):at]), "[")
		if without, err := Parse(d.format, text[:at]+text[end:]); err == nil && without.Meaning() == wanted && !isHeader {
			comments, at = append(comments, strings.TrimSpace(text[at:end])), end
		}
	}
	return comments
}

// singleEdit sets, adds, removes or moves one key or item.
type singleEdit struct {
	generator
	// key is the one at the top under which the change lies.
	key string
	// mayLose is how many comments may go with what was removed.
	mayLose int
}

func (e *singleEdit) check(t *testing.T, text string, comments []string) {
	var wanted any
	before, _ := Parse(e.format, text)
	after, err := before.Edit(editor(func(doc any) (any, error) {
		wanted = e.change(plain(doc), 0)
		return wanted, nil
	}))
	if err != nil {
		return
	}
	fail := func(why string) { t.Fatalf("%s:\n%q\nbecame\n%q\nfor %s", why, text, after.Text(), meaning(wanted)) }
	stored, _ := storable(e.format, wanted, nil)
	if again, err := Parse(e.format, after.Text()); err != nil || !same(plain(again.body.root()), plain(stored)) {
		fail("it does not read back")
	}
	lost := slices.DeleteFunc(slices.Clone(comments), func(comment string) bool { return strings.Contains(after.Text(), comment) })
	if len(lost) > e.mayLose && (e.mayLose == 0 || !commentBeforeValue.MatchString(text)) {
		fail(fmt.Sprintf("the comments %q are lost", lost))
	}
	var old, now map[string]any
	if read := libraries[e.format]; read != nil && read([]byte(text), &old) == nil {
		err := read([]byte(after.Text()), &now)
		for key, v := range old {
			if key != e.key && e.key != "" && (err != nil || fmt.Sprint(v) != fmt.Sprint(now[key])) {
				fail(fmt.Sprintf("the library reads another value for %q (%v)", key, err))
			}
		}
	}
}

func (e *singleEdit) remove(v any) {
	if e.mayLose = 1; isCollection(v) {
		e.mayLose = longestFuzzed
	}
}

func (e *singleEdit) change(v any, depth int) any {
	if depth > 0 && (!isCollection(v) || e.IntN(6) == 0 && e.format != "ini") {
		return e.text()
	}
	if items, isList := v.([]any); isList {
		return e.changeList(slices.Clone(items), depth)
	}
	fields := maps.Clone(fieldsOf(v))
	key := "new"
	if keys := value.Keys(fields); len(keys) > 0 && e.IntN(5) > 0 {
		key = keys[e.IntN(len(keys))]
	}
	if depth == 0 {
		e.key = key
	}
	switch old, found := fields[key]; {
	case !found:
		fields[key] = e.value(depth)
	case e.IntN(4) == 0:
		e.remove(old)
		delete(fields, key)
	default:
		fields[key] = e.change(old, depth+1)
	}
	return fields
}

func (e *singleEdit) changeList(items []any, depth int) any {
	i := e.IntN(len(items) + 1)
	switch kind := e.IntN(5); {
	case i == len(items) || kind == 0:
		if len(items) > 0 && fieldsOf(items[0]) != nil {
			return slices.Insert(items, i, any(map[string]any{"new": e.text()}))
		}
		return slices.Insert(items, i, any(e.text()))
	case kind == 1:
		e.remove(items[i])
		return slices.Delete(items, i, i+1)
	case kind == 2:
		items[0], items[i] = items[i], items[0]
	case fieldsOf(items[i]) != nil && e.format == "toml":
		items[i] = e.changeInside(items[i])
	default:
		items[i] = e.change(items[i], depth+1)
	}
	return items
}

// changeInside keeps a map a map.
func (e *singleEdit) changeInside(fields any) any {
	key := e.key
	defer func() { e.key = key }()
	return e.change(fields, 0)
}

// FuzzXML demands that a random edit is refused, or that the library reads the text that was set and all else as before.
func FuzzXML(f *testing.F) {
	for i, text := range []string{
		"<?xml version='1.0'?>\n<!-- a -->\n<r xmlns:x='u'>\n  <x:a b='&lt;'><![CDATA[<]]></x:a >\n  <!-- b -->\n  <c/>\n</r>\n",
		"<!DOCTYPE r [<!ENTITY e 'v'>]><r><?p i?>mixed <b>old<!-- c --></b> words</r>",
		"<r>\r\n\t<a\r\n\t\tb = \"1\" />\r\n\t<a> </a>\r\n</r>",
	} {
		f.Add(text, awkward[i+10], uint(i))
	}
	f.Fuzz(func(t *testing.T, text, word string, choice uint) {
		before, err := Parse("xml", text)
		if err != nil {
			return
		}
		if after := edited(t, "xml", text, func(doc any) (any, error) { return doc, nil }); after != text {
			t.Fatalf("no change made %q of %q", after, text)
		}
		after, err := before.Edit(editor(func(doc any) (any, error) { return doc, addToXML(doc, word, choice) }))
		old, readable := xmlParts(text)
		if err != nil || !readable || strings.Contains(text, "fuzzed") {
			return
		}
		now, readable := xmlParts(after.Text())
		wanted := []string{"<fuzzed", "fuzzed=" + word}
		if strings.TrimSpace(word) != "" {
			wanted = append(wanted, strings.Fields(word)...)
		}
		at := slices.Index(now, "<fuzzed")
		if !readable || at < 0 || !slices.Equal(now, slices.Insert(old, min(at, len(old)), append(wanted, ">")...)) {
			t.Fatalf("%q became %q", text, after.Text())
		}
	})
}

// addToXML appends an element with word as its text and attribute, somewhere in doc.
func addToXML(doc any, word string, choice uint) error {
	parent, _ := doc.(*markup.Element)
	for children := parent.Children(); len(children) > 0 && choice > 0; children = parent.Children() {
		parent, choice = children[choice%uint(len(children))], choice/4
	}
	child, _ := markup.New("fuzzed")
	return errors.Join(child.SetText(word), child.SetAttributes(map[string]any{"fuzzed": word}), parent.Append(child))
}

// xmlParts lists the tags, attributes, words and comments that the library finds.
func xmlParts(text string) (parts []string, readable bool) {
	decoder := xml.NewDecoder(strings.NewReader(strings.TrimPrefix(text, byteOrderMark)))
	for {
		token, err := decoder.Token()
		switch token := token.(type) {
		case nil:
			return parts, errors.Is(err, io.EOF)
		case xml.StartElement:
			parts = append(parts, "<"+token.Name.Local)
			for _, a := range token.Attr {
				parts = append(parts, a.Name.Local+"="+a.Value)
			}
		case xml.EndElement:
			parts = append(parts, ">")
		case xml.CharData:
			parts = append(parts, strings.Fields(string(token))...)
		default:
			parts = append(parts, fmt.Sprintf("%s", token))
		}
	}
}
