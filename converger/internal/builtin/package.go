package builtin

import (
	"errors"

	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

var (
	packageType    = resource.Define[systemPackage](systemPackageType("package", "Packages of the system's own manager, apt or dnf.", `package(["curl", "git"])`))
	aptPackageType = resource.Define[aptPackage](systemPackageType("apt_package", "Packages from apt.", `apt_package("nginx", {default_release: "bookworm-backports"})`))
	dnfPackageType = resource.Define[dnfPackage](systemPackageType("dnf_package", "Packages from dnf.", `dnf_package("nginx", {version: "1.24.0"})`))
	yumPackageType = resource.Define[dnfPackage](systemPackageType("yum_package", "Another name for dnf_package.", `yum_package("nginx")`))
)

func systemPackageType(name, description, example string) resource.Type {
	return resource.Type{Name: name, Description: description, Example: example, Actions: packageActions, ListName: "package_name"}
}

type downgrades struct {
	AllowDowngrade bool `prop:"allow_downgrade" default:"true" doc:"Let version name an older one than is installed."`
}

type aptSettings struct {
	DefaultRelease nonEmpty `prop:"default_release" doc:"For apt: the release to prefer, such as bookworm-backports."`
	NewConffiles   bool     `prop:"overwrite_config_files" default:"false" doc:"For apt: replace configuration files that were changed locally."`
	preseeding
}

type dnfSettings struct {
	Arch       nonEmpty   `prop:"arch" doc:"For dnf: the architecture, such as i686. For apt, write name:arch."`
	Source     []nonEmpty `prop:"source,trim" doc:"For dnf: an .rpm file to install from, or a list with one for each package."`
	FlushCache any        `prop:"flush_cache" doc:"Accepted for recipes that come from Chef, where it empties a cache in memory. Here, each change does that."`
}

type systemPackage struct {
	packageList
	downgrades
	aptSettings
	dnfSettings
}

func (p *systemPackage) Validate() error {
	if p.Arch != "" && !packageName().MatchString(string(p.Arch)) {
		return errors.New("arch is not an architecture; give one such as x86_64")
	}
	return p.validate("", p.Source)
}

func (p *systemPackage) requests() []packages.Package {
	list := p.packageList.requests()
	for i := 0; i < len(list) && p.Arch != "" && p.Source == nil; i++ {
		list[i].Name += "." + string(p.Arch)
	}
	return list
}

func (p *systemPackage) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	return packages.Wants(action, p.requests()), nil
}

func (p *systemPackage) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	kind, err := packages.Native(ctx.Host)
	if err != nil {
		return nil, err
	}
	return p.planWith(ctx, kind, action)
}

func (p *systemPackage) planWith(ctx *resource.Context, kind packages.Kind, action string) ([]resource.Step, error) {
	if kind.Name == packages.Apt.Name && (p.Source != nil || p.Arch != "") {
		return nil, errors.New("apt takes neither source nor arch; install a file with dpkg_package, and write an architecture as name:arch")
	}
	job := p.job(ctx, kind, p.Source)
	job.Requests, job.AllowDowngrade, job.Release, job.NewConffiles = p.requests(), p.AllowDowngrade, string(p.DefaultRelease), p.NewConffiles
	return p.planPreseeded(job, action)
}

type aptPackage struct {
	packageList
	downgrades
	aptSettings
}

func (p *aptPackage) Validate() error { return p.validate("", nil) }

func (p *aptPackage) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	return packages.Wants(action, p.requests()), nil
}

func (p *aptPackage) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	general := systemPackage{packageList: p.packageList, downgrades: p.downgrades, aptSettings: p.aptSettings}
	return general.planWith(ctx, packages.Apt, action)
}

type dnfPackage struct {
	packageList
	downgrades
	dnfSettings
}

func (p *dnfPackage) general() *systemPackage {
	return &systemPackage{packageList: p.packageList, downgrades: p.downgrades, dnfSettings: p.dnfSettings}
}

func (p *dnfPackage) Validate() error { return p.general().Validate() }

func (p *dnfPackage) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	return p.general().Wants(ctx, action)
}

func (p *dnfPackage) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	return p.general().planWith(ctx, packages.Dnf, action)
}
