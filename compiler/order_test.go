package compiler_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agentd/compiler/internal/compiletest"
)

var orderSeeds = flag.Int("order-seeds", 3, "how many repos TestOrderSurvivesEveryRoad makes")

// journey writes a repo in which maps take random roads, and works out the order that Ruby would give each.
type journey struct {
	*rand.Rand
	repo compiletest.Files
	// name is unique to the present step, and keys is the order of the script's variable m.
	name string
	keys []string
	// layers holds the attributes of each of layerFiles, as members of a JSON object.
	layers [len(layerFiles)][]string
}

// layerFiles are lowest first. Each has a place for its attributes.
var layerFiles = [...][2]string{
	{"environments/prod.yaml", `default_attributes: {%s}`},
	{"roles/base.json", `{"default_attributes": {%s}}`},
	{"roles/web.yaml", "run_list: ['role[base]', app]\ndefault_attributes: {%s}"},
	{"nodes/web1.json", `{"run_list": ["role[web]"], "chef_environment": "prod", "normal": {%s}}`},
}

// someKeys adds random keys as Hash#merge does, and returns them as a literal that Tengo, JSON and YAML all read.
func (j *journey) someKeys() string {
	var members []string
	for _, n := range j.Perm(12)[:2+j.IntN(4)] {
		key := string(rune('a' + n))
		if members = append(members, fmt.Sprintf("%q: 1", key)); !slices.Contains(j.keys, key) {
			j.keys = append(j.keys, key)
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (j *journey) layered() {
	for i := range j.layers {
		j.layers[i] = append(j.layers[i], fmt.Sprintf("%q: %s", j.name, j.someKeys()))
	}
}

// source returns code that sets m. In all code, @ stands for the step's name.
func (j *journey) source() string {
	j.keys = nil
	switch j.IntN(7) {
	case 0:
		return "m = from_json(`" + j.someKeys() + "`)"
	case 1:
		return "m = from_yaml(`" + j.someKeys() + "`)"
	case 2:
		j.repo["data_bags/bag/"+j.name+".yaml"] = "rules: " + j.someKeys()
		return []string{`m = data_bag_item("bag", "@").rules`, `m = search("bag", "id:@")[0].rules`}[j.IntN(2)]
	case 3:
		j.layered()
		return []string{`m = search("node", "name:web1")[0].@`, `m = search("node", "name:web1", ["@"])[0].@`}[j.IntN(2)]
	case 4:
		j.repo["cookbooks/app/attributes/"+j.name+".tengo"] = "default." + j.name + " = " + j.someKeys()
		j.layered()
		return "override.@ = " + j.someKeys() + "; m = node.@"
	}
	return "m = " + j.someKeys()
}

// plainRoads leave the order as it is.
var plainRoads = []string{
	`m = copy([m])[0]`, `m = immutable(m)`, `m = get({a: [m]}, ["a", -1])`,
	`default.@ = m; m = node.@`, `normal.@ = [{inner: m}]; m = get(node, ["@", 0, "inner"])`, `override.@ = m; m = copy(override.@)`,
	`@ := m; default.@ = {late: func() { return @ }, plain: 1}; m = copy(node.@).late`, `fact.@ = m; m = node.facts.@`,
	`m = attr("missing", {inner: m}).inner`, `m = merge({}, m, {})`,
	`template("/@", {source: "show.j2", action: "nothing", variables: {m: m}}); m = find_resource("template", "/@").variables.m`,
	`app_relay("@", {action: "nothing"}); edit_resource("app_relay", "@", {rules: m}); m = find_resource("app_relay", "@").rules`,
}

func (j *journey) road() string {
	switch j.IntN(8) {
	case 0:
		return "m = merge(m, " + j.someKeys() + ")"
	case 1:
		return "m = copy(m); for pair in items(" + j.someKeys() + ") { m[pair[0]] = 2 }"
	case 2:
		gone := j.keys[j.IntN(len(j.keys))]
		j.keys = slices.DeleteFunc(j.keys, func(key string) bool { return key == gone })
		return fmt.Sprintf("m = copy(m); delete(m, %q); for pair in items(%s) { m[pair[0]] = 2 }", gone, j.someKeys())
	case 3:
		return "default.@ = m; for pair in items(" + j.someKeys() + ") { force_override.@[pair[0]] = 3 }; m = node.@"
	}
	return plainRoads[j.IntN(len(plainRoads))]
}

// endings write the keys of m to the file /@.
var endings = []string{
	`file("/@", {content: spell(m)})`,
	`file("/@", {content: func() { return spell(m) }})`,
	`template("/@", {source: "show.j2", variables: {m: m}})`,
	`template("/@", {source: "show.j2", variables: func() { return {m: m} }})`,
	`template("/@", {source: "copies.j2", variables: {deep: {z: func() { return 1 }, list: [m]}}})`,
	`default.@ = m; template("/@", {source: "node.j2", variables: {name: "@"}})`,
	`app_relay("/@", {rules: m})`, `app_relay("/@", {rules: func() { return m }})`, `app_relay("/@", {other: m})`,
}

func TestOrderSurvivesEveryRoad(t *testing.T) {
	for seed := range *orderSeeds {
		j := &journey{Rand: rand.New(rand.NewPCG(uint64(seed), 0)), repo: compiletest.Files{
			"cookbooks/app/templates/show.j2":   `{% for key, _ in items(m) %}{{ key }}{% endfor %}`,
			"cookbooks/app/templates/node.j2":   `{% for key, _ in items(get(node, name)) %}{{ key }}{% endfor %}`,
			"cookbooks/app/templates/copies.j2": `{% for key, _ in items({} | combine(dict(deep.list[0].copy()))) %}{{ key }}{% endfor %}`,
			"cookbooks/app/resources/relay.tengo": `export {
				properties: {other: {type: "map"}, rules: {type: "map", default: func(r) { return r.other }}},
				actions: {create: func(r) { template(r.name, {source: "show.j2", variables: {m: r.rules}}) }}
			}`,
		}}
		recipe := `spell := func(m) { text := ""; for pair in items(m) { text += pair[0] }; return text }` + "\n"
		wanted, code := map[string]string{}, map[string]string{}
		for chain := range 40 {
			steps := []func() string{j.source, j.road, j.road, j.road, func() string { return endings[j.IntN(len(endings))] }}
			text := "func() { m := 0\n"
			for i, step := range steps {
				j.name = fmt.Sprintf("m%d_%d", chain, i)
				text += "if true { " + strings.ReplaceAll(step(), "@", j.name) + " }\n"
			}
			wanted["/"+j.name], code["/"+j.name] = strings.Join(j.keys, ""), text
			recipe += text + "}()\n"
		}
		j.repo[compiletest.Recipe] = recipe
		for i, file := range layerFiles {
			j.repo[file[0]] = fmt.Sprintf(file[1], strings.Join(j.layers[i], ", "))
		}
		options := compiletest.Options(t, j.repo)
		if _, _, err := compiletest.Run(t, options); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for path, want := range wanted {
			if got, err := options.System.ReadFile(path); err != nil || string(got) != want {
				t.Errorf("seed %d: the order is %q (%v), want %q, after\n%s", seed, got, err, want, code[path])
			}
		}
	}
}

func TestGetAndItems(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{
		{Name: "get", Log: `[2, 3, "x", "x", "x", null, null, false, "x", "n"]`, Recipe: `m := {l: [1, 2, {k: 3}], none: null, off: false, "80": "n"}
			info([get(m.l, -2), get(m, ["l", -1, "k"]), get(m.l, 3, "x"), get(m.l, -4, "x"), get(m, ["none", "k"], "x"),
				get(m, "none", "x"), get(m.nope, "k"), get(m, "off", true), get(m, null, "x"), get(m, 80)])`},
		{Name: "get from attributes", Log: `[2, "x", "x", 1, "x", "web1", "x", true, "x"]`, Recipe: `default.a = {l: [1, 2], f: func() { return {k: 1} }}
			info([get(node, ["a", "l", -1]), get(node, ["b", "c"], "x"), get(node.a, "b", "x"), get(node, ["a", "f", "k"]), get(default, ["a", "b"], "x"),
				get(this_run, "node_name"), get(this_run, "nope", "x"), is_map(get(node.facts, "etc")), get(node, "a.l", "x")])`},
		{Name: "get from text", Recipe: `get("a", {})`, Error: "the path must be a key, an index or a list of them, but has a map"},
		{Name: "get with its arguments swapped", Recipe: `get("a", ["b"])`, Error: "argument 1 must be a map, a list or null, not a string"},
		{Name: "items of a list", Recipe: `items([1])`, Error: "argument 1 must be a map, not a list"},
		{Name: "all else stays sorted", Log: `a` + "\nb\n" + `{"a": 2, "b": 1} {"a":2,"b":1} ["a", "b"]`,
			Recipe: `m := {b: 1, a: 2}; for k, _ in m { info(k) }; info(m, to_json(m), keys(m))`},
		{Name: "copies of a literal part ways", Log: `[["b", 1], ["z", 1]] [["b", 1], ["y", 1]] [["b", 1], ["z", 1]]`,
			Recipe: `make := func() { return {b: 1} }; p := make(); q := copy(p); frozen := immutable(p); p.z = 1; q.y = 1; info(items(p), items(q), items(frozen))`},
		{Name: "YAML's merge key, as Psych places it", Log: `[["z", 0], ["y", 2], ["c", 1], ["x", 1], ["a", 0]]`,
			Recipe: `info(items(from_yaml("p: &p {x: 1, c: 1}\nq: &q {y: 2, c: 2}\nm: {z: 0, <<: [*p, *q], a: 0}").m))`},
		{Name: "defaults of a schema and a property", Log: `[["z", 1], ["a", 2]]` + "\n" + `[["y", 1], ["b", 2]]`, Recipe: `info(items(node.app)); app_show("x")`,
			Repo: compiletest.Files{
				"cookbooks/app/metadata.yaml":        "attribute_schema: {z: {default: 1}, a: {default: 2}}",
				"cookbooks/app/resources/show.tengo": `export {properties: {m: {type: "map", default: {y: 1, b: 2}}}, actions: {run: func(r) { info(items(r.m)) }}}`,
			}},
	})
}
