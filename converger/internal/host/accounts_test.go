package host

import (
	"errors"
	"io/fs"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// privateAccounts lays the test's own passwd and group over the machine's, for its thread only.
func privateAccounts(t *testing.T) *Host {
	privateMounts(t)
	h := sandbox(t, `
		printf '# note\n+::::::\nroot:x:0:0::/root:/bin/sh\ntoor:x:0:0::/:/bin/sh\ndeploy:x:1500:1501::/home/deploy:/bin/sh\n' > passwd
		printf 'root:x:0:\ndeploy:x:1501:\nweb:x:1600:other,deploy\nnot:x:1700:deployer\n' > group`)
	mount(t, "passwd", "/etc/passwd", "", unix.MS_BIND, "")
	mount(t, "group", "/etc/group", "", unix.MS_BIND, "")
	return h
}

func TestAUserBringsGroupsAndHome(t *testing.T) {
	h := privateAccounts(t)
	for want, c := range map[string]command.Command{
		"1500 1501 1600 /home/deploy deploy deploy\n": {User: "deploy"},
		"1500 1700 1501 1600 /other deploy deploy\n":  {User: "1500", Group: "not", Env: map[string]string{"HOME": "/other"}},
		"4000 4001 / 4000 4000\n":                     {User: "4000", Group: "4001"},
	} {
		c.Args, c.Script = []string{"sh"}, "echo $(id -u) $(id -G) $HOME $USER $LOGNAME > /dev/stdout"
		for _, c.Whole = range []bool{false, true} {
			if got := output(t, h, c); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
	_, err := h.Run(t.Context(), command.Command{Line: "true", User: "4000"})
	wantError(t, err, "give group too")
}

func TestEverySpellingOfAnAccountHasOneWord(t *testing.T) {
	h := privateAccounts(t)
	for spelling, want := range map[string]string{"0": "root", "toor": "root", "1500": "deploy", "4000": "4000", "later": "later"} {
		if got := h.Users.Canonical(spelling); got != want {
			t.Errorf("%s: got %s, want %s", spelling, got, want)
		}
	}
}

func TestAccountsAreReadAgainAfterACommandOrAWrite(t *testing.T) {
	h := privateAccounts(t)
	for name, add := range map[string]func(){
		"first": func() { output(t, h, command.Command{Line: "echo first:x:1800:1800::/:/bin/sh >> passwd"}) },
		"second": func() {
			must(t, write(h, "passwd", Write{Content: Text("second:x:1800:1800::/:/bin/sh\n"), InPlace: true}))
		},
	} {
		if _, err := h.Users.ID(name); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("before: %v", err)
		}
		add()
		if id, err := h.Users.ID(name); id != 1800 || err != nil {
			t.Errorf("%s: got %d, %v", name, id, err)
		}
	}
}

func TestGetentAnswersForWhatTheFileLacks(t *testing.T) {
	if _, err := exec.LookPath("getent"); err != nil {
		t.Skip(err)
	}
	h := New(system.Local())
	users := &Accounts{host: h, noun: "user", database: "passwd", file: "/dev/null"}
	root, err := users.Find("root")
	if err != nil || root == nil || root.ID != 0 || root.IsLocal || users.Name(0) != "root" {
		t.Fatalf("got %+v, %v", root, err)
	}
	if groups, err := h.Groups.groupsOf(root); err != nil || len(groups) == 0 {
		t.Errorf("got %v, %v", groups, err)
	}
	for _, name := range []string{"no-such-user", "--help", "+0", " 0", "-0", "4294967296", "18446744073709551616"} {
		if id, err := users.ID(name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: got %d, %v", name, id, err)
		}
	}
}
