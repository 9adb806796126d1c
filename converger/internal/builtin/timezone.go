package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

const zoneFolder = "/usr/share/zoneinfo/"

var timezoneType = resource.Define[timezone](resource.Type{
	Name:        "timezone",
	Description: "The host's time zone: the link /etc/localtime, and /etc/timezone where there is one.",
	Example:     `timezone("Europe/Berlin")`,
	Actions:     []resource.Action{{Name: "set", Description: "Set the time zone."}},
})

type timezone struct {
	Zone nonEmpty `prop:"timezone,name" doc:"A name below /usr/share/zoneinfo."`
}

func (t *timezone) Validate() error {
	if !isPlainWord(string(t.Zone), "/-_+") || !fs.ValidPath(string(t.Zone)) {
		return fmt.Errorf(`%q cannot name a time zone; give one such as "Europe/Berlin" or "UTC"`, t.Zone)
	}
	return nil
}

func (t *timezone) Wants(*resource.Context, string) ([]resource.Want, error) {
	return []resource.Want{{Property: "timezone", Value: string(t.Zone)}, {Property: "/etc/timezone", Value: string(t.Zone)}}, nil
}

func (t *timezone) check(h *host.Host) error {
	h.Assume(system.AssumedTimeZone, zoneFolder+string(t.Zone))
	data, err := h.System.ReadFile(zoneFolder + string(t.Zone))
	if errors.Is(err, fs.ErrNotExist) {
		return host.Missing(fmt.Sprintf("there is no time zone %s; see `timedatectl list-timezones`, or install tzdata first", t.Zone))
	} else if err == nil {
		_, err = time.LoadLocationFromTZData(string(t.Zone), data)
	}
	if err != nil {
		return fmt.Errorf("%s is not a time zone: %w", t.Zone, err)
	}
	return nil
}

func (t *timezone) Plan(ctx *resource.Context, _ string) (steps []resource.Step, err error) {
	if err := t.check(ctx.Host); err != nil {
		return nil, err
	}
	noteValue(ctx, "the time zone", string(t.Zone))
	entry, err := ctx.Host.Inspect("/etc/localtime")
	if err != nil {
		return nil, err
	} else if entry.Kind == host.Directory {
		return nil, wrongKind(entry, host.Symlink, "remove it")
	}
	_, found, _ := strings.Cut(entry.Target, zoneFolder)
	if target := zoneFolder + string(t.Zone); found != string(t.Zone) {
		steps = []resource.Step{{
			Changes: []event.Change{{Property: "timezone", From: found, To: string(t.Zone)}},
			Apply:   func() error { return ctx.Host.Symlink(entry, target, host.Access{}) },
			Pretend: func() { ctx.Host.PretendSymlink(entry, target, host.Access{}) },
		}}
	}
	if exists, err := ctx.Host.Exists("/etc/timezone"); !exists {
		return steps, err
	}
	more, err := planOnlyLine(ctx, "/etc/timezone", string(t.Zone))
	return append(steps, more...), err
}
