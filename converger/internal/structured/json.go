package structured

import (
	"encoding/json"
	"errors"
	"strings"

	"agentd/converger/value"
)

type jsonBody struct {
	text string
	top  *node
}

func parseJSON(text string) (body, error) {
	if strings.Trim(text, " \t\r\n") == "" {
		text = "{}\n"
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		at := max(int(bad.Offset)-1, 0)
		return nil, lineError(text, at, "%w%s", bad, jsonHint(text[:at], text[at:]))
	}
	r := jsonReader{cursor{text: text}, json.NewDecoder(strings.NewReader(text))}
	r.tokens.UseNumber()
	top, err := r.node(0)
	if err != nil {
		return nil, err
	}
	if _, isMap := top.value.(map[string]any); !isMap {
		return nil, notAMap(top.value)
	}
	return jsonBody{text, top}, nil
}

// jsonHint names the habit behind a syntax error that lies between before and after.
func jsonHint(before, after string) string {
	switch {
	case strings.IndexAny(after, "/#") == 0:
		return "; JSON allows no comments, so remove this one, or use line or template"
	case strings.IndexAny(after, "]}") == 0 && strings.HasSuffix(strings.TrimSpace(before), ","):
		return "; JSON allows no trailing comma, so remove it"
	}
	return ""
}

func (j jsonBody) root() any { return j.top.value }

func (j jsonBody) write(doc any, eol string) (string, error) {
	b := brackets{text: j.text, eol: eol, key: quoted, quote: quoted}
	l := layout{indent: indentAt(j.text, j.top.start), unit: "  ", colon: ": ", space: " "}
	if len(j.top.members) > 0 {
		l.unit = strings.TrimPrefix(indentAt(j.text, j.top.members[0].start), l.indent)
	}
	return j.text[:j.top.start] + b.rewrite(j.top, doc, l) + j.text[j.top.end:], nil
}

type jsonReader struct {
	cursor
	tokens *json.Decoder
}

// next returns a token and its start. The text is valid, so there is no error.
func (r *jsonReader) next() (json.Token, int) {
	r.skip(",:")
	start := r.at
	token, _ := r.tokens.Token()
	r.at = int(r.tokens.InputOffset())
	return token, start
}

func (r *jsonReader) node(depth int) (*node, error) {
	token, start := r.next()
	n := &node{value: token, start: start, end: r.at}
	if digits, ok := token.(json.Number); ok {
		n.value = number(string(digits))
	}
	if _, opens := token.(json.Delim); !opens {
		return n, nil
	} else if depth == value.MaxDepth {
		return nil, lineError(r.text, start, "it nests more than %d deep", value.MaxDepth)
	}
	isMap := token == json.Delim('{')
	fields, items := map[string]any{}, []any{}
	for r.tokens.More() {
		r.skip(",")
		m := member{start: r.at}
		if isMap {
			key, _ := r.next()
			m.key, _ = key.(string)
			if _, repeated := fields[m.key]; repeated {
				return nil, lineError(r.text, m.start, "the key %q is repeated; keep one", m.key)
			}
		}
		m.head = r.at
		var err error
		if m.node, err = r.node(depth + 1); err != nil {
			return nil, err
		}
		m.end, fields[m.key] = r.at, m.node.value
		n.members, items = append(n.members, m), append(items, m.node.value)
	}
	r.next()
	if n.end, n.value = r.at, items; isMap {
		n.value = fields
	}
	return n, nil
}
