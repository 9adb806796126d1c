package custom_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

func exported(fields string) compiletest.Files {
	return compiletest.Files{site: "export {" + fields + "}"}
}

func TestCoercionValidationAndNull(t *testing.T) {
	repo := exported(`properties: {
		host: {name_property: true, coerce: func(v) { return [v] }},
		port: {type: "int", default: "80", coerce: func(v) { return int(v) }, validate: {"must be even": func(v) { return v % 2 == 0 }}},
		user: {type: ["string", "null"], default: "www"},
		root: {type: ["string", "null"], default: func(r) { return "/srv" }},
	}, actions: {create: func(r, this) { info(to_json([r.host, r.port, r.user, r.root, this.is_set("port"), this.is_set("user")])) }}`)
	needy := exported(`properties: {key: {required: ["create"]}}, actions: {create: func(r) {}, delete: func(r) { info("gone") }}`)
	compiletest.Check(t, []compiletest.Case{
		{Name: "defaults", Repo: repo, Recipe: `web_site("s", {port: null})`, Log: `[["s"],80,"www","/srv",false,false]`},
		{Name: "given", Repo: repo, Recipe: `web_site("s", {host: "h", port: "80", user: null, root: null})`, Log: `[["h"],80,null,null,true,true]`},
		{Name: "lazy", Repo: repo, Recipe: `web_site("s", {port: func() { return "82" }, user: func() { return null }})`, Log: `[["s"],82,null,"/srv",true,true]`},
		{Name: "a rule", Repo: repo, Recipe: `web_site("s", {port: "81"})`, Error: "port is 81, but must be even"},
		{Name: "not required", Repo: needy, Recipe: `web_site("s", {action: "delete"})`, Log: "gone"},
		{Name: "required", Repo: needy, Recipe: `web_site("s"); info("compiled")`, Error: `"key" for the action create`},
		{
			Name: "required when notified", Repo: needy, Error: `"key" for the action create`,
			Recipe: `web_site("s", {action: "nothing"}); file("/f", {notifies: "create web_site[s]"})`,
		},
		{Name: "by no such action", Repo: exported(`properties: {p: {required: ["craete"]}}, actions: {create: func(r) {}}`), Recipe: `web_site("s")`, Error: "craete", At: site + ":1"},
	})
}

func TestTheCurrentValue(t *testing.T) {
	repo := exported(`properties: {port: {default: 80}, user: "string", token: {compare: false}},
		load_current: func(r) { return exists("/site") ? {user: read_file("/site")} : null },
		actions: {create: func(r, this) {
			info(this.if_changed(func() { info(this.current ? this.current.user : "new") }), this.if_changed("port", func() {}))
		}}`)
	there := compiletest.Files{"/site": "al"}
	const heard = `; log("heard", {action: "nothing", subscribes: "write web_site[s]"})`
	compiletest.Check(t, []compiletest.Case{
		{Name: "absent", Repo: repo, Recipe: `web_site("s")` + heard, Log: "new\ntrue true\nheard"},
		{Name: "what is not set is not compared", Repo: repo, Host: there, Recipe: `web_site("s", {token: 1})` + heard, Log: "false false"},
		{Name: "differs", Repo: repo, Host: there, Recipe: `web_site("s", {user: "bo"})` + heard, Log: "al\ntrue false\nheard"},
		{Name: "a change", Repo: exported(`actions: {create: func(r, this) { this.change("do it", func() { info("done") }) }}`), Recipe: `web_site("s")` + heard, Log: "done\nheard"},
		{
			Name: "an unknown property", Repo: exported(`load_current: func(r) { return {prot: 1} }, actions: {create: func(r) {}}`),
			Recipe: `web_site("s")`, Error: `no property "prot"`, At: site + ":1",
		},
		{
			Name: "in a block", Repo: exported(`actions: {create: func(r, this) { block("b", func() { this.change("x", func() {}) }) }}`),
			Recipe: `web_site("s")`, Error: "only by the action itself", At: site + ":1",
		},
	})
}

