package structured

import (
	"errors"
	"io"
	"maps"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// maxYAMLValues bounds what aliases of aliases expand to.
const maxYAMLValues = 2_000_000

func parseYAML(text string) (body, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return yamlBody{text: text}, nil
	} else if err != nil {
		cause := strings.TrimPrefix(err.Error(), "yaml: ")
		if strings.Contains(cause, "cannot start any token") {
			cause += "; indent with spaces, not tabs, and put quotes around text that starts with @, % or `"
		}
		return nil, errors.New(cause)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || !isEmpty(second.Content[0])) {
		return nil, errors.New("it holds more than one YAML document; use file or template")
	}
	if isEmpty(document.Content[0]) {
		return yamlBody{text: text}, nil
	}
	r := yamlReader{cursor: cursor{text: text}, anchors: map[*yaml.Node]anchored{}}
	for r.skip(""); r.take("%"); r.skip("") {
		r.at = lineEnd(text, r.at)
	}
	r.take("---")
	top, err := r.node(document.Content[0], 0)
	if err != nil {
		return nil, err
	}
	r.at = len(text)
	if err := r.checkLineBreak(); err != nil {
		return nil, err
	}
	if _, isMap := top.value.(map[string]any); !isMap {
		return nil, notAMap(top.value)
	}
	return yamlBody{text, top}, nil
}

// rareLineBreaks end a line for the library, but not for the editor or for YAML 1.2.
const rareLineBreaks = "\u0085\u2028\u2029"

// checkLineBreak refuses a rare line break between the last value that was read and what starts at the cursor,
// or in place of that, since it could hide a key or a comment.
func (r *yamlReader) checkLineBreak() error {
	_, size := utf8.DecodeRuneInString(r.text[r.at:])
	gap := r.text[min(r.valueEnd, r.at) : r.at+size]
	at := strings.IndexAny(gap, rareLineBreaks)
	if at < 0 {
		return nil
	}
	found, _ := utf8.DecodeRuneInString(gap[at:])
	return lineError(r.text, r.at+size-len(gap)+at, "%U is a line break to some programs and text to others; delete it", found)
}

func isEmpty(y *yaml.Node) bool {
	return y.Kind == yaml.ScalarNode && y.Value == "" && y.Style&^yaml.TaggedStyle == 0
}

// yamlReader follows the library's tree through the text, since the tree does not say where values end.
type yamlReader struct {
	cursor
	anchors map[*yaml.Node]anchored
	values  int
	// valueEnd is where the last key or value ends.
	valueEnd int
}

type anchored struct {
	value any
	size  int
}

func (r *yamlReader) unsupported() error {
	return lineError(r.text, r.at, "this form of YAML cannot be edited in place; write it as plain key: value, or use file or template")
}

// properties passes an anchor and a tag, and returns the tag as it was typed.
func (r *yamlReader) properties(y *yaml.Node) (tag string) {
	anchor, tagged := y.Anchor != "", y.Style&yaml.TaggedStyle != 0
	for anchor || tagged {
		r.skip("")
		start := r.at
		if anchor && r.take("&"+y.Anchor) {
			anchor = false
			continue
		}
		if length := strings.IndexAny(r.text[r.at:], " \t\r\n"); length >= 0 {
			r.at += length
		} else {
			r.at = len(r.text)
		}
		if tag = r.text[start:r.at] + " "; !tagged {
			break
		}
		tagged = false
	}
	return tag
}

func (r *yamlReader) node(y *yaml.Node, depth int) (n *node, err error) {
	if r.values++; depth > value.MaxDepth || r.values > maxYAMLValues {
		return nil, lineError(r.text, r.at, "it nests too deep, or its aliases expand to too much")
	}
	before, tag := r.values, r.properties(y)
	if !isEmpty(y) {
		r.skip("")
	}
	if err := r.checkLineBreak(); err != nil {
		return nil, err
	}
	n, r.valueEnd = &node{start: r.at}, r.at
	switch y.Kind {
	case yaml.AliasNode:
		target, complete := r.anchors[y.Alias]
		if !complete || !r.take("*"+y.Value) {
			return nil, r.unsupported()
		}
		n.value, r.values = target.value, r.values+target.size
	case yaml.ScalarNode:
		if err := diag.CheckPlainYAML(y.Value); err != nil && y.Style == 0 {
			return nil, lineError(r.text, r.at, "%w", err)
		}
		r.passScalar(n, y)
		n.value, r.valueEnd = yamlScalar(y, tag), r.at
	default:
		err = r.collection(n, y, depth)
	}
	if n.end = r.at; y.Anchor != "" {
		r.anchors[y] = anchored{n.value, r.values - before}
	}
	return n, err
}

