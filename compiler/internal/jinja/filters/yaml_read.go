package filters

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

// Ansible reads YAML 1.1, where yes is a bool and 1:30 is 90. The library reads 1.2.
var implicitYAML = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join([]string{
		`(?P<null>|~|null|Null|NULL)`,
		`(?P<true>yes|Yes|YES|true|True|TRUE|on|On|ON)`,
		`(?P<false>no|No|NO|false|False|FALSE|off|Off|OFF)`,
		`(?P<int>[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*))`,
		`(?P<float>(?:[-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*)`,
		`(?P<inf>[-+]?\.(?:inf|Inf|INF))`,
		`(?P<nan>\.(?:nan|NaN|NAN))`,
		`(?P<other><<|=|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?)`,
	}, "|") + `)$`)
})

// implicitType names the type of an unquoted scalar; that of a string is "".
func implicitType(text string) string {
	spans := implicitYAML().FindStringSubmatchIndex(text)
	for group := 1; 2*group < len(spans); group++ {
		if spans[2*group] >= 0 {
			return implicitYAML().SubexpNames()[group]
		}
	}
	return ""
}

func fromYAML(subject any, a *py.Args) (any, error) {
	text, ok := py.Text(subject)
	if !ok {
		return subject, nil
	}
	if err := limit.ParsedYAML(text); err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, syntaxError(text, err, func(mended string) bool { return yaml.Unmarshal([]byte(mended), new(yaml.Node)) == nil })
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("the text holds more than one YAML document"))
	}
	return newYAMLReader(a.Meter).read(document.Content[0])
}

func fromYAMLAll(subject any, a *py.Args) (any, error) {
	text, ok := py.Text(subject)
	if !ok {
		return subject, nil
	}
	var documents []any
	err := limit.ParsedYAML(text)
	for decoder := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		var document yaml.Node
		if err = decoder.Decode(&document); errors.Is(err, io.EOF) {
			return py.NewList(documents), nil
		} else if err == nil {
			var v any
			v, err = newYAMLReader(a.Meter).read(document.Content[0])
			documents = append(documents, v)
		}
	}
	return nil, err
}

// syntaxError is err, unless an invisible character is its cause.
func syntaxError(text string, err error, parses func(string) bool) error {
	if cause := diag.BlameInvisible("", text, parses); cause != nil {
		return fmt.Errorf("on line %d of the text, %w", cause.Pos.Line, cause.Err)
	}
	return err
}

type yamlReader struct {
	meter *py.Meter
	walk  *py.Walk
	// anchored holds the values that aliases share in the ansible dialect. In the default dialect an alias is a copy.
	anchored map[*yaml.Node]any
}

func newYAMLReader(meter *py.Meter) yamlReader {
	return yamlReader{meter: meter, walk: meter.Walk(), anchored: map[*yaml.Node]any{}}
}

func (r yamlReader) read(node *yaml.Node) (any, error) {
	if v, found := r.anchored[node]; found {
		return v, nil
	}
	v, err := r.decode(node)
	if r.meter.Ansible && node.Anchor != "" {
		r.anchored[node] = v
	}
	return v, err
}

func (r yamlReader) decode(node *yaml.Node) (any, error) {
	defer r.walk.Leave()
	if err := cmp.Or(r.walk.Enter(len(node.Content)), r.meter.Spend(len(node.Content))); err != nil {
		return nil, err
	}
	switch {
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return nil, fmt.Errorf("the tag %s on line %d of the YAML is not supported", node.Tag, node.Line)
	case node.Kind == yaml.AliasNode:
		return r.read(node.Alias)
	case node.Kind == yaml.ScalarNode && node.Style == 0:
		if err := diag.CheckPlainYAML(node.Value); err != nil {
			return nil, fmt.Errorf("on line %d of the text, %w", node.Line, err)
		}
		if r.meter.Ansible && node.Value != "<<" && node.Value != "=" && implicitType(node.Value) == "other" {
			return nil, fmt.Errorf("line %d of the YAML has an unquoted date, which Ansible would not keep as text; put it in quotes", node.Line)
		}
		return plainYAML(node.Value)
	case node.Kind == yaml.ScalarNode:
		return node.Value, nil
	}
	items := make([]any, len(node.Content))
	for i, child := range node.Content {
		var err error
		if items[i], err = r.read(child); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return py.NewList(items), nil
	}
	return yamlMap(node, items)
}

// yamlMap pairs up the values read from a mapping's children, and applies merge keys.
func yamlMap(node *yaml.Node, items []any) (any, error) {
	var merged, own []py.Entry
	for i := 0; i < len(items); i += 2 {
		if err := diag.CheckKey(node.Content[i].Value); err != nil && node.Content[i].Style == 0 {
			return nil, fmt.Errorf("in the key on line %d of the text, %w", node.Content[i].Line, err)
		}
		if node.Content[i].Tag != "!!merge" {
			own = append(own, py.Entry{Key: items[i], Value: items[i+1]})
			continue
		}
		sources := items[i+1 : i+2]
		if several, ok := sources[0].(*py.List); ok {
			sources = several.Items
		}
		for _, source := range slices.Backward(sources) {
			entries, err := py.Entries(source)
			if err != nil {
				return nil, err
			}
			merged = append(merged, entries...)
		}
	}
	return py.NewDict(append(merged, own...))
}

func plainYAML(text string) (any, error) {
	switch kind := implicitType(text); kind {
	case "null":
		return nil, nil
	case "true", "false":
		return kind == "true", nil
	case "inf":
		return strconv.ParseFloat(strings.Replace(text, ".", "", 1), 64)
	case "nan":
		return math.NaN(), nil
	case "int", "float":
		return yamlNumber(strings.ReplaceAll(text, "_", ""))
	}
	return text, nil
}

// yamlNumber also reads base 60, whose digits are set apart by colons.
func yamlNumber(text string) (total any, err error) {
	total, base := int64(0), 0
	if strings.Contains(text, ":") {
		base = 10
	}
	for digits := range strings.SplitSeq(strings.TrimLeft(text, "+-"), ":") {
		var part any
		if strings.Contains(digits, ".") {
			part, err = strconv.ParseFloat(digits, 64)
		} else {
			part, err = strconv.ParseInt(digits, base, 64)
		}
		shifted, shiftErr := py.Arithmetic("*", total, int64(60))
		if err = cmp.Or(err, shiftErr); err != nil {
			return nil, err
		}
		if total, err = py.Arithmetic("+", shifted, part); err != nil {
			return nil, err
		}
	}
	if text[0] == '-' {
		return py.Signed("-", total)
	}
	return total, nil
}
