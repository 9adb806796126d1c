package funcs

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/script"
	"agentd/converger/event"
	"agentd/converger/markup"
	"agentd/converger/resource"
	"agentd/converger/value"
)

func (f *Functions) textFunctions() map[string]script.Builtin {
	return map[string]script.Builtin{
		"info":        f.logLine,
		"warn":        f.logLine,
		"fail":        fail,
		"to_json":     encode,
		"to_yaml":     encode,
		"from_json":   decode,
		"from_yaml":   decode,
		"shell_quote": shellQuote,
		"element":     element,
	}
}

// bytesPerStep is how much text counts as one of a script's steps.
const bytesPerStep = 32

func message(call *script.Call) (string, error) {
	if err := call.Expect(1, -1, "message"); err != nil {
		return "", err
	}
	args, err := call.Values(0)
	parts, size := make([]string, len(args)), 0
	for i := 0; i < len(args) && err == nil; i++ {
		var scalar bool
		if parts[i], scalar = value.Scalar(args[i]); !scalar {
			parts[i], err = script.Show(args[i])
		}
		size += len(parts[i])
		err = cmp.Or(err, limit.Text(size))
	}
	if err != nil {
		return "", err
	}
	return strings.Join(parts, " "), nil
}

// logLine is info and warn.
func (f *Functions) logLine(call *script.Call) (any, error) {
	const stepsPerLine = 100
	text, err := message(call)
	if err != nil {
		return nil, err
	}
	f.Log(event.Level(call.Name), text, call.At)
	return nil, call.Charge(stepsPerLine + len(text)/bytesPerStep)
}

func fail(call *script.Call) (any, error) {
	text, err := message(call)
	if err != nil {
		return nil, err
	}
	return nil, errors.New(text)
}

// settledArgument is the first argument with any functions in it evaluated.
func settledArgument(call *script.Call) (any, error) {
	v, err := call.Value(0)
	if err != nil {
		return nil, err
	}
	return value.Resolve(v)
}

// encode is to_json and to_yaml.
func encode(call *script.Call) (any, error) {
	const widestIndent = 16
	most, usage := 1, "value"
	if call.Name == "to_json" {
		most, usage = 2, "value, {indent: 2}"
	}
	if err := call.Expect(1, most, usage); err != nil {
		return nil, err
	}
	v, err := settledArgument(call)
	if err != nil {
		return nil, err
	}
	if call.Name == "to_yaml" {
		if err := limit.WrittenYAML(v); err != nil {
			return nil, err
		}
		return document.ToYAML(v)
	}
	given, err := call.Map(1)
	if err != nil {
		return nil, err
	}
	options, err := resource.DecodeOptions[struct {
		Indent int `prop:"indent"`
	}](call.Name, given)
	if err != nil {
		return nil, err
	}
	return script.ToJSON(v, min(max(options.Indent, 0), widestIndent))
}

// decode is from_json and from_yaml.
func decode(call *script.Call) (any, error) {
	if err := call.Expect(1, 1, "text"); err != nil {
		return nil, err
	}
	text, err := call.String(0)
	if err != nil {
		return nil, err
	}
	parse, checkSize := document.ParseYAML, limit.ParsedYAML
	if call.Name == "from_json" {
		parse, checkSize = document.ParseJSON, limit.ParsedJSON
		if strings.TrimSpace(text) == "" {
			return nil, errors.New("from_json: the text is empty; check what it was read from")
		}
	}
	if err := checkSize(text); err != nil {
		return nil, fmt.Errorf("%s: %w", call.Name, err)
	}
	n, err := parse("text", []byte(text))
	if err != nil {
		// The text may be secret, so only the first line, which does not quote it, is kept.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("%s: %s", call.Name, cause)
	}
	return n.Plain(), call.Charge(len(text) / bytesPerStep)
}

// shellQuote makes each argument, or each item of a list, one word for the shell.
func shellQuote(call *script.Call) (any, error) {
	args, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	var words []string
	size := 0
	for _, arg := range args {
		for _, item := range value.List(arg) {
			word, ok := value.Scalar(item)
			if !ok {
				return nil, fmt.Errorf("shell_quote: a word %w", resource.Mismatch("a string or number", item))
			}
			if size += len(word) + len(`''`) + strings.Count(word, "'")*len(`\''`); size > value.MaxText {
				return nil, limit.ErrText
			}
			words = append(words, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
		}
	}
	return strings.Join(words, " "), nil
}

func element(call *script.Call) (any, error) {
	if err := call.Expect(1, 2, "name, {attributes}"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	attributes, err := call.Map(1)
	if err != nil {
		return nil, err
	}
	e, err := markup.New(name)
	return e, errors.Join(err, e.SetAttributes(attributes))
}
