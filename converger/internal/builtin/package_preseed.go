package builtin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

// preseeding is embedded by the types that install Debian packages.
type preseeding struct {
	ResponseFile      nonEmpty       `prop:"response_file" doc:"For Debian packages: a template, or else a file of the cookbook, with answers for debconf-set-selections. They are set only just before an install or upgrade."`
	ResponseVariables map[string]any `prop:"response_file_variables" doc:"That template's variables."`
}

func (p *preseeding) answers(ctx *resource.Context) (string, error) {
	text, noTemplate := ctx.Sources.Render("", string(p.ResponseFile), p.ResponseVariables)
	if _, isInside := errors.AsType[*diag.Error](noTemplate); isInside || !errors.Is(noTemplate, fs.ErrNotExist) {
		return text, noTemplate
	}
	source, err := ctx.Sources.File("", string(p.ResponseFile))
	if err != nil {
		// This does not wrap fs.ErrNotExist, because no earlier resource could have made the source.
		return "", fmt.Errorf("cannot read response_file: %s; %s", noTemplate.Error(), err.Error())
	}
	reader, err := source.Open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	return string(content), err
}

// planPreseeded sets the answers before the job, if that installs Debian packages.
func (p *preseeding) planPreseeded(job packages.Job, action string) ([]resource.Step, error) {
	steps, err := job.Plan(action)
	installs := len(steps) > 0 && (action == packages.Install || action == packages.Upgrade)
	if err != nil || !installs || p.ResponseFile == "" || job.Kind.Database != packages.DpkgDatabase {
		return steps, err
	}
	answers, err := p.answers(job.Context)
	if err != nil {
		return nil, err
	}
	return append([]resource.Step{{
		// The answers are often passwords, so they are not shown.
		Changes: []event.Change{{Property: "debconf answers", To: string(p.ResponseFile)}},
		Apply:   func() error { return packages.Preseed(job.Call, answers) },
		Pretend: func() { job.Host.PretendToolFiles("/var/cache/debconf") },
	}}, steps...), nil
}
