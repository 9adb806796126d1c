package pretend

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

// aptPin is a paragraph of apt's preferences, for one name, glob or /regular expression/.
type aptPin struct {
	pattern, pin string
	priority     int
}

func (d *Packages) aptPinFiles() []string {
	parts := slices.DeleteFunc(d.machine.filesMatching("/etc/apt/preferences.d/*"), func(file string) bool {
		return path.Ext(file) != "" && path.Ext(file) != ".pref"
	})
	return append([]string{"/etc/apt/preferences"}, parts...)
}

func (m *Machine) aptPins(files []string) (pins []aptPin) {
	for _, file := range files {
		for paragraph := range strings.SplitSeq(m.fileText(file), "\n\n") {
			lines := strings.Split(paragraph, "\n")
			priority, _ := strconv.Atoi(strings.TrimSpace(settingIn(lines, "Pin-Priority:")))
			for pattern := range strings.FieldsSeq(settingIn(lines, "Package:")) {
				pins = append(pins, aptPin{pattern, strings.TrimSpace(settingIn(lines, "Pin:")), priority})
			}
		}
	}
	return pins
}

func matchesPin(pattern, text string) (bool, error) {
	if len(pattern) > 1 && pattern[0] == '/' && pattern[len(pattern)-1] == '/' {
		return regexp.MatchString(pattern[1:len(pattern)-1], text)
	}
	return path.Match(pattern, text)
}

// aptPriority is that of the first pin that covers a package. Without one, as in apt_preferences(5), it is 500
// for a version that a source offers, and 100 for one that is only installed.
func aptPriority(p Package, pins []aptPin, offers []Package) (int, error) {
	for _, pin := range pins {
		if covers, _ := matchesPin(pin.pattern, p.Name); !covers {
			continue
		}
		version, isVersion := strings.CutPrefix(pin.pin, "version ")
		if !isVersion {
			return 0, fmt.Errorf("the pretend host has no releases or origins, so it cannot follow the pin %q for %s", pin.pin, p.Name)
		} else if matches, _ := matchesPin(version, p.Version); matches {
			return pin.priority, nil
		}
	}
	if slices.ContainsFunc(offers, func(o Package) bool { return o.Name == p.Name && o.Version == p.Version }) {
		return 500, nil
	}
	return 100, nil
}

// byPriority returns those of a package's versions that apt would choose by itself, the best first.
func (d *Packages) byPriority(versions, offers []Package, pinFiles []string) (allowed []Package, err error) {
	pins, priorities := d.machine.aptPins(pinFiles), map[string]int{}
	for _, p := range versions {
		if priorities[p.Version], err = aptPriority(p, pins, offers); err != nil {
			return nil, err
		}
		installed := d.installed[p.Name]
		isDowngrade := installed != nil && d.compare(p.Version, installed[0].Version) < 0
		if priorities[p.Version] >= 1000 || priorities[p.Version] > 0 && !isDowngrade {
			allowed = append(allowed, p)
		}
	}
	slices.SortStableFunc(allowed, func(a, b Package) int { return cmp.Compare(priorities[b.Version], priorities[a.Version]) })
	return allowed, nil
}

// aptCache does "policy" for one name. It prints only complaints about pins, and each version with its priority.
func (d *Packages) aptCache(m *Machine, p system.Process) (result command.Result) {
	if !slices.Contains(p.Args, "policy") {
		return aptError("the pretend host cannot do %q", strings.Join(p.Args, " "))
	}
	files := d.aptPinFiles()
	if only := settingIn(p.Args, "Dir::Etc::Preferences="); only != "" {
		files = []string{only}
	}
	name, pins := p.Args[len(p.Args)-1], m.aptPins(files)
	for _, pin := range pins {
		for _, pattern := range []string{pin.pattern, strings.TrimPrefix(pin.pin, "version ")} {
			if _, err := matchesPin(pattern, name); err != nil && pattern[0] == '/' {
				result.Stderr += "W: Invalid regular expression: " + strings.Trim(pattern, "/") + "\n"
			}
		}
	}
	offers := packageManager{Packages: d, as: packages.Apt}.offers(name)
	for _, version := range d.newestFirst(slices.DeleteFunc(slices.Concat(d.installed[name], offers), func(o Package) bool { return o.Name != name })) {
		number, err := aptPriority(version, pins, offers)
		if err != nil {
			return aptError("%v", err)
		}
		result.Stdout += fmt.Sprintf("     %s %d\n", version.Version, number)
	}
	return result
}
