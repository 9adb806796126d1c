package main

import (
	"strings"
	"testing"
)

// Each host's operator, deploy, has sudo only as a member of ops.
func TestCookbookLockOutsAreTakenBackOnHosts(t *testing.T) {
	t.Parallel()
	h := bootSSHHosts(t, "one", "two", "three")
	const state = `cd /etc; cat passwd ssh/sshd_config ssh/ssh_host_ed25519_key /home/deploy/.ssh/authorized_keys; cut -d: -f1,2,4- shadow; sort group; ls sudoers.d`
	before := map[string]string{}
	for _, name := range []string{"one", "two", "three"} {
		before[name] = h.on(name, `groupadd ops; groupadd banned; gpasswd -a deploy ops >/dev/null; usermod -p '$6$salt$old' deploy
echo '%ops ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/test; `+state)
	}
	h.write("cookbooks/door/recipes/lock.tengo", `user("deploy", {action: "lock"})`)
	h.write("cookbooks/door/recipes/host_key.tengo", `file("/etc/ssh/ssh_host_ed25519_key", {content: read_file("/root/other"), sensitive: true, notifies: "restart service[ssh]"})
service("ssh", {action: "nothing"})`)
	h.on("three", `ssh-keygen -q -t ed25519 -N '' -f /root/other`)
	h.write("stages/live.yaml", "confirm: true\nhosts: [{host: deploy@one, name: a}, {host: deploy@two, name: b}, {host: deploy@three, name: c}]")
	for _, nodes := range [][3]string{{
		`{run_list: [std_users], std_users: {groups: {ops: {members: [root]}, banned: {members: [deploy]}}}}`,
		`{run_list: [std_users, "door::lock"], std_users: {users: {deploy: {shell: /usr/sbin/nologin, expire_date: "2001-01-01", password: "$6$salt$new", gid: banned, ssh_keys: []}}}}`,
		`{run_list: [std_sshd], std_sshd: {settings: {AllowUsers: guest}}}`,
	}, {
		`{run_list: [std_users], std_users: {groups: {ops: {action: remove}}}}`,
		`{run_list: [std_sshd], std_sshd: {settings: {Port: 2222}}}`,
		`{run_list: ["door::host_key"]}`,
	}, {
		// userdel refuses a user who is logged in, but the keys are gone by then.
		`{run_list: [std_users], std_users: {users: {deploy: {action: remove}}}}`,
		`{run_list: [std_sshd], std_sshd: {settings: {PubkeyAuthentication: "no"}}}`,
		// Here the key is accepted, and the sshd of Debian 13 bans a machine that keeps trying.
		`{run_list: ["door::lock", std_users], std_users: {users: {deploy: {expire_date: "2001-01-01"}}}}`,
	}} {
		for i, name := range []string{"a", "b", "c"} {
			h.write("nodes/"+name+".yaml", nodes[i])
		}
		output := h.expect(1, "push --stage live --sudo --timeout 5s", `^a +rolled_back`, `^b +rolled_back`, `^c +rolled_back`)
		if strings.Count(output, "A new login works again") != 3 || strings.Contains(output, "cannot undo user") || strings.Contains(output, "$salt$") {
			t.Fatalf("a host is still shut, or a hash is shown:\n%s", output)
		}
		for name, want := range before {
			if got := h.on(name, state); got != want {
				t.Fatalf("%s was\n%s\nand is now\n%s", name, want, got)
			}
		}
	}

	// A host that stays shut is not said to have gone back.
	h.write("cookbooks/door/recipes/remove.tengo", `file("/etc/motd", {content: "bye\n"})
user("deploy", {action: "remove", force: true})`)
	h.expect(1, "push deploy@one --sudo -o door::remove --confirm --timeout 3s", `^deploy@one +unconfirmed`, `cannot undo user\[deploy\] remove`, `STILL FAILS`)
}
