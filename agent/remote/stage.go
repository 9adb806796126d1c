package remote

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"agentd/agent/internal/stage"
	"agentd/compiler/trust"
	"agentd/converger/diag"
)

// Stage is a set of hosts.
type Stage struct {
	// File is relative to the repo, and empty for hosts that were only named.
	File        string
	Environment string
	Hosts       []Host
}

// NamedHosts is the stage of some addresses.
func NamedHosts(addresses []string) (*Stage, error) {
	named := new(Stage)
	for _, text := range addresses {
		if err := named.add(Host{Address: text}); err != nil {
			return nil, err
		}
	}
	return named, nil
}

func (s *Stage) add(h Host) error {
	if _, err := parseAddress(h.Address); err != nil {
		return err
	}
	for _, other := range s.Hosts {
		if other.Address == h.Address || other.Label() == h.Label() {
			return fmt.Errorf("the host %s is listed twice; give each host one entry, with an address and a name of its own", h.Label())
		}
	}
	s.Hosts = append(s.Hosts, h)
	return nil
}

// LoadStage reads stages/NAME.json, .yaml or .yml.
func LoadStage(repo, name string) (*Stage, error) {
	return loadStage(trust.New().FS(repo), repo, name)
}

// CheckStages returns the first mistake in each of the repo's stages.
func CheckStages(repo string) (mistakes []error) {
	files := os.DirFS(repo)
	names, _ := fs.Glob(files, "stages/[^.]*") // The pattern is valid.
	for _, name := range names {
		if !stage.IsFile(name) {
			continue
		}
		if _, err := loadStage(files, repo, strings.TrimSuffix(path.Base(name), path.Ext(name))); err != nil {
			mistakes = append(mistakes, diag.At(diag.Pos{File: name}, err))
		}
	}
	return mistakes
}

func loadStage(files fs.FS, repo, name string) (*Stage, error) {
	loaded := new(Stage)
	read, err := stage.Read(files, repo, name, func(h stage.Host) error { return loaded.add(Host(h)) })
	if err != nil {
		return nil, err
	}
	loaded.File, loaded.Environment = read.File, read.Environment
	return loaded, nil
}

// Select returns the hosts that have one of the roles and one of the names, in the stage's order.
// An empty list keeps all. A name is a host's name or address, with or without user and port.
func (s *Stage) Select(roles, names []string) ([]Host, error) {
	hosts := slices.Clone(s.Hosts)
	for _, filter := range []struct {
		what   string
		wanted []string
		of     func(Host) []string
	}{{"role", roles, func(h Host) []string { return h.Roles }}, {"host", names, Host.names}} {
		var known []string
		for _, h := range s.Hosts {
			known = append(known, filter.of(h)...)
		}
		slices.Sort(known)
		for _, name := range filter.wanted {
			if !slices.Contains(known, name) {
				return nil, fmt.Errorf("%s has no %s %q%s", s.File, filter.what, name, diag.SuggestOrList(name, slices.Compact(known)))
			}
		}
		hosts = slices.DeleteFunc(hosts, func(h Host) bool {
			return len(filter.wanted) > 0 && !slices.ContainsFunc(filter.of(h), func(name string) bool { return slices.Contains(filter.wanted, name) })
		})
	}
	if len(hosts) == 0 {
		return nil, fmt.Errorf("in %s, none of %s has the role %s", s.File, strings.Join(names, ", "), strings.Join(roles, " or "))
	}
	return hosts, nil
}

func (h Host) names() []string {
	a, _ := parseAddress(h.Address) // add has checked it
	return []string{h.Label(), h.Address, a.name}
}
