package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"agentd/agent/daemon"
	"agentd/agent/remote"
	"agentd/cmd/internal/report"
	"agentd/state"
)

// The exit codes are public interface.
const (
	exitSuccess  = 0
	exitFailed   = 1
	exitChanged  = 2
	exitNotBegun = 3
	exitBusy     = 4
)

// failure is an error that came after the command began its work. Any other error means that no
// resource acted.
type failure string

func (f failure) Error() string { return string(f) }

// exitError carries the exit code of a run that was made elsewhere: on other hosts, or in the daemon.
type exitError struct {
	Code int
	Text string
}

func (e *exitError) Error() string { return e.Text }

// errChanged is success, for a caller who asked to know that something changed.
var errChanged = errors.New("")

func exitCode(err error) int {
	_, failed := errors.AsType[failure](err)
	_, busy := errors.AsType[*state.BusyError](err)
	relayed, isRelayed := errors.AsType[*exitError](err)
	switch {
	case isRelayed:
		return relayed.Code
	case err == nil:
		return exitSuccess
	case failed:
		return exitFailed
	case busy:
		return exitBusy
	case errors.Is(err, errChanged):
		return exitChanged
	}
	return exitNotBegun
}

func exit(err error) {
	if err != nil && err.Error() != "" {
		fmt.Fprintln(os.Stderr, report.Printable(err.Error()))
	}
	os.Exit(exitCode(err))
}

func runProgram(root func() *cobra.Command) {
	// Go ends a crashed program with 2, which here would mean success. A crash that cannot be
	// recovered, in the runtime or another goroutine, now ends in SIGABRT.
	debug.SetTraceback("crash")
	defer func() {
		exit(failure(fmt.Sprintf("the agent crashed, which is a bug in it; please report this: %v\n\n%s", recover(), debug.Stack())))
	}()
	if len(os.Args) == 2 && os.Args[1] == daemon.ChildCommand {
		// A service manager may signal both the daemon and this child, so only the daemon counts signals.
		paceHeap()
		stop, _, _ := watchDaemonSignals()
		exit(daemon.Child(stop, os.Stdin, os.Stdout))
	}
	if len(os.Args) == 3 && os.Args[1] == remote.Command {
		exit(serveSession(os.Args[2]))
	}
	exit(execute(root()))
}
