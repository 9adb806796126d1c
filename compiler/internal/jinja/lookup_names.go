package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
	"agentd/converger/value"
)

// fixedStart finds the letters with which every match of a pattern begins.
var fixedStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\^(\w+)(?:[^|?*{][^|]*)?$`) })

// lookupNames is varnames. Ansible would also list its facts and magic variables, so a pattern that could match one is refused.
func (s *scope) lookupNames(term any, args *py.Args) ([]any, error) {
	pattern, _ := py.Text(term)
	start := fixedStart().FindStringSubmatch(pattern)
	if start == nil || slices.ContainsFunc(
		strings.Fields("ansible_ inventory_ groups group_names hostvars role_ play_hosts playbook_dir template_ omit vars environment"),
		func(own string) bool { return strings.HasPrefix(own, start[1]) || strings.HasPrefix(start[1], own) },
	) {
		return nil, fmt.Errorf("the pattern %q of varnames could match Ansible's own variables; start it with a prefix such as ^nginx_, and use no |", pattern)
	}
	search, err := filters.Test("search")
	if err != nil {
		return nil, err
	}
	var names []string
	if s.vars.Defaults != nil {
		names = s.vars.Defaults.Names()
	}
	var found []any
	seen := map[string]bool{}
	for _, name := range slices.Concat(names, value.OrderedKeys(s.vars.given)) {
		matches, err := search.Apply(name, &py.Args{Positional: []any{pattern}, Meter: args.Meter})
		if err != nil {
			return nil, err
		}
		if matches == true && !seen[name] {
			found, seen[name] = append(found, name), true
		}
	}
	return found, nil
}

// lookupEntries is dict, which in this dialect keeps the order written.
func lookupEntries(term any, args *py.Args) ([]any, error) {
	toItems, err := filters.Filter("dict2items")
	if err != nil {
		return nil, err
	}
	entries, err := toItems.Apply(term, &py.Args{Meter: args.Meter})
	if err != nil {
		return nil, err
	}
	return py.Items(entries)
}

// byName makes a lookup that gives one item for each name.
func byName(find func(string, *py.Args) (any, error)) func(any, *py.Args) ([]any, error) {
	return func(term any, args *py.Args) ([]any, error) {
		name, ok := py.Text(term)
		if !ok {
			return nil, py.Mismatch("a name as the term of the lookup", term)
		}
		item, err := find(name, args)
		return []any{item}, err
	}
}

// inFilesFolder drops files/ from the start of each term, since Ansible finds a role's file with or without it.
func inFilesFolder(terms []any) {
	for i, term := range terms {
		if name, ok := py.Text(term); ok {
			terms[i] = strings.TrimPrefix(name, "files/")
		}
	}
}
