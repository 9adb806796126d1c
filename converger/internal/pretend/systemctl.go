package pretend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/system"
	"agentd/converger/internal/systemd"
)

// systemctl takes `[--user --machine=USER@] VERB -- UNIT` and daemon-reload, which has nothing to do.
func systemctl(m *Machine, p system.Process) command.Result {
	u, args := units{machine: m, host: host.New(m)}, p.Args[1:]
	if len(args) > 2 && args[0] == "--user" && strings.HasPrefix(args[1], "--machine=") {
		u.user, args = strings.TrimSuffix(strings.TrimPrefix(args[1], "--machine="), "@"), args[2:]
	}
	var err error
	if len(args) == 3 && args[1] == "--" && systemd.HasSuffix(args[2]) {
		err = u.carryOut(strings.ReplaceAll(args[0], "-", "_"), args[2])
	} else if !slices.Equal(args, []string{"daemon-reload"}) {
		err = fmt.Errorf("the pretend systemctl does not model %q", args)
	}
	if err != nil {
		return command.Result{Status: 1, Stderr: err.Error() + "\n"}
	}
	return command.Result{}
}

func (u units) carryOut(action, name string) error {
	unit, err := u.Unit(context.Background(), name)
	if err != nil {
		return err
	}
	settings, err := u.settings(unit)
	if err != nil {
		return err
	}
	links := u.installLinks(unit.ID, settings)
	switch action {
	case initsys.Stop:
		return u.remove(u.invocation(unit.ID))
	case initsys.Disable:
		return u.remove(links...)
	case initsys.Mask:
		if found, err := u.machine.Lstat(u.link(unit.ID)); err == nil && found.Mode().Type() != fs.ModeSymlink {
			return fmt.Errorf("the file %s already exists", u.link(unit.ID))
		}
		return u.relink("/dev/null", u.link(unit.ID))
	case initsys.Unmask, initsys.Revert:
		return u.removeOverrides(action, unit)
	}
	if !unit.Found || unit.Masked || systemd.IsTemplate(unit.ID) {
		return fmt.Errorf("the unit %s is missing, masked or a template", unit.ID)
	}
	switch action {
	case initsys.Enable, initsys.Reenable, initsys.Preset: // without preset files, systemd enables every unit
		return u.relink(unit.File, links...)
	case initsys.Start, initsys.Restart, initsys.Reload, initsys.TryRestart, initsys.ReloadOrRestart, initsys.ReloadOrTryRestart:
		return u.startOrReload(action, unit, settings)
	}
	return fmt.Errorf("the pretend systemctl does not model %q", action)
}

func (u units) startOrReload(action string, unit initsys.Unit, settings unitSettings) error {
	canReload := unit.Running() && (u.machine.Assumes() || settings["ExecReload"] != nil || slices.Contains(settings["Type"], "notify-reload"))
	staysActive := !slices.Contains(settings["Type"], "oneshot") ||
		slices.ContainsFunc(settings["RemainAfterExit"], func(word string) bool { return slices.Contains([]string{"1", "yes", "true", "on"}, word) })
	switch {
	case action == initsys.Reload && !canReload:
		return fmt.Errorf("%s is not running, or has no ExecReload", unit.ID)
	case strings.HasPrefix(action, "reload") && canReload,
		action == initsys.Start && unit.Running(),
		strings.Contains(action, "try") && !unit.Running(),
		!staysActive:
		return nil
	}
	// The link's text differs for each start, as systemd's invocation ID does.
	return u.relink(strconv.FormatInt(u.machine.Now().UnixMicro(), 16), u.invocation(unit.ID))
}

// removeOverrides removes a mask. For Revert, it also removes drop-ins, and a file that hides the vendor's.
func (u units) removeOverrides(action string, unit initsys.Unit) error {
	own := u.link(unit.ID)
	var overrides []string
	if action == initsys.Revert {
		overrides = append(overrides, own+".d")
	}
	hasVendors := slices.ContainsFunc([]string{"/usr/lib", "/lib"}, func(root string) bool {
		_, err := u.machine.Stat(root + "/systemd/system/" + unit.ID)
		return err == nil
	})
	if unit.Masked || action == initsys.Revert && hasVendors {
		overrides = append(overrides, own)
	}
	return u.remove(overrides...)
}

func (u units) remove(names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, u.machine.RemoveAll(name))
	}
	return err
}

func (u units) relink(target string, links ...string) (err error) {
	for _, link := range links {
		err = errors.Join(err, u.remove(link), u.machine.MkdirAll(path.Dir(link), 0o755), u.machine.Symlink(target, link))
	}
	return err
}
