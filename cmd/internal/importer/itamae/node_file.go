package itamae

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"agentd/cmd/internal/importer/syntax"
)

var (
	rubyInteger  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[-+]?(0[0-7_,]+|[1-9][0-9]*([_,][0-9]+)+)$`) })
	rubyClock    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[0-9]+(:[0-5]?[0-9]){1,2}$`) })
	rubySymbol   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^:\w+$`) })
	rubyNoNumber = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^[-+]?([0-9]+[eE][-+]?[0-9]+|[0-9]*\.[0-9]*[eE][0-9]+|0o[0-7]+|0[0-9]*[89][0-9]*)$`)
	})
)

// asRubyReads spells an unquoted value so that YAML 1.2 gives what Ruby, which follows YAML 1.1, makes of it.
func asRubyReads(word string) string {
	switch lower := strings.ToLower(word); {
	case lower == "yes" || lower == "on":
		return "true"
	case lower == "no" || lower == "off":
		return "false"
	case rubySymbol().MatchString(word) || rubyNoNumber().MatchString(word):
		return strconv.Quote(strings.TrimPrefix(word, ":"))
	case rubyInteger().MatchString(word):
		if number, err := strconv.ParseInt(strings.NewReplacer("_", "", ",", "").Replace(word), 0, 64); err == nil {
			return strconv.FormatInt(number, 10)
		}
	case rubyClock().MatchString(word):
		seconds := 0
		for i, part := range strings.Split(word, ":") {
			number, _ := strconv.Atoi(part) // the pattern admits only digits
			seconds += number * [...]int{3600, 60, 1}[i]
		}
		return strconv.Itoa(seconds)
	}
	return word
}

// misread lists the values of a document that Ruby reads in another way.
func misread(n *yaml.Node) (values []*yaml.Node) {
	if n.Kind == yaml.ScalarNode && n.Style == 0 && asRubyReads(n.Value) != n.Value {
		return []*yaml.Node{n}
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey || rubySymbol().MatchString(child.Value) {
			values = append(values, misread(child)...)
		}
	}
	return values
}

// copyData copies a file. A node's YAML keeps the meaning that it had in Ruby, and other YAML gets a note where that would change.
func (r *repo) copyData(name string) {
	var text []byte
	if extension := path.Ext(name); (extension == ".yml" || extension == ".yaml") && isData(name) && !r.copied[name] {
		text, _ = r.Read(name) // the copy reports a file that cannot be read
		text = bytes.TrimPrefix(text, []byte("\ufeff"))
	}
	var document yaml.Node
	if len(text) > syntax.MaxSize || yaml.Unmarshal(text, &document) != nil {
		document = yaml.Node{}
	}
	isNodeFile := within(name, "nodes", "node", "hosts") || strings.Contains(path.Base(name), "node")
	lines, changed := strings.Split(string(text), "\n"), false
	// Going backwards keeps the columns of the earlier values right.
	for _, value := range slices.Backward(misread(&document)) {
		meant, line := asRubyReads(value.Value), []rune(lines[min(value.Line, len(lines))-1])
		at := min(value.Column-1, len(line))
		if value.Anchor != "" {
			at = min(at+len("&")+len(value.Anchor), len(line))
		}
		gap, rest, found := strings.Cut(string(line[at:]), value.Value)
		if found && isNodeFile && strings.TrimSpace(gap) == "" {
			lines[value.Line-1], changed = string(line[:at])+gap+meant+rest, true
		} else {
			r.Note(name, value.Line, fmt.Sprintf("Ruby reads %s as %s; write that if this file is given to -j", value.Value, meant))
		}
	}
	if changed {
		r.Rewrite(name, strings.Join(lines, "\n"))
	} else {
		r.Copy(name, name)
	}
}

// isData reports whether a file is where a node's file may be.
func isData(name string) bool { return !within(name, "files", "templates") && name[0] != '.' }
