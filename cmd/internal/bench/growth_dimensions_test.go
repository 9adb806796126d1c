package bench

import (
	"archive/tar"
	"bytes"
	"os"
	"slices"
	"strings"

	"filippo.io/age"

	"agentd/compiler/secrets"
)

func dimensions() []dimension {
	return slices.Concat(resourceDimensions, customDimensions, repoDimensions, contentDimensions, documentDimensions())
}

// loop is a dimension whose recipe runs body for each i, in which path is a file of its own.
func loop(name string, n int, before, body string, more ...func(*site)) dimension {
	return dimension{name, n, func(s *site) {
		s.recipe(before + "\nfor i in range(0, $N) {\npath := \"$ROOT/f\" + i\n" + body + "\n}")
		for _, add := range more {
			add(s)
		}
	}}
}

// handler is a resource that acts only when it is notified, and starts no process.
const handler = `block("handler", {action: "nothing"}, func() {})`

var resourceDimensions = []dimension{
	loop("resources", 500, "", `file(path, {content: "$V" + i})`),
	loop("folders", 300, "", `directory(path); file(path + "/f", {content: "$V"}); link(path + "/l", {to: "$V"})`),
	loop("notifications/to-one", 500, handler, `file(path, {content: "$V", notifies: "run block[handler]"})`),
	loop("notifications/pairs", 300, "",
		`file(path, {content: "$V", notifies: "run block[h" + i + "]"}); block("h" + i, {action: "nothing"}, func() {})`),
	{"notifications/to-many", 500, func(s *site) {
		s.recipe(`all := []
for i in range(0, $N) { block("h" + i, {action: "nothing"}, func() {}); all = append(all, "run block[h" + i + "]") }
file("$ROOT/f", {content: "$V", notifies: all})`)
	}},
	loop("subscriptions/to-one", 500, `file("$ROOT/f", {content: "$V"})`,
		`block("h" + i, {action: "nothing", subscribes: "run file[$ROOT/f]"}, func() {})`),
	{"subscriptions/to-many", 500, func(s *site) {
		s.recipe(`all := []
for i in range(0, $N) { file("$ROOT/f" + i, {content: "$V"}); all = append(all, "run file[$ROOT/f" + i + "]") }
block("handler", {action: "nothing", subscribes: all}, func() {})`)
	}},
	loop("transactions/many", 100, "", `transaction("t" + i, {}, func() { file(path, {content: "$V"}) })`),
	{"transactions/large", 300, func(s *site) {
		s.recipe(`transaction("t", {}, func() { for i in range(0, $N) { file("$ROOT/f" + i, {content: "$V"}) } })`)
	}},
	loop("fragments", 100, "", `sysctl("bench.k" + i, {value: "$V", conf_dir: "$ROOT", ignore_error: true})`),
	{"tasks", 300, func(s *site) {
		s.task = "all"
		s.recipe("")
		s.file("cookbooks/bench/tasks/all.tengo", `all := []
define := func(i) { task("t" + i, func(args) { file("$ROOT/f" + i, {content: "$V"}) }) }
for i in range(0, $N) { define(i); all = append(all, "t" + i) }
task("all", {needs: all})`)
	}},
	{"history", 20, func(s *site) {
		for ; s.earlierRuns < s.n; s.earlierRuns++ {
			s.recipe(numbered(`file("$ROOT/f", {content: "$I"})`, s.earlierRuns))
			s.converge(true)
		}
		s.recipe(`file("$ROOT/f", {content: "$V"})`)
	}},
}

func customTypes(s *site) {
	s.file("cookbooks/bench/resources/entry.tengo",
		`export {properties: {text: "string"}, actions: {create: func(r) { file(r.name, {content: r.text}) }}}`)
	s.file("cookbooks/bench/resources/notifying.tengo", `export {properties: {text: "string"}, actions: {create: func(r) {
  file(r.name, {content: r.text, notifies: "run block[handler]"})
  `+handler+`
}}}`)
	s.file("cookbooks/bench/resources/nest.tengo", `export {properties: {text: "string", depth: "int"}, actions: {create: func(r) {
  file("$ROOT/" + r.name + "-" + r.depth, {content: r.text})
  if r.depth > 1 { bench_nest(r.name, {text: r.text, depth: r.depth - 1}) }
}}}`)
	s.file("cookbooks/bench/resources/many.tengo", `export {properties: {text: "string"}, actions: {create: func(r) {
  for i in range(0, $N) { file(r.name + i, {content: r.text}) }
}}}`)
}

