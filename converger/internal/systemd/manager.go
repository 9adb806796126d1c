// Package systemd is the initsys.Manager for hosts that systemd runs.
//
// Every change goes through systemctl, and is checked afterwards, because systemctl can succeed without
// the effect that was asked for. Reading must be quick, since most runs change nothing, so it asks
// systemd's own socket where it can, and keeps the answers until the next command runs.
package systemd

import (
	"context"
	"fmt"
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

// Booted reports whether systemd runs this host, by the test that sd_booted(3) documents.
func Booted(h *host.Host) (bool, error) { return h.Exists("/run/systemd/system") }

// Booted implements initsys.Manager.
func (m Manager) Booted() (bool, error) { return Booted(m.Host) }

// Folder is where an administrator puts the units of the system or, if user is not empty, of users.
func Folder(user string) string {
	if user != "" {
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

// change runs systemctl to change something.
func (m Manager) change(ctx context.Context, args ...string) error {
	c, err := m.systemctl(args...)
	if err != nil {
		return err
	}
	return m.Host.Do(ctx, c)
}

// Reload implements initsys.Manager.
func (m Manager) Reload(ctx context.Context) error { return m.change(ctx, "daemon-reload") }

// changeUnit first has systemd read the unit's files, if they have changed.
func (m Manager) changeUnit(ctx context.Context, id string, args ...string) error {
	if err := m.Refresh(ctx, id); err != nil {
		return err
	}
	return m.change(ctx, append(args, "--", id)...)
}

// RunFatal runs a tool whose success may bring a SIGTERM down on the tool itself.
func RunFatal(ctx context.Context, h *host.Host, c command.Command) error {
	const terminated = 128 + 15
	result, err := h.Run(ctx, h.AsTool(c))
	if err != nil || result.Status == terminated {
		return err
	}
	return host.Succeeded(c, result)
}
