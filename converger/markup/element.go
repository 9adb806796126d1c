// Package markup is the XML tree that configure blocks change. Each part keeps the text that it was
// parsed from, so what a block does not touch is written back exactly as it was typed.
package markup

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Element is an XML element. Names include their prefix. Like a script's map, one may be in several places.
type Element struct {
	name       string
	attributes []attribute
	content    []piece
	// tagEnd is what followed the attributes, and endTag is "" for <a/>. Both are "" in a new element.
	tagEnd, endTag string
	lookups
}

// attribute is the zero value once it is removed, so that the others keep their positions.
type attribute struct {
	name, value string
	// head is all before the quoted value, and typed that value. Each is "" if new.
	head, typed string
}

// piece is an element, text, or something such as a comment that has only its typed form.
type piece struct {
	element *Element
	isText  bool
	// added is set for an element that was appended, and so has no indentation yet.
	added       bool
	text, typed string
	// gone is set in the place of a removed piece, so that the others keep their positions. It says
	// how far back to look for one that is still there. The last piece of an element is never gone.
	gone int
}

func (p piece) isSpace() bool { return p.isText && strings.Trim(p.text, " \t\r\n") == "" }

// New returns an element that is in no document.
func New(name string) (*Element, error) { return &Element{name: name}, checkName(name) }

func checkName(name string) error {
	valid := name != ""
	for i, r := range name {
		valid = valid && (unicode.IsLetter(r) || r == '_' || i > 0 && (unicode.IsDigit(r) || strings.ContainsRune(".-:", r)))
	}
	if !valid {
		return fmt.Errorf(`%q is not an XML name; give one name at a time, as in doc / "a" / "b"`, name)
	}
	return nil
}

func checkText(text string) error {
	illegal := func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) || r == 0xfffe || r == 0xffff }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, illegal) {
		return errors.New("the text holds a control character or is not UTF-8, which XML cannot carry; encode it, as with base64")
	}
	return nil
}

// Name is the element's name.
func (e *Element) Name() string { return e.name }

// Text is the text directly inside e.
func (e *Element) Text() string {
	var text strings.Builder
	for _, p := range e.content {
		text.WriteString(p.text)
	}
	return text.String()
}

// Attributes returns a copy of the attributes.
func (e *Element) Attributes() map[string]any {
	fields := map[string]any{}
	for _, a := range e.attributes {
		if a.name != "" {
			fields[a.name] = a.value
		}
	}
	return fields
}

// Children lists the elements directly inside e.
func (e *Element) Children() (children []*Element) {
	for _, p := range e.content {
		if p.element != nil {
			children = append(children, p.element)
		}
	}
	return children
}

// Size is the number of parts directly inside e.
func (e *Element) Size() int { return len(e.content) }

// SetAttributes sets each to a string, number or bool. Null removes one.
func (e *Element) SetAttributes(fields map[string]any) error {
	for _, name := range value.Keys(fields) {
		at, found := e.attributeAt(name)
		text, isScalar := value.Scalar(fields[name])
		if fields[name] == nil {
			if found {
				e.attributes[at] = attribute{}
				delete(e.attributesByName, name)
			}
			continue
		} else if !isScalar {
			return fmt.Errorf("the attribute %s must be a string, number or bool, not %s", name, value.Kind(fields[name]))
		}
		if err := errors.Join(checkName(name), checkText(text)); err != nil {
			return err
		}
		if !found {
			e.addAttribute(attribute{name: name, value: text})
		} else if a := &e.attributes[at]; a.value != text {
			a.value, a.typed = text, ""
		}
		e.announce(name, text)
	}
	return nil
}

// SetText replaces the text, and keeps any comments.
func (e *Element) SetText(text string) error {
	if e.work += len(e.content); len(e.Children()) > 0 {
		return fmt.Errorf(`<%s> holds elements, so it cannot be given text; pick a child with / "name", or remove them with - "name"`, e.name)
	} else if text == e.Text() {
		return nil
	}
	e.content = append(slices.DeleteFunc(e.content, func(p piece) bool { return p.isText || p.gone > 0 }), piece{isText: true, text: text})
	e.announce(textTrait, text)
	return checkText(text)
}

// Append adds a last child.
func (e *Element) Append(child *Element) error {
	seen := map[*Element]bool{}
	circular := child.holds(e, seen)
	if e.work += len(seen); circular {
		return fmt.Errorf("<%s> cannot be put inside itself; append a copy() of it", child.name)
	}
	at := len(e.content)
	if at > 0 && e.content[at-1].isSpace() {
		at--
	}
	e.content = slices.Insert(e.content, at, piece{element: child, added: true})
	e.watchNew(child, at)
	return nil
}

func (e *Element) holds(other *Element, seen map[*Element]bool) bool {
	if seen[e] {
		return false
	}
	seen[e] = true
	return e == other || slices.ContainsFunc(e.Children(), func(child *Element) bool { return child.holds(other, seen) })
}

