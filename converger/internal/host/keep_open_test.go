package host

import (
	"os"
	"strings"
	"testing"
	"time"

	"agentd/converger/command"
)

func question(input string) command.Command {
	return command.Command{Args: []string{"sh"}, Input: input, KeepOpen: "echo %{mark}", Whole: true}
}

func TestKeptProgramAnswersAsANewOneWould(t *testing.T) {
	h := sandbox(t, "")
	defer h.Close()
	inputs := []string{
		"echo a", "printf b\n", "", "echo c; echo d >&2", "echo e", "echo f; echo g >&2; exit 3", "echo h; exit", "kill -9 $$",
		"seq 100000", "echo i >/dev/stdout", strings.Repeat("echo "+strings.Repeat("j", 1000)+"\n", 200),
	}
	for _, input := range inputs {
		want, err := New(h.System).Run(t.Context(), command.Command{Args: []string{"sh"}, Input: input, Whole: true})
		must(t, err)
		if got, err := h.Run(t.Context(), question(input)); got != want || err != nil {
			t.Errorf("%.40q gives %.80q, %.80q, %d, %v", input, got.Stdout, got.Stderr, got.Status, err)
		}
	}
}

func TestKeptProgramEnds(t *testing.T) {
	h := sandbox(t, "")
	defer h.Close()
	elsewhere := question("true")
	elsewhere.Env = map[string]string{"A": "b"}
	for name, between := range map[string]func(){
		"a change":          h.BeginChange,
		"another command":   func() { output(t, h, command.Command{Line: "true"}) },
		"other options":     func() { output(t, h, elsewhere) },
		"the end of a run":  func() { must(t, h.Close()) },
		"a word on stderr":  func() { output(t, h, question("echo >&2")) },
		"a lost connection": func() { output(t, h, question("lost=1")); output(t, h, question(`[ -z "$lost" ] || exit 2`)) },
	} {
		pid := output(t, h, question("printf $$"))
		if again := output(t, h, question("printf $$")); again != pid {
			t.Errorf("process %s answered, and then %s", pid, again)
		}
		between()
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Errorf("the program outlives %s", name)
		}
	}
}

func TestIdleProgramEnds(t *testing.T) {
	h := sandbox(t, "")
	defer h.Close()
	pid := output(t, h, question("printf $$"))
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat("/proc/" + pid); err != nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the program still runs")
		}
	}
	if got := output(t, h, question("echo a")); got != "a\n" {
		t.Errorf("the next answer is %q", got)
	}
}

func TestKeptProgramThatMisbehaves(t *testing.T) {
	h := sandbox(t, "")
	defer h.Close()
	slow := question("sleep 60")
	slow.Timeout = 20 * time.Millisecond
	if _, err := h.Run(t.Context(), slow); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("a slow answer gives %v", err)
	}
	twice := question("")
	twice.KeepOpen = `printf '%s\n' %{mark} %{mark}`
	if _, err := h.Run(t.Context(), twice); err == nil || !strings.Contains(err.Error(), "out of turn") {
		t.Errorf("a repeated mark gives %v", err)
	}
}
