package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// timeout(1) and sudo deliver one request twice: to the process and to its group.
const duplicateSignalWindow = 250 * time.Millisecond

// watchSignals ends stop at the first request to stop, and abort at the second. It also keeps a
// closed pipe from killing the process.
func watchSignals() (stop, abort context.Context) {
	if signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		return stopOn(syscall.SIGINT, syscall.SIGTERM)
	}
	return stopOn(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}

// watchDaemonSignals is watchSignals for the daemon and its runs, which SIGHUP and SIGUSR1 do not stop.
func watchDaemonSignals() (stop, abort context.Context, others <-chan os.Signal) {
	requests := make(chan os.Signal, 8)
	signal.Notify(requests, syscall.SIGHUP, syscall.SIGUSR1)
	stop, abort = stopOn(syscall.SIGINT, syscall.SIGTERM)
	return stop, abort, requests
}

func stopOn(signals ...os.Signal) (stop, abort context.Context) {
	// Caught, not ignored, since commands would inherit the ignoring.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	requests := make(chan os.Signal, 2)
	signal.Notify(requests, signals...)
	stop, cancelStop := context.WithCancelCause(context.Background())
	abort, cancelAbort := context.WithCancel(context.Background())
	go func() {
		defer cancelAbort()
		cancelStop(fmt.Errorf("received %s", unix.SignalName((<-requests).(syscall.Signal))))
		for first := time.Now(); ; {
			if <-requests; time.Since(first) > duplicateSignalWindow {
				return
			}
		}
	}()
	return stop, abort
}

const errAborted = failure("stopped at once by a second signal; a command that the run started may still be going")
