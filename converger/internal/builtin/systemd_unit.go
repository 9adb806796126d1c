package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

var systemdUnitType = resource.Define[systemdUnit](resource.Type{
	Name:        "systemd_unit",
	Description: "A systemd unit of any kind: its file or a drop-in, and its state. As in Chef, it does nothing unless it is given an action or is notified.",
	Example: `systemd_unit("backup.timer", {
  content: {Timer: {OnCalendar: "daily"}, Install: {WantedBy: "timers.target"}},
  action: ["create", "enable", "start"],
})`,
	Actions: slices.Concat(unitActions, []resource.Action{
		{Name: actionCreate, Description: "Write the unit's file, or the drop-in. A running service keeps its old settings until it restarts, so notify restart."},
		{Name: actionDelete, Description: "Delete the unit's file, or the drop-in. Stop and disable the unit first."},
		{Name: initsys.TryRestart, Description: "Restart it, if it is running.", Imperative: true},
		{Name: initsys.ReloadOrRestart, Description: "Reload it if it can be, and otherwise restart or start it.", Imperative: true},
		{Name: initsys.ReloadOrTryRestart, Description: "As reload_or_restart, if it is running.", Imperative: true},
		{Name: initsys.Reenable, Description: "Make its links anew from its [Install] section.", Imperative: true},
		{Name: initsys.Preset, Description: "Enable or disable it as the host's preset files say.", Imperative: true},
		{Name: initsys.Revert, Description: "Go back to the vendor's unit, deleting drop-ins and overriding files.", Imperative: true},
	}),
})

type systemdUnit struct {
	Name           nonEmpty  `prop:"unit_name,name" doc:"The unit, with its suffix. Its file is in /etc/systemd/system."`
	Content        *unitText `prop:"content" doc:"The file's text, or a map of sections, each a map of settings. A list repeats its setting, and null leaves it out."`
	AsWritten      bool      `prop:"as_written" default:"false" doc:"Write a map as Chef does: in the recipe's order instead of sorted, and with null as an empty setting."`
	DropIn         nonEmpty  `prop:"drop_in" doc:"Manage the drop-in UNIT.d/NAME.conf instead of the unit's own file. Of several drop-ins, the one whose name sorts last wins."`
	User           account   `prop:"user" doc:"Control this user's own service manager. The file is then in /etc/systemd/user."`
	TriggersReload bool      `prop:"triggers_reload" default:"true" doc:"Run daemon-reload as soon as the file changes. That neither reloads nor restarts the service. With false, it waits until an action on the unit needs it."`
	Verify         bool      `prop:"verify" default:"true" doc:"Check new content with systemd-analyze verify before it takes effect."`
	health
}

func (u *systemdUnit) Validate() error {
	switch {
	case !systemd.HasSuffix(string(u.Name)):
		return fmt.Errorf("the unit's name needs a suffix, as in %q", u.Name+".service")
	case strings.HasPrefix(string(u.DropIn), ".") || strings.ContainsAny(string(u.DropIn), "/ \t\r\n\\\"'"):
		return fmt.Errorf(`drop_in must be a plain file name such as "10-limits", not %q`, u.DropIn)
	}
	return systemd.CheckName(string(u.Name))
}

// fileName is relative to the manager's folder.
func (u *systemdUnit) fileName() string {
	if u.DropIn == "" {
		return string(u.Name)
	}
	return string(u.Name) + ".d/" + strings.TrimSuffix(string(u.DropIn), ".conf") + ".conf"
}

func (u *systemdUnit) text() string {
	if u.AsWritten {
		return u.Content.asWritten
	}
	return u.Content.sorted
}

func (u *systemdUnit) folder() string { return systemd.Folder(string(u.User)) }

// verify judges the unit as it would be with text in this resource's file.
func (u *systemdUnit) verify(ctx *resource.Context, text string) (warnings []string, err error) {
	return initSystem(ctx.Host, u.User, 0).Verify(ctx, string(u.Name), u.fileName(), text)
}

func (u *systemdUnit) file(ctx *resource.Context, action string) (*file, error) {
	if u.Content == nil && action == actionCreate {
		return nil, errors.New("the action create needs content")
	}
	f := systemFile(u.folder()+"/"+u.fileName(), "")
	if f.Content = nil; u.Content != nil {
		f.Content = new(u.text())
	}
	if u.Verify {
		f.Verify = verifiers{{function: unitVerifier{u, ctx}}}
	}
	return f, nil
}

func (u *systemdUnit) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action != actionCreate && action != actionDelete {
		return unitWants(string(u.Name), u.User, action), nil
	}
	f, err := u.file(ctx, action)
	if err != nil {
		return nil, err
	}
	return systemFileWants(ctx, f, action)
}

func (u *systemdUnit) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	units := unitsOf(ctx, u.User, 0)
	if action != actionCreate && action != actionDelete {
		if err := units.needBooted("use service, with commands of its own"); err != nil {
			return nil, err
		}
		return units.plan(string(u.Name), action)
	}
	steps, err := u.planFile(ctx, action)
	if err == nil && action == actionCreate {
		u.warnOfRivals(ctx, len(steps) > 0)
	}
	if err != nil || !u.TriggersReload {
		return steps, err
	}
	if err := units.needBooted("to manage only the file, set triggers_reload: false"); err != nil {
		return nil, err
	}
	// Reading also shows, before the file is written, that there is a manager to reload.
	unit, err := units.read(string(u.Name))
	if len(steps) > 0 || unit.Stale {
		steps = append(steps, resource.Step{Apply: func() error { return units.manager.Reload(ctx) }})
	}
	return steps, err
}

// Loader is a Planner that has another program load its file, which must hear if a transaction takes the file back.
type Loader interface {
	LoadAgain(ctx *resource.Context) error
}

// LoadAgain implements Loader.
func (u *systemdUnit) LoadAgain(ctx *resource.Context) error {
	if !u.TriggersReload {
		return nil
	}
	return unitsOf(ctx, u.User, 0).manager.Reload(ctx)
}

func (u *systemdUnit) planFile(ctx *resource.Context, action string) ([]resource.Step, error) {
	f, err := u.file(ctx, action)
	if err != nil {
		return nil, err
	}
	entry, err := ctx.Host.Inspect(string(f.Path))
	switch {
	case err != nil:
		return nil, err
	case entry.Kind != host.Symlink:
	case action == actionCreate:
		return nil, fmt.Errorf("%s is a link to %s, so the unit is masked, linked or an alias; unmask or disable it first", entry.Path, entry.Target)
	case entry.Target == "/dev/null":
		// A mask is not the unit's file.
		return nil, nil
	}
	if u.DropIn != "" {
		return planWithFolder(ctx, f, action)
	}
	return f.Plan(ctx, action)
}

type unitVerifier struct {
	unit *systemdUnit
	ctx  *resource.Context
}

func (v unitVerifier) Call(...any) (any, error) {
	warnings, err := v.unit.verify(v.ctx, v.unit.text())
	if v.isOldFault(err) {
		return true, nil
	}
	for _, line := range warnings {
		v.ctx.Log(event.Warn, line)
	}
	return true, err
}
