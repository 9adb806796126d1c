package pretend

import (
	"context"
	"path"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/systemd"
)

// WithUnits makes the machine one that systemd has booted, with no units yet. A unit exists as soon as
// its file does. As under systemd, links say whether it is enabled, masked or running. No process runs.
func (m *Machine) WithUnits() *Machine {
	_ = m.MkdirAll("/run/systemd/system", 0o755) // if a file is in the way, the types say that systemd is not running
	m.Install("systemctl", systemctl)
	return m
}

// InitSystem implements initsys.Provider.
func (m *Machine) InitSystem(h *host.Host, user string) initsys.Manager {
	if m.Assumes() {
		return assumingUnits{units{m, h, user}}
	}
	return units{m, h, user}
}

// units reads the machine's files directly. It makes each change by a command, so that the host sees
// it as it sees any other, Ran lists it, and Answer can make it fail.
type units struct {
	machine *Machine
	host    *host.Host
	user    string
}

// own gives each user's manager a separate place for the links that the system's keeps at name.
func (u units) own(name string) string {
	if u.user == "" {
		return name
	}
	return "/var/lib/pretend/users/" + u.user + name
}

func (u units) link(name string) string             { return u.own("/etc/systemd/system/" + name) }
func (u units) invocation(id string) string         { return u.own("/run/systemd/units/invocation:" + id) }
func (u units) Booted() (bool, error)               { return systemd.Booted(u.host) }
func (units) RunsAgent(string) bool                 { return false }
func (units) Refresh(context.Context, string) error { return nil }

func (u units) isLink(name string) bool {
	_, err := u.machine.Readlink(name)
	return err == nil
}

func (u units) Unit(_ context.Context, name string) (unit initsys.Unit, err error) {
	unit = initsys.Unit{ID: name, Active: initsys.Inactive}
	target, _ := u.machine.Readlink(u.link(name)) // most units are no link
	if unit.Masked = target == "/dev/null"; target != "" && !unit.Masked {
		unit.ID = path.Base(target)
	}
	if u.isLink(u.invocation(unit.ID)) {
		unit.Active = initsys.Active
	}
	unit.File, err = systemd.Manager{Host: u.host, User: u.user}.FindFile(unit.ID)
	if unit.File == "" && u.machine.Assumes() {
		unit.File = u.assumedFile(unit.ID)
	}
	unit.Found = unit.Masked || unit.File != ""
	return unit, err
}

// unitSettings maps each key of a unit file to its words. The keys that matter here are each in one section only.
type unitSettings map[string][]string

func parseUnit(text string) unitSettings {
	settings := unitSettings{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		settings[key] = append(settings[key], strings.Fields(value)...)
	}
	return settings
}

// settings reads through the host, which also has the files of a dry run. It does not read drop-ins.
func (u units) settings(unit initsys.Unit) (unitSettings, error) {
	if unit.File == "" || unit.Masked {
		return nil, nil
	}
	if u.machine.Assumes() && !u.machine.hasPath(unit.File) {
		return parseUnit(assumedUnit), nil
	}
	file := unit.File
	if target, err := u.machine.EvalSymlinks(file); err == nil {
		file = target
	}
	entry, err := u.host.Inspect(file)
	if err != nil {
		return nil, err
	}
	content, err := u.host.Read(entry, largestFile)
	if err != nil {
		return nil, err
	}
	text, _, err := content.Load(largestFile)
	return parseUnit(text), err
}

// installLinks lists the links that enable a unit.
func (u units) installLinks(id string, settings unitSettings) (links []string) {
	for key, folder := range map[string]string{"WantedBy": ".wants/", "RequiredBy": ".requires/", "UpheldBy": ".upholds/"} {
		for _, other := range settings[key] {
			links = append(links, u.link(other+folder+id))
		}
	}
	for _, alias := range settings["Alias"] {
		links = append(links, u.link(alias))
	}
	slices.Sort(links)
	return links
}

func (u units) FileState(_ context.Context, unit initsys.Unit) (string, error) {
	settings, err := u.settings(unit)
	switch links := u.installLinks(unit.ID, settings); {
	case !unit.Found:
		return initsys.NotFound, err
	case unit.Masked:
		return initsys.Masked, err
	case links == nil:
		return initsys.Static, err
	case slices.ContainsFunc(links, u.isLink):
		return initsys.Enabled, err
	}
	return initsys.Disabled, err
}

// Verify knows only one of systemd's rules: a service must have something to run.
func (units) Verify(_ context.Context, unit, name, text string) ([]string, error) {
	settings := parseUnit(text)
	if name != unit || path.Ext(unit) != ".service" || slices.Concat(settings["ExecStart"], settings["ExecStop"], settings["SuccessAction"]) != nil {
		return nil, nil
	}
	return nil, &command.Error{Reason: "the pretend host refused the new content, so the file is as it was", Output: unit + " has no ExecStart, ExecStop or SuccessAction"}
}

func (u units) run(ctx context.Context, args ...string) error {
	if u.user != "" {
		args = append([]string{"--user", "--machine=" + u.user + "@"}, args...)
	}
	return u.host.Do(ctx, host.Tool(append([]string{"systemctl"}, args...)...))
}

func (u units) Reload(ctx context.Context) error { return u.run(ctx, "daemon-reload") }

func (u units) Configure(ctx context.Context, action string, unit initsys.Unit) error {
	return u.run(ctx, action, "--", unit.ID)
}

func (u units) RunJob(ctx context.Context, action, id string) error {
	return u.run(ctx, strings.ReplaceAll(action, "_", "-"), "--", id)
}

func (u units) QueueJob(ctx context.Context, action, id string) error {
	return u.RunJob(ctx, action, id)
}
