package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// TestManual follows the README, the tutorial and each guide, and compares what their commands print with what they show.
// `go test ./cmd/agent -run Manual/tutorial -v` follows one, and logs its real output.
func TestManual(t *testing.T) {
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	for _, name := range append(guides, "../../README.md", "../../docs/tutorial.md", "../../docs/library.md") {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".md"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			p, err := parsePage(string(text))
			if err != nil || len(p.steps) == 0 {
				t.Fatalf("%s has %d steps: %v", name, len(p.steps), err)
			}
			follow(t, name, p)
		})
	}
}

// skipped is the exit status by which a hidden step says that this machine lacks a program.
const skipped = 77

func follow(t *testing.T, name string, p page) {
	r := newReader(t, p.hosts)
	ci, err := os.ReadFile("../../.ci/run")
	r.check(err)
	for _, s := range p.steps {
		if s.inCI {
			if command, _, _ := strings.Cut(s.command, " #"); !strings.Contains(string(ci), "\n"+strings.TrimSpace(command)+"\n") {
				t.Errorf("%s:%d: .ci/run does not run %s", name, s.line, command)
			}
			continue
		}
		output, status := r.run(s)
		t.Logf("line %d: %s\n%s", s.line, s.command, output)
		switch {
		case status == skipped:
			t.Skip(output)
		case status != s.status:
			t.Fatalf("%s:%d: the command exited with %d, not %d", name, s.line, status, s.status)
		case !s.shows(output):
			t.Errorf("%s:%d: the page shows\n%s\nbut the command printed\n%s", name, s.line, strings.Join(s.output, "\n"), output)
		}
	}
}

// reader is someone who types into one shell on their own machine, and as root into throw-away hosts.
type reader struct {
	sshHosts
	home     string
	keyboard io.Writer
	statuses *bufio.Scanner
}

func newReader(t *testing.T, hosts []string) *reader {
	r := &reader{}
	if r.site = newSite(t); len(hosts) > 0 {
		r.sshHosts = bootSSHHosts(t, hosts...)
	} else {
		r.write("ssh_config", "Host *\nProxyCommand false\n")
	}
	r.home = r.path("home")
	r.write("home/.gitconfig", "[user]\nname = You\nemail = you@example.com\n[init]\ndefaultBranch = main\n")
	// A page can reach no host but its own, and cannot become root here.
	stand := map[string]string{"sudo": "echo 'run this on a host' >&2; exit 1"}
	for _, program := range []string{"ssh", "scp"} {
		if path, err := exec.LookPath(program); err == nil {
			stand[program] = fmt.Sprintf(`exec %s -F %s "$@"`, path, r.path("ssh_config"))
		}
	}
	for program, script := range stand {
		r.write("bin/"+program, "#!/bin/sh\n"+script+"\n")
		r.check(os.Chmod(r.path("bin/"+program), 0o755))
	}
	r.startShell()
	return r
}

func (r *reader) startShell() {
	project, err := filepath.Abs("../..")
	r.check(err)
	goSettings, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOENV").Output()
	r.check(err)
	folders := strings.Split(string(goSettings), "\n")
	shell := exec.Command("bash", "--norc", "-o", "pipefail")
	shell.Dir, shell.SysProcAttr = r.home, &syscall.SysProcAttr{Setpgid: true}
	shell.Env = append(os.Environ(),
		"HOME="+r.home, "PATH="+r.path("bin")+":"+os.Getenv("PATH"), "PROJECT="+project, "FIXTURES="+project+"/cmd/agent/manual",
		"GOCACHE="+folders[0], "GOMODCACHE="+folders[1], "GOENV="+folders[2], "GOBIN="+r.home+"/go/bin", "GORACE=atexit_sleep_ms=0",
		// This is an ordinary user's default, whereas root's is in /var.
		"AGENTD_STATE_DIR="+r.home+"/.local/state/agentd",
	)
	r.keyboard, err = shell.StdinPipe()
	r.check(err)
	statuses, err := shell.StdoutPipe()
	r.check(err)
	r.check(shell.Start())
	end := func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }
	tooLong := time.AfterFunc(6*time.Minute, end)
	r.Cleanup(func() {
		tooLong.Stop()
		end()
		_ = shell.Wait()
	})
	r.statuses = bufio.NewScanner(statuses)
}

func (r *reader) run(s step) (output string, status int) {
	command := s.command
	if s.host != "" {
		r.write("remote", command)
		command = fmt.Sprintf(`"$PROJECT/.ci/testhost" exec %s env -C /root bash -o pipefail -c "$(cat %s)"`, r.prefix+s.host, r.path("remote"))
	}
	// Each step has a file of its own, since a program in the background goes on writing to it.
	log := "output" + strconv.Itoa(s.line)
	r.write("step", command+"\n")
	_, err := fmt.Fprintf(r.keyboard, ". %s >%s 2>&1 </dev/null; echo $?\n", r.path("step"), r.path(log))
	if r.check(err); !r.statuses.Scan() {
		r.Fatalf("the shell ended, or took too long, at line %d:\n%s", s.line, r.read(log))
	}
	status, err = strconv.Atoi(r.statuses.Text())
	r.check(err)
	return strings.ReplaceAll(r.read(log), r.home, "/home/you"), status
}
