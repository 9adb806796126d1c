package cli

import (
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"agentd/agent/daemon"
)

const crashVariable = "CLI_TEST_CRASH"

func recurse() int { return recurse() + 1 } //nolint:staticcheck // the overflow is the point

// TestCrashNeverExits2 is also the program that crashes, in a process of its own.
func TestCrashNeverExits2(t *testing.T) {
	crashes := map[string]func(){
		"panic":     func() { panic("oops") },
		"goroutine": func() { go func() { panic("oops") }(); select {} },
		"overflow":  func() { debug.SetMaxStack(1 << 20); os.Exit(recurse()) },
	}
	if crash := crashes[os.Getenv(crashVariable)]; crash != nil {
		runProgram(func() *cobra.Command { crash(); return nil })
	}
	for name := range crashes {
		program := exec.Command("sh", "-c", `ulimit -c 0; exec "$0" -test.run=^TestCrashNeverExits2$`, os.Args[0])
		program.Env = append(os.Environ(), crashVariable+"="+name)
		output, _ := program.CombinedOutput()
		if code := program.ProcessState.ExitCode(); code != exitFailed && code != -1 || !strings.Contains(string(output), "goroutine ") {
			t.Errorf("%s: exit code %d, after:\n%s", name, code, output)
		}
	}
}

func TestTriggeredRunThatMetTheLockExitsBusy(t *testing.T) {
	const text = "another run holds the lock"
	err := showOutcome(&daemon.Outcome{Busy: true, Error: text}, t.TempDir(), false)
	if exitCode(err) != exitBusy || err.Error() != text {
		t.Errorf("exit code %d, with %v", exitCode(err), err)
	}
}
