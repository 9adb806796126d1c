package systemd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
)

// FileState implements initsys.Manager.
func (m Manager) FileState(ctx context.Context, unit initsys.Unit) (string, error) {
	if !unit.Found {
		return initsys.NotFound, nil
	} else if m.User == "" && m.plainlyEnabled(unit) {
		return initsys.Enabled, nil
	}
	// Only systemctl knows whether the SysV script behind a generated unit is enabled.
	if state, ok := m.bus().fileState(ctx, unit.ID); ok && state != "generated" {
		return m.allowForPretended(unit, state)
	}
	c, err := m.systemctl("is-enabled", "--", unit.ID)
	if err != nil {
		return "", err
	}
	result, err := m.Host.Ask(ctx, c)
	if err != nil {
		return "", err
	}
	state := strings.TrimSpace(result.Stdout)
	if state == "" && !strings.Contains(result.Stderr, "No such file or directory") {
		return "", cmp.Or(host.Succeeded(c, result), fmt.Errorf("systemctl is-enabled said nothing of %s", unit.ID))
	}
	return m.allowForPretended(unit, cmp.Or(state, initsys.NotFound))
}

// plainlyEnabled spots the usual case, for which systemd would search every folder of units.
func (m Manager) plainlyEnabled(unit initsys.Unit) bool {
	if unit.Masked || unit.Stale || !isVendors(unit.File) && path.Dir(unit.File) != Folder(m.User) {
		return false
	}
	if _, err := m.Host.System.Readlink(Folder(m.User) + "/" + unit.ID); err == nil {
		return false
	}
	return slices.ContainsFunc([]string{"multi-user", "timers", "sockets"}, func(target string) bool {
		_, err := m.Host.System.Readlink(Folder(m.User) + "/" + target + ".target.wants/" + unit.ID)
		return err == nil
	})
}

// allowForPretended judges by its text a file that only a dry run has written.
func (m Manager) allowForPretended(unit initsys.Unit, state string) (string, error) {
	if state != initsys.NotFound && state != initsys.Static {
		return state, nil
	}
	file, err := m.FindFile(unit.ID)
	if file == "" && err == nil && state == initsys.NotFound {
		var scripted bool
		if scripted, err = m.hasScript(unit.ID); scripted {
			return initsys.Disabled, nil
		}
	}
	if file == "" || err != nil {
		return state, err
	}
	entry, err := m.Host.Inspect(file)
	if err != nil || entry.Kind != host.File {
		return state, err
	}
	if info, err := m.Host.System.Stat(file); err == nil && info.ModTime().Equal(entry.Modified) {
		return state, nil
	}
	const largest = 1 << 20
	content, err := m.Host.Read(entry, largest)
	if err != nil {
		return "", err
	}
	text, _, err := content.Load(largest)
	for line := range strings.Lines(text) {
		key, _, _ := strings.Cut(line, "=")
		if slices.Contains([]string{"WantedBy", "RequiredBy", "UpheldBy", "Alias"}, strings.TrimSpace(key)) {
			return initsys.Disabled, err
		}
	}
	return initsys.Static, err
}

// Configure implements initsys.Manager.
func (m Manager) Configure(ctx context.Context, action string, unit initsys.Unit) error {
	attempts := [][]string{{action}}
	switch action {
	case initsys.Preset, initsys.Reenable, initsys.Revert:
		return m.changeUnit(ctx, unit.ID, action)
	case initsys.Disable, initsys.Unmask:
		// The links may be in /run, where systemctl looks only if it is told to.
		attempts = append(attempts, []string{action, "--runtime"})
	}
	var state string
	for _, args := range attempts {
		if err := m.keepingProcess(ctx, unit, func() error { return m.changeUnit(ctx, unit.ID, args...) }); err != nil {
			return err
		}
		changed, err := m.Unit(ctx, unit.ID)
		if err != nil {
			return err
		}
		if state, err = m.FileState(ctx, changed); err != nil || !initsys.ChangesFileState(action, state) {
			return err
		}
	}
	return fmt.Errorf("%s is %s after systemctl %s; check its [Install] section, and name an instance if it is a template", unit.ID, state, action)
}

// keepingProcess calls relink, which changes a unit's links, and fails if systemd then takes the unit for
// stopped while its process lives on. systemd can do that when a running unit gains an alias that another
// unit names. A start would then run a second copy of the program.
func (m Manager) keepingProcess(ctx context.Context, unit initsys.Unit, relink func() error) error {
	if !unit.Running() {
		return relink()
	}
	before, err := m.show(ctx, unit.ID, "ActiveState", "MainPID")
	if err != nil {
		return err
	}
	if err := relink(); err != nil {
		return err
	}
	pid := cmp.Or(before["MainPID"], "0")
	after, err := m.Unit(ctx, unit.ID)
	if _, gone := m.Host.System.Stat("/proc/" + pid); err != nil || gone != nil || !after.Stopped() {
		return err
	}
	return fmt.Errorf("systemd lost track of %s when its links changed, which an Alias= can cause; its process %s still runs, so end that and start the unit again", unit.ID, pid)
}
