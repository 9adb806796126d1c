// Package systemd reads the state of units, and changes it through systemctl.
package systemd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

const yes = "yes"

// Manager is the system's service manager, or one user's.
type Manager struct {
	Host *host.Host
	// User is empty for the system's.
	User string
	// Timeout limits each change.
	Timeout time.Duration
}

type unitKey struct{ user, name string }

// memory is what a run knows of systemd.
type memory struct {
	bus bus
	// units holds while the host's count of commands is asOf.
	units map[unitKey]Unit
	asOf  int
	// assumed is what a dry run has pretended, and what is postponed.
	assumed map[unitKey]Assumption
}

// Assumption overrides what systemd says of a unit. Empty fields override nothing.
type Assumption struct{ Active, FileState string }

// Assume makes later reads find a change that has not been made.
func (m Manager) Assume(id string, change Assumption) {
	kept := host.Kept[memory](m.Host)
	if kept.assumed == nil {
		kept.assumed = map[unitKey]Assumption{}
	}
	was := m.assumption(id)
	if change.Active != "" {
		was.Active = change.Active
	}
	if change.FileState != "" {
		was.FileState = change.FileState
	}
	kept.assumed[unitKey{m.User, id}] = was
}

func (m Manager) assumption(id string) Assumption {
	return host.Kept[memory](m.Host).assumed[unitKey{m.User, id}]
}

// Booted reports whether systemd runs this host, by the test that sd_booted(3) documents.
func Booted(h *host.Host) (bool, error) { return h.Exists("/run/systemd/system") }

// Folder is where an administrator's units go.
func (m Manager) Folder() string {
	if m.User != "" {
		return "/etc/systemd/user"
	}
	return "/etc/systemd/system"
}

func (m Manager) systemctl(args ...string) (command.Command, error) {
	c := host.Tool(append([]string{"systemctl"}, args...)...)
	if c.Timeout = m.Timeout; m.User == "" {
		return c, nil
	}
	uid, err := m.Host.Users.ID(m.User)
	if err != nil {
		return c, err
	}
	runtime := fmt.Sprintf("/run/user/%d", uid)
	if running, err := m.Host.Exists(runtime + "/systemd/private"); err != nil {
		return c, err
	} else if !running {
		return c, host.Missing(fmt.Sprintf("%s has no service manager running; start one with `loginctl enable-linger %[1]s`", m.User))
	}
	c.Args = append([]string{"systemctl", "--user"}, args...)
	c.User, c.Env = m.User, map[string]string{"XDG_RUNTIME_DIR": runtime, "DBUS_SESSION_BUS_ADDRESS": "unix:path=" + runtime + "/bus"}
	return c, nil
}

// Do runs systemctl to change something.
func (m Manager) Do(ctx context.Context, args ...string) error {
	c, err := m.systemctl(args...)
	if err != nil {
		return err
	}
	return m.Host.Do(ctx, c)
}

// Reload has systemd read its unit files again.
func (m Manager) Reload(ctx context.Context) error { return m.Do(ctx, "daemon-reload") }

// Queue asks for a job that will end this process, and does not wait for it.
func (m Manager) Queue(ctx context.Context, verb, id string) error {
	// A restart would cancel a stop that is under way, and adds nothing to a restart.
	if unit, err := m.read(ctx, id); err == nil && unit.Active == Deactivating && verb != "stop" {
		return nil
	}
	c, err := m.systemctl("--no-block", verb, "--", id)
	if err != nil {
		return err
	}
	return RunFatal(ctx, m.Host, c)
}

// RunFatal runs a tool whose success may bring a SIGTERM down on the tool itself.
func RunFatal(ctx context.Context, h *host.Host, c command.Command) error {
	const terminated = 128 + 15
	result, err := h.Run(ctx, host.AsTool(c))
	if err != nil || result.Status == terminated {
		return err
	}
	return host.Succeeded(c, result)
}

// WithJournal adds a unit's last journal lines to a failure.
func (m Manager) WithJournal(ctx context.Context, id string, failure error) error {
	if ctx.Err() != nil {
		return failure
	}
	told := &command.Error{Reason: failure.Error()}
	if failed, ok := errors.AsType[*command.Error](failure); ok {
		told.Output = failed.Output
	}
	c := host.Tool("journalctl", "--no-pager", "--quiet", "--boot", "--lines=15", "--unit="+id)
	if m.User != "" {
		c.Args[len(c.Args)-1], c.User = "--user-unit="+id, m.User
	}
	// Without this the last words may still be on their way to the journal.
	_, _ = m.Host.Ask(ctx, command.Command{Args: []string{"journalctl", "--sync"}, Timeout: 5 * time.Second})
	if lines, err := m.Host.Query(ctx, c); err == nil && lines != "" {
		told.Output = strings.TrimSpace(told.Output + "\nthe journal of " + id + " ends:\n" + lines)
	}
	return told
}
