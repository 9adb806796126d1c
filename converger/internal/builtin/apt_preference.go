package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"agentd/converger/internal/packages"
	"agentd/converger/resource"
)

var aptPreferenceType = resource.Define[aptPreference](resource.Type{
	Name:        "apt_preference",
	Description: "A pin in /etc/apt/preferences.d. On a host without apt it does nothing.",
	Example:     `apt_preference("nginx", {pin: "version 1.24.*", pin_priority: 700})`,
	Actions: []resource.Action{
		{Name: "add", Description: "Write the pin."},
		{Name: packages.Remove, Description: "Delete the pin."},
	},
})

type aptPreference struct {
	Name     sourceLine `prop:"package_name,name" doc:"The package. It also names the file."`
	Glob     sourceLine `prop:"glob" doc:"The packages, as a glob or a /regular expression/, in place of package_name."`
	Pin      sourceLine `prop:"pin" doc:"What is pinned, such as \"version 1.2*\" or \"release a=stable\". Needed to add."`
	Priority sourceLine `prop:"pin_priority" doc:"The priority. Needed to add."`
}

// Validate keeps out what would make every later call of apt fail, or be ignored.
func (p *aptPreference) Validate() error {
	if kind, _, _ := strings.Cut(string(p.Pin), " "); p.Pin != "" && kind != "version" && kind != "release" && kind != "origin" && kind != "source-version" {
		return fmt.Errorf("pin must begin with version, release or origin, not %q", kind)
	}
	if number, err := strconv.ParseInt(string(p.Priority), 10, 16); p.Priority != "" && (err != nil || number == 0) {
		return fmt.Errorf("pin_priority must be a number from -32768 to 32767 other than 0, not %q", p.Priority)
	}
	return checkRepoName("the file name", nonEmpty(p.fileName()))
}

func (p *aptPreference) fileName() string {
	return strings.NewReplacer(".", "_", "*", "wildcard", "+", "plus", ":", "_", " ", "_").Replace(string(p.Name)) + ".pref"
}

func (p *aptPreference) file(action string) (*sourceFile, string) {
	content := fmt.Sprintf("Package: %s\nPin: %s\nPin-Priority: %s\n", cmp.Or(p.Glob, p.Name), p.Pin, p.Priority)
	f := newSourceFile(packages.DpkgDatabase, "/etc/apt/preferences.d/"+p.fileName(), content)
	if action == packages.Remove {
		return f, actionDelete
	}
	return f, actionCreate
}

func (p *aptPreference) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	f, action := p.file(action)
	return f.Wants(ctx, action)
}

func (p *aptPreference) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	f, action := p.file(action)
	if action == actionCreate && (p.Pin == "" || p.Priority == "") {
		return nil, errors.New("a pin needs both pin and pin_priority; give them")
	} else if !packages.HasApt(ctx.Host) {
		return nil, nil
	}
	steps, err := f.Plan(ctx, action)
	if err != nil || action != actionCreate {
		return steps, err
	}
	p.warnOfRivals(ctx, string(f.Path))
	if strings.Contains(string(p.Glob+p.Pin), "/") {
		// Validate has checked all but regular expressions, which only apt can judge.
		steps = aptPinCheck().guard(ctx, steps)
	}
	return steps, nil
}
