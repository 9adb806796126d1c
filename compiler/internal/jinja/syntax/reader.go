package syntax

import (
	"fmt"
	"slices"
	"strconv"
)

// maxNesting bounds the depth of the tree, and so the stack that walks it. Each operator, filter
// or attribute in a chain is a level.
const maxNesting = 500

// reader builds the tree from the tokens, by recursive descent. After the first error it sees only
// the end of a tag, so the grammar needs no error handling of its own.
type reader struct {
	template *Template
	// tokens holds those that are still to be read.
	tokens  []token
	err     error
	nesting int
	// open holds the names of the enclosing tags, outermost first.
	open   []string
	inLoop bool
	// mentions counts reads of the names that change how a macro is called.
	mentions struct{ varargs, kwargs, caller int }
}

// statements parses text and tags up to one of the tags in ends, whose name it consumes and returns.
// At the end of the template, or after an error, end is empty.
func (r *reader) statements(ends ...string) (body []Statement, end string) {
	for len(r.tokens) > 0 && r.err == nil {
		switch first := r.next(); {
		case first.kind == plainText:
			body = append(body, &Text{first.at, first.text})
		case slices.Contains(ends, first.text):
			return body, first.text
		default:
			body = append(body, r.tag(first))
		}
	}
	return body, ""
}

// tag parses the rest of a tag, and its body and end tag if it has them.
func (r *reader) tag(name token) Statement {
	defer r.restoreNesting(r.nesting)
	r.deepen()
	r.open = append(r.open, name.text)
	statement := r.statement(name.text, name.at)
	r.open = r.open[:len(r.open)-1]
	r.endTag()
	return statement
}

// body ends the current tag and parses up to one of the tags in ends, which becomes current.
func (r *reader) body(opened At, ends ...string) (body []Statement, end string) {
	r.take(":")
	r.endTag()
	if body, end = r.statements(ends...); end == "" {
		r.failAt(opened, "this block is never closed; add {%% %s %%}", ends[len(ends)-1])
	}
	return body, end
}

func (r *reader) deepen() {
	if r.nesting++; r.nesting > maxNesting {
		r.failAt(r.here(), "tags and expressions nest more than %d deep; split this up with set", maxNesting)
	}
}

func (r *reader) restoreNesting(level int) { r.nesting = level }

func (r *reader) failAt(at At, format string, args ...any) {
	if r.err == nil {
		r.err = r.template.Errorf(at, format, args...)
	}
}

func (r *reader) expected(what string) {
	token := r.current()
	found := strconv.Quote(token.text)
	if token.kind == stringToken {
		found = "a string"
	}
	r.failAt(r.here(), "expected %s, not %s", what, found)
}

func (r *reader) current() token {
	if r.err != nil {
		return token{kind: endOfTag}
	}
	return r.tokens[0]
}

// next consumes the current token.
func (r *reader) next() token {
	current := r.current()
	if r.err == nil {
		r.tokens = r.tokens[1:]
	}
	return current
}

func (r *reader) here() At { return r.current().at }

func (r *reader) atEnd() bool { return r.current().kind == endOfTag }

// at reports whether the current token is one of the keywords or operators.
func (r *reader) at(words ...string) bool { return slices.Contains(words, r.current().text) }

func (r *reader) followedBy(word string) bool {
	return !r.atEnd() && r.tokens[1].text == word
}

func (r *reader) take(word string) bool {
	found := r.at(word)
	if found {
		r.next()
	}
	return found
}

func (r *reader) takePair(first, second string) bool {
	return r.at(first) && r.followedBy(second) && r.take(first) && r.take(second)
}

func (r *reader) expect(word string) {
	if !r.take(word) {
		r.expected(fmt.Sprintf("%q", word))
	}
}

func (r *reader) endTag() {
	if !r.atEnd() {
		r.expected("the end of the tag")
	}
	r.next()
}

func (r *reader) name() string {
	if token := r.current(); token.kind != nameToken || isDigit(token.text[0]) {
		r.expected("a name")
		return ""
	}
	return r.next().text
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// separated calls item for each entry of a comma-separated list, and consumes its closer.
func (r *reader) separated(closer string, item func()) {
	for !r.at(closer) && r.err == nil {
		if item(); !r.take(",") {
			break
		}
	}
	if !r.take(closer) {
		r.expected(fmt.Sprintf(`"," or %q`, closer))
	}
}
