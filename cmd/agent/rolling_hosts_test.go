package main

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

// rollingApp serves the version that it started with. It is slow to start, and answers 500 where that version
// is unwell. It answers 503 while the host is drained, as a load balancer's probe would be told.
const rollingApp = `require "socket"
version = File.read("version").strip
sleep 0.2
server = TCPServer.new("127.0.0.1", 8080)
loop do
  client = server.accept
  path = client.gets.to_s.split[1]
  nil until client.gets.to_s.strip.empty?
  status = File.exist?("/srv/unwell-#{version}") ? 500 : path != "/health" && File.exist?("/srv/app/drained") ? 503 : 200
  client.write("HTTP/1.0 #{status} X\r\n\r\n#{version}\n")
  client.close
end`

const rollingUnit = `[Unit]
StartLimitIntervalSec=0
[Service]
WorkingDirectory=/srv/app/current
ExecStart=/usr/bin/ruby --disable-gems /srv/app.rb`

// askOnEachLine prints, for each line that it reads, the version that is served or else "-".
const askOnEachLine = `while read -r; do
  answer=
  { printf 'GET / HTTP/1.0\r\n\r\n' >&3; read -rd '' -t 10 answer <&3; } 2>/dev/null 3<>/dev/tcp/127.0.0.1/8080
  case $answer in "HTTP/1.0 200"*) echo "${answer##*$'\r\n'}";; *) echo -;; esac
done 2>/dev/null`

// poller returns a function that asks a host's application what it serves, from within the host's network.
func (h sshHosts) poller(name string) func() string {
	pid, err := h.testhost("pid", name).Output()
	h.check(err)
	client := exec.Command("nsenter", "-t", strings.TrimSpace(string(pid)), "-n", "bash", "-c", "trap '' PIPE; "+askOnEachLine)
	in, err := client.StdinPipe()
	h.check(err)
	out, err := client.StdoutPipe()
	h.check(err)
	h.check(client.Start())
	h.Cleanup(func() {
		_ = in.Close()
		_ = client.Wait()
	})
	answers := bufio.NewScanner(out)
	return func() string {
		if _, err := io.WriteString(in, "\n"); err != nil || !answers.Scan() {
			return "-"
		}
		return answers.Text()
	}
}

// lookAtHosts says what each host serves. A look at three hosts takes time, in which one may come back and the next
// be drained. So a host counts as out only if it is so in two rounds on end, which makes the outages overlap.
func lookAtHosts(polls []func() string) string {
	var seen []string
	for _, poll := range slices.Concat(polls, polls) {
		seen = append(seen, poll())
	}
	for i := range polls {
		if seen[i] == "-" {
			seen[i] = seen[i+len(polls)]
		}
	}
	return strings.Join(seen[:len(polls)], " ")
}

func TestRollingDeployOnHosts(t *testing.T) {
	t.Parallel()
	names := []string{"one", "two", "three"}
	h := bootSSHHosts(t, names...)
	h.write("stages/live.yaml", `hosts:
  - {host: deploy@one, name: web1}
  - {host: deploy@two, name: web2}
  - {host: deploy@three, name: web3}
attributes:
  std_deploy:
    root: /srv/app
    repository: /home/deploy/source
    keep_releases: 1
    drain: touch /srv/app/drained
    restart: sudo systemctl restart app
    health_check: until curl -so /dev/null 127.0.0.1:8080; do sleep 0.1; done; curl -fsS 127.0.0.1:8080/health
    undrain: rm /srv/app/drained
    health_retries: 0`)
	var polls []func() string
	for _, name := range names {
		h.on(name, fmt.Sprintf("%scommit v1; commit bad; commit v2; commit v3\ninstall -d -o deploy /srv/app; touch /srv/unwell-bad\n"+
			"cat >/srv/app.rb <<'END'\n%s\nEND\ncat >/etc/systemd/system/app.service <<'END'\n%s\nEND", commitOnHost, rollingApp, rollingUnit))
		polls = append(polls, h.poller(name))
	}
	h.on("three", "touch /srv/unwell-v3")
	h.expect(0, "task --stage live --rolling 100% deploy[v1]")

	// watch returns each state that the client saw during a command.
	watch := func(code int, command string) []string {
		var states []string
		done, stopped := make(chan struct{}), make(chan struct{})
		go func() {
			defer close(stopped)
			for last := false; !last; {
				select {
				case <-done:
					last = true
				case <-time.After(10 * time.Millisecond):
				}
				states = slices.Compact(append(states, lookAtHosts(polls)))
			}
		}()
		func() {
			defer close(done)
			h.expect(code, "task --stage live "+command)
		}()
		<-stopped
		return states
	}
	for _, c := range []struct {
		code    int
		command string
		// outages holds the states with a host out of service, in order.
		outages []string
		end     string
	}{
		{1, "--rolling 1 deploy[bad]", []string{"- v1 v1"}, "v1 v1 v1"},
		{0, "--rolling 1 deploy[v2]", []string{"- v1 v1", "v2 - v1", "v2 v2 -"}, "v2 v2 v2"},
		{1, "--rolling 34% deploy[v3]", []string{"- v2 v2", "v3 - v2", "v3 v3 -", "v3 - v2", "- v2 v2"}, "v2 v2 v2"},
	} {
		states := watch(c.code, c.command)
		t.Logf("%s: %q", c.command, states)
		missing := c.outages
		for _, state := range states {
			if strings.Count(state, "-") > 1 || strings.Contains(state, "bad") {
				t.Errorf("during %s the hosts served %q", c.command, state)
			}
			if len(missing) > 0 && state == missing[0] {
				missing = missing[1:]
			}
		}
		if len(missing) > 0 || states[len(states)-1] != c.end {
			t.Fatalf("during %s the client saw %q, not %q and then %q", c.command, states, c.outages, c.end)
		}
	}
	if held := h.on("one", "cat /srv/app/releases/*/version"); held != "v2\n" {
		t.Errorf("the first host holds the releases %q", held)
	}
	// This shows that the client can see an outage.
	if states := watch(1, "--batch 1 deploy[bad]"); !slices.Contains(states, "- - -") {
		t.Errorf("without --rolling the client saw only %q", states)
	}
}
