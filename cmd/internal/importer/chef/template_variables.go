package chef

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// templateUses says what types the declarations of a repo give to each template, so that it can print {{ port }} plainly.
type templateUses struct {
	// declared holds the declarations by the last part of their template's name, in whichever cookbook.
	declared map[string][]templateUse
	// others matches the names that may reach a template in some other way, with unknown variables.
	// They are kept by the template's cookbook, where "" is any.
	others map[string][]*regexp.Regexp
	// types is filled as each declaration is translated.
	types map[*syntax.Call]map[string]translate.Type
}

type templateUse struct {
	*syntax.Call
	// cookbook is "" if the template may be that of another cookbook.
	cookbook string
}

// editsTemplate matches the calls that can change the variables of a template that is declared elsewhere.
var editsTemplate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(edit_resource!?|find_resource!?|declare_resource|resources)[( ]\s*(:template\b|template:|["']template\b)`)
})

func (r *repo) templateUses() *templateUses {
	if r.uses != nil {
		return r.uses
	}
	r.uses = &templateUses{declared: map[string][]templateUse{}, others: map[string][]*regexp.Regexp{}, types: map[*syntax.Call]map[string]translate.Type{}}
	for _, f := range r.files {
		if f.kind == project.Template {
			r.uses.search(f, r.templates[f.name].Ruby())
		} else if f.ruby != nil {
			r.uses.search(f, f.ruby)
		}
	}
	return r.uses
}

func (u *templateUses) search(f *file, ruby *syntax.File) {
	if editsTemplate().MatchString(ruby.Text) && strings.Contains(ruby.Text, "variables") {
		u.others[""] = append(u.others[""], regexp.MustCompile(""))
	}
	sources, cookbook := map[syntax.Node]bool{}, ""
	if (f.kind == project.Recipe || f.kind == project.Template) && !setsProperty(&syntax.Sequence{Body: ruby.Body}, "cookbook") {
		cookbook = f.cookbook
	}
	other := func(pattern string) { u.others[cookbook] = append(u.others[cookbook], regexp.MustCompile(pattern+"$")) }
	syntax.Walk(&syntax.Sequence{Body: ruby.Body}, func(n syntax.Node) bool {
		if call := syntax.Bare(n); call != nil && call.Name == "template" && len(call.Args) == 1 {
			if call.Block == nil && f.kind == project.Recipe && strings.HasSuffix(lastPart(call.Args[0]), `\.erb`) {
				// This is a custom resource's property that names a template.
				return true
			}
			use, source := templateUse{Call: call}, onlySetting(call, "source")
			if f.kind == project.Recipe && !setsProperty(call, "cookbook") {
				use.cookbook = f.cookbook
			}
			if name, literal := syntax.Literal(source); literal {
				sources[source], u.declared[path.Base(name)] = true, append(u.declared[path.Base(name)], use)
			} else if name, literal := syntax.Literal(call.Args[0]); literal && !setsProperty(call, "source") {
				u.declared[path.Base(name)+".erb"] = append(u.declared[path.Base(name)+".erb"], use)
			} else if source == nil && !setsProperty(call, "source") {
				other(lastPart(call.Args[0]) + `\.erb`)
			}
		} else if text, ok := n.(*syntax.String); ok && !sources[n] && strings.HasSuffix(lastPart(text), `\.erb`) {
			// A bare ".erb" is added to some name.
			other(strings.Replace(lastPart(text), `^\.erb`, `\.erb`, 1))
		}
		return true
	})
}

// lastPart is a pattern for what follows the last slash in a string, up to its end.
func lastPart(n syntax.Node) string {
	text, ok := n.(*syntax.String)
	if !ok {
		return ""
	}
	pattern := "^"
	for _, part := range text.Parts {
		literal, ok := part.(*syntax.Text)
		if !ok {
			// What is filled in may have a slash of its own.
			pattern = ""
			continue
		}
		slash := strings.LastIndex(literal.Value, "/")
		if slash >= 0 {
			pattern = "^"
		}
		pattern += regexp.QuoteMeta(strings.ToValidUTF8(literal.Value[slash+1:], "\ufffd"))
	}
	return pattern
}

func countSettings(declaration syntax.Node, property string) (count int) {
	syntax.Walk(declaration, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.Call); ok && call.Name == property && call.Receiver == nil {
			count++
		}
		return true
	})
	return count
}

func setsProperty(declaration syntax.Node, property string) bool {
	return countSettings(declaration, property) > 0
}

// onlySetting is the value of a property that a declaration sets once, and always. It is nil for any other.
func onlySetting(declaration *syntax.Call, property string) syntax.Node {
	if declaration.Block == nil || countSettings(declaration, property) != 1 {
		return nil
	}
	for _, n := range declaration.Block.Body {
		if call := syntax.Bare(n); call != nil && call.Name == property && len(call.Args) == 1 {
			return call.Args[0]
		}
	}
	return nil
}

// note records the types of a declaration's variables, once it has been translated.
func (u *templateUses) note(t *translate.Translator, declaration *syntax.Call) {
	types := map[string]translate.Type{}
	u.types[declaration] = types
	hash, ok := onlySetting(declaration, "variables").(*syntax.Hash)
	if !ok {
		return
	}
	for _, pair := range hash.Pairs {
		name, literal := syntax.Literal(pair.Key)
		if !literal {
			clear(types)
		} else {
			types[name] = translate.Of(t.KindOfItem(pair.Value))
		}
	}
}

// variablesOf gives the variables that every user of a template passes, with a type that covers them all.
func (u *templateUses) variablesOf(f *file) (known map[string]translate.Type) {
	name := path.Base(f.name)
	if slices.ContainsFunc(slices.Concat(u.others[""], u.others[f.cookbook]), func(other *regexp.Regexp) bool { return other.MatchString(name) }) {
		return nil
	}
	first := true
	for _, use := range u.declared[name] {
		if use.cookbook != "" && use.cookbook != f.cookbook {
			continue
		}
		if first {
			known, first = maps.Clone(u.types[use.Call]), false
		}
		for variable, typ := range known {
			if other, given := u.types[use.Call][variable]; given {
				known[variable] = typ.Or(other.Kind)
			} else {
				delete(known, variable)
			}
		}
	}
	return known
}
