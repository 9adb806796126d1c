package pretend

import (
	"cmp"
	"context"
	"path"

	"agentd/converger/internal/initsys"
	"agentd/converger/internal/systemd"
)

// assumingUnits is the init system of a machine that takes any unit to exist.
type assumingUnits struct{ units }

// assumedUnit is the text of a unit that has no file.
const assumedUnit = "ExecStart=/bin/true\nExecReload=/bin/true\nWantedBy=multi-user.target\n"

func (u units) assumedFile(id string) string {
	return "/usr/lib/systemd/" + path.Base(systemd.Folder(u.user)) + "/" + id
}

// AssumeFor implements initsys.Assumer.
func (u assumingUnits) AssumeFor(name, action string) error {
	unit, err := u.Unit(context.Background(), name)
	if err != nil {
		return err
	}
	// prepare sets the links that hold one state of the unit, unless an earlier action has decided it.
	prepare := func(links []string, present, decides bool) error {
		settled := u.machine.assumes.settledUnits
		if len(links) == 0 || settled[links[0]] {
			return nil
		}
		if settled[links[0]] = decides; present {
			return u.relink(unit.File, links...)
		}
		return u.remove(links...)
	}
	switch running := []string{u.invocation(unit.ID)}; action {
	case initsys.Start, initsys.Restart, initsys.Stop:
		return prepare(running, action == initsys.Stop, true)
	case initsys.Reload, initsys.TryRestart, initsys.ReloadOrRestart, initsys.ReloadOrTryRestart:
		return prepare(running, !unit.Masked, false)
	case initsys.Enable, initsys.Disable:
		settings, err := u.settings(unit)
		return cmp.Or(err, prepare(u.installLinks(unit.ID, settings), action == initsys.Disable, true))
	}
	return nil
}

// AssumeRunning implements initsys.Assumer.
func (u assumingUnits) AssumeRunning(name string, running bool) error {
	if running {
		return u.relink("assumed", u.invocation(name))
	}
	return u.remove(u.invocation(name))
}

// Verify accepts any unit, as every check does on such a machine.
func (assumingUnits) Verify(context.Context, string, string, string) ([]string, error) {
	return nil, nil
}
