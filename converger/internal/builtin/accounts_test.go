package builtin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agentd/converger/command"
)

const (
	firstSSHKey  = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
	secondSSHKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
)

func init() {
	cases := map[string][]conformance{
		"user": {
			{about: "new", name: "u1", props: props{"uid": "1500", "gid": "users", "comment": "-r Ü", "home": "/srv/a/u1", "shell": "/bin/bash", "manage_home": true, "password": "$6$a$b"},
				pretendCheck: fileMatches("/etc/passwd", "^u1:x:1500:100:-r Ü:/srv/a/u1:/bin/bash$"),
				check:        `is "$(getent passwd u1)" 'u1:x:1500:100:-r Ü:/srv/a/u1:/bin/bash'; test -f /srv/a/u1/.bashrc; grep -F 'u1:$6$a$b:' /etc/shadow`},
			{about: "system, with expiry", name: "u2", props: props{"system": true, "expire_date": "2030-01-02", "inactive": int64(3)},
				pretendCheck: fileMatches("/etc/shadow", "^u2:.*:3:21916:$"),
				check:        `test $(id -u u2) -lt 1000; test ! -e /home/u2; grep '^u2:.*:3:21916:$' /etc/shadow`},
			{about: "leaves the rest alone", setup: "useradd --comment Kept u3; usermod --expiredate 2030-01-01 u3; gpasswd --add u3 users", name: "u3", props: props{"action": "manage", "shell": "/bin/false", "expire_date": "never"},
				pretendCheck: fileMatches("/etc/passwd", ":Kept:/home/u3:/bin/false$"),
				check:        `is "$(getent passwd u3 | cut -d: -f5,7) $(id -nG u3)" "Kept:/bin/false u3 users"; grep '^u3:.*:::$' /etc/shadow`},
			{about: "moves the home", setup: "useradd --create-home --uid 1504 u4", name: "u4", props: props{"action": "modify", "home": "/srv/u4", "manage_home": true, "uid": int64(0), "non_unique": true},
				pretendCheck: fileMatches("/srv/u4/.bashrc", ""),
				check:        `test -f /srv/u4/.bashrc; test ! -e /home/u4; is $(id -u u4) 0`},
			{about: "missing home", setup: "useradd --no-create-home u9", name: "u9", props: props{"manage_home": true},
				pretendCheck: fileMatches("/home/u9/.bashrc", ""),
				check:        `is $(stat -c %U /home/u9/.bashrc) u9`},
			{about: "keeps a lock", setup: `useradd u5; printf 'u5:!$6$old\n' | chpasswd --encrypted`, name: "u5", props: props{"password": "$6$new"},
				pretendCheck: fileMatches("/etc/shadow", `^u5:!\$6\$new:`),
				check:        `grep -F 'u5:!$6$new:' /etc/shadow`},
			{about: "lock", setup: `useradd u6; printf 'u6:$6$a\n' | chpasswd --encrypted`, name: "u6", props: props{"action": "lock"},
				pretendCheck: fileMatches("/etc/shadow", `^u6:!\$6\$a:`),
				check:        `grep -F 'u6:!$6$a:' /etc/shadow`},
			{about: "unlock", setup: `useradd u7; printf 'u7:!!$6$a\n' | chpasswd --encrypted`, name: "u7", props: props{"action": "unlock"},
				pretendCheck: fileMatches("/etc/shadow", `^u7:\$6\$a:`),
				check:        `grep -F 'u7:$6$a:' /etc/shadow`},
			{about: "remove", setup: "useradd --create-home u8", name: "u8", props: props{"action": "remove", "manage_home": true},
				pretendCheck: pathIsGone("/home/u8"),
				check:        `test ! -e /home/u8; ! id u8`},
		},
		"group": {
			{about: "new", name: "g1", props: props{"gid": int64(1600), "members": []any{"daemon", "bin"}},
				pretendCheck: fileMatches("/etc/group", "^g1:x:1600:bin,daemon$"),
				check:        `is $(getent group g1) g1:x:1600:bin,daemon`},
			{about: "append", setup: "groupadd --gid 1602 g2; gpasswd --members bin,sys g2", name: "g2", props: props{"action": "modify", "append": true, "members": "daemon", "excluded_members": "sys"},
				pretendCheck: fileMatches("/etc/group", "^g2:x:1602:bin,daemon$"),
				check:        `is $(getent group g2) g2:x:1602:bin,daemon`},
			{about: "keeps members", setup: "groupadd --gid 1603 g3; gpasswd --add bin g3", name: "g3", props: props{"action": "manage", "gid": int64(1700)},
				pretendCheck: fileMatches("/etc/group", "^g3:x:1700:bin$"),
				check:        `is $(getent group g3) g3:x:1700:bin`},
			{about: "empties", setup: "groupadd --gid 1604 g4; gpasswd --add bin g4", name: "g4", props: props{"members": []any{}},
				pretendCheck: fileMatches("/etc/group", "^g4:x:1604:$"),
				check:        `is $(getent group g4) g4:x:1604:`},
			{about: "remove", setup: "groupadd g5", name: "g5", props: props{"action": "remove"}, check: `! getent group g5`},
		},
		"ssh_authorized_key": {
			{about: "new", setup: "useradd --create-home k1", name: "k", props: props{"user": "k1", "key": firstSSHKey + " a b\n", "options": []any{"restrict", `command=echo "a", b`}},
				pretendCheck: fileMatches("/home/k1/.ssh/authorized_keys", `^restrict,command="echo \\"a\\", b" `+firstSSHKey+" a b$"),
				check:        `cd /home/k1; is "$(stat -c %U%a .ssh .ssh/* | xargs)" "k1700 k1600"; is "$(cat .ssh/*)" 'restrict,command="echo \"a\", b" ` + firstSSHKey + ` a b'; ssh-keygen -lf .ssh/*`},
			{about: "no final newline", setup: "printf '" + secondSSHKey + "' > keys", name: "k", props: props{"user": "root", "path": "keys", "key": firstSSHKey},
				pretendCheck: fileMatches("keys", secondSSHKey+"\n"+firstSSHKey+"\n"),
				check:        `is "$(xargs < keys)" "` + secondSSHKey + " " + firstSSHKey + `"; is $(wc -l < keys) 2`},
			{about: "exclusive", setup: `printf '# note\nfrom="a b" ` + firstSSHKey + `\r\n` + secondSSHKey + `\n` + firstSSHKey + `\n' > keys`, name: "k",
				props:        props{"user": "root", "path": "keys", "key": firstSSHKey, "exclusive": true},
				pretendCheck: fileMatches("keys", `\A# note\n`+firstSSHKey+`\n\z`),
				check:        `is "$(xargs < keys)" "# note ` + firstSSHKey + `"`},
			{about: "delete", setup: `printf 'no-pty ` + firstSSHKey + ` old\n` + secondSSHKey + `\n' > keys`, name: "k",
				props:        props{"action": "delete", "user": "root", "path": "keys", "key": firstSSHKey},
				pretendCheck: fileMatches("keys", `\A`+secondSSHKey+`\n\z`),
				check:        `is "$(cat keys)" "` + secondSSHKey + `"`},
		},
		"sudo": {
			{about: "a comma stays an argument", name: "a.b", props: props{"users": "daemon, bin", "groups": "domain users", "nopasswd": true, "commands": []any{"/bin/echo a=b:#, ALL", "WEB"},
				"defaults": "!requiretty", "env_keep_add": "A", "command_aliases": props{"name": "web", "command_list": "/bin/true"}},
				pretendCheck: fileMatches("/etc/sudoers.d/a__b", `^bin ALL=\(ALL\) NOPASSWD:/bin/echo .*\\, ALL, WEB$`),
				check:        `is $(stat -c %a /etc/sudoers.d/a__b) 440; as="runuser -u bin -- sudo -n"; $as /bin/echo 'a=b:#,' ALL; $as /bin/true; ! $as /bin/ls`},
			{about: "delete", setup: "printf '' > /etc/sudoers.d/old", name: "old", props: props{"action": "delete"},
				pretendCheck: pathIsGone("/etc/sudoers.d/old"),
				check:        "test ! -e /etc/sudoers.d/old"},
		},
	}
	for _, list := range cases {
		for i := range list {
			list[i].watch = "cat /etc/passwd /etc/group /etc/shadow; find /home /etc/sudoers.d"
		}
	}
	addSystemCases(onBothHosts(cases))
}