// Find returns the first child that is like pattern. If none is, it appends a copy of pattern.
func (e *Element) Find(pattern *Element) (*Element, error) {
	for _, child := range e.candidates(pattern) {
		if child.isLike(pattern) {
			return child, nil
		}
	}
	for _, child := range e.candidates(pattern) {
		if err := child.looksLike(pattern); err != nil {
			return nil, fmt.Errorf("a new <%s> would stand beside one that looks the same, in which %w", pattern.name, err)
		}
	}
	child := pattern.Copy()
	return child, e.Append(child)
}

// looksLike names the invisible character in e's attributes or text if only that keeps e from being like pattern.
func (e *Element) looksLike(pattern *Element) (invisible error) {
	if e.name != pattern.name {
		return nil
	}
	visible := func(text string) string {
		seen, err := diag.Visible(text)
		if err == nil {
			return text
		}
		invisible = err
		return strings.TrimSpace(seen)
	}
	seen := Element{name: e.name, attributes: slices.Clone(e.attributes), content: slices.Clone(e.content)}
	for i, a := range seen.attributes {
		seen.attributes[i].value = visible(a.value)
	}
	for i, p := range seen.content {
		seen.content[i].text = visible(p.text)
	}
	if invisible == nil || !seen.isLike(pattern) {
		return nil
	}
	return invisible
}

// isLike reports whether e has the name of pattern, and whatever attributes, text and children that has.
func (e *Element) isLike(pattern *Element) bool { return likeness{}.of(e, pattern) }

// likeness remembers which children were compared, since one child may be reached in very many ways.
type likeness map[[2]*Element]bool

func (l likeness) ofChild(e, pattern *Element) bool {
	if e.name != pattern.name || len(pattern.content) == 0 {
		return l.of(e, pattern)
	}
	pair := [2]*Element{e, pattern}
	if _, known := l[pair]; !known {
		l[pair] = l.of(e, pattern)
	}
	return l[pair]
}

func (l likeness) of(e, pattern *Element) bool {
	if e.name != pattern.name {
		return false
	}
	for _, a := range pattern.attributes {
		if at, found := e.attributeAt(a.name); a.name != "" && (!found || e.attributes[at].value != a.value) {
			return false
		}
	}
	for _, wanted := range pattern.Children() {
		if !slices.ContainsFunc(e.Children(), func(child *Element) bool { return l.ofChild(child, wanted) }) {
			return false
		}
	}
	text := strings.TrimSpace(pattern.Text())
	return text == "" || text == strings.TrimSpace(e.Text())
}

// Remove takes out pattern if it is a child, and else every child that is like it.
func (e *Element) Remove(pattern *Element) {
	places := e.placesOf(pattern)
	if places == nil {
		for at, child := range e.candidates(pattern) {
			if child.isLike(pattern) {
				places = append(places, at)
			}
		}
	}
	for _, at := range places {
		e.unwatch(e.content[at].element)
		e.content[at] = piece{gone: 1}
		if before := e.pieceBefore(at); before >= 0 && e.content[before].isSpace() {
			e.content[before] = piece{gone: 1}
		}
	}
	last := e.pieceBefore(len(e.content))
	if last >= 0 && e.pieceBefore(last) < 0 && e.content[last].isSpace() && strings.Contains(e.content[last].text, "\n") {
		last = -1
	}
	e.content = e.content[:last+1]
}

// pieceBefore is the position of the last piece before at that is not gone, or -1.
func (e *Element) pieceBefore(at int) int {
	found := at - 1
	for found >= 0 && e.content[found].gone > 0 {
		found -= e.content[found].gone
	}
	// The next search gets there in one step.
	for at--; at > found; {
		step := e.content[at].gone
		e.content[at].gone = at - found
		at -= step
	}
	return found
}

// pieces returns a copy of the content, without what is gone.
func (e *Element) pieces() []piece {
	return slices.DeleteFunc(slices.Clone(e.content), func(p piece) bool { return p.gone > 0 })
}

// Copy returns a deep copy.
func (e *Element) Copy() *Element {
	c := Element{name: e.name, attributes: slices.Clone(e.attributes), content: e.pieces(), tagEnd: e.tagEnd, endTag: e.endTag}
	for i, p := range c.content {
		if p.element != nil {
			c.content[i].element = p.element.Copy()
		}
	}
	return &c
}

// Meaning returns a text that is equal for elements that mean the same. It leaves out comments, the
// order of attributes, and the white space between elements. It stops at the size of the largest text.
func (e *Element) Meaning() string {
	var b strings.Builder
	e.writeMeaning(&b)
	return b.String()
}

func (e *Element) writeMeaning(b *strings.Builder) {
	if b.Len() > value.MaxText {
		return
	}
	b.WriteString("<" + e.name)
	fields := e.Attributes()
	for _, name := range value.Keys(fields) {
		b.WriteString(" " + name + "=" + value.Show(fields[name]))
	}
	var text strings.Builder
	flush := func(keepSpace bool) {
		if keepSpace || strings.Trim(text.String(), " \t\r\n") != "" {
			b.WriteString(strconv.Quote(text.String()))
		}
		text.Reset()
	}
	for _, p := range e.content {
		if text.WriteString(p.text); p.element != nil {
			flush(false)
			p.element.writeMeaning(b)
		}
	}
	flush(len(e.Children()) == 0)
	b.WriteString(">")
}
