package packages

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// dpkg installs .deb files, and is the part of apt that knows what is installed.
type dpkg struct{ Call }

type dpkgDatabase struct {
	native string
	// entries are by name, with ":arch" only for a foreign one.
	entries map[string]dpkgEntry
}

type dpkgEntry struct {
	status, version string
	held            bool
}

// listDpkg has a pattern, since without one a package that is held but not installed is left out.
var listDpkg = []string{"dpkg-query", "--show", "--showformat", `${Package} ${Architecture} ${Status} ${Version}\n`, "*"}

func (d dpkg) database() (dpkgDatabase, error) {
	return remember(d.Host, "dpkg-query", func() (dpkgDatabase, error) {
		if text, ok := readDpkgStatus(d.Host.System, dpkgFolder); ok {
			return parseDpkg(text)
		}
		text, err := d.Host.Query(d, host.Tool(listDpkg...))
		if err != nil {
			return dpkgDatabase{}, err
		}
		return parseDpkg(text)
	})
}

func parseDpkg(text string) (dpkgDatabase, error) {
	// dpkg is of the native architecture by definition.
	_, rest, _ := strings.Cut("\n"+text, "\ndpkg ")
	native, _, _ := strings.Cut(rest, " ")
	db := dpkgDatabase{native: native, entries: map[string]dpkgEntry{}}
	for line := range strings.Lines(text) {
		f := strings.Split(strings.TrimSuffix(line, "\n"), " ")
		if len(f) != 6 {
			return db, fmt.Errorf("cannot read this line from dpkg-query: %q", line)
		}
		entry := dpkgEntry{held: f[2] == "hold", status: f[4], version: f[5]}
		switch entry.status {
		case "not-installed":
			entry.status = Absent
		case "triggers-awaited", "triggers-pending":
			entry.status = Installed
		}
		// A name may be listed again, as not installed, under no architecture or another that counts as native.
		if name := db.canonical(f[0] + ":" + f[1]); entry.status != Absent || entry.held && db.entries[name].status == Absent {
			db.entries[name] = entry
		}
	}
	return db, nil
}

func (db dpkgDatabase) canonical(name string) string {
	if bare, arch, _ := strings.Cut(name, ":"); slices.Contains([]string{"", db.native, "all", "any", "native"}, arch) {
		return bare
	}
	return name
}

func (d dpkg) State(name string) (State, error) {
	db, err := d.database()
	name = db.canonical(name)
	entry := db.entries[name]
	state := State{Name: name, Status: entry.status}
	if entry.status != Absent && entry.status != Leftover {
		state.Versions = []string{entry.version}
	}
	return state, err
}

func (d dpkg) Held(name string) (bool, error) {
	db, err := d.database()
	return db.entries[db.canonical(name)].held, err
}

// Satisfies follows apt: the epoch counts, and * stands for anything.
func (dpkg) Satisfies(version, requested string) bool {
	matches, _ := path.Match(strings.TrimPrefix(requested, "0:"), strings.TrimPrefix(version, "0:"))
	return matches
}

func (d dpkg) Older(a, b string) (bool, error) {
	c := host.Tool("dpkg", "--compare-versions", a, "lt", b)
	result, err := d.Host.Ask(d, c)
	if err == nil && result.Status != 1 {
		err = host.Succeeded(c, result)
	}
	return result.Status == 0, err
}

func (d dpkg) Describe(file string) (Package, error) {
	text, err := d.Host.Query(d, host.Tool("dpkg-deb", "--show", "--showformat", "${Package}:${Architecture} ${Version}", "--", file))
	if err != nil {
		return Package{}, err
	}
	name, version, _ := strings.Cut(text, " ")
	state, err := d.State(name)
	return Package{state.Name, version}, err
}

func (d dpkg) Candidates([]Package) ([]Package, error) {
	return nil, errors.New("dpkg has no repositories; give a source")
}

func (d dpkg) conffileOptions() []string {
	if d.NewConffiles {
		return []string{"--force-confnew"}
	}
	return []string{"--force-confdef", "--force-confold"}
}

func (d dpkg) Install(list []Package) error {
	files := arguments(list, func(p Package) string { return d.Files[p.Name] })
	return d.runUnlocked(d.tool([]string{"dpkg"}, d.conffileOptions(), d.Options, []string{"--install", "--"}, files), dpkgLocks...)
}

// Preseed answers debconf's questions before they are asked.
func Preseed(c Call, answers string) error {
	tool := c.tool([]string{"debconf-set-selections"})
	tool.Input = answers
	return c.runUnlocked(tool, dpkgLocks...)
}

func (d dpkg) Remove(list []Package, purge bool) error {
	return d.runUnlocked(d.tool([]string{"dpkg"}, d.Options, []string{"--" + removal(purge), "--"}, namesOf(list)), dpkgLocks...)
}

func removal(purge bool) string {
	if purge {
		return "purge"
	}
	return "remove"
}

func (d dpkg) Hold(names []string, hold bool) error {
	verb := "unhold"
	if hold {
		verb = "hold"
	}
	return d.runUnlocked(d.tool([]string{"apt-mark", verb, "--"}, names), dpkgLocks...)
}

var dpkgLocks = []string{"/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock", "/var/cache/apt/archives/lock"}

// runUnlocked waits until the locks are free, and runs a command without prompts. The tools themselves
// can wait for only one of the locks.
func (c Call) runUnlocked(tool command.Command, locks ...string) error {
	sys := c.Host.System
	deadline := sys.Now().Add(c.timeout())
	for _, lock := range locks {
		for told := false; ; told = true {
			pid, locked, err := sys.LockHolder(lock)
			if err != nil {
				return fmt.Errorf("cannot tell whether %s is locked: %w", lock, err)
			} else if !locked {
				break
			}
			if !told {
				c.Progress(fmt.Sprintf("waiting for process %d to release %s", pid, lock))
			}
			if inTime, err := c.pause(200*time.Millisecond, deadline); !inTime {
				return cmp.Or(err, fmt.Errorf("process %d still holds %s after %s; let it finish, or raise timeout", pid, lock, c.timeout()))
			}
		}
	}
	tool.Env = map[string]string{"DEBIAN_FRONTEND": "noninteractive", "APT_LISTCHANGES_FRONTEND": "none", "APT_LISTBUGS_FRONTEND": "none"}
	return c.Host.Do(c, tool)
}
