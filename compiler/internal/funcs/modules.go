package funcs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/script"
)

// Module returns the functions of a module that offers the templates' filters to scripts. It is nil for any other name.
func Module(name string) map[string]script.Builtin {
	members := map[string]script.Builtin{}
	switch name {
	case "path":
		return map[string]script.Builtin{
			"join": joinPath, "basename": baseName, "expand": expandPath,
			"dirname":   onText("path", func(name string) (any, error) { return dirName(name) }),
			"extension": onText("path", extension),
			"clean":     onText("path", func(name string) (any, error) { return path.Clean(name), nil }),
		}
	case "hash":
		for _, algorithm := range []string{"md5", "sha1", "sha256", "sha512"} {
			members[algorithm] = onText("text", func(text string) (any, error) { return filter("hash", text, algorithm) })
		}
	case "address":
		for member := range strings.FieldsSeq("valid version host prefix network subnet netmask broadcast private reverse") {
			members[member] = asFunction("ip_"+member, "address")
		}
		members["nth"], members["contains"] = asFunction("ip_nth", "network", "index"), asFunction("ip_contains", "network", "address")
	default:
		return nil
	}
	return members
}

// filter applies a filter of the templates. Its error lacks the filter's name, which a script does not know it by.
func filter(name string, subject any, args ...any) (any, error) {
	f, err := filters.Filter(name)
	if err != nil {
		return nil, err
	}
	meter := &py.Meter{}
	result, err := f.Apply(subject, &py.Args{Positional: args, Meter: meter})
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err)
	}
	return meter.Walk().Export(result)
}

func textFilter(name string, subject any) (string, error) {
	result, err := filter(name, subject)
	text, _ := result.(string)
	return text, err
}

func asFunction(filterName string, parameters ...string) script.Builtin {
	const stepsPerCall = 10
	return func(call *script.Call) (any, error) {
		if err := call.Expect(len(parameters), len(parameters), strings.Join(parameters, ", ")); err != nil {
			return nil, err
		}
		args, err := call.Values(0)
		if err != nil {
			return nil, err
		}
		result, err := filter(filterName, args[0], args[1:]...)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", call.Name, err)
		}
		return result, call.Charge(stepsPerCall + py.Size(args[0])/bytesPerStep)
	}
}

func onText(usage string, run func(string) (any, error)) script.Builtin {
	return func(call *script.Call) (any, error) {
		texts, err := chargedTexts(call, 1, 1, usage)
		if err != nil {
			return nil, err
		}
		return run(texts[0])
	}
}

// chargedTexts reads a call whose arguments are all strings, and counts the work of going through them.
func chargedTexts(call *script.Call, least, most int, usage string) ([]string, error) {
	const stepsPerText = 4
	if err := call.Expect(least, most, usage); err != nil {
		return nil, err
	}
	texts, err := call.Strings(call.Len(), usage)
	for _, text := range texts {
		err = cmp.Or(err, call.Charge(stepsPerText+len(text)/bytesPerStep))
	}
	return texts, err
}

// withoutLastSlash comes before a filter, since those follow Python, where a slash at the end makes the last name empty.
// Recipes are written with the shell's and Ruby's rules in mind.
func withoutLastSlash(name string) string {
	return cmp.Or(strings.TrimRight(name, "/"), name[:min(1, len(name))])
}

// joinPath is Ruby's File.join. The filter path_join would drop all that comes before a part with a leading slash.
func joinPath(call *script.Call) (any, error) {
	parts, err := chargedTexts(call, 1, -1, "parts…")
	if err != nil {
		return nil, err
	}
	whole := []byte(parts[0])
	for _, part := range parts[1:] {
		if strings.HasPrefix(part, "/") {
			whole = bytes.TrimRight(whole, "/")
		} else if !bytes.HasSuffix(whole, []byte("/")) {
			whole = append(whole, '/')
		}
		if err := limit.Text(len(whole) + len(part)); err != nil {
			return nil, err
		}
		whole = append(whole, part...)
	}
	return string(whole), nil
}

func baseName(call *script.Call) (any, error) {
	texts, err := chargedTexts(call, 1, 2, "path, suffix")
	if err != nil {
		return nil, err
	}
	whole := withoutLastSlash(texts[0])
	name, err := textFilter("basename", whole)
	if name = cmp.Or(name, whole); len(texts) == 1 || err != nil {
		return name, err
	}
	suffix := any(texts[1])
	if suffix == ".*" {
		suffix, err = extension(name)
	}
	return cmp.Or(strings.TrimSuffix(name, fmt.Sprint(suffix)), name), err
}

func dirName(name string) (string, error) {
	folder, err := textFilter("dirname", withoutLastSlash(name))
	if strings.HasPrefix(folder, "//") {
		folder = "/" + strings.TrimLeft(folder, "/")
	}
	return cmp.Or(folder, "."), err
}

func extension(name string) (any, error) {
	result, err := filter("splitext", withoutLastSlash(name))
	if halves, ok := result.([]any); ok {
		return halves[1], err
	}
	return nil, err
}

func expandPath(call *script.Call) (any, error) {
	texts, err := chargedTexts(call, 2, 2, "path, folder")
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(texts[0], "~") {
		return nil, fmt.Errorf("%s: ~ is not expanded; give the home folder's path, or write ./~", call.Name)
	}
	whole, err := textFilter("path_join", []any{texts[1], texts[0]})
	return path.Clean(whole), err
}
