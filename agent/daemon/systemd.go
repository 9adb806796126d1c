package daemon

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	sd "github.com/coreos/go-systemd/v22/daemon"
)

// notifier tells systemd how the daemon is, and does nothing without it.
type notifier struct {
	line  string
	ended bool
}

func underSystemd() bool { return os.Getenv("NOTIFY_SOCKET") != "" }

// notify ignores a failure, since systemd then acts on its own timeouts.
func notify(state string) { _, _ = sd.SdNotify(false, state) }

func (m *notifier) alive() { notify(sd.SdNotifyWatchdog) }

func (m *notifier) ready() {
	if !m.ended {
		notify(sd.SdNotifyReady)
	}
}

func (m *notifier) reloading() {
	if !m.ended {
		notify(sd.SdNotifyReloading + "\n" + sd.SdNotifyMonotonicUsec())
	}
}

func (m *notifier) stopping() {
	if !m.ended {
		m.ended = true
		notify(sd.SdNotifyStopping)
	}
}

func (m *notifier) status(line string) {
	if line != m.line {
		m.line = line
		notify("STATUS=" + escapeControls(line))
	}
}

// extendStop keeps systemd from killing a daemon that is stopping, for at least this long.
func extendStop(by time.Duration) { notify(fmt.Sprintf("EXTEND_TIMEOUT_USEC=%d", by.Microseconds())) }

// pings is nil without a watchdog.
func (m *notifier) pings() <-chan time.Time {
	limit, _ := sd.SdWatchdogEnabled(false)
	return time.Tick(limit / 3)
}

// childEnvironment leaves out what systemd meant for the daemon alone.
func childEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains([]string{"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "JOURNAL_STREAM"}, name)
	})
}
