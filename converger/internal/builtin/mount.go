package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/mounts"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

const (
	mountMount   = "mount"
	mountRemount = "remount"
	mountEnable  = "enable"
	mountDisable = "disable"

	mounted   = "mounted"
	unmounted = "unmounted"
)

var mountType = resource.Define[mount](resource.Type{
	Name:        "mount",
	Description: "A mounted filesystem, and its line in /etc/fstab.",
	Example:     `mount("/srv/cache", {device: "tmpfs", fstype: "tmpfs", options: "size=64m", action: ["mount", "enable"]})`,
	Actions: []resource.Action{
		{Name: mountMount, Description: "Mount it, unless it is mounted. The options of a mounted filesystem are not changed."},
		{Name: "umount", Description: "Unmount it, if it is mounted."},
		{Name: "unmount", Description: "The same as umount."},
		{Name: mountRemount, Description: "Mount it again with its options, if it is mounted.", Imperative: true},
		{Name: mountEnable, Description: "Add its line to /etc/fstab, or bring that into line."},
		{Name: mountDisable, Description: "Remove its line from /etc/fstab."},
	},
})

type mount struct {
	Point      nonEmpty     `prop:"mount_point,name,trim" doc:"Where it is mounted. That must exist."`
	Device     nonEmpty     `prop:"device" doc:"What is mounted. umount and disable do without it."`
	DeviceType string       `prop:"device_type" default:"device" oneof:"device|label|uuid" doc:"How device names it."`
	FSType     nonEmpty     `prop:"fstype" default:"auto" doc:"The type of filesystem."`
	Options    []configLine `prop:"options" default:"defaults" doc:"Mount options, as a list or with commas between them."`
	Dump       fstabNumber  `prop:"dump" default:"0" doc:"The fifth field of its line."`
	Pass       fstabNumber  `prop:"pass" default:"2" doc:"The order in which fsck checks it at boot, or 0 for never."`
	Supports   features     `prop:"supports" doc:"With remount: true, remount changes it in place instead of unmounting it first."`
	FsckDevice string       `prop:"fsck_device" doc:"Accepted for recipes that come from Chef, where only Solaris uses it."`
	Enabled    bool         `prop:"enabled" doc:"Accepted for recipes that come from Chef. Only the action enable writes to /etc/fstab."`
}

func (m *mount) Validate() error {
	switch {
	case !path.IsAbs(string(m.Point)) && m.FSType != "swap":
		return fmt.Errorf("mount_point must be an absolute path, not %q", m.Point)
	case !isPlainWord(string(m.FSType), "-_.,"):
		return fmt.Errorf(`fstype must be a name such as "ext4", not %q`, m.FSType)
	case m.options() == "":
		return errors.New(`options is empty; give "defaults", or leave it out`)
	}
	return nil
}

func (m *mount) point() string { return path.Clean(string(m.Point)) }

// options drops the blanks around commas, which would be part of an option, and fail at boot.
func (m *mount) options() string {
	options := strings.Split(joinConfig(m.Options, ","), ",")
	for i, option := range options {
		options[i] = strings.TrimSpace(option)
	}
	return strings.Join(options, ",")
}

func (m *mount) source() string {
	if m.DeviceType == "device" || m.Device == "" {
		return mounts.CleanSource(string(m.Device))
	}
	return strings.ToUpper(m.DeviceType) + "=" + string(m.Device)
}

func (m *mount) goal(action string) resource.Want {
	switch action {
	case mountEnable:
		line := fmt.Sprintf("%s %s %s %s %d %d", mounts.Escape(m.source()), mounts.Escape(m.point()), m.FSType, mounts.Escape(m.options()), m.Dump, m.Pass)
		return resource.Want{Property: "fstab", Value: line}
	case mountDisable:
		return resource.Want{Property: "fstab"}
	case mountMount:
		return resource.Want{Property: "state", Value: mounted}
	case mountRemount:
		return resource.Want{Property: "run", Value: action}
	}
	return resource.Want{Property: "state", Value: unmounted}
}

func (m *mount) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	if m.Device == "" && (action == mountMount || action == mountEnable || action == mountRemount || m.FSType == "swap") {
		return nil, fmt.Errorf("the action %s needs a device", action)
	}
	return []resource.Want{m.goal(action), {Property: "=mount", Value: m.source() + " " + m.point()}}, nil
}

