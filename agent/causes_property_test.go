package agent_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

var repos = flag.Int("repos", 32, "how many repos each TestCausesAreExact generates")

func newModel(root string, seed uint64) *model {
	return &model{
		Rand: rand.New(rand.NewPCG(seed, 0)), root: root, files: map[string]pair{}, outputs: map[string]term{},
		levels: map[string]*[2][]string{"role default": {}, "role override": {}, "environment": {}, "json": {}},
	}
}

func (m *model) generate(seed uint64) {
	m.add(attributesFile, m.comment())
	for range 4 {
		m.attributes = append(m.attributes, m.attribute(3), m.attribute(3))
		m.bits, m.data = append(m.bits, m.bit()), append(m.data, m.datum())
	}
	for range 3 {
		m.data = append(m.data, m.computed())
	}
	for _, datum := range m.data {
		// A call or fact that the first run did not read has no earlier value to differ from.
		m.blocks = append(m.blocks, spell(m.name("x")+" := %s", datum.code))
	}
	if seed%4 == 0 {
		// So many changes are put back in pools.
		for range 40 {
			m.attributes = append(m.attributes, m.attribute(1))
			m.blocks = append(m.blocks, spell(m.name("x")+" := %s", m.attributes[len(m.attributes)-1].code))
		}
	}
	for range 20 {
		m.prelude, m.recipe = m.comment(), m.refactored(recipeFile, otherRecipe)
		if m.recipe[1] == otherRecipe && m.IntN(2) == 0 {
			m.recipe = pair{otherRecipe, recipeFile}
		}
		m.before(m.resource(filepath.Join(m.root, m.name("out"))))
		for run, file := range m.recipe {
			if file == otherRecipe {
				m.elsewhere[run], m.prelude[run] = m.elsewhere[run]+m.prelude[run], ""
			}
		}
		m.blocks = append(m.blocks, m.prelude)
	}
	m.blocks, m.files[otherRecipe] = append(m.blocks, same(`include_recipe("app::other")`)), spell("%s\n", m.elsewhere)
	var recipe pair
	for run := range recipe {
		for _, i := range m.Perm(len(m.blocks)) {
			recipe[run] += m.blocks[i][run] + "\n"
		}
	}
	m.files[recipeFile] = recipe
	at := func(level string) pair {
		return spell(`{"app": {%s}}`, pair{strings.Join(m.levels[level][0], ",\n"), strings.Join(m.levels[level][1], ",\n")})
	}
	m.files["roles/web.json"] = spell(`{"name": "web", "run_list": ["app"], "default_attributes": %s, "override_attributes": %s}`, at("role default"), at("role override"))
	m.files["environments/live.json"] = spell(`{"name": "live", "override_attributes": %s}`, at("environment"))
	m.files["node.json"] = at("json")
}

