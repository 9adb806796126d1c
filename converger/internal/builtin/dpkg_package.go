package builtin

import (
	"strings"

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
	dpkg := packages.Dpkg{Call: p.call(ctx), Files: p.files(sources)}
	job := packages.Job{Context: ctx, Manager: dpkg, Database: packages.DpkgDatabase, Requests: p.requests(), AllowDowngrade: p.AllowDowngrade, FromFiles: true}
	if action == packages.Remove || action == packages.Purge {
		if err := nameFiles(dpkg, job.Requests, ".deb"); err != nil {
			return nil, err
		}
	}
	return p.planPreseeded(job, dpkg, action)
}

// nameFiles replaces each name that is a file's by that of the package in it.
func nameFiles(manager packages.FileManager, requests []packages.Package, suffix string) error {
	for i, request := range requests {
		if strings.HasSuffix(request.Name, suffix) {
			found, err := manager.Describe(request.Name)
			if err != nil {
				return err
			}
			requests[i].Name = found.Name
		}
	}
	return nil
}

// wantGiven makes a change of a property count as an edit, though no change is in its words.
func wantGiven(property string, list []nonEmpty) resource.Want {
	return resource.Want{Property: "=" + property, Value: showWords(plainTexts(list))}
}
