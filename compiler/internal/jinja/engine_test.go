package jinja

import (
	"errors"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"agentd/converger/diag"
	"agentd/converger/value"
)

func TestErrorsNameTemplateAndLine(t *testing.T) {
	c := corpus{
		Variables: map[string]any{"port": int64(80), "site": map[string]any{"root": "/srv"}},
		Files: map[string]string{
			"bad":    "\n\n{{ nope }}",
			"broken": "\n{% if %}",
			"lib":    "{% macro m() %}\n{{ 1 / 0 }}{% endmacro %}",
			"base":   "{% block a %}\n\n\n{{ nope }}{% endblock %}",
		},
	}
	for _, test := range []struct {
		template, file string
		line           int
		message        string
	}{
		{"a\n{{ prot }}", mainName, 2, `did you mean "port"`},
		{"a\n{{ site.rot }}", mainName, 2, `did you mean "root"`},
		{"\ufeffa\r\nb\r\n{{ nope }}", mainName, 3, "undefined"},
		{"{{ 'a\nb' ~\n nope }}", mainName, 3, "undefined"},
		{"{# a\nb #}{% raw %}\n{% endraw %}\n{{ port | uper }}", mainName, 4, `did you mean "upper"`},
		{"\n{% for x in [] %}\n\n", mainName, 2, "endfor"},
		{"{% if port %}\n{% endfor %}", mainName, 2, "endif"},
		{"\n{% raw %}\n", mainName, 2, "endraw"},
		{"\n{# a\n", mainName, 2, "never closed"},
		{"\n{{ port | random }}", mainName, 2, "change on every run"},
		{"\n\n\xff", mainName, 3, "UTF-8"},
		{"\xff\xfea\x00", mainName, 1, "UTF-16"},
		{"\n{% include 'absent' %}", mainName, 2, "absent"},
		{"{% include 'bad' ignore missing %}", "bad", 3, "undefined"},
		{"{% include 'broken' %}", "broken", 2, "expected a value"},
		{"{% from 'lib' import m %}{{ m() }}", "lib", 2, "division by zero"},
		{"{% extends 'base' %}", "base", 4, "undefined"},
		{"{% extends 'base' %}{% block a %}\n{{ port + 'a' }}{% endblock %}", mainName, 2, "cannot apply +"},
	} {
		t.Run(test.template, func(t *testing.T) {
			_, err := c.render(test.template)
			wantError(t, err, test.message)
			if placed, ok := errors.AsType[*diag.Error](err); ok && (placed.Pos.File != test.file || placed.Pos.Line != test.line) {
				t.Errorf("the error is at %v, want %s:%d", placed.Pos, test.file, test.line)
			}
		})
	}
}

func TestRunawaysAreRefused(t *testing.T) {
	const doubling = "{% set ns = namespace(v=SEED) %}{% for i in range(99) %}{% set ns.v = STEP %}{% endfor %}{{ ns.v }}"
	double := func(seed, step string) string {
		return strings.NewReplacer("SEED", seed, "STEP", step).Replace(doubling)
	}
	c := corpus{Files: map[string]string{"other": "{% extends 'main.j2' %}"}}
	for name, test := range map[string]struct{ template, message string }{
		"self-include":       {"{% include 'main.j2' %}", "recursion"},
		"self-import":        {"{% import 'main.j2' as m %}", "recursion"},
		"extends cycle":      {"{% extends 'other' %}", "extending itself"},
		"recursive macro":    {"{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}", "recursion"},
		"recursive block":    {"{% block a %}{{ self.a() }}{% endblock %}", "recursion"},
		"recursive loop":     {"{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}", "recursion"},
		"huge range":         {"{% for i in range(10 ** 12) %}{% endfor %}", "grows beyond"},
		"nested loops":       {"{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "steps"},
		"growing loop":       {"{% set a = [1] %}{% for x in a %}{% do a.extend(a) %}{% endfor %}", "grows beyond"},
		"endless output":     {"{% for i in range(9999) %}{{ 'x' * 99999 }}{% endfor %}", "grows beyond"},
		"doubling string":    {double("'x'", "ns.v ~ ns.v"), "grows beyond"},
		"doubling list":      {double("[1]", "ns.v + ns.v"), "grows beyond"},
		"doubling by nests":  {double("1", "[ns.v, ns.v]"), "items in all"},
		"squaring number":    {double("2", "ns.v * ns.v"), "64 bits"},
		"repeated string":    {"{{ 'x' * 10 ** 12 }}", "grows beyond"},
		"repeated list":      {"{{ [1] * 10 ** 12 }}", "grows beyond"},
		"huge power":         {"{{ 9 ** (9 ** 9) }}", "64 bits"},
		"huge padding":       {"{{ 'x' | center(10 ** 12) }}", "more than"},
		"huge format":        {"{{ '%999999999999d' % 1 }}", ""},
		"huge replacement":   {"{{ ('x' * 99999) | replace('x', 'y' * 99999) }}", "grows beyond"},
		"list inside itself": {"{% set a = [] %}{% do a.append(a) %}{{ a | to_json }}", "holds itself"},
		"deep brackets":      {"{{ " + strings.Repeat("(", 9999) + "1" + strings.Repeat(")", 9999) + " }}", "nest"},
		"deep tags":          {strings.Repeat("{% if 1 %}", 9999), "nest"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := c.render(test.template)
			wantError(t, err, test.message)
			if err != nil && strings.Count(err.Error(), "\n") > 30 {
				t.Errorf("the message has %d lines", strings.Count(err.Error(), "\n"))
			}
		})
	}
}

var errBroken = errors.New("broken")

