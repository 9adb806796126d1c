package systemd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"agentd/converger/internal/host"
)

// FileState is the answer of systemctl is-enabled, or NotFound.
func (m Manager) FileState(ctx context.Context, unit Unit) (string, error) {
	if assumed := m.assumption(unit.ID).FileState; assumed != "" {
		return assumed, nil
	} else if !unit.Found {
		return NotFound, nil
	}
	if m.User == "" {
		if m.plainlyEnabled(unit) {
			return Enabled, nil
		}
		// Only systemctl knows whether the SysV script behind a generated unit is enabled.
		if state, ok := host.Kept[memory](m.Host).bus.fileState(ctx, unit.ID); ok && state != "generated" {
			return m.allowForPretended(unit, state)
		}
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
	return m.allowForPretended(unit, cmp.Or(state, NotFound))
}

// plainlyEnabled spots the usual case, for which systemd would search every folder of units.
func (m Manager) plainlyEnabled(unit Unit) bool {
	if unit.Masked || unit.Stale || !isVendors(unit.fragment) && path.Dir(unit.fragment) != m.Folder() {
		return false
	}
	if _, err := os.Readlink(m.Folder() + "/" + unit.ID); err == nil {
		return false
	}
	return slices.ContainsFunc([]string{"multi-user", "timers", "sockets"}, func(target string) bool {
		_, err := os.Readlink(m.Folder() + "/" + target + ".target.wants/" + unit.ID)
		return err == nil
	})
}

// allowForPretended judges by its text a file that only a dry run has written.
func (m Manager) allowForPretended(unit Unit, state string) (string, error) {
	if state != NotFound && state != Static {
		return state, nil
	}
	file, err := m.findFile(unit.ID)
	if file == "" && err == nil && state == NotFound {
		var scripted bool
		if scripted, err = m.hasScript(unit.ID); scripted {
			return Disabled, nil
		}
	}
	if file == "" || err != nil {
		return state, err
	}
	entry, err := m.Host.Inspect(file)
	if err != nil || entry.Kind != host.File {
		return state, err
	}
	if info, err := os.Stat(file); err == nil && info.ModTime().Equal(entry.Modified) {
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
			return Disabled, err
		}
	}
	return Static, err
}

// KeepingProcess calls relink, which changes a unit's links, and fails if systemd then takes the unit for
// stopped while its process lives on. systemd can do that when a running unit gains an alias that another
// unit names. A start would then run a second copy of the program.
func (m Manager) KeepingProcess(ctx context.Context, unit Unit, relink func() error) error {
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
	if _, gone := os.Stat("/proc/" + pid); err != nil || gone != nil || !after.Stopped() {
		return err
	}
	return fmt.Errorf("systemd lost track of %s when its links changed, which an Alias= can cause; its process %s still runs, so end that and start the unit again", unit.ID, pid)
}