func TestActions(t *testing.T) {
	const two = `actions: {a: func(r, this) { info(this.type, this.name, this.action, this.cookbook) }, b: func(r, this) { this.run_action("a") }}`
	const handler = `; log("heard", {action: "nothing"})`
	linked := exported(`properties: {loud: {default: func(r) { return r.name == "s" }}, late: "string"},
		notifies: func(r) { return r.loud ? "write log[heard]" : null }, actions: {create: func(r) { file("/" + r.name) }}`)
	including := exported(`actions: {create: func(r) { include_recipe("web::base") }}`)
	including["cookbooks/web/recipes/base.tengo"] = `log("base")`
	sharing := exported(`properties: merge(import("web/shared"), {b: {default: 2}}), actions: {create: func(r) { info(r.a, r.b) }}`)
	sharing["cookbooks/web/libraries/shared.tengo"] = `export {a: {default: func(r) { return r.name }}}`
	compiletest.Check(t, []compiletest.Case{
		{Name: "several defaults", Repo: exported(`default_action: ["b", "a"], ` + two), Recipe: `web_site("s")`, Log: "web_site s a app\nweb_site s a app"},
		{Name: "several names", Repo: exported(`provides: ["one", "two"], default_action: "a", ` + two), Recipe: `one("s"); two("t")`, Log: "one s a app\ntwo t a app"},
		{
			Name: "compile_time", Repo: exported(`compile_time: true, actions: {create: func(r) { info(r.name) }}`),
			Recipe: `web_site("late", {compile_time: false}); web_site("early"); info("compiled")`, Log: "early\ncompiled\nlate",
		},
		{Name: "the type notifies", Repo: linked, Recipe: `web_site("s", {late: func() { return read_file("/x") }, action: "nothing", subscribes: "create file[/x]"}); file("/x")` + handler, Log: "heard"},
		{Name: "or does not", Repo: linked, Recipe: `web_site("t")` + handler},
		{
			Name: "the type subscribes", Repo: exported(`subscribes: "b file[/f]", default_action: "nothing", ` + two),
			Recipe: `web_site("s"); file("/f")`, Log: "web_site s a app",
		},
		{
			Name: "another's action at once", Repo: exported(`actions: {create: func(r, this) { this.run_action("write", "log[heard]"); info("after") }}`),
			Recipe: `web_site("s")` + handler, Log: "heard\nafter",
		},
		{Name: "a recipe is included once", Repo: including, Recipe: `web_site("s"); web_site("t")`, Log: "base"},
		{Name: "shared properties", Repo: sharing, Recipe: `web_site("s")`, Log: "s 2"},
	})
}

func TestAtEnd(t *testing.T) {
	repo := exported(`actions: {
		create: func(r) {
			v := at_end("template", "/f", {source: "f.j2", variables: {names: []}, notifies: "run block[show] immediately"})
			v.names = append(v.names, r.name)
		},
		reload: func(r) { at_end("log", "reloaded") },
	}`)
	repo["cookbooks/web/templates/f.j2"] = `{{ names | join(",") }}`
	const show = `; block("show", {action: "nothing"}, func() { info(read_file("/f")) })`
	compiletest.Check(t, []compiletest.Case{
		{Name: "once, after the others", Repo: repo, Recipe: `web_site("b"); web_site("a"); log("last")` + show, Log: "last\nb,a"},
		{Name: "from compile time", Repo: repo, Recipe: `web_site("b"); web_site("a", {compile_time: true})` + show, Log: "a,b"},
		{Name: "declared by a recipe", Repo: repo, Recipe: `template("/f", {action: "nothing", variables: {names: ["own"]}}); web_site("a")` + show, Log: "own,a"},
		{Name: "which also writes it", Repo: repo, Recipe: `web_site("a"); template("/f")` + show, Error: `action: "nothing"`, At: site + ":3"},
		{Name: "one action for all", Repo: repo, Recipe: `web_site("a", {action: "reload"}); web_site("b", {action: "reload"}); log("last")`, Log: "last\nreloaded"},
		{Name: "from a delayed notification", Repo: repo, Recipe: `web_site("a"); file("/g", {notifies: "reload web_site[a]"})` + show, Log: "a\nreloaded"},
		{
			Name: "a part that is too late", Repo: repo, Log: "a", Error: "written already", At: site + ":3",
			Recipe: `web_site("a"); web_site("b", {action: "nothing", subscribes: "create file[/g]"}); file("/g")` + show,
		},
		{
			Name: "a part that only some runs add", Recipe: `web_site("s")`, Error: "would lack this part", At: site + ":1",
			Repo: exported(`actions: {create: func(r, this) { this.if_changed(func() { at_end("template", "/f") }) }}`),
		},
		{Name: "in a recipe", Recipe: `at_end("log", "x")`, Error: "only in a custom resource's action"},
	})
}
