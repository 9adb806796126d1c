package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// sshHosts is a site whose ssh_config reaches throw-away hosts over their real sshd. Each lets in
// root, deploy, who may use sudo, and guest, whose sudo wants a password.
type sshHosts struct {
	site
	prefix string
}

const sshHostSetup = `key=$(cat)
for user in deploy guest; do useradd -m -p '*' $user; done
printf 'deploy ALL=(ALL) NOPASSWD: ALL\nguest ALL=(ALL) ALL\n' >/etc/sudoers.d/test
for user in root deploy guest; do
  home=$(getent passwd $user | cut -d: -f6)
  mkdir -p "$home/.ssh"; echo "$key" >"$home/.ssh/authorized_keys"
done
echo '127.0.0.1 testhost '$(uname -n) >>/etc/hosts
systemctl start ssh
cat /etc/ssh/ssh_host_ed25519_key.pub`

func bootSSHHosts(t testing.TB, names ...string) sshHosts {
	if os.Getenv("TESTHOST_DIR") == "" {
		t.Skip("needs a test host; see docs/testing.md")
	}
	h := sshHosts{site: newSite(t)}
	h.prefix = fmt.Sprintf("ssh%d-%d-", os.Getpid(), bootCount.Add(1))
	h.check(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", h.path("key")).Run())
	each := func(do func(i int, name string)) {
		var all sync.WaitGroup
		for i, name := range names {
			all.Go(func() { do(i, name) })
		}
		all.Wait()
	}
	t.Cleanup(func() { each(func(_ int, name string) { _ = h.testhost("stop", name).Run() }) })
	each(func(_ int, name string) {
		if output, err := h.testhost("boot", name).CombinedOutput(); err != nil {
			t.Errorf("cannot boot %s: %v: %s", name, err, output)
		}
	})
	var config, known string
	for _, name := range names {
		setup := h.testhost("exec", name, "sh", "-ec", sshHostSetup)
		setup.Stdin, setup.Stderr = strings.NewReader(h.read("key.pub")), os.Stderr
		key, err := setup.Output()
		h.check(err)
		pid, err := h.testhost("pid", name).Output()
		h.check(err)
		known += name + " " + string(key)
		// The host has no network, so the connection starts on its own loopback.
		config += fmt.Sprintf("Host %s\nProxyCommand nsenter -t %s -n bash -c 'exec 3<>/dev/tcp/127.0.0.1/%%p || exit; cat <&0 >&3 & exec cat <&3'\n",
			name, strings.TrimSpace(string(pid)))
	}
	h.write("known_hosts", known)
	h.write("ssh_config", config+"Host *\nProxyCommand false\nUser root\nIdentitiesOnly yes\nIdentityAgent none\nIdentityFile "+h.path("key")+
		"\nUserKnownHostsFile "+h.path("known_hosts")+"\n")
	return h
}

func (h sshHosts) testhost(verb, name string, args ...string) *exec.Cmd {
	return exec.Command("../../.ci/testhost", append([]string{verb, h.prefix + name}, args...)...)
}

// on runs a shell script as root on a host, not through ssh, and returns its output.
func (h sshHosts) on(name, script string) string {
	h.Helper()
	output, err := h.testhost("exec", name, "sh", "-ec", script).CombinedOutput()
	if err != nil {
		h.Fatalf("%s on %s: %v: %s", script, name, err, output)
	}
	return string(output)
}

// expect runs the agent with the hosts' ssh_config, and demands an exit code and patterns in its output.
func (h sshHosts) expect(code int, command string, patterns ...string) string {
	h.Helper()
	output, got := h.try(append(strings.Fields(command), "--ssh-config", h.path("ssh_config"))...)
	if got != code {
		h.Fatalf("agent %s exited with %d, not %d:\n%s", command, got, code, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
			h.Fatalf("agent %s printed no %s:\n%s", command, pattern, output)
		}
	}
	return output
}

var bootCount atomic.Int32
