package pretend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

const dnfRepoFolder = "/etc/yum.repos.d"

// WithDnf makes the machine one of the Red Hat family, with no packages. Of each repository in
// /etc/yum.repos.d it heeds only baseurl and enabled.
func (m *Machine) WithDnf() *Packages {
	d := m.database(packages.Dnf)
	m.Install("dnf", d.dnf)
	return d
}

// dnfRepo is a section of a .repo file.
type dnfRepo struct {
	id      string
	enabled bool
	// content is nil if none of its addresses can be reached.
	content Repository
}

// dnfRepos keeps the first definition of each ID, as dnf 4 does.
func (d *Packages) dnfRepos(folder string) (repos []dnfRepo) {
	for _, file := range d.machine.filesMatching(folder + "/*.repo") {
		for _, section := range strings.Split("\n"+d.machine.fileText(file), "\n[")[1:] {
			id, body, _ := strings.Cut(section, "]")
			lines := strings.Split(strings.ReplaceAll(body, " = ", "="), "\n")
			repo := dnfRepo{id: id, enabled: settingIn(lines, "enabled=") != "0"}
			for address := range strings.FieldsSeq(settingIn(lines, "baseurl=")) {
				if repo.content == nil {
					repo.content = d.Remote[address]
				}
			}
			if !slices.ContainsFunc(repos, func(other dnfRepo) bool { return other.id == id }) {
				repos = append(repos, repo)
			}
		}
	}
	return repos
}

func (d *Packages) enabledInDnf() (repositories []Repository) {
	for _, repo := range d.dnfRepos(dnfRepoFolder) {
		if repo.enabled {
			repositories = append(repositories, repo.content)
		}
	}
	return repositories
}

// dnf does "makecache" for one repository, and "repolist". There is no cache to make, since the
// repositories are read anew each time, so makecache only checks that it can reach this one.
func (d *Packages) dnf(_ *Machine, p system.Process) (result command.Result) {
	repos := d.dnfRepos(cmp.Or(settingIn(p.Args, "--setopt=reposdir="), dnfRepoFolder))
	switch id := settingIn(p.Args, "--repo="); {
	case slices.Contains(p.Args, "repolist"):
		for _, repo := range repos {
			if repo.enabled {
				result.Stdout += repo.id + "\n"
			}
		}
	case id == "" || !slices.Contains(p.Args, "makecache"):
		result = command.Result{Status: 1, Stderr: fmt.Sprintf("the pretend host cannot do %q\n", strings.Join(p.Args, " "))}
	case !slices.ContainsFunc(repos, func(repo dnfRepo) bool { return repo.id == id && repo.content != nil }):
		result = command.Result{Status: 1, Stderr: fmt.Sprintf("Error: Failed to download metadata for repo '%s': the pretend host has no repository there\n", id)}
	}
	return result
}
