package builtin

import (
	"io/fs"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/value"
)

const nobody = int64(65534)

func init() { addCases(coreCases) }

// creates is runs for a command of the agent's own user, which succeeds.
func creates(want command.Command, files map[string]string) func(*testing.T, *pretend.Machine) {
	return runs(system.Process{Command: want}, 0, 0o644, files)
}

var coreCases = map[string][]conformance{
	"file": {
		{about: "new", name: "f", props: props{"content": "x", "mode": "640"}, check: `is "$(cat f) $(stat -c %a f)" "x 640"`},
		{about: "new and empty", name: "f", check: `is "$(stat -c '%s %a' f)" "0 644"`},
		{about: "path and a lazy value", name: "other name", check: `is $(cat f) late`,
			props: props{"path": "./f", "content": function(func(...any) (any, error) { return "late", nil })}},
		{about: "mode on write", setup: `echo a > f`, name: "f", props: props{"content": "b", "mode_on_write": "0600"}, check: `is $(stat -c %a f) 600`},
		{about: "same size and time", setup: `printf a > f; touch -d 2020-01-01 f`, name: "f", props: props{"content": "b"}, check: `is $(cat f) b`},
		{about: "emptied", setup: `echo a > f`, name: "f", props: props{"content": ""}, check: `is $(stat -c %s f) 0`},
		{about: "keeps setuid", setup: `echo a > f; chmod 4755 f`, name: "f", props: props{"content": "b"}, check: `is $(stat -c %a f) 4755`},
		{about: "mode only", setup: `echo a > f; ln f twin`, name: "f", props: props{"mode": "0600"}, check: `is "$(cat f) $(stat -c %a twin)" "a 600"`},
		{about: "owner", needsRoot: true, name: "f", props: props{"user": nobody, "group": "65534", "mode": "2755"},
			check: `is $(stat -c %u:%g:%a f) 65534:65534:2755`},
		{about: "keeps owner", needsRoot: true, setup: `echo a > f`, name: "f", props: props{"content": "b"},
			rootSetup: `chown 12345:54321 f; chmod 6750 f`, pretend: owned("f", 12345, 54321, 0o6750),
			check: `is $(stat -c %u:%g:%a f) 12345:54321:6750`},
		{about: "taken from a user loses setuid", needsRoot: true, setup: `echo a > f`, name: "f",
			rootSetup: `chown 65534 f; chmod 4755 f`, pretend: owned("f", 65534, 0, 0o4755),
			props: props{"owner": "root"}, check: `is $(stat -c %u:%a f) 0:755`},
		{about: "in place", setup: `echo longer > f; ln f twin`, name: "f", props: props{"content": "b", "atomic_update": false, "verify": "grep -q b %{path}"},
			check: `is $(cat twin) b`, pretend: answers("grep -q b ", nil)},
		{about: "through a link", setup: `mkdir d; echo a > d/real; ln -s d/real f`, name: "f", props: props{"content": "b"},
			check: `test -L f; is $(cat d/real) b`},
		{about: "over a link", setup: `echo a > real; ln -s real f`, name: "f",
			props: props{"content": "b", "manage_symlink_source": false, "force_unlink": true}, check: `is "$(cat real f) $(stat -c %a f)" "$(printf 'a\nb') 644"`},
		{about: "over a pipe", setup: `mkfifo f`, name: "f", props: props{"content": "b", "force_unlink": true}, check: `test -f f`,
			onlyReal: "the pretend host has no named pipes"},
		{about: "over a folder", setup: `mkdir -p f/sub`, name: "f", props: props{"content": "b", "force_unlink": true}, check: `is $(cat f) b`},
		{about: "verified by running it", name: "f", props: props{"content": "#!/bin/sh\n", "mode": "755", "verify": "%{path}"}, check: `./f`,
			onlyReal: "the pretend host cannot run a file"},
		{about: "if missing", name: "f", props: props{"action": "create_if_missing", "content": "b"}, check: `is $(cat f) b`},
		{about: "delete", setup: `touch f`, name: "f", props: props{"action": "delete", "backup": false}, check: `test ! -e f`},
		{about: "edit", setup: `echo a > f; chmod 600 f`, name: "f", check: `is "$(cat f) $(stat -c %a f)" "A 600"`,
			props: props{"action": "edit", "block": function(func(args ...any) (any, error) { return strings.ToUpper(args[0].(string)), nil })}},
		{about: "delete a link", setup: `touch real; ln -s real f`, name: "f", props: props{"action": "delete"}, check: `test ! -L f; test -f real`},
		{about: "touch", setup: `touch -d 2020-01-01 f; touch -d 2021-01-01 later`, name: "f", props: props{"action": "touch"}, repeats: true,
			check: `test f -nt later`},
	},
	"template": {
		{about: "default source", name: "app.conf", props: props{"variables": props{"port": int64(80)}}, check: `is "$(cat app.conf)" "defaultmap[port:80]"`},
		{about: "first that exists", name: "f", props: props{"source": []any{"none.j2", "other.j2", "app.conf.j2"}}, check: `is $(cat f) other`},
		{about: "if missing", name: "f", props: props{"action": "create_if_missing", "source": "other.j2", "cookbook": "web"}, check: `is $(cat f) web`},
		{about: "delete needs no source", setup: `touch f`, name: "f", props: props{"action": "delete"}, check: `test ! -e f`},
		{about: "touch", name: "app.conf", props: props{"action": "touch"}, repeats: true, check: `is $(cat app.conf) default`},
	},
	"cookbook_file": {
		{about: "binary", setup: `printf ab > blob`, name: "blob", check: `printf '\0\377' | cmp - blob`},
		{about: "if missing", name: "f", props: props{"action": "create_if_missing", "source": []any{"none", "tool"}, "mode": "755"}, check: `./f`},
		{about: "delete needs no source", setup: `touch f`, name: "f", props: props{"action": "delete"}, check: `test ! -e f`},
		{about: "touch", setup: `echo old > tool`, name: "tool", props: props{"action": "touch"}, repeats: true, check: `grep -q bin/sh tool`},
	},
	"directory": {
		{about: "new", name: "d/", check: `is $(stat -c %F:%a d) directory:755`},
		{about: "recursive", name: "a/b/c", props: props{"recursive": true, "mode": "2770"}, check: `is "$(echo $(stat -c %a a a/b a/b/c))" "755 755 2770"`},
		{about: "mode through a link", setup: `mkdir real; ln -s real d`, name: "d", props: props{"mode": "700"}, check: `is $(stat -c %a real) 700`},
		{about: "the working folder", name: ".", props: props{"mode": "750"}, check: `is $(stat -c %a .) 750`},
		{about: "owner", needsRoot: true, name: "a/b", props: props{"recursive": true, "owner": nobody}, check: `is "$(echo $(stat -c %u a a/b))" "0 65534"`},
		{about: "delete", setup: `mkdir d`, name: "d", props: props{"action": "delete"}, check: `test ! -e d`},
		{about: "delete all but what links lead to", setup: `mkdir -p d/sub keep; touch keep/f d/sub/f; ln -s ../keep d/link`, name: "d",
			props: props{"action": "delete", "recursive": true}, check: `test ! -e d; test -f keep/f`},
	},
	"link": {
		{about: "dangling", name: "l", props: props{"to": "nowhere/"}, check: `is $(readlink l) nowhere/`},
		{about: "from one folder to another", setup: `mkdir v1 v2; ln -s v1 l`, name: "l", props: props{"to": "v2"}, check: `is $(readlink l) v2; is "$(ls v1)" ""`},
		{about: "without force", name: "l", props: props{"to": "f", "force": false}, check: `is $(readlink l) f`},
		{about: "over a file", setup: `touch l`, name: "x", props: props{"target_file": "l", "to": "f"}, check: `is $(readlink l) f`},
		{about: "owner", needsRoot: true, setup: `touch f; ln -s f l`, name: "l", props: props{"to": "f", "owner": nobody},
			check: `is "$(echo $(stat -c %u l f))" "65534 0"`},
		{about: "keeps owner", needsRoot: true, setup: `ln -s a l`, name: "l", props: props{"to": "b", "group": nobody},
			rootSetup: `chown -h 65534 l`, pretend: owned("l", 65534, 0, 0),
			check: `is $(stat -c %u:%g l) 65534:65534`},
		{about: "hard", setup: `touch f l`, name: "l", props: props{"to": "f", "link_type": "hard"}, check: `test l -ef f`},
		{about: "delete", setup: `ln -s nowhere l`, name: "l", props: props{"action": "delete"}, check: `test ! -L l`},
		{about: "delete hard", setup: `touch f; ln f l`, name: "l", props: props{"action": "delete", "to": "f", "link_type": "hard"}, check: `is $(ls) f`},
	},
	"execute": {
		{about: "line", setup: `mkdir d`, name: `echo $A $B $(cat) > out; exit 3`, check: `is "$(cat d/out) $(stat -c %a d/out)" "1 two in 600"`,
			props: props{"cwd": "d", "creates": "out", "env": props{"A": int64(1), "B": "two"}, "input": "in", "umask": "077", "returns": []any{int64(0), int64(3)}},
			pretend: runs(system.Process{Command: command.Command{Line: `echo $A $B $(cat) > out; exit 3`, Dir: "d",
				Env: map[string]string{"A": "1", "B": "two"}, Input: "in", Umask: new(fs.FileMode(0o77))}}, 3, 0o600, map[string]string{"d/out": "1 two in\n"})},
		{about: "list", name: "x", props: props{"command": []any{"touch", "a b;$c"}, "creates": "a b;$c"}, check: `test -f 'a b;$c'`,
			pretend: creates(command.Command{Args: []string{"touch", "a b;$c"}}, map[string]string{"a b;$c": ""})},
		{about: "user", needsRoot: true, setup: `chmod 777 .`, name: "touch out", props: props{"user": nobody, "group": int64(12345), "creates": "out"},
			check: `is $(stat -c %u:%g out) 65534:12345`,
			pretend: runs(system.Process{Command: command.Command{Line: "touch out", User: "65534", Group: "12345"}, Login: &system.Login{UID: 65534, GID: 12345}},
				0, 0o644, map[string]string{"out": ""})},
		{about: "user without login", needsRoot: true, setup: `chmod 777 .`, name: "touch out", props: props{"user": nobody, "login": false, "creates": "out"},
			check: `is $(stat -c %u:%g out) 65534:0`,
			pretend: runs(system.Process{Command: command.Command{Line: "touch out", User: "65534", NoLogin: true}, Login: &system.Login{UID: 65534}},
				0, 0o644, map[string]string{"out": ""})},
		{about: "no guard", name: "touch out", repeats: true, check: `test -f out`,
			pretend: creates(command.Command{Line: "touch out"}, map[string]string{"out": ""})},
	},
	"script": {
		{about: "code and input stay apart", name: "x", check: `is "$(cat out)" "in!"`,
			props:   props{"interpreter": "sh", "flags": "-e -u", "code": "cat > out\necho '!' >> out\n", "input": "in", "creates": "out"},
			pretend: creates(command.Command{Args: []string{"sh", "-e", "-u"}, Script: "cat > out\necho '!' >> out\n", Input: "in"}, map[string]string{"out": "in!\n"})},
		{about: "flags as a list", name: "x", check: `is $(cat out) 3`,
			props:   props{"interpreter": "awk", "flags": []any{"-v", "a=1 2", "-f"}, "code": `BEGIN { print length(a) > "out" }`, "creates": "out"},
			pretend: creates(command.Command{Args: []string{"awk", "-v", "a=1 2", "-f"}, Script: `BEGIN { print length(a) > "out" }`}, map[string]string{"out": "3\n"})},
	},
	"bash": {
		{about: "braces", name: "x", props: props{"code": "touch {a,b}", "creates": "b"}, check: `test -f a`,
			pretend: creates(command.Command{Args: []string{"bash"}, Script: "touch {a,b}"}, map[string]string{"a": "", "b": ""})},
	},
	"block": {
		{about: "returns nothing", name: "x", repeats: true, check: `test -d called`, props: props{"block": function(func(...any) (any, error) {
			if err := hostUnderTest.MkdirAll("called", 0o755); err != nil {
				return nil, err
			}
			return nil, value.ErrNoResult
		})}},
	},
	"log": {
		{about: "touches nothing", name: "hello", repeats: true, check: `is "$(ls -A)" ""`},
		{about: "advice touches nothing", name: "hello", props: props{"action": "advise"}, repeats: true, check: `is "$(ls -A)" ""`},
	},
	"notify_group": {{about: "touches nothing", name: "x", props: props{"action": "run"}, repeats: true, check: `is "$(ls -A)" ""`}},
}