func (r *yamlReader) passScalar(n *node, y *yaml.Node) {
	if y.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0 {
		quote := r.text[r.at : r.at+1]
		for r.at++; r.at < len(r.text); {
			switch {
			case quote == "'" && r.take("''"), quote == `"` && (r.take(`\\`) || r.take(`\"`)):
			case r.take(quote):
				return
			default:
				r.at++
			}
		}
		return
	}
	if n.scalarLines = y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0; n.scalarLines {
		n.keepsBlanks = strings.Contains(blockIndicators(r.text, r.at), "+")
		r.at = lineEnd(r.text, r.at)
	}
	// Without escapes, the value and the text differ only in white space.
	for word := range strings.FieldsFuncSeq(y.Value, isYAMLSpace) {
		if i := strings.Index(r.text[r.at:], word); i >= 0 {
			r.at += i + len(word)
		}
	}
	if n.scalarLines {
		r.passBlockEnd(y.Value)
	}
}

// isYAMLSpace is true of what the library takes for a space or a line break. A no-break space is text.
func isYAMLSpace(r rune) bool { return strings.ContainsRune(" \t\r\n"+rareLineBreaks, r) }

// blockIndicators returns the | or > at at, with the signs and digit that follow it.
func blockIndicators(text string, at int) string {
	return text[at : len(text)-len(strings.TrimLeft(text[at:], "|>+-123456789"))]
}

// passBlockEnd goes from the last word of a block scalar to the end of its last line, which may be blank.
func (r *yamlReader) passBlockEnd(text string) {
	words := strings.TrimRightFunc(text, isYAMLSpace)
	blanks := strings.Count(strings.TrimSuffix(text[len(words):], "\n"), "\n")
	if words == "" && text != "" {
		blanks++
	}
	for r.at = lineEnd(r.text, r.at); blanks > 0; blanks-- {
		if r.take("\r"); r.take("\n") {
			r.at = lineEnd(r.text, r.at)
		}
	}
}

func yamlScalar(y *yaml.Node, tag string) any {
	switch {
	case tag != "" && y.Tag != "!!str" && y.Style == yaml.TaggedStyle:
		return value.Spelled{Value: y.Value, Text: tag + y.Value}
	case tag != "" && y.Tag != "!!str":
		return value.Spelled{Value: y.Value, Text: tag + quoted(y.Value)}
	case y.Style != 0:
		return y.Value
	case y.Tag == "!!null":
		return nil
	case y.Tag == "!!bool":
		return strings.EqualFold(y.Value, "true")
	case y.Tag == "!!int" || y.Tag == "!!float":
		return number(y.Value)
	case y.Tag == "!!timestamp" || isYAMLWord(y.Value):
		return value.Spelled{Value: y.Value, Text: y.Value}
	}
	return y.Value
}

func (r *yamlReader) collection(n *node, y *yaml.Node, depth int) error {
	isMap, step := y.Kind == yaml.MappingNode, 1
	if isMap {
		step = 2
	}
	if n.block = y.Style&yaml.FlowStyle == 0; !n.block && (isMap && !r.take("{") || !isMap && !r.take("[")) {
		return r.unsupported()
	}
	fields, items, inherited := map[string]any{}, []any{}, map[string]any{}
	for i := 0; i < len(y.Content); i += step {
		m, err := r.member(y.Content[i:i+step], n.block, depth)
		if err != nil {
			return err
		}
		if _, repeated := fields[m.key]; repeated && isMap {
			return lineError(r.text, m.start, "the key %q is repeated; keep one", m.key)
		} else if m.fixed {
			inherit(inherited, m.node.value)
		} else {
			fields[m.key] = m.node.value
		}
		n.members, items = append(n.members, m), append(items, m.node.value)
	}
	if !n.block {
		if r.skip(","); !r.take("}") && !r.take("]") {
			return r.unsupported()
		}
	}
	if n.value = items; isMap {
		maps.Copy(inherited, fields)
		n.value = inherited
	}
	return nil
}

// inherit takes the value of <<, in which the earlier of several maps wins.
func inherit(into map[string]any, from any) {
	switch from := from.(type) {
	case map[string]any:
		maps.Copy(into, from)
	case []any:
		for i := len(from) - 1; i >= 0; i-- {
			inherit(into, from[i])
		}
	}
}

// member takes an item, or a key and its value.
func (r *yamlReader) member(parts []*yaml.Node, block bool, depth int) (m member, err error) {
	r.skip(",")
	if m.start = r.at; len(parts) == 2 {
		key := parts[0]
		if key.Kind != yaml.ScalarNode || r.take("? ") {
			return m, r.unsupported()
		}
		if err := diag.CheckKey(joinWords(key.Value)); err != nil && key.Style == 0 {
			return m, lineError(r.text, r.at, "in this key, %w", err)
		}
		if _, err := r.node(key, depth+1); err != nil {
			return m, err
		}
		if r.skip(""); !r.take(":") {
			return m, r.unsupported()
		}
		m.key, m.fixed = key.Value, key.Tag == "!!merge"
	} else if block && !r.take("-") {
		return m, r.unsupported()
	}
	m.head = r.at
	if m.node, err = r.node(parts[len(parts)-1], depth+1); block {
		r.at = lineEnd(r.text, r.at)
	}
	m.end = r.at
	return m, err
}
