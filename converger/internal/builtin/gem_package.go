package builtin

import (
	"errors"
	"slices"
	"strings"

	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

var gemPackageType = resource.Define[gemPackage](resource.Type{
	Name:        "gem_package",
	Description: "Ruby gems. A version may be a requirement such as \"~> 2.1\".",
	Example:     `gem_package("bundler", {version: "~> 2.5"})`,
	Actions:     packageActions[:4],
	ListName:    "package_name",
})

type gemPackage struct {
	packageList
	Source        []nonEmpty `prop:"source" doc:"The URLs of repositories, or else a .gem file for each package."`
	Binary        nonEmpty   `prop:"gem_binary,trim" default:"gem" doc:"The gem program, which decides which Ruby gets the gems."`
	ClearSources  bool       `prop:"clear_sources" default:"false" doc:"Use only the repositories in source."`
	DefaultSource bool       `prop:"include_default_source" default:"true" doc:"With false, the same as clear_sources."`
}

func (p *gemPackage) gemFiles() []nonEmpty {
	isFile := func(text nonEmpty) bool { return strings.HasSuffix(strings.TrimRight(string(text), "/"), ".gem") }
	for _, list := range [][]nonEmpty{p.Source, p.Names} {
		if slices.ContainsFunc(list, isFile) {
			return list
		}
	}
	return nil
}

func (p *gemPackage) Validate() error {
	if p.gemFiles() == nil && slices.ContainsFunc(p.Source, func(s nonEmpty) bool { return !strings.Contains(string(s), "://") }) {
		return errors.New("source must list URLs, or files that end in .gem")
	}
	return p.validate(".gem", p.gemFiles())
}

func (p *gemPackage) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	return append(packages.Wants(action, p.requests()), wantGiven("source", p.Source), wantGiven("gem_binary", []nonEmpty{p.Binary})), nil
}

func (p *gemPackage) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	job := p.job(ctx, packages.Gem, p.gemFiles())
	job.GemBinary = string(p.Binary)
	if p.ClearSources || !p.DefaultSource {
		job.GemSources = []string{"--clear-sources"}
	}
	for i := 0; i < len(p.Source) && job.Files == nil; i++ {
		job.GemSources = append(job.GemSources, "--source="+string(p.Source[i]))
	}
	return job.Plan(action)
}