func TestAccountsRefuseWhenPlanning(t *testing.T) {
	for _, c := range []struct {
		declared
		want string
	}{
		{declared{"user", "-o", nil}, "starts with none of"},
		{declared{"user", "a", props{"comment": "a\nb"}}, "line breaks"},
		{declared{"user", "a", props{"password": "plain"}}, "not the password itself"},
		{declared{"user", "a", props{"password": "$6$a\nroot:$6$b"}}, "on one line"},
		{declared{"user", "a", props{"expire_date": "soon"}}, "YYYY-MM-DD"},
		{declared{"user", "no-such-user", props{"uid": int64(0)}}, "belongs to root"},
		{declared{"user", "no-such-user", props{"action": "modify"}}, "there is no user"},
		{declared{"group", "a", props{"members": []any{"a,root"}}}, "comma"},
		{declared{"group", "a", props{"members": "a", "excluded_members": "a"}}, "in both"},
		{declared{"group", "root", props{"members": "no-such-user"}}, "there is no user"},
		{declared{"group", "root", props{"action": "remove"}}, "primary group"},
		{declared{"ssh_authorized_key", "a", props{"user": "root", "key": firstSSHKey + "\n" + secondSSHKey}}, "on one line"},
		{declared{"ssh_authorized_key", "a", props{"user": "root", "key": firstSSHKey[:60]}}, "whole public key"},
		{declared{"ssh_authorized_key", "a", props{"user": "root", "key": firstSSHKey, "options": "a b"}}, "NAME=VALUE"},
		{declared{"sudo", "../a", props{"users": "a"}}, "a name in sudoers.d"},
		{declared{"sudo", "a", nil}, "nobody"},
		{declared{"sudo", "a", props{"users": "a ALL=(ALL) ALL #"}}, "not a user"},
		{declared{"sudo", "a", props{"users": "a", "commands": "/bin/a\nb ALL=ALL"}}, "not a command"},
		{declared{"sudo", "a", props{"users": "a", "commands": `/bin/a \`}}, "not a command"},
		{declared{"sudo", "a", props{"users": "a", "runas": "a) ALL, (b"}}, "not a runas"},
	} {
		if _, _, err := newRunOn(t, debianAfter(t, "")).plan(c.declared); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.declared, err, c.want)
		}
	}
}

func TestDirectoryAccountsAreNotChanged(t *testing.T) {
	m := debianAfter(t, "")
	answerWith(m, "getent -- passwd ldap", command.Result{Stdout: "ldap:*:5000:100::/home/ldap:/bin/sh\n"})
	r := newRunOn(t, m)
	if _, err := r.apply(declared{"user", "ldap", props{"shell": "/bin/bash"}}); !strings.Contains(errorText(err), "comes from a directory service") {
		t.Errorf("got %v", err)
	}
	for _, given := range []props{{"shell": "/bin/sh", "manage_home": true}, {"action": "remove"}} {
		if changes, err := r.apply(declared{"user", "ldap", given}); changes != nil || err != nil {
			t.Errorf("%v: got %v, %v", given, changes, err)
		}
	}
}

func randomAccountResource(random *rand.Rand) declared {
	pick := func(choices ...any) any { return choices[random.IntN(len(choices))] }
	name := func() string { return pick("a", "b", "c").(string) }
	id := pick(int64(500), int64(1000), int64(1001), int64(60000))
	user := pick(props{}, props{"system": true}, props{"uid": id}, props{"gid": name()}, props{"manage_home": true}, props{"password": "$6$a"},
		props{"action": "lock"}, props{"action": "unlock"}, props{"action": "remove"})
	group := pick(props{}, props{"system": true}, props{"gid": id}, props{"members": name()}, props{"members": name(), "append": true},
		props{"excluded_members": name()}, props{"action": "remove"})
	return pick(declared{"user", name(), user.(props)}, declared{"group", name(), group.(props)}).(declared)
}

// A dry run must report what the real run will, and must end with the same accounts, numbers included.
// The expiry of a new user is left out, since a dry run does not claim to know it.
func TestDryRunPredictsAccounts(t *testing.T) {
	accounts := func(r *run) string {
		users, _ := r.Host.Users.Local()
		groups, _ := r.Host.Groups.Local()
		var lines []string
		for _, a := range slices.Concat(users, groups) {
			lines = append(lines, fmt.Sprintln(a.Name, a.ID, a.GID, a.Home, a.Shell, sortedNames(a.Members)))
		}
		return strings.Join(sortedNames(lines), "")
	}
	for seed := range uint64(40) {
		// Debian's packages take system numbers from the bottom of the range, where useradd would end.
		const setup = "useradd --uid 101 --gid nogroup sshd; groupadd --gid 101 ssh"
		random, dry, live := rand.New(rand.NewPCG(seed, 0)), newRunOn(t, debianAfter(t, setup)), newRunOn(t, debianAfter(t, setup))
		for range 15 {
			d := randomAccountResource(random)
			predicted, dryErr := dry.pretend(d)
			changes, err := live.apply(d)
			if got, want := fmt.Sprintln(predicted, dryErr)+accounts(dry), fmt.Sprintln(changes, err)+accounts(live); got != want {
				t.Fatalf("seed %d, %v: the dry run has\n%s\nbut the real one has\n%s", seed, d, got, want)
			}
		}
	}
}
