package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/internal/host"
)

// dnfChoice finds out what dnf would install. Priorities, obsoletes, excludes, locks and broken
// dependencies all bear on that, so dnf resolves the transaction itself and is then told no.
type dnfChoice struct {
	dnf
	// offered is what the repositories have, and present what is installed. Both have the newest first.
	offered, present []rpm
}

func (d dnf) Candidates(requests []Package) ([]Package, error) {
	present, err := d.installed()
	if err != nil {
		return nil, err
	}
	// This also accepts the keys of signed metadata, which a dnf that is told no would refuse.
	offered, err := d.available(namesOf(requests)...)
	if err != nil {
		return nil, err
	}
	c := dnfChoice{d, offered, present}
	// One question for each verb serves all the plain names.
	specs, plans := map[string][]string{}, map[string]dnfPlan{}
	for _, r := range requests {
		if _, ok := d.newest(offered, r); ok {
			specs[c.verb(r)] = append(specs[c.verb(r)], d.spec(r))
		}
	}
	for verb, words := range specs {
		if plans[verb], err = d.resolve(verb, words...); err != nil {
			return nil, err
		}
	}
	found := make([]Package, len(requests))
	for i, r := range requests {
		if plan, asked := plans[c.verb(r)]; asked && plan.refusal == "" && slices.Contains(specs[c.verb(r)], d.spec(r)) {
			found[i], err = c.fromSharedPlan(r, plan)
		} else {
			found[i], err = c.choose(r)
		}
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// newest returns the first of the list that satisfies a request.
func (d dnf) newest(list []rpm, request Package) (Package, bool) {
	for _, r := range list {
		if r.is(request.Name) && d.Satisfies(r.version, request.Version) {
			return Package{request.Name, r.version}, true
		}
	}
	return Package{}, false
}

func (c dnfChoice) verb(request Package) string {
	if _, installed := c.newest(c.present, request); installed {
		return Upgrade
	}
	return Install
}

func (c dnfChoice) fromSharedPlan(request Package, plan dnfPlan) (Package, error) {
	if found, ok := plan.find(request.Name); ok {
		return found, nil
	} else if c.verb(request) == Upgrade {
		return c.whenNothingChosen(request, plan)
	}
	return c.choose(request)
}

// choose asks dnf about one request.
func (c dnfChoice) choose(request Package) (Package, error) {
	if current, installed := c.newest(c.present, request); installed && !c.upgrade {
		return current, nil
	} else if len(versionsOf(slices.Concat(c.offered, c.present), request.Name)) == 0 {
		return c.provider(request)
	}
	plan, err := c.resolve(c.verb(request), c.spec(request))
	if err != nil {
		return request, err
	}
	found, ok := plan.answer(request.Name)
	if !ok {
		return c.whenNothingChosen(request, plan)
	} else if c.upgrade && c.verb(request) == Install && c.verb(Package{Name: found.Name}) == Upgrade && found.Name != request.Name {
		// The package that made this one obsolete is installed, so that is the one to upgrade.
		return c.candidate(Package{Name: found.Name})
	}
	return found, nil
}

func (d dnf) candidate(request Package) (Package, error) {
	found, err := d.Candidates([]Package{request})
	if err != nil {
		return request, err
	}
	return found[0], nil
}

// whenNothingChosen deals with a request for which dnf would install nothing.
func (c dnfChoice) whenNothingChosen(request Package, plan dnfPlan) (Package, error) {
	current, installed := c.newest(c.present, request)
	newest, offered := c.newest(c.offered, request)
	held, err := c.Held(request.Name)
	switch {
	case err != nil:
		return request, err
	case offered && (held || plan.needsRoot()):
		// The caller says what a lock holds back. For a dry run as an ordinary user, it is the best guess.
		return newest, nil
	case installed && (plan.refusal == "" || !offered):
		return current, nil
	case !offered:
		return request, noSuchVersion(request, versionsOf(slices.Concat(c.offered, c.present), request.Name))
	}
	// An earlier resource may bring what is lacking.
	return request, host.Missing(fmt.Sprintf("dnf refuses to %s %s: %s", c.verb(request), c.spec(request), cmp.Or(plan.refusal, "it would skip it; check its dependencies")))
}

func (p dnfPlan) needsRoot() bool { return strings.Contains(p.refusal, "superuser privileges") }

func versionsOf(list []rpm, name string) (versions []string) {
	for _, r := range list {
		if r.is(name) && !slices.Contains(versions, r.version) {
			versions = append(versions, r.version)
		}
	}
	return versions
}

// provider finds the package for a name that no package has: an installed one, or else dnf's choice.
func (c dnfChoice) provider(request Package) (Package, error) {
	bare, dotArch := splitArch(request.Name)
	// rpm fails if nothing provides it; that its database can be read is known by now.
	result, err := c.Host.Ask(c, host.Tool("rpm", "--query", "--whatprovides", "--queryformat", rpmFormat, "--", bare))
	if err != nil {
		return request, err
	}
	for _, r := range parseRPMs(result.Stdout) {
		if !r.is(r.name + dotArch) {
			continue
		} else if !c.upgrade && c.Satisfies(r.version, request.Version) {
			return Package{r.name + dotArch, r.version}, nil
		}
		return c.candidate(Package{r.name + dotArch, request.Version})
	}
	plan, err := c.resolve(Install, request.Name)
	if err == nil && plan.needsRoot() {
		plan.present, err = c.available("--whatprovides", bare)
	}
	found, ok := plan.answer(request.Name)
	switch {
	case err != nil:
		return request, err
	case !ok:
		return request, host.Missing(fmt.Sprintf("dnf knows no package %s; check the name, or put yum_repository before it. dnf said: %s", request.Name, plan.refusal))
	case c.Satisfies(found.Version, request.Version) || found.Name == request.Name:
		return found, nil
	}
	return c.candidate(Package{found.Name, request.Version})
}

// resolve has dnf work out a transaction without making it.
func (d dnf) resolve(verb string, specs ...string) (dnfPlan, error) {
	// The table is printed only if dnf is not quiet.
	options := slices.DeleteFunc(slices.Clone(d.Options), func(option string) bool {
		return slices.Contains([]string{"-q", "--quiet", "-y", "--assumeyes", "-qy", "-yq"}, option)
	})
	result, err := d.whenUnlocked(d.Host.Ask, d.tool([]string{"dnf", verb}, options, []string{"--assumeno", "--setopt=debuglevel=2", "--setopt=color=never"}, specs))
	if result.Status != 0 && !strings.Contains(result.Output(), "Operation aborted") {
		return dnfPlan{refusal: strings.Join(strings.Fields(cmp.Or(result.Stderr, result.Stdout, "it failed without a word")), " ")}, err
	}
	return parseDnfPlan(result.Output()), err
}

func (d dnf) Permits(p Package) (bool, error) {
	if d.Files != nil {
		return false, nil
	}
	plan, err := d.resolve(Install, d.spec(p))
	_, permitted := plan.find(p.Name)
	return permitted, err
}
