package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// modelResource is one resource of a random recipe. Its kind is its type, or "handler" or "trap".
// A handler waits for notifications; a trap only gives a run a place to fail.
type modelResource struct {
	number     int
	kind, name string
	owner      *modelResource
	inside     []*modelResource
	properties map[string][]string
	ignores    bool
	// These are for a file.
	version    int
	undeclared bool
}

// modelLink says that a handler must run for each change in a source.
type modelLink struct {
	source, handler *modelResource
	timing          string
}

type modelRecipe struct {
	*rand.Rand
	root  *modelResource
	all   []*modelResource
	links []modelLink
}

const groupType = `export {
  properties: {body: {type: "function"}},
  actions: {create: func(r) { r.body() }},
}
`

func newModelRecipe(random *rand.Rand) *modelRecipe {
	m := &modelRecipe{Rand: random, root: &modelResource{}}
	m.fill(m.root, 3)
	for _, handler := range m.ofKind("handler") {
		for range 6 {
			m.tryLink(m.all[m.IntN(len(m.all))], handler)
		}
	}
	return m
}

func (m *modelRecipe) fill(owner *modelResource, depth int) {
	kinds := []string{"file", "handler", "trap", "file", "handler"}[:3+m.IntN(3)]
	for range m.IntN(depth + 1) {
		kinds = append(kinds, []string{"app_group", "app_group", "transaction"}[m.IntN(3)])
	}
	m.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for _, kind := range kinds {
		r := &modelResource{number: len(m.all), kind: kind, owner: owner, properties: map[string][]string{}}
		r.name = fmt.Sprint(r.number, "-", m.someName())
		m.all, owner.inside = append(m.all, r), append(owner.inside, r)
		if kind == "file" {
			r.name = "files/" + strings.ReplaceAll(r.name, "\x00", "")
		} else if r.isGroup() {
			r.ignores = m.IntN(6) == 0
			m.fill(r, depth-1)
		}
	}
}

func (m *modelRecipe) someName() (name string) {
	pieces := []string{" > ", "] > execute[", "]#2 > a[", "[", "]", "#2", ",", "\n", "\x00", `\`, `\[`, `\>`, `"`, "\xe9", "\ufffd", "é", " "}
	for range m.IntN(4) {
		if name += pieces[m.IntN(len(pieces))]; m.IntN(5) == 0 {
			name += strings.ReplaceAll(string([]byte{byte(m.IntN(256))}), "/", "")
		}
	}
	return name
}

func (m *modelRecipe) ofKind(kinds ...string) []*modelResource {
	return slices.DeleteFunc(slices.Clone(m.all), func(r *modelResource) bool { return !slices.Contains(kinds, r.kind) })
}

// tryLink adds notifies or subscribes, if the manual allows either between the two.
func (m *modelRecipe) tryLink(source, handler *modelResource) {
	if source.kind != "file" && !source.isGroup() || source.ignores || handler.isInside(source) {
		return
	}
	timing := []string{"delayed", "delayed", "immediately", "before"}[m.IntN(4)]
	if timing == "before" && (handler.number > source.number || handler.owner != source.owner) {
		timing = "immediately"
	}
	for around := source.owner; around != nil && around != handler.owner; around = around.owner {
		if around.kind == "transaction" {
			timing = "delayed"
		}
	}
	switch {
	case source.sees(handler) && (handler.owner != source.owner || m.IntN(2) == 0):
		source.properties["notifies"] = append(source.properties["notifies"], "run "+handler.id()+" "+timing)
	// A group that changes after its subscriber's action could be part of an endless loop.
	case handler.sees(source) && (source.kind == "file" || source.number < handler.number || source.owner == handler.owner):
		handler.properties["subscribes"] = append(handler.properties["subscribes"], "run "+source.id()+" "+timing)
	default:
		return
	}
	m.links = append(m.links, modelLink{source, handler, timing})
}

func (r *modelResource) isGroup() bool { return r.kind == "app_group" || r.kind == "transaction" }

func (r *modelResource) isInside(owner *modelResource) bool {
	return r.owner != nil && (r.owner == owner || r.owner.isInside(owner))
}

// sees reports whether r may name other. An action around r knows only what it has declared so far.
func (r *modelResource) sees(other *modelResource) bool {
	return r.owner == other.owner || other.owner.owner == nil || r.isInside(other.owner) && other.number < r.number
}

func (r *modelResource) id() string {
	if r.kind == "handler" {
		return "execute[" + r.name + "]"
	}
	return r.kind + "[" + r.name + "]"
}

func (r *modelResource) content() string { return fmt.Sprintf("%d=%d\n", r.number, r.version) }

// body is the code that declares what is inside r.
func (r *modelResource) body() string {
	var code strings.Builder
	for _, inner := range r.inside {
		if !inner.undeclared {
			code.WriteString(inner.declaration())
		}
	}
	return code.String()
}

func (r *modelResource) declaration() string {
	common := fmt.Sprintf("ignore_failure: %t", r.ignores)
	for _, property := range []string{"notifies", "subscribes"} {
		if list := r.properties[property]; len(list) > 0 {
			quoted := make([]string, len(list))
			for i, text := range list {
				quoted[i] = fmt.Sprintf("%q", text)
			}
			common += ", " + property + ": [" + strings.Join(quoted, ", ") + "]"
		}
	}
	trap := fmt.Sprintf("test ! -e kill-%[1]d || kill -9 $PPID; test ! -e kill-%[1]d -a ! -e fail-%[1]d", r.number)
	switch r.kind {
	case "file":
		return fmt.Sprintf("file(%q, {content: %q, %s})\n", r.name, r.content(), common)
	case "trap":
		return fmt.Sprintf("execute(%q, {command: %q, only_if: exists(\"kill-%[3]d\") || exists(\"fail-%[3]d\")})\n", r.name, trap, r.number)
	case "handler":
		command := fmt.Sprintf("%s && echo %d $(cat files/* 2>/dev/null) >> seen", trap, r.number)
		return fmt.Sprintf("execute(%q, {command: %q, action: \"nothing\", %s})\n", r.name, command, common)
	case "transaction":
		return fmt.Sprintf("transaction(%q, {verify: %q, %s}, func() {\n%s})\n", r.name, trap, common, r.body())
	}
	return fmt.Sprintf("app_group(%q, {%s, body: func() {\n%s}})\n", r.name, common, r.body())
}
