package converger

import (
	"testing"

	"agentd/converger/event"
)

func TestHowFarAPendingChangeReaches(t *testing.T) {
	run := func(line any, more ...any) drawn {
		d := drawn{kind: "execute", name: "r1", plain: props{"command": line}}
		for i := 0; i < len(more); i += 2 {
			d.plain[more[i].(string)] = more[i+1]
		}
		return d
	}
	file := func(path, action string) drawn {
		return drawn{kind: "file", name: path, plain: props{"action": action}}
	}
	absent, kept := file("/etc/app.sample", "delete"), file("/home/al/my rc", "create")
	user, app := drawn{kind: "user", name: "bo"}, drawn{kind: "package", name: "app"}
	cases := []struct {
		pending, later drawn
		unknown        bool
	}{
		{run("make install"), absent, true},
		{run("make install"), user, true},
		{run("make install"), kept, false},
		{run("make install"), app, false},
		{run("cd /tmp && ./install"), absent, true},
		{run([]any{"/opt/setup"}), absent, true},
		{run("curl -s file:///x | sh"), absent, true},
		{run(`echo "$(setup)"`), absent, true},
		{run("make install", "only_if", "test -e /tmp/Makefile"), absent, true},
		{run("make install", "not_if", "test -e /etc"), absent, false},
		{run("if true; then X=1 /bin/mkdir -p /tmp/a 2>&1; fi"), absent, false},
		{run("echo 'a; make' >/tmp/a && systemctl daemon-reload"), absent, false},
		{drawn{kind: "bash", name: "r1", plain: props{"code": "# It's plain.\nset -e\ntouch \\\n /tmp/a\n"}}, absent, false},
		{drawn{kind: "bash", name: "r1", plain: props{"code": "set -e\nmake\n"}}, absent, true},
		{run("dpkg -i /tmp/a.deb"), app, true},
		{run("apt-get update"), app, false},
		{run("echo >>'/home/al/my rc'"), kept, true},
		{run("rm ~/*", "user", "al"), kept, true},
		{run("rm ~al/*"), kept, true},
		{run("rm ~/other", "user", "al"), kept, false},
		{run("rm -r ${HOME}", "user", "al"), kept, true},
		{run("rm -r $D", "environment", props{"D": "/home/al"}), kept, true},
		{run("tar xf /tmp/a.tar -C/home/al"), kept, true},
		{run("tar xf /tmp/a.tar -C /"), kept, true},
		{run("tar xf /tmp/a.tar -C /opt"), kept, false},
		{run(`cp /tmp/a "$D"/`), kept, false},
		{app, file("/etc/alternatives/pager", "create"), true},
		{drawn{kind: "package", name: "lib", plain: props{"action": "remove"}}, drawn{kind: "service", name: "lib", plain: props{"action": "stop"}}, true},
	}
	for _, c := range cases {
		m := newMachine(t)
		for _, path := range []string{"/etc/alternatives/pager", "/etc/systemd/system/lib.service"} {
			if err := m.Put(path, "[Service]\nExecStart=/bin/lib\n", 0o644); err != nil {
				t.Fatal(err)
			}
		}
		runDrawn(t, m, []drawn{{kind: "user", name: "al", plain: props{"manage_home": true}}, kept, {kind: "package", name: "lib"}}, false)
		// The first change puts a guard's answer in doubt.
		results := runDrawn(t, m, []drawn{{kind: "execute", name: "true"}, c.pending, c.later}, true)
		if last := results[len(results)-1]; len(results) != 3 || (last.Outcome == event.Unknown) != c.unknown {
			t.Errorf("after %v:\n%s", c.pending.plain, listOf(results))
		}
	}
}