var customDimensions = []dimension{
	loop("custom/many", 500, "", `bench_entry(path, {text: "$V"})`, customTypes),
	loop("custom/notifying", 300, "", `bench_notifying(path, {text: "$V"})`, customTypes),
	{"custom/wide", 500, func(s *site) {
		customTypes(s)
		s.recipe(`bench_many("$ROOT/f", {text: "$V"})`)
	}},
	{"custom/deep", 4, func(s *site) {
		customTypes(s)
		s.recipe(`for i in range(0, 50) { bench_nest("site" + i, {text: "$V", depth: $N}) }`)
	}},
	{"custom/recipes", 200, func(s *site) {
		customTypes(s)
		s.files("cookbooks/bench/recipes/r$I.tengo", `bench_entry("$ROOT/f$I", {text: "$V"})`)
		s.file("roles/all.yaml", "run_list:\n"+s.repeat("- bench::r$I\n"))
		s.runList = "role[all]"
	}},
}

func attributes(s *site) {
	s.file("cookbooks/bench/attributes/default.tengo", `for i in range(0, $N) { default.values["k" + i] = "$V" + i }`)
}

func template(s *site, text string) {
	s.file("cookbooks/bench/templates/t.j2", text)
	s.recipe(`template("$ROOT/t", {source: "t.j2"})`)
}

var repoDimensions = []dimension{
	loop("attributes/wide", 300, "", `file(path, {content: node.values["k" + i]})`, attributes),
	{"attributes/listed", 500, func(s *site) {
		attributes(s)
		template(s, "{% for k, v in node['values'].items() %}{{ k }} = {{ v }}\n{% endfor %}")
	}},
	{"attributes/deep", 9, func(s *site) {
		path := s.repeat(".k$I")
		s.file("cookbooks/bench/attributes/default.tengo", `for i in range(0, 200) { default["a" + i]`+path+` = "$V" }`)
		s.recipe(`for i in range(0, 200) { file("$ROOT/f" + i, {content: node["a" + i]` + path + `}) }`)
	}},
	loop("roles", 100, "", `file(path, {content: node["k" + i]})`, func(s *site) {
		s.files("roles/r$I.yaml", "default_attributes: {k$I: $V}\n")
		s.file("roles/all.yaml", "run_list:\n"+s.repeat("- role[r$I]\n")+"- bench\n")
		s.runList = "role[all]"
	}),
	{"recipes", 200, func(s *site) {
		s.files("cookbooks/bench/recipes/r$I.tengo", `file("$ROOT/f$I", {content: "$V"})`)
		s.recipe(`for i in range(0, $N) { include_recipe("::r" + i) }`)
	}},
	{"cookbooks", 100, func(s *site) {
		s.files("cookbooks/c$I/attributes/default.tengo", `default.c$I.text = "$V"`)
		s.files("cookbooks/c$I/recipes/default.tengo", `file("$ROOT/f$I", {content: node.c$I.text})`)
		s.file("roles/all.yaml", "run_list:\n"+s.repeat("- c$I\n"))
		s.runList = "role[all]"
	}},
	loop("data-bag-items", 200, "", `file(path, {content: data_bag_item("bag", "i" + i).text})`, func(s *site) {
		s.files("data_bags/bag/i$I.json", `{"id": "i$I", "text": "$V"}`)
	}),
	loop("searches", 100, "", `file(path, {content: search("node", "name:n" + i)[0].text})`, func(s *site) {
		s.files("nodes/n$I.json", `{"text": "$V"}`)
	}),
	// A file whose content is secret has no backup, so the one that a rollback can put back is plain.
	loop("secrets", 100, `file("$ROOT/plain", {content: "$V"})`, `file(path, {content: secret("s" + i)})`, writeSecrets),
}

func writeSecrets(s *site) {
	identity, err := age.GenerateX25519Identity()
	must(s.b, err)
	must(s.b, os.MkdirAll(s.folder+"/state", 0o700))
	must(s.b, os.WriteFile(s.folder+"/state/identity.txt", []byte(identity.String()+"\n"), 0o600))
	for i := range s.n {
		sealed, err := secrets.Encrypt([]byte(numbered(s.expand("password-$V-$I-end"), i)), identity.Recipient().String())
		must(s.b, err)
		write(s.b, s.folder+"/"+secrets.File(numbered("s$I", i)), string(sealed))
	}
}

// editedFile gives the host a file of 100 kB, whatever the number of its editors.
func editedFile(s *site) {
	if s.version == "a" {
		s.file("root/edited", strings.Repeat("some_setting = abcdefghijklmnopqrstuvwxyz abcdefg\n", 2000))
	}
}

func copiedFile(s *site) {
	s.file("cookbooks/bench/files/f", s.repeat("some_setting_$I = $V\n"))
	s.recipe(`cookbook_file("$ROOT/f")`)
}

