package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/value"
)

const jsonSpace = " \t\r\n"

// ParseJSON reads one JSON value. An empty file is an empty map.
func ParseJSON(name string, data []byte) (*Node, error) { return parseJSON(name, data, false) }

// parseJSON refuses invisible characters in keys if a person typed the text. A program's output may have any keys.
func parseJSON(name string, data []byte, typed bool) (*Node, error) {
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	if len(bytes.Trim(text, jsonSpace)) == 0 {
		return emptyMap(name), nil
	}
	// The tokenizer's own error offsets are unreliable, so the syntax is checked first.
	if syntax, bad := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); bad {
		return nil, explainJSON(name, text, syntax).Quote(text)
	}
	r := jsonReader{name: name, text: text, tokens: json.NewDecoder(bytes.NewReader(text)), line: 1, typed: typed}
	r.tokens.UseNumber()
	n, problem := r.node(0)
	if problem != nil {
		return nil, problem.Quote(text)
	}
	return n, nil
}

type jsonReader struct {
	name   string
	text   []byte
	tokens *json.Decoder
	typed  bool
	// Lines are counted as far as offset.
	offset, line, lineStart int
}

func (r *jsonReader) next() (json.Token, diag.Pos, *diag.Error) {
	start := len(r.text) - len(bytes.TrimLeft(r.text[r.tokens.InputOffset():], jsonSpace+",:"))
	for ; r.offset < start; r.offset++ {
		if r.text[r.offset] == '\n' {
			r.line, r.lineStart = r.line+1, r.offset+1
		}
	}
	at := diag.Pos{File: r.name, Line: r.line, Column: start - r.lineStart + 1}
	token, err := r.tokens.Token()
	if err != nil {
		return nil, at, &diag.Error{Pos: at, Err: err}
	}
	return token, at, nil
}

func (r *jsonReader) node(depth int) (*Node, *diag.Error) {
	token, at, problem := r.next()
	if problem != nil {
		return nil, problem
	}
	n := &Node{At: at}
	switch token := token.(type) {
	case json.Delim:
		if depth == value.MaxDepth {
			return nil, tooDeep(at)
		}
		if token == '{' {
			n.Fields, problem = r.fields(depth + 1)
		} else {
			n.Items, problem = r.items(depth + 1)
		}
	case json.Number:
		n.Value, problem = jsonNumber(token, at)
	default:
		n.Value = token
	}
	return n, problem
}

func (r *jsonReader) fields(depth int) (map[string]*Node, *diag.Error) {
	fields := map[string]*Node{}
	for {
		token, at, problem := r.next()
		key, isKey := token.(string)
		if !isKey {
			return fields, problem
		}
		if r.typed {
			// The key is checked as it is spelled, so that an escape can say that the character is meant.
			if err := diag.CheckKey(string(r.text[r.offset+1 : r.tokens.InputOffset()-1])); err != nil {
				return nil, diag.Errorf(at, "in this key, %w", err)
			}
		}
		if first := fields[key]; first != nil {
			return nil, repeatedKey(key, at, first.At)
		}
		field, problem := r.node(depth)
		if problem != nil {
			return nil, problem
		}
		field.At, field.place = at, len(fields)+1
		fields[key] = field
	}
}

func (r *jsonReader) items(depth int) ([]*Node, *diag.Error) {
	items := []*Node{}
	for r.tokens.More() {
		item, problem := r.node(depth)
		if problem != nil {
			return nil, problem
		}
		items = append(items, item)
	}
	_, _, problem := r.next()
	return items, problem
}

func jsonNumber(number json.Number, at diag.Pos) (v any, problem *diag.Error) {
	var err error
	if strings.ContainsAny(string(number), ".eE") {
		v, err = number.Float64()
	} else {
		v, err = number.Int64()
	}
	if err != nil {
		return nil, diag.Errorf(at, "this number does not fit in 64 bits; put it in quotes to keep it as text")
	}
	return v, nil
}

// explainJSON names the common mistake behind a syntax error, such as a trailing comma.
func explainJSON(name string, text []byte, syntax *json.SyntaxError) *diag.Error {
	message := syntax.Error()
	offset := max(int(syntax.Offset)-1, 0)
	if strings.Contains(message, "unexpected end") {
		end := position(name, text, len(bytes.TrimRight(text, jsonSpace)))
		return diag.Errorf(end, "the JSON ends too early; close every quote, { and [, or see whether the file was cut short")
	}
	at := position(name, text, offset)
	if strings.Contains(message, "max depth") {
		return tooDeep(at)
	}
	found, _ := utf8.DecodeRune(text[offset:])
	before := bytes.TrimRight(text[:offset], jsonSpace)
	if (found == '}' || found == ']') && bytes.HasSuffix(before, []byte(",")) {
		return diag.Errorf(position(name, text, len(before)-1), "JSON allows no trailing comma before %c; remove it", found)
	}
	return &diag.Error{Pos: at, Err: errors.New(jsonCause(message, found))}
}

func jsonCause(message string, found rune) string {
	_, invisible := diag.Visible(string(found))
	switch {
	case found == 0:
		return "the file holds a NUL byte; save it as UTF-8"
	case strings.Contains(message, "escape"):
		return `this is not a JSON escape; write a backslash as \\`
	case strings.Contains(message, "in string literal"):
		return `a JSON string cannot hold a raw line break, tab or control character; close the quote, or write \n or \t`
	case found == '/' || found == '#':
		return "JSON allows no comments; remove this one, or write the file as YAML"
	case strings.ContainsRune(curlyQuotes, found):
		return fmt.Sprintf(`%c is a curly quote; use a straight "`, found)
	case invisible != nil:
		return invisible.Error()
	case found == '\'':
		return `JSON has no single quotes; use "`
	case strings.Contains(message, "after top-level value"):
		return "there is more after the end of the JSON value; keep one value in a file, and see that the brackets match"
	case strings.Contains(message, "object key string"):
		return "expected a key; write it in double quotes"
	case strings.HasSuffix(message, "after object key"):
		return "expected a colon after the key; add it"
	case strings.Contains(message, "after") && unicode.IsDigit(found):
		return "a comma is missing, or a number starts with 0; add the comma, or put the number in quotes"
	case strings.Contains(message, "key:value pair"):
		return "expected a comma or } here; add it, or put the whole value in double quotes"
	case strings.Contains(message, "array element"):
		return "expected a comma or ] here; add it, or put the whole value in double quotes"
	}
	return "expected a JSON value; write text in double quotes, and true, false and null in lower case"
}
