package agent_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// pair is something as it is in the first run and in the second.
type pair [2]string

func same(text string) pair { return pair{text, text} }

// spell is Sprintf for each run.
func spell(format string, parts ...pair) (p pair) {
	for run := range p {
		args := make([]any, len(parts))
		for i, part := range parts {
			args[i] = part[run]
		}
		p[run] = fmt.Sprintf(format, args...)
	}
	return p
}

// term is generated code with the oracle's knowledge of it: its value in each run, and the changed
// inputs that flow into the second value. That comes from how it was built, not from running it.
type term struct {
	code, value pair
	causes      []string
}

func concat(format string, a, b term) term {
	return term{spell(format, a.code, b.code), spell("%s%s", a.value, b.value), slices.Concat(a.causes, b.causes)}
}

// choose is a branch. Its condition is a cause only if it comes out otherwise than before,
// and the arms differ.
func choose(format string, condition, yes, no term) term {
	t := term{code: spell(format, condition.code, yes.code, no.code)}
	for run := range t.value {
		arm := no
		if condition.value[run] == "true" {
			arm = yes
		}
		t.value[run], t.causes = arm.value[run], arm.causes
	}
	if yes.value[1] != no.value[1] {
		t.causes = slices.Concat(t.causes, condition.causes)
	}
	return t
}

const (
	attributesFile = "cookbooks/app/attributes/default.tengo"
	recipeFile     = "cookbooks/app/recipes/default.tengo"
	// otherRecipe is included by recipeFile.
	otherRecipe = "cookbooks/app/recipes/other.tengo"
)

// model is a generated repo.
type model struct {
	*rand.Rand
	root  string
	files map[string]pair
	// levels holds the members of the object app, by the JSON file and key that set them.
	levels                 map[string]*[2][]string
	attributes, data, bits []term
	// prelude collects the statements that the resource being generated needs before it.
	prelude pair
	blocks  []pair
	// outputs holds each managed file's content, by its absolute path.
	outputs map[string]term
	names   int
	// steadyHost keeps the files that recipes read from the host as they are. With noHost, they read none.
	steadyHost, noHost bool
	// refactors is the odds that a name changes or a declaration moves. With 0, none does.
	refactors int
	// recipe is where the resource being generated stands in each run. elsewhere is the text of otherRecipe.
	recipe, elsewhere pair
}

// refactored returns before and, at the model's odds, after for the second run.
func (m *model) refactored(before, after string) pair {
	if m.refactors > 0 && m.IntN(m.refactors) == 0 {
		return pair{before, after}
	}
	return same(before)
}

// renamed is a new name, which a refactoring may replace.
func (m *model) renamed(prefix string) pair {
	name := m.name(prefix)
	return m.refactored(name, "new_"+name)
}

// addFile gives a file its text under the name that it has in each run. The other name has none.
func (m *model) addFile(name, text pair) {
	for run := range name {
		both := m.files[name[run]]
		both[run] += text[run] + "\n"
		m.files[name[run]] = both
	}
}

func (m *model) name(prefix string) string {
	m.names++
	return prefix + strconv.Itoa(m.names)
}

func (m *model) add(file string, text pair) { m.files[file] = spell("%s%s\n", m.files[file], text) }

func (m *model) before(statement pair) { m.prelude = spell("%s%s\n", m.prelude, statement) }

func pick[T any](m *model, from ...T) T { return from[m.IntN(len(from))] }

// input is a unique text, which changes one time in odds.
func (m *model) input(cause string, odds int) term {
	t := term{value: same(m.name("v") + ";")}
	if m.IntN(odds) == 0 {
		t.value[1], t.causes = m.name("w")+";", []string{cause}
	}
	return t
}

func (m *model) literal(file string) term {
	t := m.input("recipe:"+file, 5)
	t.code = spell("%q", t.value)
	return t
}

// set gives an attribute a value, as JSON, at some level, perhaps over a default that changes unseen.
func (m *model) set(name, text pair) {
	level := pick(m, "default", "override", "role default", "role override", "environment", "json")
	if level == "default" || level == "override" {
		m.add(attributesFile, spell(level+".app.%s = %s", name, text))
		return
	}
	for run := range text {
		if run == 1 || text[0][0] != '"' || m.IntN(4) > 0 {
			m.levels[level][run] = append(m.levels[level][run], fmt.Sprintf("%q: %s", name[run], text[run]))
			continue
		}
		// Only the second run has this level.
		m.add(attributesFile, spell("default.app.%s = %s", name, same(text[0])))
		m.levels[level][1] = append(m.levels[level][1], fmt.Sprintf("%q: %s", name[1], text[1]))
		return
	}
	if text[0][0] == '"' {
		m.add(attributesFile, spell("default.app.%s = %q", name, m.input("", 2).value))
	}
}

func (m *model) attribute(odds int) term {
	name := m.renamed("a")
	t := m.input("attribute:app."+name[1], odds)
	m.set(name, spell("%q", t.value))
	t.code = spell("node.app.%s", name)
	return t
}

