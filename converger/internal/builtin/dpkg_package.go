package builtin

import (
	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

var dpkgPackageType = resource.Define[dpkgPackage](resource.Type{
	Name:        "dpkg_package",
	Description: "Packages from .deb files. Their dependencies must be installed already.",
	Example:     `dpkg_package("tool", {source: "/var/cache/tool_1.2_amd64.deb", action: "upgrade"})`,
	Actions:     packageActions[:4],
	ListName:    "package_name",
})

type dpkgPackage struct {
	packageList
	downgrades
	preseeding
	Source []nonEmpty `prop:"source,trim" doc:"The .deb file, or a list with one for each package. Without it, the name is the file."`
}

func (p *dpkgPackage) Validate() error { return p.validate(".deb", p.Source) }

func (p *dpkgPackage) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	return append(packages.Wants(action, p.requests()), wantGiven("source", p.Source)), nil
}

func (p *dpkgPackage) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	sources := p.Source
	if sources == nil {
		sources = p.Names
	}
	job := p.job(ctx, packages.Dpkg, sources)
	job.AllowDowngrade = p.AllowDowngrade
	return p.planPreseeded(job, action)
}

// wantGiven records a property that no reported change names, so that history still sees an edit of it as a cause.
func wantGiven(property string, list []nonEmpty) resource.Want {
	return resource.Want{Property: "=" + property, Value: showWords(plainTexts(list))}
}
