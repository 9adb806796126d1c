package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
)

// delimiters are the marks that open and close one kind of tag.
type delimiters struct{ open, close string }

// Settings are those of a Jinja2 environment that decide how text is split into tags.
type Settings struct {
	print, block, comment delimiters
	// trimBlocks drops the line break that follows a block tag or a comment.
	trimBlocks bool
	// lstripBlocks drops the indentation before one.
	lstripBlocks     bool
	keepFinalNewline bool
	newline          string
	ansible          bool
}

// Default and Ansible are the settings of the two dialects.
var (
	Default = Settings{
		print: delimiters{"{{", "}}"}, block: delimiters{"{%", "%}"}, comment: delimiters{"{#", "#}"},
		trimBlocks: true, keepFinalNewline: true, newline: "\n",
	}
	Ansible = Settings{print: Default.print, block: Default.block, comment: Default.comment, trimBlocks: true, newline: "\n", ansible: true}
)

// Options say how to read a text.
type Options struct {
	Settings
	// Header lets a first line that starts with #jinja2: change the settings. Ansible does not look for one in what is included.
	Header bool
	// Value is where the text starts, if it is a string in a vars file.
	Value diag.Pos
}

// HasTags is Ansible's test of whether a string may be a template.
func HasTags(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

var usualEndRaw = sync.OnceValue(func() *regexp.Regexp { return endRawPattern(Default.block) })

func endRawPattern(block delimiters) *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(block.open) + `[-+]?[\s\v]*endraw`)
}

// endRaw finds the start of the tag that ends a raw block.
func (s Settings) endRaw() *regexp.Regexp {
	if s.block == Default.block {
		return usualEndRaw()
	}
	return endRawPattern(s.block)
}

// readHeader applies the #jinja2: line, if there is one, and returns its length.
func (t *Template) readHeader() (int, error) {
	line, _, ended := strings.Cut(t.source, "\n")
	pairs, found := strings.CutPrefix(line, "#jinja2:")
	if !found {
		return 0, nil
	}
	if !ended {
		return 0, t.Errorf(0, "nothing follows the #jinja2: line; end it with a line break")
	}
	t.HasHeader = true
	for pair := range strings.SplitSeq(pairs, ",") {
		name, text, _ := strings.Cut(pair, ":")
		v, isLiteral, err := ReadPython(strings.TrimSpace(text))
		if err != nil || !isLiteral {
			return 0, t.Errorf(0, "cannot read %q in the #jinja2: line; write each option as in trim_blocks: False", strings.TrimSpace(pair))
		}
		if err := t.Settings.set(strings.TrimSpace(name), v); err != nil {
			return 0, t.Place(0, err)
		}
	}
	return len(line) + 1, nil
}

func (s *Settings) set(name string, v any) (err error) {
	switches := map[string]*bool{"trim_blocks": &s.trimBlocks, "lstrip_blocks": &s.lstripBlocks, "keep_trailing_newline": &s.keepFinalNewline}
	texts := map[string]*string{
		"variable_start_string": &s.print.open, "variable_end_string": &s.print.close,
		"block_start_string": &s.block.open, "block_end_string": &s.block.close,
		"comment_start_string": &s.comment.open, "comment_end_string": &s.comment.close,
		"newline_sequence": &s.newline,
	}
	text, _ := v.(string)
	switch {
	case switches[name] != nil:
		// As in Ansible, "False" in quotes is true.
		*switches[name], err = py.Truth(v)
	case texts[name] == nil:
		err = fmt.Errorf("the option %q of the #jinja2: line is not supported; it can set trim_blocks, lstrip_blocks, "+
			"keep_trailing_newline, newline_sequence and the delimiters, such as variable_start_string", name)
	case text == "":
		err = fmt.Errorf("the option %s of the #jinja2: line takes a string in quotes that is not empty", name)
	default:
		*texts[name] = text
	}
	return err
}

// WithFinalNewlines gives a template's output at least as many line breaks at its end as its source has, as Ansible does.
func (t *Template) WithFinalNewlines(output string) string {
	return output + strings.Repeat(t.Settings.newline, max(0, t.finalNewlines-finalNewlines(output)))
}

func finalNewlines(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }
