package custom_test

import (
	"maps"
	"testing"

	"agentd/compiler/internal/compiletest"
)

const site = "cookbooks/web/resources/site.tengo"

func TestNames(t *testing.T) {
	says := func(fields, word string) string {
		return `export {` + fields + `actions: {create: func(r) { info("` + word + `", r.name) }}}`
	}
	twins := compiletest.Files{"cookbooks/a/resources/x.tengo": says(`provides: "thing", `, "a"), "cookbooks/b/resources/x.tengo": says(`provides: "thing", `, "b")}
	chosen := compiletest.Files{"cookbooks/app/metadata.yaml": `dependencies: {b: ">= 0.0.0"}`}
	maps.Copy(chosen, twins)
	compiletest.Check(t, []compiletest.Case{
		{
			Name: "from the file's", Recipe: `my_web("x"); my_web_tls_site("y")`, Log: "default x\nsite y",
			Repo: compiletest.Files{"cookbooks/my-web/resources/default.tengo": says("", "default"), "cookbooks/my-web/resources/tls-site.tengo": says("", "site")},
		},
		{Name: "two cookbooks define it", Repo: twins, Recipe: `thing("x")`, Error: "a and b each define thing"},
		{Name: "a dependency decides", Repo: chosen, Recipe: `thing("x")`, Log: "b x"},
		{
			Name: "a built-in one is outranked, except in that file", Recipe: `file("/f")`, Log: "wrapped",
			Repo: compiletest.Files{"cookbooks/app/resources/f.tengo": `export {provides: "file", actions: {create: func(r) {
				file(r.name, {content: "wrapped"}); info(read_file(r.name))
			}}}`},
		},
	})
}

func TestProperties(t *testing.T) {
	repo := compiletest.Files{site: `export {
		properties: {
			host: {type: "string", name_property: true},
			port: {type: "int", default: 80, one_of: [80, 443]},
			root: {type: "string", default: func(r) { return "/srv/" + r.name }},
			tags: {type: "list", pattern: "^[a-z]+$"},
			owner: {type: "string", required: true},
		},
		actions: {delete: func(r) { info("deleted") }, create: func(r) { info(r.host, r.port, r.root, is_null(r.tags)) }},
	}`}
	compiletest.Check(t, []compiletest.Case{
		{Name: "defaults", Repo: repo, Recipe: `web_site("s", {owner: "al"})`, Log: "s 80 /srv/s true"},
		{Name: "given", Repo: repo, Recipe: `web_site("s", {owner: "al", host: "h", port: func() { return 443 }, tags: ["a"]})`, Log: "h 443 /srv/s false"},
		{Name: "another action", Repo: repo, Recipe: `web_site("s", {owner: "al", action: "delete"})`, Log: "deleted"},
		{Name: "required", Repo: repo, Recipe: `web_site("s"); info("compiled")`, Error: `needs the property "owner"`},
		{Name: "type", Repo: repo, Recipe: `web_site("s", {owner: "al", port: [80]})`, Error: "port"},
		{Name: "one_of", Repo: repo, Recipe: `web_site("s", {owner: "al", port: 81}); info("compiled")`, Error: "443"},
		{Name: "a lazy value at converge", Repo: repo, Recipe: `web_site("s", {owner: "al", port: func() { return 81 }}); info("compiled")`, Log: "compiled", Error: "443"},
		{Name: "pattern of each item", Repo: repo, Recipe: `web_site("s", {owner: "al", tags: ["a", "B"]})`, Error: "^[a-z]+$"},
	})
}

func TestAFailedTransactionPutsItsFilesBack(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{{
		Name: "in its body", Host: compiletest.Files{"/f": "old"},
		Recipe: `transaction("t", {ignore_failure: true}, func() { file("/f", {content: "new"}); info(read_file("/f")); fail("stop") })
			block("show", func() { info(read_file("/f")) })`,
		Log: "new\nold",
	}})
}

func TestDefinitions(t *testing.T) {
	const two = `a: func(r) { info("a") }, b: func(r) { info("b") }`
	defined := func(fields string) compiletest.Files { return compiletest.Files{site: "export {\n" + fields + "}"} }
	const use = `web_site("s")`
	compiletest.Check(t, []compiletest.Case{
		{Name: "default_action", Repo: defined(`default_action: "b", actions: {` + two + `}`), Recipe: use, Log: "b"},
		{Name: "the only action", Repo: defined(`actions: {go: {description: "Go.", run: func(r) { info("went") }}}`), Recipe: use, Log: "went"},
		{Name: "an unknown key", Repo: defined(`propertys: {}, actions: {create: func(r) {}}`), Recipe: use, Error: `"properties"`, At: site + ":2"},
		{Name: "an unknown type", Repo: defined(`properties: {p: "strng"}, actions: {create: func(r) {}}`), Recipe: use, Error: "strng", At: site + ":2"},
	})
}
