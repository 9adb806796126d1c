package funcs_test

import (
	"testing"

	"agentd/compiler"
	"agentd/compiler/internal/compiletest"
	"agentd/converger"
	"agentd/converger/command"
)

func TestText(t *testing.T) {
	compiletest.Check(t, []compiletest.Case{
		{Name: "info and warn", Recipe: `info("port", 80, true); warn("careful")`, Log: "port 80 true\nwarn: careful"},
		{Name: "fail stops", Recipe: "info(1)\nfail(\"no\", 2)\ninfo(3)", Log: "1", Error: "no 2", At: compiletest.Recipe + ":2"},
		{Name: "JSON keys are sorted", Recipe: `info(to_json({b: [1, null], a: "x"}))`, Log: `{"a":"x","b":[1,null]}`},
		{Name: "JSON is indented", Recipe: `info(to_json({a: 1}, {indent: 2}) == "{\n  \"a\": 1\n}")`, Log: "true"},
		{Name: "YAML keys are sorted", Recipe: `info(to_yaml({b: 2, a: 1}) == "a: 1\nb: 2\n")`, Log: "true"},
		{Name: "integers are exact", Recipe: `info(from_json("9007199254740993"), from_yaml("n: 9007199254740993").n)`, Log: "9007199254740993 9007199254740993"},
		{Name: "YAML text stays as typed", Recipe: `info(to_json(from_yaml("[1.10, 0644, yes, 1.5]")))`, Log: `["1.10","0644","yes",1.5]`},
		{Name: "empty JSON", Recipe: `from_json(" ")`, Error: "empty"},
		{Name: "a trailing comma", Recipe: `from_json("[1,]")`, Error: "from_json"},
		{Name: "an unknown option", Recipe: `to_json(1, {indnet: 2})`, Error: `did you mean "indent"`},
		{Name: "each is one word", Recipe: `info(shell_quote("a b", "it's", "", ["$x", 1]))`, Log: `'a b' 'it'\''s' '' '$x' '1'`},
		{Name: "a map is no word", Recipe: `shell_quote({a: 1})`, Error: "a string or number"},
	})
}

func TestHost(t *testing.T) {
	host := compiletest.Files{"/srv/b.conf": "two", "/srv/a.conf": "one", "/srv/c.txt": ""}
	compiletest.Check(t, []compiletest.Case{
		{Name: "exists", Host: host, Recipe: `info(exists("/srv"), exists("/srv/x"), exists("/srv/a.conf/x"))`, Log: "true false false"},
		{Name: "read_file", Host: host, Recipe: `info(read_file("/srv/a.conf"))`, Log: "one"},
		{Name: "glob", Host: host, Recipe: `info(to_json(glob("/srv/*.conf")), len(glob("/none/*")))`, Log: `["/srv/a.conf","/srv/b.conf"] 0`},
		{Name: "two stars", Recipe: `glob("/srv/**")`, Error: "** is not supported"},
		{Name: "compile changes nothing", Recipe: "file(\"/f\", {content: \"x\"})\nread_file(\"/f\")", Error: "read it at converge", At: compiletest.Recipe + ":2"},
		{Name: "a closure sees the change", Recipe: `file("/f", {content: "x"}); block("b", func() { info(read_file("/f")) })`, Log: "x"},
		{Name: "a status fails", Recipe: `shell("probe")`, Error: "status 3"},
		{Name: "check", Recipe: `info(to_json(shell("probe", {check: false})))`, Log: `{"status":3,"stderr":"err","stdout":"out"}`},
		{Name: "returns", Recipe: `info(shell("probe", {returns: [0, 3]}).status)`, Log: "3"},
		{Name: "a number is no command", Recipe: `shell(1)`, Error: "a string or a list of words"},
	}, func(o *compiler.Options) {
		o.System = compiletest.Host(t, converger.PretendOptions{Answer: func(c command.Command) (*command.Result, error) {
			if c.Line != "probe" {
				return nil, nil
			}
			return &command.Result{Stdout: "out", Stderr: "err", Status: 3}, nil
		}})
	})
}

func TestData(t *testing.T) {
	repo := compiletest.Files{"data_bags/users/bo.json": `{"id": "bo", "uid": 2}`, "data_bags/users/al.yaml": "id: al\nuid: 1\n"}
	compiletest.Check(t, []compiletest.Case{
		{Name: "ids", Repo: repo, Recipe: `info(to_json(data_bag("users")))`, Log: `["al","bo"]`},
		{Name: "an item", Repo: repo, Recipe: `info(data_bag_item("users", "bo").uid)`, Log: "2"},
		{Name: "a missing item", Repo: repo, Recipe: `data_bag_item("users", "cy")`, Error: "cy"},
		{Name: "search", Repo: repo, Recipe: `info(search("users", "NOT uid:1")[0].id, len(search("users", "*:*")))`, Log: "bo 2"},
		{Name: "a secret is masked", Recipe: `s := secret("db"); info(len(s), s)`, Log: "13 (sensitive)"},
		{Name: "so is a sensitive value", Recipe: `sensitive("hunter2222"); info("is hunter2222")`, Log: "is (sensitive)"},
		{Name: "a function cannot be", Recipe: `sensitive(func() { return 1 })`, Error: "not a function"},
	}, func(o *compiler.Options) {
		o.Secret = func(string) ([]byte, error) { return []byte("correct horse"), nil }
	})
}
