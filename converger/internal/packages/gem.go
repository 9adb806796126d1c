package packages

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/internal/host"
)

// gem installs Ruby gems.
type gem struct{ Call }

// parseGems reads lines such as "json (2.7.1 ruby java, default: 2.6.1)". The newest comes first.
func parseGems(text string) map[string][]string {
	gems := map[string][]string{}
	for line := range strings.Lines(text) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " (")
		for item := range strings.SplitSeq(strings.TrimSuffix(rest, ")"), ", ") {
			if version, _, _ := strings.Cut(strings.TrimPrefix(item, "default: "), " "); isNumber(version) {
				gems[name] = append(gems[name], version)
			}
		}
	}
	return gems
}

func (g gem) State(name string) (State, error) {
	gems, err := remember(g.Host, g.GemBinary, func() (map[string][]string, error) {
		text, err := g.Host.Query(g, g.tool([]string{g.GemBinary, "list", "--local"}))
		return parseGems(text), err
	})
	state := State{Name: name, Versions: gems[name]}
	if state.Versions != nil {
		state.Status = Installed
	}
	return state, err
}

func (gem) Held(string) (bool, error) { return false, nil }

func (gem) Hold([]string, bool) error { return errors.New("gems cannot be locked; give a version") }

func (gem) Satisfies(version, requested string) bool { return gemSatisfies(version, requested) }

func (gem) Older(a, b string) (bool, error) { return compareGems(a, b) < 0, nil }

func (g gem) Describe(file string) (Package, error) {
	text, err := g.Host.Query(g, g.tool([]string{g.GemBinary, "specification", "--ruby", file}))
	// The second comment reads "# stub: NAME VERSION PLATFORM PATHS".
	_, stub, _ := strings.Cut(text, "# stub: ")
	if fields := strings.Fields(stub); len(fields) > 1 {
		return Package{fields[0], fields[1]}, err
	}
	return Package{}, errors.Join(fmt.Errorf("%s is not a gem; check source", file), err)
}

func (g gem) Candidates(requests []Package) (found []Package, err error) {
	for _, request := range requests {
		args := []string{g.GemBinary, "list", "--remote", "--all", "--exact", request.Name}
		if _, prerelease := gemParts(strings.TrimLeft(request.Version, "<>=!~ ")); prerelease != nil && !strings.Contains(request.Version, "~") {
			args = append(args, "--prerelease")
		}
		c := g.tool(args, g.GemSources)
		result, err := g.Host.Ask(g, c)
		if err = errors.Join(err, host.Succeeded(c, result)); err != nil {
			return nil, err
		}
		versions := parseGems(result.Stdout)[request.Name]
		i := slices.IndexFunc(versions, func(v string) bool { return request.Version == "" || gemSatisfies(v, request.Version) })
		if versions == nil {
			return nil, host.Missing(strings.TrimSpace(fmt.Sprintf("gem finds no %s; check the name, and that the sources can be reached. %s", request.Name, result.Stderr)))
		} else if i < 0 {
			return nil, noSuchVersion(request, versions)
		}
		version, err := g.choice(request, versions)
		if err != nil {
			return nil, err
		}
		found = append(found, Package{request.Name, cmp.Or(version, versions[i])})
	}
	return found, nil
}

// choice returns which of the versions gem itself would install, since the newest may need another Ruby or
// platform. It returns "" if gem does not say, and then the installation gives the reason.
func (g gem) choice(request Package, versions []string) (string, error) {
	args := []string{g.GemBinary, "install", "--explain", request.Name}
	if request.Version != "" {
		args = append(args, "--version", request.Version)
	}
	result, err := g.Host.Ask(g, g.tool(args, g.GemSources, g.Options))
	for _, word := range strings.Fields(result.Stdout) {
		// It lists NAME-VERSION, with -PLATFORM after it for a compiled gem.
		rest, named := strings.CutPrefix(word, request.Name+"-")
		if version, _, _ := strings.Cut(rest, "-"); named && result.Status == 0 && slices.Contains(versions, version) {
			return version, err
		}
	}
	return "", err
}

func gemSpec(p Package) string { return p.Name + ":" + p.Version }

func (g gem) Install(list []Package) error {
	words := arguments(list, func(p Package) string { return cmp.Or(g.Files[p.Name], gemSpec(p)) })
	// The options come last, since after "--" they are for the gem's build.
	return g.Host.Do(g, g.tool([]string{g.GemBinary, "install", "--no-document"}, words, g.GemSources, g.Options))
}

func (g gem) Remove(list []Package, _ bool) error {
	// One call removes only one version of a gem.
	for _, p := range list {
		if err := g.Host.Do(g, g.tool([]string{g.GemBinary, "uninstall", "--executables", "--ignore-dependencies", gemSpec(p)}, g.Options)); err != nil {
			return err
		}
	}
	return nil
}