var contentDimensions = []dimension{
	{"template/size", 2000, func(s *site) { template(s, s.repeat("key$I = {{ $I + 1 }} $V\n")) }},
	{"template/loop", 50_000, func(s *site) { template(s, "{% for i in range($N) %}key{{ i }} = $V\n{% endfor %}") }},
	{"template/includes", 300, func(s *site) {
		s.files("cookbooks/bench/templates/p$I.j2", "key$I = $V\n")
		template(s, s.repeat("{% include 'p$I.j2' %}\n"))
	}},
	// A file of more than 1 MiB gets no diff, and one of more than 4 MiB no backup, so each of these keeps to one side of both.
	{"file-size/small", 4000, copiedFile},
	{"file-size/large", 200_000, copiedFile},
	loop("lines", 20, "", `line("l" + i, {path: "$ROOT/edited", pattern: "^k" + i + " ", line: "k" + i + " $V"})`, editedFile),
	loop("text-blocks", 20, "", `text_block("b" + i, {path: "$ROOT/edited", content: "$V"})`, editedFile),
	{"remote-directory", 200, func(s *site) {
		s.files("cookbooks/bench/files/tree/f$I", "$V $I\n")
		s.recipe(`remote_directory("$ROOT/tree", {purge: true})`)
	}},
	{"archive", 300, func(s *site) {
		var archive bytes.Buffer
		w := tar.NewWriter(&archive)
		for i := range s.n {
			must(s.b, w.WriteHeader(&tar.Header{Name: numbered("f$I", i), Mode: 0o644, Size: int64(len(s.version))}))
			_, err := w.Write([]byte(s.version))
			must(s.b, err)
		}
		must(s.b, w.Close())
		write(s.b, s.folder+"/a.tar", archive.String())
		s.recipe(`archive_file("$ROOT/../a.tar", {destination: "$ROOT/out", overwrite: true}); file("$ROOT/f", {content: "$V"})`)
	}},
}

// document is a dimension in which config_file edits a file of the host, which has n copies of entry between start and end.
func document(format, shape, start, entry, end, block string) dimension {
	return dimension{"config_file/" + format + "/" + shape, 1000, func(s *site) {
		if s.version == "a" {
			s.file("root/f."+format, start+s.repeat(entry)+end)
		}
		s.recipe(`config_file("$ROOT/f.` + format + `", {configure: func(doc) { for i in range(0, $N) { ` + block + ` } }})`)
	}}
}

// documentDimensions each set n values. All but the lists also delete n keys and add as many.
func documentDimensions() []dimension {
	const (
		keys   = `doc["k" + i] = "$V"; delete(doc, "old" + i); doc["new" + i] = "$V"`
		tables = `doc["k" + i].v = "$V"; delete(doc, "old" + i); doc["new" + i] = {v: "$V"}`
		list   = `doc.list[i].v = "$V"`
	)
	return []dimension{
		document("json", "keys", "{\n", `"k$I": "x", "old$I": "x",`+"\n", `"z": 1}`, keys),
		document("json", "tables", "{\n", `"k$I": {"v": "x"}, "old$I": {"v": "x"},`+"\n", `"z": 1}`, tables),
		document("json", "list", `{"list": [`, `{"id": $I, "v": "x"}, `, `{}]}`, list),
		document("yaml", "keys", "", "k$I: x\nold$I: x\n", "", keys),
		document("yaml", "tables", "", "k$I: &a$I\n  v: x\nold$I:\n  v: !!str x\n", "", tables),
		document("yaml", "list", "list:\n", "- id: $I\n  v: x\n", "", list),
		document("toml", "keys", "", "k$I = 'x'\nold$I = 'x'\n", "", keys),
		document("toml", "tables", "", "[k$I]\nv = 'x'\n[old$I]\nv = 'x'\n", "", tables),
		document("toml", "list", "", "[[list]]\nid = $I\nv = 'x'\n", "", list),
		document("ini", "keys", "", "k$I = x\nold$I = x\n", "", keys),
		document("ini", "tables", "", "[k$I]\nv = x\n[old$I]\nv = x\n", "", tables),
		document("ini", "list", "", "[list]\nid = $I\nv = x\n", "", list),
		document("xml", "keys", "<r>\n", "  <k$I>x</k$I>\n  <old$I/>\n", "</r>\n",
			`doc / ("k" + i) << "$V"; doc - ("old" + i); doc / ("new" + i) << "$V"`),
		document("xml", "attributes", "<r", ` k$I="x" old$I="x"`, "/>\n",
			`set := {}; set["k" + i] = "$V"; set["old" + i] = null; set["new" + i] = "$V"; doc << set`),
		document("xml", "list", "<r>\n", `  <e kind="a" id="k$I">x</e><e kind="a" id="old$I"/>`+"\n", "</r>\n",
			`doc / element("e", {kind: "a", id: "k" + i}) << "$V"; doc - element("e", {id: "old" + i}); doc / element("e", {id: "new" + i})`),
	}
}
