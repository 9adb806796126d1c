package node_test

import (
	"testing"

	"agentd/compiler/internal/compiletest"
)

const attributes = "cookbooks/app/attributes/default.tengo"

func TestReads(t *testing.T) {
	repo := compiletest.Files{attributes: `default.web.port = 80; default.web["a.b"] = false`}
	compiletest.Check(t, []compiletest.Case{
		{Name: "a path", Repo: repo, Recipe: `info(node.web.port, attr("web.port", 1), attr(["web", "a.b"], true))`, Log: "80 80 false"},
		{Name: "optional", Repo: repo, Recipe: `info(attr("web.tls.port", 443), has_attr("web.tls"), has_attr("web.port"))`, Log: "443 false true"},
		{Name: "a missing key", Repo: repo, Recipe: "\ninfo(node.web.prot)", Error: `did you mean "port"`, At: compiletest.Recipe + ":2"},
		{
			Name: "platform", Host: compiletest.Files{"/etc/os-release": "ID=rhel\nVERSION_ID=9.4\n"},
			Recipe: `info(platform(), platform_family(), platform("debian", "redhat"), platform_family("debian"))`, Log: "redhat rhel true false",
		},
		{
			Name: "this_run", Repo: compiletest.Files{"nodes/web1.yaml": "run_list: ['role[base]']", "roles/base.yaml": "run_list: [app]"},
			Recipe: `r := this_run; info(r.node_name, r.environment, r.roles[0], r.recipes[0], r.state_dir, r.dry_run)`,
			Log:    "web1 _default base app::default /state false",
		},
	})
}

func TestWrites(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{
		{
			Name: "the higher level wins, whatever the order",
			Recipe: `force_override.a = 5; info(node.a); override.a = 4; override.b = 4; normal.b = 3; normal.c = 3
				force_default.c = 2; force_default.d = 2; default.d = 1; info(node.a, node.b, node.c, node.d)`,
			Log: "5\n5 4 3 2",
		},
		{Name: "maps merge", Recipe: `default.m = {a: 1, b: 1}; override.m = {b: null}; info(to_json(node.m))`, Log: `{"a":1,"b":null}`},
		{Name: "lists join in a group", Recipe: `default.l = [1, 2]; force_default.l = [2, 3]; info(to_json(node.l))`, Log: "[1,2,3]"},
		{Name: "but not across groups", Recipe: `default.l = [1, 2]; normal.l = [3]; info(to_json(node.l))`, Log: "[3]"},
		{
			Name: "a cookbook that is loaded late ranks below", Recipe: `default.web.port = 81; include_recipe("web")`, Log: "81 www",
			Repo: compiletest.Files{
				"cookbooks/web/attributes/default.tengo": `default.web = {port: 80, user: "www"}`,
				"cookbooks/web/recipes/default.tengo":    `info(node.web.port, node.web.user)`,
			},
		},
		{Name: "a key of a number", Recipe: "default.a = 1\ndefault.a.b = 2", Error: "map", At: compiletest.Recipe + ":2"},
		{
			Name: "a derived attribute follows", Repo: compiletest.Files{attributes: `default.port = 80; default.next = func() { return node.port + 1 }`},
			Recipe: `info(node.next); override.port = 90; info(node.next)`, Log: "81\n91",
		},
		{
			Name: "a fact is gathered once, when it is read", Repo: compiletest.Files{attributes: `fact.rack = func() { info("asked"); return "r7" }`},
			Recipe: `info("start"); info(node.facts.rack, node.facts.rack)`, Log: "start\nasked\nr7 r7",
		},
	})
}