// resource returns a declaration, and notes what it must write.
func (m *model) resource(path string) (code pair) {
	name, t, quoted := m.name("r"), m.expression(m.IntN(4)), same(fmt.Sprintf("%q", path))
	switch m.IntN(9) {
	case 0:
		code = spell("file(%s, {content: func() { return %s }})", quoted, t.code)
	case 1:
		code = spell(`transaction(%q, {verify: "true"}, func() { file(%s, {content: %s}) })`, m.renamed("t"), quoted, t.code)
	case 2:
		file := "cookbooks/app/resources/" + name + ".tengo"
		own := concat("%s + %s", m.literal(file), pick(m, m.attributes...))
		m.add(file, m.comment())
		m.add(file, spell(`export {properties: {text: {type: "string"}, unused: {type: "string"}},
  actions: {create: func(r) { file(r.name, {content: r.text + %s}) }}}`, own.code))
		code = spell("app_"+name+"(%s, {text: %s, unused: %s})", quoted, t.code, m.expression(0).code)
		t = concat("%s%s", t, own)
	case 3, 4:
		source, variable := m.renamed("page"), m.renamed("text")
		file := spell("cookbooks/app/templates/%s.j2", source)
		text := m.input("source:"+file[1], 3)
		branch := choose("{%% if %s %%}{{ %s }}{%% else %%}{{ %s }}{%% endif %%}", pick(m, m.bits...), pick(m, m.attributes...), pick(m, m.attributes...))
		m.addFile(file, spell("%s{{ %s }}%s%s{{ '' -}}", pair{"", pick(m, "", "{# a remark #}")}, variable, branch.code, text.value))
		code = spell(`template(%s, {source: "%s.j2", variables: {%s: %s, unused: %s}})`, quoted, source, variable, t.code, m.expression(0).code)
		t = concat("%s%s", concat("%s%s", t, branch), text)
	case 5:
		code = spell(name+` := ""`+"\n"+`block("`+name+`", func() { `+name+" = %s })\nfile(%s, {content: func() { return "+name+" }})", t.code, quoted)
	case 6:
		condition := m.condition()
		code = spell("if %s { file(%s, {content: %s}) }", condition.code, quoted, t.code)
		if condition.value[1] == "false" {
			return code
		}
		if condition.value[0] == "false" {
			t.value[0], t.causes = "", append([]string{"new:"}, condition.causes...)
		}
	default:
		code = spell("file(%s, content: %s})", m.refactored(quoted[0]+", {mode: \"0600\"", fmt.Sprintf(`%q, {mode: "0600", path: %q`, name, path)), t.code)
	}
	m.outputs[path] = t
	return code
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// save writes the files of one run, and removes those that it lacks.
func (m *model) save(t *testing.T, repo string, run int) {
	t.Helper()
	for name, text := range m.files {
		if path := filepath.Join(repo, name); text[run] != "" {
			write(t, path, text[run])
		} else if err := os.RemoveAll(path); err != nil {
			t.Fatal(err)
		}
	}
}

// converge runs the role web, and returns the causes of each changed path.
func converge(t testing.TB, root string) map[string][]event.Cause {
	t.Helper()
	settings := agent.Settings{
		Repo: root, StateDir: filepath.Join(root, "state"), Override: []string{"role[web]"},
		JSON: []string{filepath.Join(root, "node.json")}, Environment: "live", NodeName: "test",
	}
	run, err := agent.Run(t.Context(), settings, func(event.Event) {})
	if err != nil || run.Status != event.Success {
		t.Fatalf("the run failed: %v %+v", err, run)
	}
	changes, err := state.Open(settings.StateDir, func(text string) { t.Error(text) }).Changes(state.Query{Run: run.Run})
	if err != nil {
		t.Fatal(err)
	}
	causes := map[string][]event.Cause{}
	for _, change := range changes {
		if change.Path != "" {
			causes[change.Path] = change.Causes
		}
	}
	return causes
}

var datumName = regexp.MustCompile(`\bd\d+"`)

// spelled puts causes in the oracle's words. An uncertain one is never an exact answer.
func spelled(causes []event.Cause) (names []string, certain bool) {
	certain = true
	for _, c := range causes {
		switch c.Kind {
		case event.CauseData:
			c.Name = strings.TrimSuffix(datumName.FindString(c.Name), `"`)
		case event.CauseDrift:
			c.Name = ""
		}
		names, certain = append(names, string(c.Kind)+":"+c.Name), certain && c.Certain == nil
	}
	slices.Sort(names)
	return names, certain
}

// change converges a model, edits it and the host, and converges again.
func (m *model) change(t *testing.T) (causes map[string][]event.Cause) {
	for run := range 2 {
		m.save(t, m.root, run)
		for _, path := range slices.Sorted(maps.Keys(m.outputs)) {
			out := m.outputs[path]
			if run == 1 && out.value[0] == out.value[1] {
				out.causes = nil
			}
			if run == 1 && out.value[0] != "" && m.IntN(6) == 0 {
				write(t, path, "foreign")
				out.causes = append(slices.Clip(out.causes), "drift:")
			}
			m.outputs[path] = out
		}
		causes = converge(t, m.root)
		for path, out := range m.outputs {
			if text, _ := os.ReadFile(path); string(text) != out.value[run] {
				t.Fatalf("the oracle expects %q in %s, not %q", out.value[run], path, text)
			}
		}
	}
	return causes
}

func TestCausesAreExact(t *testing.T) { checkCauses(t, 0) }

// One in eight names changes too, and as many declarations move.
func TestCausesAreExactAfterRefactoring(t *testing.T) { checkCauses(t, 8) }

func checkCauses(t *testing.T, refactors int) {
	answers, exact := 0, 0
	for seed := range uint64(*repos) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			m := newModel(t.TempDir(), seed)
			m.refactors = refactors
			m.generate(seed)
			causes := m.change(t)
			for path, out := range m.outputs {
				want := slices.Compact(slices.Sorted(slices.Values(out.causes)))
				got, certain := spelled(causes[path])
				if len(want)+len(got) == 0 {
					continue
				}
				answers++
				switch {
				case slices.ContainsFunc(want, func(cause string) bool { return !slices.Contains(got, cause) }):
					t.Errorf("%s misses a cause: got %v, want %v", filepath.Base(path), got, want)
				case certain && slices.Equal(got, want):
					exact++
				default:
					t.Logf("%s is inexact: got %v (certain: %t), want %v", filepath.Base(path), got, certain, want)
				}
			}
		})
	}
	t.Logf("%d of %d answers are exact", exact, answers)
	if exact*100 < answers*95 {
		t.Error("fewer than 95% are exact")
	}
}