func (m *model) bit() term {
	name, value := m.name("b"), m.IntN(2) == 0
	t := term{code: same("node.app." + name), value: same(strconv.FormatBool(value))}
	if m.IntN(3) == 0 {
		t.value[1], t.causes = strconv.FormatBool(!value), []string{"attribute:app." + name}
	}
	m.set(same(name), t.value)
	return t
}

func (m *model) datum() term {
	name := m.name("d")
	path := filepath.Join(m.root, name)
	t := m.input("data:"+name, 3)
	kind := m.IntN(5)
	if m.noHost {
		kind = 3 + kind%2
	} else if m.steadyHost && kind < 3 {
		t = term{value: same(t.value[0])}
	}
	m.files[name] = t.value
	switch kind {
	case 0:
		t.code = same(fmt.Sprintf("read_file(%q)", path))
	case 1:
		t.code = same(fmt.Sprintf("shell(%q).stdout", "cat "+path))
	case 2:
		t.code = same(fmt.Sprintf(`lookup("file", %q)`, path))
	case 3:
		m.files["data_bags/bag/"+name+".json"] = spell(`{"id": "`+name+`", "text": %q}`, t.value)
		t.code = same(fmt.Sprintf(`data_bag_item("bag", %q).text`, name))
	default:
		t = m.input("fact:facts."+name, 3)
		m.add(attributesFile, spell("fact."+name+" = %q", t.value))
		t.code = same("node.facts." + name)
	}
	return t
}

// computed is an attribute or fact that a script makes of other inputs, at once or when it is read.
func (m *model) computed() term {
	name, t := m.name("c"), concat("%s + %s", pick(m, m.attributes...), pick(m, m.data...))
	how := pick(m, "default.made.%s = %%s", "default.made.%s = func() { return %%s }", "fact.%s = func() { return %%s }")
	m.add(attributesFile, spell(fmt.Sprintf(how, name), t.code))
	if t.code = same("node.made." + name); strings.HasPrefix(how, "fact") {
		t.code = same("node.facts." + name)
	}
	return t
}

func (m *model) condition() term {
	a, b := pick(m, m.bits...), pick(m, m.bits...)
	if m.IntN(3) > 0 {
		return a
	}
	operator, decisive := "||", "true"
	if m.IntN(2) == 0 {
		operator, decisive = "&&", "false"
	}
	t := term{code: spell("(%s "+operator+" %s)", a.code, b.code), value: b.value}
	for run := range t.value {
		if a.value[run] == decisive {
			t.value[run] = decisive
		}
	}
	if t.value[0] != t.value[1] {
		t.causes = slices.Concat(a.causes, b.causes)
	}
	return t
}

func (m *model) expression(depth int) term {
	if depth == 0 {
		if m.IntN(6) == 0 {
			return m.literal(m.recipe[1])
		}
		return pick(m, pick(m, m.attributes, m.attributes, m.data)...)
	}
	name, inner := m.name("x"), m.expression(m.IntN(depth))
	switch m.IntN(7) {
	case 0:
		m.before(spell(name+" := %s", inner.code))
		return term{same(name), inner.value, inner.causes}
	case 1:
		return choose("(%s ? %s : %s)", m.condition(), inner, m.expression(depth-1))
	case 2:
		t := choose(name+" := \"\"\nif %s { "+name+" = %s } else { "+name+" = %s }", m.condition(), inner, m.expression(depth-1))
		m.before(t.code)
		return term{same(name), t.value, t.causes}
	case 3:
		item := m.input("attribute:app."+name, 3)
		m.set(same(name), spell(`["-", %q]`, item.value))
		m.before(spell(name+" := %s\nfor item in node.app."+name+" { "+name+" += item }", inner.code))
		return term{same(name), spell("%s-%s", inner.value, item.value), slices.Concat(inner.causes, item.causes)}
	case 4:
		own := m.literal(m.recipe[1])
		helper := m.renamed("f")
		m.before(spell("%s := func(text, unused) { return text + %s }", helper, own.code))
		t := concat("%s%.0s", inner, own)
		t.code = spell("%s(%s, %s)", helper, t.code, m.expression(0).code)
		return t
	case 5:
		library, helper := m.renamed("lib"), m.renamed("wrap")
		file := spell("cookbooks/app/libraries/%s.tengo", library)
		own := concat("%s + %s", m.literal(file[1]), pick(m, m.attributes...))
		m.addFile(file, spell("%sexport {%s: func(text) { return text + %s }}", m.comment(), helper, own.code))
		m.before(spell(name+` := import("app/%s")`, library))
		t := concat("%s%.0s", inner, own)
		t.code = spell(name+".%s(%s)", helper, t.code)
		return t
	}
	return concat("(%s + %s)", inner, m.expression(depth-1))
}

func (m *model) comment() pair { return pair{"", pick(m, "", "// a remark\n")} }