// state is mounted or unmounted. It is an error if some other filesystem is at the mount point.
func (m *mount) state(h *host.Host) (string, error) {
	found, err := mounts.At(h.System, m.point())
	if err != nil || found == nil {
		return unmounted, err
	}
	isBind := slices.ContainsFunc(strings.Split(m.options(), ","), func(option string) bool { return option == "bind" || option == "rbind" })
	if m.Device != "" && !found.IsOf(h.System, m.source(), isBind) {
		return "", fmt.Errorf("%s is mounted at %s, not %s; unmount it first, with a mount that has the action umount and no device", found.Source, m.point(), m.source())
	}
	return mounted, nil
}

func (m *mount) mount(ctx *resource.Context, options string) error {
	return ctx.Host.Do(ctx, host.Tool("mount", "--types", string(m.FSType), "--options", options, "--source", m.source(), "--target", m.point()))
}

func (m *mount) unmount(ctx *resource.Context) error {
	return ctx.Host.Do(ctx, host.Tool("umount", "--", m.point()))
}

func (m *mount) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	goal := m.goal(action)
	setting := liveSetting{subject: "the filesystem at " + m.point(), property: "state", read: m.state}
	if goal.Property == "fstab" {
		return m.planTable(ctx, goal.Value)
	}
	// The kernel's table is searched by where the path really leads.
	ctx.Host.NoteRealLinks(m.point())
	switch {
	case m.FSType == "swap":
		return nil, errors.New("swap is not mounted; use the actions enable and disable, and execute for swapon")
	case action == mountRemount:
		if state, err := setting.current(ctx.Host); err != nil || state != mounted {
			return nil, err
		}
		return []resource.Step{{Changes: []event.Change{{Property: "run", To: action}}, Apply: func() error { return m.remount(ctx) }}}, nil
	}
	set := func() error { return m.unmount(ctx) }
	if action == mountMount {
		set = func() error { return m.mount(ctx, m.options()) }
		ctx.Host.Assume(system.AssumedFolder, m.point())
		if exists, err := ctx.Host.Exists(m.point()); !exists {
			return nil, cmp.Or(err, host.Missing("the mount point "+m.point()+" does not exist; declare it first, with directory"))
		}
	}
	steps, err := setting.plan(ctx.Host, goal.Value, set)
	if action == mountMount && len(steps) == 0 && err == nil {
		m.warnOfMissingOptions(ctx)
	}
	for i, step := range steps {
		// A dry run cannot know which files will be below the mount point afterwards.
		steps[i].Partial = true
		steps[i].Pretend = func() {
			step.Pretend()
			ctx.Host.PretendAnyChange(m.point(), false)
		}
	}
	return steps, err
}

// warnOfMissingOptions looks only at the options that restrict a mount, which the kernel shows as they
// are given. It respells or leaves out most others: size=1m reads back as size=1024k.
func (m *mount) warnOfMissingOptions(ctx *resource.Context) {
	found, _ := mounts.At(ctx.Host.System, m.point())
	given := strings.Split(m.options(), ",")
	var missing []string
	for _, pair := range [][2]string{{"ro", "rw"}, {"nodev", "dev"}, {"noexec", "exec"}, {"nosuid", "suid"}} {
		if found != nil && slices.Index(given, pair[0]) > slices.Index(given, pair[1]) && !slices.Contains(found.Options, pair[0]) {
			missing = append(missing, pair[0])
		}
	}
	if missing != nil {
		warnf(ctx, "%s is mounted without %s; the action remount applies new options", m.point(), strings.Join(missing, ","))
	}
}

func (m *mount) remount(ctx *resource.Context) (err error) {
	if m.Supports[mountRemount] {
		err = m.mount(ctx, "remount,"+m.options())
	} else if err = m.unmount(ctx); err == nil {
		err = m.mount(ctx, m.options())
	}
	if err != nil {
		return err
	}
	state, err := m.state(ctx.Host)
	if err == nil && state != mounted {
		err = fmt.Errorf("nothing is mounted at %s after the remount; check its device", m.point())
	}
	return err
}