// brokenObject fails on every read, and brokenFunc on every call.
type (
	brokenObject struct{}
	brokenFunc   struct{}
)

func (brokenObject) Get(string) (any, bool, error) { return nil, false, errBroken }
func (brokenObject) Keys() ([]string, error)       { return nil, errBroken }
func (brokenFunc) Call(...any) (any, error)        { return nil, errBroken }

func TestFailuresAreNotSwallowed(t *testing.T) {
	c := corpus{Variables: map[string]any{
		"failing": func([]any, map[string]any, func() map[string]any) (any, error) { return nil, errBroken },
		"node":    brokenObject{},
		"site":    map[string]any{"derived": brokenFunc{}},
	}}
	for _, expression := range []string{
		"failing() | default(1)", "failing() is defined", "1 | default(failing())", "failing() or 1", "1 if failing() else 2",
		"node.a | default(1)", "node['a'] is defined", "node.get('a', 1)", "'a' in node", "node | length", "node | to_json",
		"node | to_yaml", "node | dictsort", "node | dict2items", "node | combine({})", "node | default(1, true)", "node.items()",
		"[node] | map(attribute='a', default=1)", "[node] | selectattr('a', 'defined')", "[node] | sort(attribute='a')",
		"site.derived | default(1)", "site", "site.values() | list", "site == {'derived': 1}", "'%(derived)s' % site",
	} {
		if got, err := c.render("{{ " + expression + " }}"); !errors.Is(err, errBroken) {
			t.Errorf("%s = %q, %v; want the failure", expression, got, err)
		}
	}
}

func TestByteOrderMarkAndLineEnds(t *testing.T) {
	c := corpus{Variables: map[string]any{"v": "1\r\n"}, Files: map[string]string{"part": "\ufeffp\r\n"}}
	got, err := c.render("\ufeff{% if v %}\r\na\r\n{% endif %}\r\n{% include 'part' %}{{ v }}{{ '\\r\\n' }}")
	wantOutput(t, got, err, "a\np\n1\r\n\r\n")
}

func TestValuesAreNotTemplates(t *testing.T) {
	got, err := corpus{Variables: map[string]any{"v": "{{ 1 }}{% x"}}.render("{{ v }}")
	wantOutput(t, got, err, "{{ 1 }}{% x")
}

func TestUnquotedNoIsNotACondition(t *testing.T) {
	c := corpus{Variables: map[string]any{"v": value.Word{Text: "no"}}}
	got, err := c.render("{{ v }} {{ v | bool }}")
	wantOutput(t, got, err, "no False")
	for _, template := range []string{"{% if v %}{% endif %}", "{{ v == false }}", "{{ v | ternary(1, 2) }}"} {
		_, err := c.render(template)
		wantError(t, err, "not a bool")
	}
}

func TestFunctionReceivesPlainValues(t *testing.T) {
	var received []any
	globals := map[string]any{"node": brokenObject{}, "f": func(args []any, kwargs map[string]any, variables func() map[string]any) (any, error) {
		received = []any{args, kwargs, variables()}
		return []any{"result"}, nil
	}}
	got, err := newEngine().Render(loader("{% set x = (1,) %}{{ f({'a': x}, k=none)[0] }}", nil), mainName, map[string]any{"v": "w"}, globals)
	wantOutput(t, got, err, "result")
	one := []any{int64(1)}
	want := []any{[]any{map[string]any{"a": one}}, map[string]any{"k": nil}, map[string]any{"v": "w", "x": one}}
	if !reflect.DeepEqual(received, want) {
		t.Errorf("received %v, want %v", received, want)
	}
}

func TestEngineNoticesEditsAndOutlivesErrors(t *testing.T) {
	engine := newEngine()
	for _, text := range []string{"first", "second"} {
		got, err := engine.Render(loader(text, nil), mainName, nil, nil)
		wantOutput(t, got, err, text)
		_, err = engine.Render(loader("left over{% include 'main.j2' %}", nil), mainName, nil, nil)
		wantError(t, err, "recursion")
	}
}

func TestCheck(t *testing.T) {
	check := func(template string) error {
		return newEngine().Check(loader(template, map[string]string{"broken": "{{ 1 | nope }}"}), mainName)
	}
	if err := check("{{ unknown }}{% include unknown %}{% include 'main.j2' %}{% include 'absent' ignore missing %}"); err != nil {
		t.Error(err)
	}
	wantError(t, check("{% if false %}{% include 'broken' %}{% endif %}"), `no filter "nope"`)
	if err := check("{% extends 'absent' %}"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("error = %v, want a missing file", err)
	}
}

func FuzzRender(f *testing.F) {
	c := readCorpus(f, "language")
	for _, name := range corpusNames {
		for _, test := range readCorpus(f, name).Cases {
			f.Add(test.Template)
		}
	}
	untouched := readCorpus(f, "language").Variables
	f.Fuzz(func(t *testing.T, template string) {
		first, err := c.render(template)
		if !reflect.DeepEqual(c.Variables, untouched) {
			t.Fatal("the template changed its variables")
		}
		if err != nil {
			wantError(t, err, "")
			return
		}
		second, err := c.render(template)
		wantOutput(t, second, err, first)
	})
}

// BenchmarkRender renders all the role templates as one, parsed once.
func BenchmarkRender(b *testing.B) {
	c := readCorpus(b, "roles")
	var text strings.Builder
	for _, test := range c.Cases {
		if test.Want != nil {
			text.WriteString(test.Template)
		}
	}
	engine, load := newEngine(), loader(text.String(), nil)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := engine.Render(load, mainName, c.Variables, nil); err != nil {
			b.Fatal(err)
		}
	}
}
