package document

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// maxAliased is how many values the aliases of one file may stand for.
const maxAliased = 500_000

// ParseYAML reads one YAML document. An empty file is an empty map.
func ParseYAML(name string, data []byte) (*Node, error) {
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	documents, err := yamlDocuments(text)
	if err != nil {
		return nil, explainYAML(name, text, err).Quote(text)
	}
	r := yamlReader{name: name, expanding: map[*yaml.Node]bool{}}
	switch len(documents) {
	case 0:
		return emptyMap(name), nil
	case 1:
		n, problem := r.node(documents[0].Content[0], 0)
		if problem != nil {
			return nil, problem.Quote(text)
		}
		return n, nil
	}
	return nil, diag.Errorf(r.at(documents[1]), "a second YAML document starts here; keep one in a file").Quote(text)
}

// yamlDocuments returns the first two documents that are not empty.
func yamlDocuments(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); len(documents) < 2; {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Kind != yaml.ScalarNode || root.Style != 0 || root.Value != "" {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

type yamlReader struct {
	name                        string
	expanding                   map[*yaml.Node]bool
	aliasedValues, aliasedBytes int
}

// at leaves the column out, because the library counts it in characters.
func (r *yamlReader) at(y *yaml.Node) diag.Pos { return diag.Pos{File: r.name, Line: y.Line} }

func (r *yamlReader) node(y *yaml.Node, depth int) (n *Node, problem *diag.Error) {
	if problem = r.countAliased(y); problem != nil {
		return nil, problem
	}
	n = &Node{At: r.at(y)}
	switch {
	case y.Kind == yaml.AliasNode:
		return r.alias(y, depth)
	case y.Kind == yaml.ScalarNode:
		n.Value, problem = yamlScalar(y, n.At)
	case depth == value.MaxDepth:
		problem = tooDeep(n.At)
	case y.Kind == yaml.MappingNode && y.Tag == "!!map":
		n.Fields, problem = r.fields(y, depth)
	case y.Kind == yaml.SequenceNode && y.Tag == "!!seq":
		n.Items = make([]*Node, len(y.Content))
		for i := 0; i < len(y.Content) && problem == nil; i++ {
			n.Items[i], problem = r.node(y.Content[i], depth+1)
		}
	default:
		problem = unknownTag(n.At)
	}
	return n, problem
}

func (r *yamlReader) countAliased(y *yaml.Node) *diag.Error {
	if len(r.expanding) == 0 {
		return nil
	}
	r.aliasedValues++
	r.aliasedBytes += len(y.Value)
	if r.aliasedValues > maxAliased || r.aliasedBytes > value.MaxText {
		return diag.Errorf(r.at(y), "aliases expand to more than %d values or %d MiB; use fewer aliases of aliases", maxAliased, value.MaxText>>20)
	}
	return nil
}

func (r *yamlReader) alias(y *yaml.Node, depth int) (*Node, *diag.Error) {
	if r.expanding[y.Alias] {
		return nil, diag.Errorf(r.at(y), "the alias *%s stands inside its own anchor; move it out", y.Value)
	}
	r.expanding[y.Alias] = true
	defer delete(r.expanding, y.Alias)
	return r.node(y.Alias, depth)
}

func (r *yamlReader) fields(y *yaml.Node, depth int) (map[string]*Node, *diag.Error) {
	fields := make(map[string]*Node, len(y.Content)/2)
	var mergeKey, merged *yaml.Node
	keysAbove := 0
	for i := 0; i < len(y.Content); i += 2 {
		keyNode, at := y.Content[i], r.at(y.Content[i])
		if keyNode.Tag == "!!merge" {
			if mergeKey != nil {
				return nil, diag.Errorf(at, "<< is already used on line %d; list the maps in one, as <<: [*a, *b]", mergeKey.Line)
			}
			mergeKey, merged, keysAbove = keyNode, y.Content[i+1], len(fields)
			continue
		}
		key, problem := r.key(keyNode)
		if problem != nil {
			return nil, problem
		}
		if first := fields[key]; first != nil {
			return nil, repeatedKey(key, at, first.At)
		}
		field, problem := r.node(y.Content[i+1], depth+1)
		if problem != nil {
			return nil, problem
		}
		field.At, field.place = at, len(fields)+1
		fields[key] = field
	}
	if merged != nil {
		return fields, r.merge(fields, merged, keysAbove, depth)
	}
	return fields, nil
}

// key returns a key as it was typed, so that 80 and on are text.
func (r *yamlReader) key(y *yaml.Node) (string, *diag.Error) {
	at := r.at(y)
	if y.Kind == yaml.AliasNode {
		y = y.Alias
	}
	if y.Kind != yaml.ScalarNode {
		return "", diag.Errorf(at, "a list or map cannot be a key; put quotes around text that starts with { or [")
	}
	if problem := r.countAliased(y); problem != nil {
		return "", problem
	}
	if err := diag.CheckKey(y.Value); err != nil && y.Style == 0 {
		return "", diag.Errorf(at, "in this key, %w", err)
	}
	_, problem := yamlScalar(y, at)
	return y.Value, problem
}

// merge adds the keys that fields lacks from the value of <<. The earlier of several maps wins.
// As in Ruby, its keys stand where << does, which is below keysAbove others, and those of the last map come first.
func (r *yamlReader) merge(fields map[string]*Node, y *yaml.Node, keysAbove, depth int) *diag.Error {
	merged, problem := r.node(y, depth)
	if problem != nil {
		return problem
	}
	sources := merged.Items
	if sources == nil {
		sources = []*Node{merged}
	}
	own := (&Node{Fields: fields}).Keys()
	for _, source := range sources {
		if source.Fields == nil {
			return diag.Errorf(r.at(y), "<< merges maps, not %s; give it the alias of a map, as <<: *base", value.Kind(source.Plain()))
		}
		for key, field := range source.Fields {
			if fields[key] == nil {
				fields[key] = field
			}
		}
	}
	keys := slices.Clone(own[:keysAbove])
	for _, source := range slices.Backward(sources) {
		keys = append(keys, source.Keys()...)
	}
	// A key that is named several times gets the first of its places.
	for i, key := range slices.Backward(append(keys, own[keysAbove:]...)) {
		fields[key].place = i + 1
	}
	return nil
}

func yamlScalar(y *yaml.Node, at diag.Pos) (any, *diag.Error) {
	switch {
	case y.Style&yaml.TaggedStyle != 0:
		return taggedScalar(y, at)
	case y.Style != 0:
		return y.Value, nil
	}
	if err := pastedMistake(y.Value); err != nil {
		return nil, &diag.Error{Pos: at, Err: err}
	}
	switch y.Tag {
	case "!!null":
		return nil, nil
	case "!!bool":
		return strings.EqualFold(y.Value, "true"), nil
	case "!!int", "!!float":
		return numberAsTyped(y.Value), nil
	}
	if len(y.Value) <= len("yes") {
		switch strings.ToLower(y.Value) {
		case "yes", "no", "on", "off":
			return value.Word{Text: y.Value, At: at}, nil
		}
	}
	return y.Value, nil
}

// pastedMistake refuses unquoted text that looks like YAML syntax, or like a shorter text, but is not.
func pastedMistake(text string) error {
	first, _ := utf8.DecodeRuneInString(text)
	if strings.ContainsRune(curlyQuotes, first) {
		return fmt.Errorf(`%c is a curly quote, which would become part of the text; use a straight ", or put straight quotes around it`, first)
	}
	seen, invisible := diag.Visible(text)
	if invisible == nil {
		return nil
	}
	// Between words, a no-break space is good typography.
	isWord := !strings.Contains(strings.TrimSpace(seen), " ")
	if strings.HasPrefix(seen, " ") || first == '\u200b' || first == '\ufeff' || strings.Contains(text, ":\u00a0") ||
		diag.CheckPlainYAML(text) != nil || (isWord || strings.HasSuffix(seen, " ")) && diag.CheckKey(text) != nil {
		return fmt.Errorf("%w; if it is meant as part of the text, put quotes around that", invisible)
	}
	return nil
}

// numberAsTyped returns a number only if it prints back as text.
func numberAsTyped(text string) any {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(integer, 10) == text {
		return integer
	}
	float, err := strconv.ParseFloat(text, 64)
	if printed, _ := value.Scalar(float); err == nil && printed == text && strings.Contains(text, ".") {
		return float
	}
	return text
}

func taggedScalar(y *yaml.Node, at diag.Pos) (any, *diag.Error) {
	switch y.Tag {
	case "!!str", "!!timestamp":
		return y.Value, nil
	case "!!null":
		return decodeTagged[any](y, at)
	case "!!bool":
		return decodeTagged[bool](y, at)
	case "!!int":
		return decodeTagged[int64](y, at)
	case "!!float":
		return decodeTagged[float64](y, at)
	case "!!binary":
		return decodeTagged[string](y, at)
	}
	return nil, unknownTag(at)
}

func decodeTagged[T any](y *yaml.Node, at diag.Pos) (any, *diag.Error) {
	var v T
	if y.Decode(&v) != nil {
		return nil, diag.Errorf(at, "this value is not a valid %s; correct it or remove the tag", y.Tag)
	}
	return v, nil
}

func unknownTag(at diag.Pos) *diag.Error {
	return diag.Errorf(at, "this YAML tag is not supported; remove it, or put quotes around text that starts with !")
}
