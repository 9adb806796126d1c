package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

func output(t *testing.T, h *Host, c command.Command) string {
	t.Helper()
	result, err := h.Run(t.Context(), c)
	if err != nil || result.Status != 0 {
		t.Fatalf("%+v: %+v, %v", c, result, err)
	}
	return result.Stdout
}

func TestCommands(t *testing.T) {
	h := sandbox(t, `mkdir bin; printf '#!/bin/sh\necho tool "$@"' > bin/tool; chmod +x bin/tool`)
	here, err := os.Getwd()
	must(t, err)
	strict, agent := new(fs.FileMode(0o077)), strconv.Itoa(os.Getpid())
	const family = `echo $PPID $(( $(cut -d' ' -f5 /proc/$$/stat) == $$ ))`
	for _, c := range []struct {
		command.Command
		want command.Result
	}{
		{command.Command{Line: "echo out; echo err >&2; exit 3"}, command.Result{Stdout: "out\n", Stderr: "err\n", Status: 3}},
		{command.Command{Line: "kill -9 $$"}, command.Result{Status: 137}},
		{command.Command{Line: family}, command.Result{Stdout: agent + " 1\n"}},
		{command.Command{Line: "umask; " + family, Umask: strict}, command.Result{Stdout: "0077\n" + agent + " 1\n"}},
		{command.Command{Line: "umask"}, command.Result{Stdout: "0022\n"}},
		{command.Command{Line: "readlink /proc/self/fd/0"}, command.Result{Stdout: "/dev/null\n"}},
		{command.Command{Line: "wc -c", Input: strings.Repeat("x", 1<<20)}, command.Result{Stdout: "1048576\n"}},
		{command.Command{Line: "true", Input: strings.Repeat("x", 1<<20)}, command.Result{}},
		{command.Command{Args: []string{"tool", "$a *"}, Env: map[string]string{"PATH": here + "/bin"}, Umask: strict}, command.Result{Stdout: "tool $a *\n"}},
		{command.Command{Args: []string{"./tool"}, Dir: "bin"}, command.Result{Stdout: "tool\n"}},
		{command.Command{Args: []string{"sh"}, Script: `tr '\0' ' ' < /proc/$$/cmdline; stat -Lc %h $0`}, command.Result{Stdout: "sh /dev/fd/3 0\n"}},
		{command.Command{Line: "echo a; echo b > /dev/stdout; echo c", Whole: true}, command.Result{Stdout: "a\nb\nc\n"}},
	} {
		if got, err := h.Run(t.Context(), c.Command); got != c.want || err != nil {
			t.Errorf("%s%q: got %+v, %v; want %+v", c.Line, c.Args, got, err, c.want)
		}
	}
}

func TestWhatIsMissingWrapsErrNotExist(t *testing.T) {
	for _, c := range []command.Command{
		{Args: []string{"no-such-program"}}, {Args: []string{"/no/such/program"}},
		{Line: "true", Dir: "/no/such/folder"}, {Line: "true", User: "no-such-user"}, {Line: "true", Group: "no-such-group"},
	} {
		if _, err := New(system.Local()).Run(t.Context(), c); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "such") {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBeforeCommandCanHoldACommandBack(t *testing.T) {
	h := sandbox(t, "")
	h.BeforeCommand = func() error { return errors.New("not yet") }
	_, err := h.Run(t.Context(), command.Command{Line: "touch ran"})
	wantError(t, err, "not yet")
	sh(t, `test ! -e ran`)
}

func TestATimeoutEndsTheCommand(t *testing.T) {
	_, err := New(system.Local()).Run(t.Context(), command.Command{Line: "exec sleep 600", Timeout: time.Millisecond})
	if failed, ok := errors.AsType[*command.Error](err); !ok || !strings.Contains(failed.Reason, "did not finish in 1ms") {
		t.Errorf("got %v", err)
	}
}

func TestCancellingSendsTermThenKillToTheWholeGroup(t *testing.T) {
	h := sandbox(t, `mkfifo alive`)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		// The pipe opens once the child is deaf to TERM, and ends when the child does.
		alive, err := os.Open("alive")
		cancel()
		if err == nil {
			_, err = alive.Read(make([]byte, 1))
			alive.Close()
		}
		ended <- err
	}()
	_, err := h.Run(ctx, command.Command{Line: `trap 'echo asked nicely; exit' TERM; (trap '' TERM; exec sleep 6000 > alive) & wait`})
	if failed, ok := errors.AsType[*command.Error](err); !ok || failed.Output != "asked nicely\n" || !errors.Is(err, context.Canceled) {
		t.Errorf("got %#v", err)
	}
	wantError(t, <-ended, "EOF")
}

func TestABackgroundChildOutlivesTheAgent(t *testing.T) {
	const child = `(read go < go; seq 100000 && seq 100000 >&2; echo $? > done) & echo started`
	if whole, isAgent := os.LookupEnv("TEST_AGENT_WANTS_WHOLE"); isAgent {
		if got := output(t, New(system.Local()), command.Command{Line: child, Whole: whole == "true"}); got != "started\n" {
			t.Errorf("got %q", got)
		}
		return
	}
	self, err := os.Executable()
	must(t, err)
	for _, whole := range []bool{false, true} {
		sandbox(t, `mkfifo go done`)
		agent := exec.Command(self, "-test.run=^"+t.Name()+"$")
		agent.Env = append(os.Environ(), fmt.Sprint("TEST_AGENT_WANTS_WHOLE=", whole))
		if printed, err := agent.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, printed)
		}
		sh(t, `echo > go; is $(cat done) 0`)
	}
}

func TestLongOutputKeepsWholeLinesFromBothEnds(t *testing.T) {
	got := output(t, New(system.Local()), command.Command{Line: "seq 1000000 1200000"})
	if len(got) > 32<<10+40 || !strings.HasPrefix(got, "1000000\n") || !strings.HasSuffix(got, "\n1200000\n") {
		t.Errorf("got %d bytes", len(got))
	}
	for line := range strings.Lines(got) {
		if len(line) != len("1000000\n") && !strings.HasSuffix(line, " bytes left out]\n") {
			t.Errorf("a line was cut: %q", line)
		}
	}
}

func TestTheMiddleOfLongOutputIsFreedWhileItRuns(t *testing.T) {
	const line = `head -c 50000000 /dev/zero; until [ $(stat -Lc %b /proc/$$/fd/1) -lt 10000 ]; do sleep 0.01; done; echo; echo freed`
	if got := output(t, New(system.Local()), command.Command{Line: line, Timeout: time.Minute}); !strings.HasSuffix(got, "\nfreed\n") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestWholeOutputIsCompleteOrAnError(t *testing.T) {
	if got := output(t, New(system.Local()), command.Command{Line: "head -c 3000001 /dev/zero", Whole: true}); len(got) != 3000001 {
		t.Errorf("got %d bytes", len(got))
	}
	_, err := New(system.Local()).Run(t.Context(), command.Command{Args: []string{"yes"}, Whole: true})
	wantError(t, err, "more than 64 MiB")
}
