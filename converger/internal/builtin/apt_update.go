package builtin

import (
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

var aptUpdateType = resource.Define[aptUpdate](resource.Type{
	Name:        "apt_update",
	Description: "apt's lists of packages. On a host without apt it does nothing. Without a name it is apt_update[lists].",
	DefaultName: "lists",
	Example:     `apt_update("daily")`,
	Actions: []resource.Action{
		{Name: "periodic", Description: "Fetch the lists if they are older than frequency.", Imperative: true},
		{Name: "update", Description: "Fetch the lists.", Imperative: true},
	},
})

// aptStamp is the file by which apt's own daily job tells the last success.
const aptStamp = "/var/lib/apt/periodic/update-success-stamp"

type aptUpdate struct {
	Frequency time.Duration `prop:"frequency" default:"86400" doc:"How old the lists may get."`
}

// aptUpdatePretended is set once a dry run would have fetched the lists.
type aptUpdatePretended bool

func (u *aptUpdate) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if !packages.HasApt(ctx.Host) {
		return nil, nil
	}
	pretended := host.Kept[aptUpdatePretended](ctx.Host)
	step := resource.Step{
		Changes: []event.Change{{Property: "package lists", To: "fetched"}},
		Apply:   func() error { return updateApt(ctx) },
		Pretend: func() {
			*pretended = true
			packages.PretendNewSources(ctx.Host, packages.DpkgDatabase)
		},
	}
	if action == "periodic" {
		if fresh, err := u.fresh(ctx.Host); fresh || bool(*pretended) || err != nil {
			return nil, err
		}
		step.Guard = "frequency"
	}
	return []resource.Step{step}, nil
}

func (u *aptUpdate) fresh(h *host.Host) (bool, error) {
	stamp, err := h.Inspect(aptStamp)
	if age := h.System.Now().Sub(stamp.Modified); err != nil || stamp.Kind == host.Absent || age < 0 || age >= u.Frequency {
		return false, err
	}
	// Images are often built by emptying this folder, which leaves the stamp.
	return h.Exists("/var/lib/apt/lists/lock")
}

func updateApt(ctx *resource.Context) error {
	if err := packages.UpdateApt(packages.Call{Context: ctx}); err != nil {
		return err
	}
	stamp, err := ctx.Host.Inspect(aptStamp)
	if err != nil {
		return err
	} else if stamp.Kind == host.File {
		return ctx.Host.Touch(stamp)
	}
	return newSourceFile(packages.DpkgDatabase, aptStamp, "").write(ctx)
}
