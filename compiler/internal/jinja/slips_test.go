package jinja

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/value"
)

func TestERBIsRefusedAndOtherTextIsKept(t *testing.T) {
	for _, test := range []struct {
		name, text string
		refused    bool
	}{
		{"a.erb", "<%= port %>", true},
		{"a.ERB", "<%# note %>", true},
		{"a.erb", "<%%= x %>", true},
		{"a.erb", "<%if x%>", true},
		{"a.erb", "{{ 1 }} <%= port %>", true},
		{"a.erb", "<%= port %> ${#list}", true},
		{"a.j2", "<%= @port %>", true},
		{"a.j2", "<%=@port%>", true},
		{"a.j2", "<%= @Port %>", true},
		{"a.j2", "<%= node['port'] %>", true},
		{"a.j2", "<%= new_resource.name %>", true},
		{"a.j2", "{{ 1 }} <%= node['port'] %>", true},
		{"a.j2", "<%= node.fqdn -%>", true},
		{"a.j2", `<%= "#{@host}:80" %>`, true},
		{"a.tmpl", "<%- hosts.each do |h| -%>", true},
		{"a.j2", "<% if tls %>a<% end %>", true},
		{"a.erb", "no tags", false},
		{"a.erb", `$template F,"<%PRI%>%TIMESTAMP% %msg%"`, false},
		{"a.erb", "{% raw %}<%= @port %>{% endraw %}", false},
		{"a.erb", "{# was <%= @port %> #}{{ '<%= @port %>' }}", false},
		{"a.j2", `<%@page import="a" %><%@ taglib uri="b" %><%-- by @al --%><%= request.getParameter("a@b.c") %>`, false},
		{"a.j2", "<% users.forEach(function(user) { %><%= user.name %><% }) -%>", false},
		{"database.yml.j2", "password: <%= ENV['PASSWORD'] %>", false},
		{"database.yml.j2", "{{ 1 }}<% if ENV['A'] %>a<% end %>", false},
		{"a.j2", `LogFormat "<%h> %>s"`, false},
		{"page.html.erb.j2", "<%= @title %>", false},
	} {
		_, err := newEngine().Render(loader("", map[string]string{test.name: test.text}), test.name, nil, nil)
		if test.refused {
			wantError(t, err, "ERB tag")
		}
		if (err != nil) != test.refused {
			t.Errorf("%s with %s: got %v", test.name, test.text, err)
		}
	}
}

func TestNoneIsWarnedOf(t *testing.T) {
	files := map[string]string{"part": "\n{{ x }}", "lib": "{% macro m(v) %}\n\n{{ v }}{% endmacro %}"}
	for want, templates := range map[string][]string{
		"main.j2:1": {
			"{{ x }}", "{{ x }}{{ x }}", "{% for i in range(3) %}{{ x }}{% endfor %}", "{{ 'a' ~ x }}", "{{ [1, x] | join(',') }}",
			"{{ x | string }}", "{{ '%s' | format(x) }}", "{{ '%s' % x }}", "{{ '{}'.format(x) }}", "{{ x | upper }}", "{{ x | e }}",
			"{{ {'a': [x]} }}", "{{ [x] | map('string') | join }}", "{{ x | default('a') }}", "{{ 'a' | replace('a', x) }}",
			"{{ {'a': x} | urlencode }}", "{{ ('a:' ~ x) | b64encode }}", "{% set y = 'a' ~ x %}\n{{ y }}",
		},
		"part:2": {"{% include 'part' %}{% include 'part' %}"},
		"lib:3":  {"{% from 'lib' import m %}{{ m(x) }}"},
		"": {
			"{{ x | default('a', true) }}", "{{ x or 'a' }}", "{{ x | to_json }}", "{{ [x] | to_yaml }}", "{{ x is none }}", "{{ x | quote }}",
			"{{ 'None' }}", "{% if x %}{{ x }}{% endif %}", "{% if x | string | lower %}{% endif %}", "{{ x | string == 'None' }}",
			"{{ [x, 1] | select | join }}", "{{ x is match('a') }}", "{% do [].append(x) %}", "{{ {'a': x} | xmlattr }}",
		},
	} {
		for _, template := range templates {
			var got []string
			engine := NewEngine(limit.NewWatch(context.Background(), nil), func(at diag.Pos, _ string) {
				got = append(got, fmt.Sprintf("%s:%d", at.File, at.Line))
			})
			_, err := engine.Render(loader(template, files), mainName, map[string]any{"x": nil}, nil)
			if err != nil || !slices.Equal(got, slices.DeleteFunc([]string{want}, func(s string) bool { return s == "" })) {
				t.Errorf("%s warns at %q, %v; want %q", template, got, err, want)
			}
		}
	}
}

// Each of these would take hours without ever taking many steps.
func TestSlowWorkEndsWithTheRun(t *testing.T) {
	for _, template := range []string{
		"{% set l = [0] * 1000000 %}{{ stop() }}{{ ([1] * 1000000) | select('in', l) | length }}",
		"{% set s = 'a' * 9000000 %}{{ stop() }}{% for i in range(1000000) %}{{ s | length }}{% endfor %}",
	} {
		ctx, cancel := context.WithCancel(context.Background())
		stop := func([]any, map[string]any, func() map[string]any) (any, error) { cancel(); return "", nil }
		_, err := NewEngine(limit.NewWatch(ctx, nil), nil).Render(loader(template, nil), mainName, nil, map[string]any{"stop": stop})
		wantError(t, err, "stopped here")
		cancel()
	}
}

func TestFirstAndLastReadOnlyThatItem(t *testing.T) {
	items := []any{"a", unreadable{}, "z"}
	got, err := newEngine().Render(loader("{{ l | first }}{{ l | last }}", nil), mainName, map[string]any{"l": items}, nil)
	if got != "az" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

// unreadable is a lazy value that fails.
type unreadable struct{ value.Func }

func (unreadable) Call(...any) (any, error) { return nil, errors.New("this item was read") }
