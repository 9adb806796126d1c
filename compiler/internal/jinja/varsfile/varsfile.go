// Package varsfile reads a role's defaults and vars as Ansible does, which is YAML 1.1 as PyYAML has it.
//
// A default is held as a plain value, so that the input log can keep it. What has no plain form is a map
// with one key, which is one of the tags below.
package varsfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"agentd/compiler/internal/charset"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

const (
	// tagUnsafe holds a string that has tags and is not rendered.
	tagUnsafe = "!unsafe"
	// tagPairs holds the keys and values of a map whose keys are not all ordinary strings.
	tagPairs = "!pairs"
	// tagPlain holds the text of a date, a time, an infinity or a NaN.
	tagPlain = "!plain"
	// tagRefused holds the reason why the value cannot be read.
	tagRefused = "!refused"
)

// File is a parsed vars file. Each default is converted when it is first asked for.
type File struct {
	name     string
	isJSON   bool
	names    []string
	entries  map[string]pair
	defaults map[string]*Default
}

// Default is one variable of a file, not yet rendered.
type Default struct {
	Value any
	At    diag.Pos
	// places says where each string with tags starts.
	places map[string]diag.Pos
}

type pair struct{ key, value *yaml.Node }

// Parse reads a file. name is used in positions.
func Parse(name string, data []byte) (*File, error) {
	top := diag.Pos{File: name, Line: 1}
	data, err := charset.Decode(data, charset.UTF8)
	text := charset.TrimMark(string(data))
	if err = cmp.Or(err, limit.ParsedYAML(text)); err != nil {
		return nil, diag.At(top, err)
	}
	if strings.HasPrefix(text, "$ANSIBLE_VAULT;") {
		return nil, diag.Errorf(top, "the file is encrypted with Ansible Vault, which is not supported; %s", vaultAdvice)
	}
	f := &File{name: name, isJSON: json.Valid([]byte(text)), entries: map[string]pair{}, defaults: map[string]*Default{}}
	root, err := f.document(text)
	if err != nil || root == nil || root.ShortTag() == "!!null" {
		return f, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, diag.Errorf(f.at(root), "a vars file must be a map of names to values")
	}
	pairs, err := (&encoder{file: f}).pairs(root, 0)
	for _, p := range pairs {
		if _, repeated := f.entries[p.key.Value]; !repeated {
			f.names = append(f.names, p.key.Value)
		}
		f.entries[p.key.Value] = p
	}
	return f, diag.At(top, err)
}

var lineOfError = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^yaml: (?:line (\d+): )?`) })

func (f *File) document(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, nil
	} else if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return nil, diag.Errorf(f.at(&second), "a vars file holds one YAML document; remove the second ---")
	case errors.Is(err, io.EOF):
		return first.Content[0], nil
	}
	if cause := diag.BlameInvisible(f.name, text, func(mended string) bool { return yaml.Unmarshal([]byte(mended), new(yaml.Node)) == nil }); cause != nil {
		return nil, cause
	}
	at, message := diag.Pos{File: f.name, Line: 1}, err.Error()
	if match := lineOfError().FindStringSubmatch(message); match != nil {
		line, _ := strconv.Atoi(match[1])
		at.Line, message = max(line, 1), message[len(match[0]):]
	}
	return nil, diag.Errorf(at, "this is not valid YAML: %s; check the indentation, and quote a value that starts with {{", message)
}

func (f *File) at(node *yaml.Node) diag.Pos { return diag.Pos{File: f.name, Line: node.Line} }

// Names lists the variables in the order written.
func (f *File) Names() []string { return f.names }

// Default returns a variable, or nil. A value that is not supported fails only when it is decoded.
func (f *File) Default(name string) *Default {
	entry, found := f.entries[name]
	if !found || f.defaults[name] != nil {
		return f.defaults[name]
	}
	d := &Default{At: f.at(entry.key), places: map[string]diag.Pos{}}
	var err error
	if d.Value, err = (&encoder{file: f, places: d.places}).value(entry.value, 0, false); err != nil {
		d.Value = map[string]any{tagRefused: err.Error()}
	}
	f.defaults[name] = d
	return d
}

// With returns the default with another value, such as a replay recalls.
func (d Default) With(v any) *Default {
	d.Value = v
	return &d
}
