package main

import (
	"crypto/rand"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func TestPushToHosts(t *testing.T) {
	t.Parallel()
	h := bootSSHHosts(t, "one", "two", "three")
	h.write("stages/live.yaml", `attributes: {port: 80}
hosts:
  - {host: one, name: web1, run_list: ["role[web]"], secrets: [web]}
  - {host: deploy@two:22, name: web2, run_list: ["role[web]"], secrets: [web]}
  - {host: deploy@three, name: web3, run_list: ["role[web]"], secrets: [web]}`)
	h.write("roles/web.yaml", "run_list: [app]")
	h.write("cookbooks/app/recipes/default.tengo", `file("/etc/app.conf", {content: this_run.node_name + " " + string(node.port)})
file("/etc/app.key", {content: secret("web/key"), mode: "0600"})`)
	h.write("cookbooks/app/recipes/own.tengo", `file("own", {content: "x"})`)
	h.write("cookbooks/app/recipes/cut.tengo", `execute("cut", {command: `+"`"+`p=$PPID; until ps -o comm= -p $p | grep -q sshd; do p=$(ps -o ppid= -p $p); done; kill -KILL $p; sleep 1`+"`"+`})
file("after", {content: "x"})`)
	h.agent("secret", "keygen")
	set := h.command(t.Context(), "secret", "set", "web/key")
	// A constant would be found in the test's binary, which is what is sent.
	secret := rand.Text()
	set.Stdin = strings.NewReader(secret)
	h.check(set.Run())
	h.on("two", `echo 'printf "no line end"' >/home/deploy/.ssh/rc`)

	h.expect(0, "push --stage live --sudo", `^\[web2\] .*file\[/etc/app.conf\]`, `^web1 +success +run 1: 2 of 2`, `^web2 +success`, `^web3 +success`)
	if got := h.on("two", `cat /etc/app.conf /etc/app.key; stat -c ' %U %a' /etc/app.conf; ! grep -rl `+secret+` /var/lib/agentd /var/log /home`); got != "web2 80"+secret+" root 644\n" {
		t.Errorf("web2 has %q", got)
	}
	h.write("stages/live.yaml", strings.Replace(h.read("stages/live.yaml"), "80", "8080", 1))
	h.expect(0, "push --stage live --sudo --batch 2", `^web3 +success +run 2: 1 of 2`)
	h.expect(0, "why-changed --stage live --host web3 --sudo", `port went 80 -> 8080 +stages/live.yaml:1`)

	h.expect(1, "push guest@one deploy@two nobody@three --sudo -o app::own",
		`^guest@one +unreachable +sudo did not .*a password is required`, `^deploy@two +success`, `^nobody@three +unreachable +cannot connect: .*Permission denied`)

	h.on("three", `mount -t tmpfs -o noexec,uid=$(id -u deploy),mode=700 tmpfs /mnt; mkdir /home/deploy/.local; mount --bind /mnt /home/deploy/.local`)
	h.expect(1, "push deploy@three -o app::own", `noexec mount; name another with --remote-bin-dir`)
	h.expect(0, "push deploy@three -o app::own --remote-bin-dir /home/deploy/bin", `1 of 1 resource changed`)

	h.expect(1, "push guest@one -o app::cut", `^guest@one +lost +the connection was lost`)
	h.on("one", `flock /home/guest/.local/state/agentd/lock test ! -e /home/guest/after`)
	h.expect(0, "runs --host guest@one", `interrupted`)

	h.write("cookbooks/app/tests/host.tengo", `host_test("writes", {recipe: func() { file("/etc/tested", {content: secret("web/key")}) }, secrets: {"web/key": "stand-in"}}, func(run) {
  assert_equal([run.actions, shell("cat /etc/tested; id -un").stdout], [["create file[/etc/tested]"], "stand-inroot\n"])
})
host_test("acts twice", {recipe: func() { execute("true") }})
host_test("is wrong", {recipe: func() {}}, func(run) { assert_equal(run.file("/etc/tested"), "other") })
host_test("misspells", {run_list: ["std_base"], attributes: {std_base: {mtod: "x", apt_update_seconds: null}}})`)
	h.expect(1, "test --host deploy@two --sudo", `^ok .* writes$`, `a second run must change nothing`, `expected: "other"`, `std_base has no key "mtod"`, `^1 passed, 3 failed`)
	h.on("two", `grep -qx stand-in /etc/tested`)
	h.expect(1, "test --host guest@one --sudo --run writes", `a password is required`)

	h.write("known_hosts", "")
	h.expect(1, "push one -o app::own", `Host key verification failed`)
}

// BenchmarkSecondPush reports a push that changes nothing, beside `ssh true`.
func BenchmarkSecondPush(b *testing.B) {
	h := bootSSHHosts(b, "one")
	h.write("cookbooks/app/recipes/default.tengo", `for i := 0; i < 20; i++ { file("/etc/app" + string(i), {content: "x"}) }`)
	h.expect(0, "push one -o app")
	var bare, pushed time.Duration
	for b.Loop() {
		start := time.Now()
		h.check(exec.Command("ssh", "-F", h.path("ssh_config"), "one", "true").Run())
		between := time.Now()
		h.expect(0, "push one -o app", "0 of 20")
		bare, pushed = bare+between.Sub(start), pushed+time.Since(between)
	}
	b.ReportMetric(bare.Seconds()*1000/float64(b.N), "ssh-ms")
	b.ReportMetric(pushed.Seconds()*1000/float64(b.N), "push-ms")
	b.ReportMetric(0, "ns/op")
}
