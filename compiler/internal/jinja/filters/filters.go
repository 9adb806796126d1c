// Package filters holds the filters and tests of Jinja2 and the common ones of Ansible. Each is a
// py.Builtin, added to a table under a signature that names its arguments. The parser looks names up here,
// so an unknown filter is an error before anything is rendered.
package filters

import (
	"fmt"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
	"agentd/converger/value"
)

var filterTable, testTable func() py.Table

// The tables are built on first use, to keep start-up free. They cannot be initialisers, because
// map and select look names up in them.
func init() {
	filterTable = sync.OnceValue(func() py.Table {
		t := py.Table{}
		for _, add := range []func(py.Table){
			addChoices, addText, addWeb, addNumbers, addLists, addSelections, addSets, addMaps,
			addEncodings, addPaths, addAddresses, addRegex, addJSON, addYAML,
			addIPAddr, addRandom, addPowers, addSizes, addURLs, addInspection, addPairs,
		} {
			add(t)
		}
		return t
	})
	testTable = sync.OnceValue(newTests)
}

// Filter finds a filter.
func Filter(name string) (*py.Builtin, error) {
	if strings.HasPrefix(name, RubyPrefix) {
		return find(rubyTable(), "filter", name)
	}
	return find(filterTable(), "filter", name)
}

// Unrepeatable returns the error that a filter is sure to give because its call has no seed or salt.
// keywords has the name of each argument: "" for one given by position, and "*" or "**" for one that is unpacked.
func Unrepeatable(filter *py.Builtin, keywords []string) error {
	var parameter string
	var position int
	err := errNoSeed
	switch filter.Name {
	case "random":
		parameter, position = "seed", 2
	case "shuffle":
		parameter = "seed"
	case "password_hash":
		parameter, position, err = "salt", 1, errNoSalt
	default:
		return nil
	}
	for i, keyword := range keywords {
		if keyword == parameter || keyword == "*" || keyword == "**" || keyword == "" && i == position {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", filter.Name, err)
}

// Test finds a test. Its result is always a bool.
func Test(name string) (*py.Builtin, error) { return find(testTable(), "test", name) }

func find(t py.Table, kind, name string) (*py.Builtin, error) {
	name = strings.TrimPrefix(name, "ansible.builtin.")
	if builtin := t[name]; builtin != nil {
		return builtin, nil
	}
	return nil, fmt.Errorf("there is no %s %q%s", kind, name, diag.Suggest(name, value.Keys(t)))
}

// printed makes a filter that works on the text that its subject would print as.
func printed(run py.TextRun) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		text, err := a.Meter.Str(subject)
		if err != nil {
			return nil, err
		}
		return run(text, a)
	}
}

// onText makes a filter whose subject must be a string.
func onText(run py.TextRun) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		text, ok := py.Text(subject)
		if !ok {
			return nil, py.Mismatch("a string", subject)
		}
		return run(text, a)
	}
}

func list(items []any, err error) (any, error) { return py.NewList(items), err }
