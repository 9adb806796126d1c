package document

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"agentd/converger/value"
)

// ToJSON writes v with sorted keys and no final newline, on one line if indent is empty.
func ToJSON(v any, indent string) (string, error) {
	encodable, err := forJSON(v)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err = encoder.Encode(encodable)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// ToOrderedJSON is ToJSON on one line, with keys in the order in which they were written.
func ToOrderedJSON(v any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := writeOrdered(&out, encoder, v)
	return out.String(), err
}

// writeOrdered leaves scalars to the encoder, which writes to out.
func writeOrdered(out *bytes.Buffer, encoder *json.Encoder, v any) (err error) {
	separate := func(i int) {
		if i > 0 {
			out.WriteByte(',')
		}
	}
	switch v := v.(type) {
	case []any:
		out.WriteByte('[')
		for i := 0; i < len(v) && err == nil; i++ {
			separate(i)
			err = writeOrdered(out, encoder, v[i])
		}
		out.WriteByte(']')
		return err
	case map[string]any:
		out.WriteByte('{')
		keys := value.OrderedKeys(v)
		for i := 0; i < len(keys) && err == nil; i++ {
			separate(i)
			err = writeOrdered(out, encoder, keys[i])
			out.WriteByte(':')
			err = cmp.Or(err, writeOrdered(out, encoder, v[keys[i]]))
		}
		out.WriteByte('}')
		return err
	}
	if v, err = forJSON(v); err != nil {
		return err
	}
	if err = encoder.Encode(v); err == nil {
		out.Truncate(out.Len() - len("\n"))
	}
	return err
}

// forJSON refuses what the encoder would silently alter.
func forJSON(v any) (_ any, err error) {
	switch v := v.(type) {
	case nil, bool, int64:
		return v, nil
	case value.Word:
		return v.Text, nil
	case string:
		return v, checkUTF8(v)
	case float64:
		number, err := json.Marshal(v)
		if err != nil {
			return nil, fmt.Errorf("JSON has no way to write the number %v; use a string or null", v)
		}
		if !strings.ContainsAny(string(number), ".e") {
			number = append(number, ".0"...)
		}
		return json.Number(number), nil
	case []any:
		items := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = forJSON(v[i])
		}
		return items, err
	case map[string]any:
		fields := make(map[string]any, len(v))
		for _, key := range value.Keys(v) {
			if err = checkUTF8(key); err != nil {
				return nil, err
			}
			if fields[key], err = forJSON(v[key]); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return nil, notData(v, "JSON")
}

func checkUTF8(text string) error {
	if !utf8.ValidString(text) {
		return errors.New("a string holds bytes that are not valid UTF-8; encode it first, as base64 for example")
	}
	return nil
}

func notData(v any, format string) error {
	return fmt.Errorf("%s cannot be written as %s; use a plain value", value.Kind(v), format)
}

// ToYAML writes v with sorted keys and a final newline, so that YAML 1.1 and 1.2 readers agree on it.
func ToYAML(v any) (string, error) {
	root, err := forYAML(v)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	err = encoder.Close()
	return out.String(), err
}

func forYAML(v any) (*yaml.Node, error) {
	switch v := v.(type) {
	case nil, bool, int64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Show(v)}, nil
	case float64:
		return yamlFloat(v), nil
	case value.Word:
		return yamlString(v.Text), nil
	case string:
		return yamlString(v), nil
	case []any:
		list := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			y, err := forYAML(item)
			if err != nil {
				return nil, err
			}
			list.Content = append(list.Content, y)
		}
		return list, nil
	case map[string]any:
		fields := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range value.Keys(v) {
			if err := checkUTF8(key); err != nil {
				return nil, err
			}
			y, err := forYAML(v[key])
			if err != nil {
				return nil, err
			}
			fields.Content = append(fields.Content, yamlString(key), y)
		}
		return fields, nil
	}
	return nil, notData(v, "YAML")
}

// yamlFloat tags the numbers that ParseYAML would otherwise keep as text.
func yamlFloat(v float64) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Value: value.Show(v)}
	if _, isText := numberAsTyped(y.Value).(string); !isText {
		return y
	}
	y.Tag, y.Style = "!!float", yaml.TaggedStyle
	switch {
	case math.IsNaN(v):
		y.Value = ".nan"
	case math.IsInf(v, 1):
		y.Value = ".inf"
	case math.IsInf(v, -1):
		y.Value = "-.inf"
	default:
		y.Value = strconv.FormatFloat(v, 'e', -1, 64)
	}
	return y
}

func yamlString(text string) *yaml.Node {
	y := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	switch {
	case !utf8.ValidString(text):
		y.Tag, y.Value = "!!binary", base64.StdEncoding.EncodeToString([]byte(text))
	case needsQuotes(text):
		y.Style = yaml.DoubleQuotedStyle
	}
	return y
}

// needsQuotes adds to the library's own quoting, which follows YAML 1.2.
func needsQuotes(text string) bool {
	switch strings.ToLower(text) {
	case "", "y", "n", "yes", "no", "on", "off", "true", "false", "null", "=", "<<", ".inf", "+.inf", "-.inf", ".nan":
		return true
	}
	// YAML 1.1 numbers and times take many forms: 1_000, 12:30, 0b1, 2001-12-14 21:59:43 -5.
	numeric := strings.ContainsAny(text[:1], "0123456789+-.") && strings.Trim(text, "0123456789abcdefABCDEFxXoOtTZ_+-.,: ") == ""
	rubySymbol := text[0] == ':'
	// The library's block style loses leading white space and the rarer line breaks.
	fragile := text[0] == ' ' || text[0] == '\n' || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
	return numeric || rubySymbol || fragile || pastedMistake(text) != nil
}
