package systemd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"agentd/converger/internal/host"
)

// The states that matter here, in systemd's words.
const (
	Active         = "active"
	Inactive       = "inactive"
	Deactivating   = "deactivating"
	Failed         = "failed"
	Enabled        = "enabled"
	EnabledRuntime = "enabled-runtime"
	Disabled       = "disabled"
	Static         = "static"
	Masked         = "masked"
	MaskedRuntime  = "masked-runtime"
	NotFound       = "not-found"
)

// Unit is what systemd says of a unit.
type Unit struct {
	// ID is its own name, also when it was asked for by an alias.
	ID     string
	Active string
	// Found is also true of a unit whose file systemd has yet to read.
	Found, Masked bool
	// Stale means that its files have changed since systemd read them.
	Stale bool

	fragment, dropIns string
}

// Running is true of a unit that is up, also while it reloads.
func (u Unit) Running() bool {
	return u.Active == Active || u.Active == "reloading" || u.Active == "refreshing"
}

// Stopped is false of a unit that is on its way up or down.
func (u Unit) Stopped() bool { return u.Active == Inactive || u.Active == Failed }

var unitProperties = []string{"Id", "LoadState", "ActiveState", "NeedDaemonReload", "FragmentPath", "DropInPaths"}

// Unit reads a unit's state, allowing for what is assumed.
func (m Manager) Unit(ctx context.Context, name string) (Unit, error) {
	kept, key := host.Kept[memory](m.Host), unitKey{m.User, name}
	if kept.units == nil || kept.asOf != m.Host.Commands() {
		kept.units, kept.asOf = map[unitKey]Unit{}, m.Host.Commands()
	}
	unit, known := kept.units[key]
	if !known {
		var err error
		if unit, err = m.read(ctx, name); err != nil {
			return unit, err
		}
		kept.units[key] = unit
	}
	assumed := m.assumption(unit.ID)
	unit.Active = cmp.Or(assumed.Active, unit.Active)
	if assumed.FileState != "" {
		unit.Masked = assumed.FileState == Masked
	}
	return unit, m.compareFiles(&unit)
}

func (m Manager) read(ctx context.Context, name string) (unit Unit, err error) {
	if IsTemplate(name) {
		// systemd never loads a template, only its instances.
		return Unit{ID: name, Active: Inactive}, nil
	}
	var found map[string]string
	if m.User == "" {
		found, _ = host.Kept[memory](m.Host).bus.properties(ctx, name, unitProperties)
	}
	if found == nil {
		if found, err = m.show(ctx, name, unitProperties...); err != nil {
			return unit, err
		}
	}
	return Unit{
		ID: found["Id"], Active: found["ActiveState"], Found: found["LoadState"] != NotFound, Masked: found["LoadState"] == Masked,
		Stale: found["NeedDaemonReload"] == yes, fragment: found["FragmentPath"], dropIns: found["DropInPaths"],
	}, nil
}

func (m Manager) show(ctx context.Context, name string, properties ...string) (map[string]string, error) {
	c, err := m.systemctl("show", "--property="+strings.Join(properties, ","), "--", name)
	if err != nil {
		return nil, err
	}
	text, err := m.Host.Query(ctx, c)
	if err != nil {
		return nil, err
	}
	found := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		found[key] = value
	}
	if found["ActiveState"] == "" {
		return nil, fmt.Errorf("systemctl show gave no state for %s, but %q", name, text)
	}
	return found, nil
}

// compareFiles notices what NeedDaemonReload does not: a new file, and a unit's first drop-in.
func (m Manager) compareFiles(unit *Unit) error {
	if !unit.Found {
		file, err := m.findFile(unit.ID)
		if unit.Found = file != ""; !unit.Found && err == nil {
			unit.Found, err = m.hasScript(unit.ID)
		}
		unit.Stale = unit.Found && !IsTemplate(unit.ID)
		return err
	}
	if unit.Masked {
		return nil
	}
	// A pretended file is no reason to reload, so this looks at the real ones.
	for _, name := range fileNames(unit.ID) {
		own := m.Folder() + "/" + name
		if info, err := os.Lstat(own); err == nil && info.Mode().IsRegular() && isVendors(unit.fragment) && path.Base(unit.fragment) == name {
			unit.Stale = true
		}
		dropIns, _ := os.ReadDir(own + ".d") // most units have none
		for _, file := range dropIns {
			if name := file.Name(); path.Ext(name) == ".conf" && name[0] != '.' && !strings.Contains(unit.dropIns, "/"+name) {
				unit.Stale = true
			}
		}
	}
	if strings.HasPrefix(unit.fragment, m.Folder()+"/") {
		if exists, err := m.Host.Exists(unit.fragment); !exists {
			file, err2 := m.findFile(unit.ID)
			unit.Found = file != ""
			return cmp.Or(err, err2)
		}
	}
	return nil
}

func isVendors(file string) bool {
	return strings.HasPrefix(file, "/usr/") || strings.HasPrefix(file, "/lib/")
}

// findFile returns the file that defines a unit, which a dry run may have pretended, or "".
func (m Manager) findFile(id string) (string, error) {
	for _, name := range fileNames(id) {
		for _, root := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
			file := path.Join(root, "systemd", path.Base(m.Folder()), name)
			if exists, err := m.Host.Exists(file); exists || err != nil {
				return file, err
			}
		}
	}
	return "", nil
}

// hasScript reports whether a reload would make the unit from a SysV script, which a dry run may have pretended.
func (m Manager) hasScript(id string) (bool, error) {
	name, isService := strings.CutSuffix(id, ".service")
	if !isService || m.User != "" {
		return false, nil
	}
	if generates, err := m.Host.Exists("/lib/systemd/system-generators/systemd-sysv-generator"); !generates {
		return false, err
	}
	entry, err := m.Host.Inspect("/etc/init.d/" + name)
	if err == nil && entry.Kind == host.Symlink {
		info, dangling := os.Stat(entry.Path)
		return dangling == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0, nil
	}
	return entry.Kind == host.File && entry.Mode&0o100 != 0, err
}

// Refresh reloads systemd if a unit's files have changed.
func (m Manager) Refresh(ctx context.Context, name string) error {
	delete(host.Kept[memory](m.Host).units, unitKey{m.User, name})
	unit, err := m.Unit(ctx, name)
	if err != nil || !unit.Stale {
		return err
	}
	return m.Reload(ctx)
}

// CheckStarted fails unless a unit that was just started is up, or has run to its end as it should.
func (m Manager) CheckStarted(ctx context.Context, id string) error {
	ask := func() (map[string]string, error) {
		return m.show(ctx, id, "ActiveState", "SubState", "Type", "Result", "ConditionResult")
	}
	found, err := ask()
	if err == nil && slices.Contains([]string{"simple", "exec", "idle"}, found["Type"]) {
		// These count as started before their program has read its configuration.
		time.Sleep(100 * time.Millisecond)
		found, err = ask()
	}
	switch state := found["ActiveState"]; {
	case err != nil || Unit{Active: state}.Running():
		return err
	case state == Inactive && found["Type"] == "oneshot" && found["Result"] == "success":
		return nil
	case state == Inactive && found["ConditionResult"] == "no":
		return fmt.Errorf("%s is not running after its start: it ended at once, or a Condition of its unit is not met", id)
	default:
		return fmt.Errorf("%s did not stay up: it is %s (%s)", id, state, found["SubState"])
	}
}
