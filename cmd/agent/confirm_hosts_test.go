package main

import (
	"context"
	"strings"
	"testing"
)

const lockOutRecipes = `
-- allow
file("/etc/ssh/sshd_config.d/allow.conf", {content: "AllowUsers guest\n", notifies: "restart service[ssh]"})
service("ssh", {action: "nothing"})
-- key
file("/home/deploy/.ssh/authorized_keys", {content: "# nobody\n"})
user("guest", {action: "remove"})
-- sudo
file("/etc/sudoers.d/test", {action: "delete"})
reboot("later", {action: "request_reboot", delay_mins: 60})
-- bind
file("/etc/ssh/sshd_config.d/bind.conf", {content: "ListenAddress 192.0.2.1\n", notifies: "reload service[ssh]"})
service("ssh", {action: "nothing"})
-- port
file("/etc/ssh/sshd_config.d/port.conf", {content: "Port 2222\n", notifies: "restart service[ssh]"})
service("ssh", {action: "nothing"})
-- port_again
file("/etc/ssh/sshd_config.d/port.conf", {content: "Port 2200\n", notifies: "restart service[ssh]"})
reboot("later", {action: "request_reboot", delay_mins: 60})
service("ssh", {action: "nothing"})
`

func TestLockOutsAreTakenBackOnHosts(t *testing.T) {
	t.Parallel()
	h := bootSSHHosts(t, "one", "two", "three", "four")
	for _, recipe := range strings.Split(lockOutRecipes, "\n-- ")[1:] {
		name, text, _ := strings.Cut(recipe, "\n")
		h.write("cookbooks/door/recipes/"+name+".tengo", text)
	}
	// A login over a master connection would go on working after any of these.
	config := h.read("ssh_config")
	h.write("ssh_config", config+"ControlMaster auto\nControlPersist 3\nControlPath "+h.path("%n")+"\n")
	h.write("stages/live.yaml", `confirm: true
hosts:
  - {host: deploy@one, name: allow, run_list: ["door::allow"]}
  - {host: deploy@two, name: key, run_list: ["door::key"]}
  - {host: deploy@three, name: sudo, run_list: ["door::sudo"]}
  - {host: deploy@four, name: bind, run_list: ["door::bind"]}`)
	h.expect(1, "push --stage live --sudo --timeout 5s",
		`^allow +rolled_back +run 2 took back run 1: .*Permission denied`, `^key +rolled_back .*Permission denied`, `^sudo +rolled_back .*sudo did not`,
		`^\[key\] .*cannot undo user\[guest\] remove`, `^\[allow\] A new login works again`, `^\[key\] A new login works again`, `^\[sudo\] A new login works again`,
		`^\[sudo\] .*reboot is called off`, `^bind +rolled_back`, `^\[bind\] A new login works again`)
	h.on("three", `test ! -e /run/systemd/shutdown/scheduled`)
	h.write("ssh_config", config)

	// The pushing process is killed once the host has shut it out. Then sshd is stopped with all that it started.
	pushing, kill := context.WithCancel(t.Context())
	defer kill()
	push := h.command(pushing, "push", "deploy@one", "--sudo", "-o", "door::allow", "--confirm", "--timeout", "4s", "--ssh-config", h.path("ssh_config"))
	h.check(push.Start())
	h.on("one", `timeout 60 sh -c 'until ls /var/lib/agentd/push/confirm/*.waiting; do sleep 0.05; done'`)
	kill()
	_ = push.Wait() // it was killed
	h.on("one", `test -e /etc/ssh/sshd_config.d/allow.conf; systemctl kill --signal=KILL ssh
flock /var/lib/agentd/lock test ! -e /etc/ssh/sshd_config.d/allow.conf`)
	h.expect(0, "show 4 --host deploy@one --sudo", `rollback`, `restart service\[ssh\]|service\[ssh\] restart`)

	// The second move leaves a port under which known_hosts has the key, for one under which it has none.
	h.expect(0, "push deploy@three --sudo -o door::port --confirm-port 2222", `success .*confirmed by a new login`)
	h.write("known_hosts", strings.Replace(h.read("known_hosts"), "three ", "[three]:2222 ", 1))
	h.write("stages/moved.yaml", `hosts: [{host: "deploy@three:2222", confirm_port: 2200}]`)
	h.expect(0, "push --stage moved --sudo -o door::port_again", `success .*confirmed by a new login`)
	h.on("three", `ss -ltn | grep :2200; test -e /run/systemd/shutdown/scheduled`)

	h.expect(0, "push deploy@two --sudo -o door::sudo --timeout 5s", `YOU MAY BE LOCKED OUT: after run 3, a new login fails: sudo`, `success .*A NEW LOGIN FAILS`)
}
