package builtin

import (
	"path"
	"slices"
	"strings"
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/mounts"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

const fstab = "/etc/fstab"

// planTable leaves line, or nothing if that is "", as the mount's line in fstab.
func (m *mount) planTable(ctx *resource.Context, line string) ([]resource.Step, error) {
	owns := func(fields []string) bool {
		if m.FSType == "swap" {
			// Swap areas have no mount point to tell them apart.
			return mounts.SameSource(ctx.Host.System, mounts.Unescape(fields[0]), m.source())
		}
		return len(fields) > 1 && path.Clean(mounts.Unescape(fields[1])) == m.point() &&
			(line != "" || m.Device == "" || mounts.SameSource(ctx.Host.System, mounts.Unescape(fields[0]), m.source()))
	}
	steps, err := planLines(ctx, fstab, func(lines []string) ([]string, *event.Change) {
		edited, change := replaceLines(lines, "fstab", line, owns)
		if change == nil || mounts.CleanLine(ctx.Host.System, change.From) == line {
			return lines, nil
		}
		// `mount -a` goes from top to bottom, so a new last line would cover the mounts below its folder.
		if below := slices.IndexFunc(lines, m.enclosesMountOf); change.From == "" && below >= 0 {
			edited = slices.Insert(lines, below, line)
		}
		return edited, change
	})
	if err != nil {
		return nil, err
	}
	if len(steps) > 0 && line != "" {
		steps = append(steps, resource.Step{Apply: func() error { return m.warnOfTableErrors(ctx) }})
	}
	if booted, err := systemd.Booted(ctx.Host); !booted {
		return steps, err
	}
	m.warnOfMountUnit(ctx)
	// systemd makes units of this file, and would go on acting on the old ones.
	return followUp{
		file:  fstab,
		step:  resource.Step{Apply: func() error { return systemd.Manager{Host: ctx.Host}.Reload(ctx) }, Pretend: func() {}},
		retry: event.Change{Property: "systemd", To: "reloaded"},
	}.after(ctx, steps)
}

// enclosesMountOf reports whether a line of fstab mounts something inside this mount.
func (m *mount) enclosesMountOf(line string) bool {
	fields := strings.Fields(line)
	return len(fields) > 1 && fields[0][0] != '#' &&
		strings.HasPrefix(path.Clean(mounts.Unescape(fields[1])), strings.TrimSuffix(m.point(), "/")+"/")
}

// warnOfTableErrors passes on what findmnt says of this mount's line. None of it is a reason to refuse
// the line, since a later resource may bring the device or the folder.
func (m *mount) warnOfTableErrors(ctx *resource.Context) error {
	c := host.Tool("findmnt", "--verify")
	// It looks at every mount point, and that of a dead file server does not answer.
	c.Timeout = 10 * time.Second
	result, _ := ctx.Host.Ask(ctx, c)
	point := ""
	for line := range strings.Lines(result.Stdout) {
		if line = strings.TrimSuffix(line, "\n"); !strings.HasPrefix(line, " ") {
			point = line
		} else if fault, isError := strings.CutPrefix(strings.TrimSpace(line), "[E] "); isError && point == m.point() {
			warnf(ctx, "findmnt --verify reports for %s: %s; mend that before the next boot, or add the option nofail", point, fault)
		}
	}
	return ctx.Err()
}

// warnOfMountUnit tells of an administrator's unit for the mount point, which systemd prefers to fstab.
func (m *mount) warnOfMountUnit(ctx *resource.Context) {
	defer ctx.Host.IgnoreDoubts()()
	units := fragmentSet{folders: []string{"/etc/systemd/system"}, reads: hasExtension(".mount"), parse: parseUnit}
	for _, unit := range units.others(ctx.Host, fstab, func(o fragmentSetting) bool { return o.key == "Where" && path.Clean(o.value) == m.point() }) {
		warnf(ctx, "%s also mounts %s, and wins over %s; remove that unit, or manage it with systemd_unit instead", unit.path, m.point(), fstab)
	}
}
