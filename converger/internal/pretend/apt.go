package pretend

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

const aptLists = "/var/lib/apt/lists/"

// WithApt makes the machine one of the Debian family, with no packages. It reads sources and pins from /etc/apt.
func (m *Machine) WithApt() *Packages {
	d := m.database(packages.Apt)
	// Only a file in the way could make these fail, and then the types say so.
	for _, folder := range []string{"/etc/apt/keyrings", "/etc/apt/preferences.d", "/etc/apt/sources.list.d", "/var/lib/apt/periodic"} {
		_ = m.MkdirAll(folder, 0o755)
	}
	_ = m.Put("/var/lib/dpkg/status", "# The pretend host keeps its packages in memory.\n", 0o644)
	m.Install("apt-get", d.aptGet)
	m.Install("apt-cache", d.aptCache)
	m.Install("debconf-set-selections", func(_ *Machine, p system.Process) command.Result {
		d.Preseeded += p.Input
		return command.Result{}
	})
	return d
}

func aptError(format string, args ...any) command.Result {
	return command.Result{Stderr: "E: " + fmt.Sprintf(format, args...) + "\n", Status: 100}
}

// settingIn returns the rest of the argument that begins with prefix, or "".
func settingIn(args []string, prefix string) string {
	for _, arg := range args {
		if value, found := strings.CutPrefix(arg, prefix); found {
			return value
		}
	}
	return ""
}

// filesMatching lists the files that match an absolute pattern, in name order.
func (m *Machine) filesMatching(pattern string) []string {
	folder, name := path.Split(pattern)
	paths, _ := fs.Glob(system.DirFS(m, folder), name) // the callers' patterns are well formed
	for i := range paths {
		paths[i] = folder + paths[i]
	}
	return paths
}

// aptSource is one "deb" line.
type aptSource struct {
	address, suite string
	options        []string
}

// list is the file whose presence says that the source has been fetched.
func (s aptSource) list() string { return aptLists + url.PathEscape(s.address) + "_Packages" }

// aptSources reads one file, or all of them for "".
func (m *Machine) aptSources(only string) (sources []aptSource) {
	files := []string{only}
	if only == "" {
		files = append([]string{"/etc/apt/sources.list"}, m.filesMatching("/etc/apt/sources.list.d/*.list")...)
	}
	for _, file := range files {
		for line := range strings.Lines(m.fileText(file)) {
			rest, isSource := strings.CutPrefix(strings.TrimSpace(line), "deb ")
			var options string
			if inside, hasOptions := strings.CutPrefix(rest, "["); hasOptions {
				options, rest, _ = strings.Cut(inside, "]")
			}
			if fields := strings.Fields(rest); isSource && len(fields) > 1 {
				sources = append(sources, aptSource{fields[0], fields[1], strings.Fields(options)})
			}
		}
	}
	return sources
}

func (d *Packages) fetchedByApt() (repositories []Repository) {
	for _, source := range d.machine.aptSources("") {
		if d.machine.hasPath(source.list()) {
			repositories = append(repositories, d.Remote[source.address])
		}
	}
	return repositories
}

// aptGet does "update", and "indextargets" as a check of the sources.
func (d *Packages) aptGet(m *Machine, p system.Process) command.Result {
	only := settingIn(p.Args, "Dir::Etc::SourceList=")
	sources, updates := m.aptSources(only), p.Args[len(p.Args)-1] == "update"
	if !updates && !slices.Contains(p.Args, "indextargets") {
		return aptError("the pretend host cannot do %q", strings.Join(p.Args, " "))
	} else if others := m.filesMatching("/etc/apt/sources.list.d/*.sources"); updates && only == "" && others != nil {
		return aptError("the pretend host cannot read %s", others[0])
	}
	for i, source := range sources {
		for _, earlier := range sources[:i] {
			for _, option := range []string{"Signed-By", "Trusted"} {
				prefix := strings.ToLower(option) + "="
				if earlier.address == source.address && earlier.suite == source.suite && settingIn(earlier.options, prefix) != settingIn(source.options, prefix) {
					return aptError("Conflicting values set for option %s regarding source %s %s", option, source.address, source.suite)
				}
			}
		}
	}
	if !updates {
		return command.Result{}
	}
	err := m.Put(aptLists+"lock", "", 0o640)
	for _, source := range sources {
		if d.Remote[source.address] == nil {
			return aptError("Failed to fetch %s: the pretend host has no repository there", source.address)
		}
		err = cmp.Or(err, m.Put(source.list(), "", 0o644))
	}
	if err != nil {
		return aptError("%v", err)
	}
	return command.Result{}
}
