package jinja

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"agentd/compiler/internal/jinja/varsfile"
)

type oneFile struct{ *varsfile.File }

func (f oneFile) Peek(name string) *varsfile.Default          { return f.Default(name) }
func (f oneFile) Read(name string) (*varsfile.Default, error) { return f.Default(name), nil }

func renderAsAnsible(vars, template string, files map[string]string) (string, error) {
	file, err := varsfile.Parse("main.yml", []byte(vars))
	if err != nil {
		return "", err
	}
	lookup := func([]any, map[string]any, func() map[string]any) (any, error) { return nil, errors.New("no lookup") }
	globals := map[string]any{"lookup": lookup, "query": lookup, "secret": lookup, "node": map[string]any{}}
	return newEngine().RenderWith(Options{Ansible: true, Defaults: oneFile{file}}, loader(template, files), mainName, nil, globals)
}

// TestDialectCorpus compares with what testdata/record_dialect.py recorded of Ansible.
func TestDialectCorpus(t *testing.T) {
	var c struct {
		corpus
		Vars string
	}
	text, err := os.ReadFile("testdata/dialect.json")
	if err = errors.Join(err, json.Unmarshal(text, &c)); err != nil {
		t.Fatal(err)
	}
	for _, test := range c.Cases {
		t.Run(test.Name, func(t *testing.T) {
			got, err := renderAsAnsible(c.Vars, test.Template, c.Files)
			if test.Want == nil || test.Refused != "" {
				wantError(t, err, test.Refused)
			} else if err != nil || got != *test.Want {
				t.Errorf("got %q, %v\nwant %q", got, err, *test.Want)
			}
		})
	}
}

func TestFaultsInDefaults(t *testing.T) {
	for vars, want := range map[string]string{
		"a: '{{ b }}'\nb: ['x{{ a }}']":     "main.yml:1: these defaults are made from one another: a → b → a",
		"\na: |\n  x\n  {{ 1 // 0 }}\n":     "main.yml:4: division by zero",
		"a:\n  - 1\n  - '{{ nope }}'":       `main.yml:3: "nope" is undefined`,
		"b: 1\na: !vault x":                 "main.yml:2: the value is encrypted",
		"a: &a [*a]":                        "main.yml:1: the value holds itself",
		"a: '{{ nope | default(omit) }}'":   "omit is printed",
		"a: {{ b }}":                        "quote a value that starts with {{",
		"a: 1\n---\nb: 2":                   "one YAML document",
		"a: 123456789012345678901234567890": "64 bits",
	} {
		if _, err := renderAsAnsible(vars, "{{ a }}", nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", vars, err, want)
		}
	}
}

// Either would pass the limit on steps if a default were rendered, or a list copied, at each read.
func TestDefaultsCostLinearWork(t *testing.T) {
	vars := "big: '{{ range(20000) | list }}'\nd0: 1\n"
	for i := range 40 {
		vars += fmt.Sprintf("d%d: '{%% for _ in [1, 2] %%}{{ d%d | string | length }}{%% endfor %%}'\n", i+1, i)
	}
	got, err := renderAsAnsible(vars, "{{ d40 }}{% for i in range(20000) %}{% if big[i] != i %}!{% endif %}{% endfor %}", nil)
	if got != "22" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = renderAsAnsible(vars, "{% for i in range(20) %}{{ big.append(i) }}{% endfor %}", nil)
	wantError(t, err, "cannot be changed")
}

// The results are those of ansible-core 2.14.
func TestMapsAndSpacesAsInAnsible(t *testing.T) {
	for template, want := range map[string]string{
		"{{ d | combine({'a': 2, 'b': true}) }}":                            "{'a': 2, 'b': True}",
		"{{ {'k': d} | combine({'k': {'a': 2, 'b': 1}}, recursive=true) }}": "{'k': {'a': 2, 'b': 1}}",
		"{{ d | combine({'a': 3, 'b': 1}) }}":                               "{'b': 1, 'a': 3}",
		"{{ {} | combine({}) }}{{ [d] | combine }}":                         "{}{'b': 1, 'a': 2}",
		"{{\u00a0d.a\u00a0}}":                                               "2",
		`{{ '{<<: {a: "2020-01-01"}}' | from_yaml }}`:                       "{'a': '2020-01-01'}",
	} {
		if got, err := renderAsAnsible("d: {b: 1, a: 2}", template, nil); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", template, got, err, want)
		}
	}
	for template, want := range map[string]string{
		"{{ 'a: 2020-01-01' | from_yaml }}":                "unquoted date",
		"{{ text | from_yaml | to_yaml }}":                 "anchor",
		"{% set m = {} %}{{ [m, m | combine] | to_yaml }}": "anchor",
	} {
		_, err := renderAsAnsible("text: 'k: [&x [1], *x]'", template, nil)
		wantError(t, err, want)
	}
}

func TestCheckFindsCallsWithoutSeed(t *testing.T) {
	for call, want := range map[string]string{
		"random": "without a seed", "ansible.builtin.random(1, 2)": "without a seed", "shuffle": "without a seed",
		"password_hash('sha512', rounds=5000)": "without a salt",
		"random(seed=s)":                       "", "random(1, 2, s)": "", "shuffle(s)": "", "random(**o)": "", "password_hash('sha512', s)": "",
	} {
		for _, ansible := range []bool{false, true} {
			err := newEngine().CheckWith(Options{Ansible: ansible}, loader("{{ x | "+call+" }}", nil), mainName)
			if want != "" {
				wantError(t, err, want)
			} else if err != nil {
				t.Errorf("%s: %v", call, err)
			}
		}
	}
}
