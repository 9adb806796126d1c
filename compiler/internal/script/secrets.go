package script

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/converger/redact"
	"agentd/converger/value"
)

// WatchSecrets tells the redactor about each text that a script derives from a secret, so that it is
// masked too. Joining texts and passing them around leave a secret recognisable, so only slices,
// characters, modules' functions, format and the named Builtins are watched.
func (rt *Runtime) WatchSecrets(secrets *redact.Redactor, builtins ...string) {
	rt.secrets, rt.watched = secrets, slices.Concat(builtins, []string{"format"})
}

func (rt *Runtime) hasSecrets() bool { return rt.secrets != nil && !rt.secrets.IsEmpty() }

// noteCall is told of each call of a function that is not a script's, and returns its result, which is nil if it failed.
func (rt *Runtime) noteCall(callee, result object, args []object) object {
	if !rt.hasSecrets() {
		return result
	}
	// The name of a module's function has a dot.
	if own, ok := callee.(*builtinObject); ok && !strings.Contains(own.name, ".") && !slices.Contains(rt.watched, own.name) {
		return result
	}
	// The list module only moves texts around, or joins them.
	if own, ok := callee.(*builtinObject); ok && strings.HasPrefix(own.name, "list.") {
		return result
	}
	if to := textsIn(result); to != nil {
		rt.secrets.Transformed(textsIn(args...), to)
	}
	return result
}

// notePart is told that part, which may be nil, was taken from whole. Only parts of texts matter.
func (rt *Runtime) notePart(whole, part object) {
	if !rt.hasSecrets() {
		return
	}
	// Bytes must be copied to be searched, which a loop over many of them cannot afford.
	const mostBytes = 4 << 10
	_, isString := whole.(*tengo.String)
	if b, isBytes := whole.(*tengo.Bytes); isString || isBytes && len(b.Value) <= mostBytes {
		rt.secrets.Transformed(textsIn(whole), textsIn(part))
	}
}

// watchedSlice is slice with a note of what it took.
func (rt *Runtime) watchedSlice(args []object) (object, error) {
	part, err := rt.slice(args)
	rt.notePart(args[0], part)
	return part, err
}

// secretUses grows whenever a secret is read or taken apart.
func (rt *Runtime) secretUses() int {
	if rt.secrets == nil {
		return 0
	}
	return rt.secrets.Uses()
}

// noteResult covers what the other notes cannot follow, such as a text that a function built from
// a secret's characters. uses is what secretUses gave before the function ran, and file is where it is written.
func (rt *Runtime) noteResult(result any, uses int, file *File) {
	// A text that is written out in the script was only chosen, not computed.
	if text, ok := result.(string); ok && rt.secretUses() != uses && !strings.Contains(string(file.Text), strconv.Quote(text)) {
		rt.secrets.Taint(text)
	}
}

// textsIn lists the strings in some objects. It calls no derived attribute.
func textsIn(objects ...object) (texts []string) {
	add := func(text string) string {
		texts = append(texts, text)
		return text
	}
	pending := slices.Clone(objects)
	// The limit ends the walk through a list that contains itself.
	const mostVisited = 1 << 20
	for i := 0; i < len(pending) && len(pending) <= mostVisited; i++ {
		switch o := pending[i].(type) {
		case *tengo.String:
			add(o.Value)
		case *tengo.Bytes:
			add(string(o.Value))
		case *list:
			pending = append(pending, o.items...)
			value.MapText(o.view, add)
		case *dict:
			pending = slices.AppendSeq(pending, maps.Values(o.fields))
			value.MapText(o.view, add)
		}
	}
	return texts
}
