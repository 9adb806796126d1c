package syntax

import (
	"errors"
	"strings"
	"testing"

	"agentd/converger/diag"
)

// tokensOf shows the tokens of source with a bar between them.
func tokensOf(t *testing.T, source string, s Settings) string {
	t.Helper()
	tokens, err := lex(&Template{source: source, Settings: s}, 0)
	if err != nil {
		t.Fatalf("%q: %v", source, err)
	}
	var texts []string
	for _, token := range tokens {
		texts = append(texts, token.text)
	}
	return strings.Join(texts, "|")
}

func TestTokens(t *testing.T) {
	for source, want := range map[string]string{
		"a {{ b }}\n":                        "a |{{|b|}}|\n",
		"a \n{%- if b -%}\n c":               "a|if|b|%}|c",
		"{% if b %}\n\nc":                    "if|b|%}|\nc",
		"{% if b +%}\nc":                     "if|b|%}|\nc",
		"a {#- {{ -#} b{# #}\nc":             "a|b|c",
		"{% raw %}\n{{ a }} {%- endraw %}\n": "\n{{ a }}",
		`{{ 'a\'}}' "\\" }}`:                 `{{|'a\'}}'|"\\"|}}`,
		"{{ {1:{}}}}":                        "{{|{|1|:|{|}|}|}}",
		"{{+ a//2**b<=-1\n}}":                "{{|a|//|2|**|b|<=|-|1|}}",
		"{{ 1_0.5e-3 0x1F 1.real }}":         "{{|1_0.5e-3|0x1F|1|.|real|}}",
	} {
		if got := tokensOf(t, source, Default); got != want {
			t.Errorf("%q gave %q, want %q", source, got, want)
		}
	}
}

func TestAnotherDialect(t *testing.T) {
	brackets := Settings{newline: "\n", print: delimiters{"[[", "]]"}, block: delimiters{"<?", "?>"}, comment: delimiters{"/*", "*/"}}
	got := tokensOf(t, "{{ a }} [[- b[0]]]<? do c ?>\n/* d */", brackets)
	if want := "{{ a }}|{{|b|[|0|]|]]|do|c|?>|\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestErrorsNameTheirPlace(t *testing.T) {
	for _, c := range []struct {
		source       string
		line, column int
		message      string
	}{
		{"a\n {{ b", 2, 2, "this tag is never closed; add }}"},
		{"\ufeffa\r\nb\r{# c", 3, 1, "this comment is never closed"},
		{"a {% raw %}", 1, 3, "this raw block is never closed"},
		{"{% raw a %}{% endraw %}", 1, 4, "raw takes no arguments"},
		{"{{ 'a }}", 1, 4, "this string is never closed"},
		{"{{ 1.2.3 }}", 1, 4, "this is not a valid number"},
		{"{{ 10px }}", 1, 4, `expected a name, not "10px"`},
		{"{{ (a] }}", 1, 6, "']' closes nothing here"},
		{"{{ a -%}", 1, 6, "expected }}, not -%}"},
		{"{{ a && b }}", 1, 6, "the logical operators are"},
		{"{{ a 'b' }}", 1, 6, "expected the end of the tag, not a string"},
		{"{% if a %}\n{% endfor %}", 2, 4, "the open block ends with {% endif %}"},
		{"{% for a in b %}", 1, 4, "add {% endfor %}"},
		{"a\n\xe9", 2, 1, "the byte 0xe9 is not valid UTF-8"},
		{"\xff\xfea\x00", 1, 0, "saved as UTF-16"},
		{"port <%= @port %>", 1, 6, "this is an ERB tag"},
	} {
		_, err := Parse("t.j2", []byte(c.source))
		placed, ok := errors.AsType[*diag.Error](err)
		if !ok || placed.Pos.Line != c.line || placed.Pos.Column != c.column || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%q gave %v, want %q at %d:%d", c.source, err, c.message, c.line, c.column)
		}
	}
}
