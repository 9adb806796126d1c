package systemd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
)

// loadedUnit is what systemd itself says of a unit.
type loadedUnit struct {
	initsys.Unit
	dropIns string
}

type unitKey struct{ user, name string }

var unitProperties = []string{"Id", "LoadState", "ActiveState", "NeedDaemonReload", "FragmentPath", "DropInPaths"}

// Unit implements initsys.Manager.
func (m Manager) Unit(ctx context.Context, name string) (initsys.Unit, error) {
	units, key := host.Answers[unitKey, loadedUnit](m.Host), unitKey{m.User, name}
	unit, known := units[key]
	if !known {
		var err error
		if unit, err = m.read(ctx, name); err != nil {
			return unit.Unit, err
		}
		units[key] = unit
	}
	err := m.compareFiles(&unit)
	return unit.Unit, err
}

func (m Manager) read(ctx context.Context, name string) (unit loadedUnit, err error) {
	if IsTemplate(name) {
		// systemd never loads a template, only its instances.
		return loadedUnit{Unit: initsys.Unit{ID: name, Active: initsys.Inactive}}, nil
	}
	found, answered := m.bus().properties(ctx, name, unitProperties)
	if !answered {
		if found, err = m.show(ctx, name, unitProperties...); err != nil {
			return unit, err
		}
	}
	return loadedUnit{dropIns: found["DropInPaths"], Unit: initsys.Unit{
		ID: found["Id"], Active: found["ActiveState"], File: found["FragmentPath"],
		Found: found["LoadState"] != initsys.NotFound, Masked: found["LoadState"] == initsys.Masked, Stale: found["NeedDaemonReload"] == yes,
	}}, nil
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
func (m Manager) compareFiles(unit *loadedUnit) error {
	if !unit.Found {
		file, err := m.FindFile(unit.ID)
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
		own := Folder(m.User) + "/" + name
		if info, err := m.Host.System.Lstat(own); err == nil && info.Mode().IsRegular() && isVendors(unit.File) && path.Base(unit.File) == name {
			unit.Stale = true
		}
		dropIns, _ := m.Host.System.ReadDir(own + ".d") // most units have none
		for _, file := range dropIns {
			if name := file.Name(); path.Ext(name) == ".conf" && name[0] != '.' && !strings.Contains(unit.dropIns, "/"+name) {
				unit.Stale = true
			}
		}
	}
	if strings.HasPrefix(unit.File, Folder(m.User)+"/") {
		if exists, err := m.Host.Exists(unit.File); !exists {
			file, err2 := m.FindFile(unit.ID)
			unit.Found = file != ""
			return cmp.Or(err, err2)
		}
	}
	return nil
}

func isVendors(file string) bool {
	return strings.HasPrefix(file, "/usr/") || strings.HasPrefix(file, "/lib/")
}

// FindFile returns the file that defines a unit, which a dry run may have pretended, or "".
func (m Manager) FindFile(id string) (string, error) {
	for _, name := range fileNames(id) {
		for _, root := range []string{"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"} {
			file := path.Join(root, "systemd", path.Base(Folder(m.User)), name)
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
		info, dangling := m.Host.System.Stat(entry.Path)
		return dangling == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0, nil
	}
	return entry.Kind == host.File && entry.Mode&0o100 != 0, err
}

// Refresh implements initsys.Manager.
func (m Manager) Refresh(ctx context.Context, name string) error {
	delete(host.Answers[unitKey, loadedUnit](m.Host), unitKey{m.User, name})
	unit, err := m.Unit(ctx, name)
	if err != nil || !unit.Stale {
		return err
	}
	return m.Reload(ctx)
}
