package testfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// The checks here keep a test that something did not happen from passing because it asked in the wrong way.

// Types gives the resource types that a test may name.
type Types struct {
	Names func() []string
	// Find is nil for a custom type whose file has not run.
	Find func(name string) *resource.Type
}

// checkMembers refuses a member that run or a resource lacks. It is undefined, so its negation would hold.
func checkMembers(call *script.Call) error {
	switch key, known := call.MissingKey(); {
	case slices.Contains(known, "actions") && slices.Contains(known, "recipes") && slices.Contains(known, "resource"):
		return fmt.Errorf("run has no member %q%s", key, diag.SuggestOrList(key, known))
	case slices.Contains(known, "compile_time") && slices.Contains(known, "subscribes"):
		return fmt.Errorf("run.resource shows no property %q%s", key, diag.SuggestOrList(key, known))
	}
	return nil
}

// checkID takes the id of a resource that was not declared.
func (r *Record) checkID(id string) error {
	typeName, name, found := strings.Cut(id, "[")
	name, closed := strings.CutSuffix(name, "]")
	if !found || !closed {
		return fmt.Errorf(`run.resource takes "type[name]", such as "service[nginx]", not %s`, value.Show(id))
	} else if types := r.types.Names(); !slices.Contains(types, typeName) {
		return fmt.Errorf("there is no resource type %q%s", typeName, diag.Suggest(typeName, types))
	}
	for _, d := range r.Declarations {
		if d.Type.Name == typeName && (d.Name == strings.Trim(name, `'" `) || d.Type.ListName != "" && slices.Contains(strings.Split(d.Name, ", "), name)) {
			return fmt.Errorf("%s is declared as %s, at %s; ask for it by that name", id, d.ID(), d.At)
		}
	}
	return nil
}

// checkSearch refuses a call of contains that looks in run.actions or run.recipes for what they could never hold.
func (r *Record) checkSearch(haystack, needle any, at diag.Pos) error {
	text, isText := value.String(needle)
	switch {
	case !isText || r.types.Names == nil:
	case value.Equal(haystack, script.ListOf(r.actions)) && !slices.Contains(r.actions, text):
		// An empty list may be any other one, so only a text that names a resource is judged then.
		if len(r.actions) > 0 || regexp.MustCompile(`^(\w+ )?\w+\[.*\]$`).MatchString(text) {
			return r.checkAction(text, at)
		}
	case len(r.recipes) > 0 && value.Equal(haystack, script.ListOf(r.recipes)) && !strings.Contains(text, "::"):
		return fmt.Errorf(`run.recipes holds "cookbook::recipe", so never %s; write %s`, value.Show(text), value.Show(text+"::default"))
	}
	return nil
}

func (r *Record) checkAction(text string, at diag.Pos) error {
	parts := regexp.MustCompile(`(?s)^([^\s\[]+) (([^\s\[]+)\[.*\])$`).FindStringSubmatch(text)
	if parts == nil {
		return fmt.Errorf(`run.actions holds "ACTION type[name]", such as "restart service[nginx]", so never %s`, value.Show(text))
	}
	action, id, t := parts[1], parts[2], r.types.Find(parts[3])
	if d := r.last[id]; d != nil {
		t = d.Type
	} else if err := r.checkID(id); err != nil || t == nil {
		return err
	}
	return t.CheckAction(action, at)
}
