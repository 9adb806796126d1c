package builtin

import (
	"cmp"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// aptSources has a setting for each word of each source, in either of apt's two formats.
var aptSources = fragmentSet{
	first: []string{"/etc/apt/sources.list"}, folders: []string{"/etc/apt/sources.list.d"}, reads: hasExtension(".list", ".sources"),
	parse: func(lines []fragmentLine) (words []fragmentSetting) {
		for _, line := range lines {
			for word := range strings.FieldsFuncSeq(line.text, func(r rune) bool { return strings.ContainsRune(" \t[]=,", r) }) {
				words = append(words, fragmentSetting{fragmentLine: line, key: aptLocation(word)})
			}
		}
		return words
	},
}

// aptLocation is what apt tells two addresses apart by: not their scheme, login or final slash.
func aptLocation(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Scheme != "" {
		address = parsed.Host + parsed.Path
	}
	return strings.TrimSuffix(address, "/")
}

// othersNaming lists the lines of other sources that have this address or path.
func (r *aptRepository) othersNaming(ctx *resource.Context, address string) string {
	var places []string
	location := aptLocation(address)
	for _, word := range aptSources.others(ctx.Host, r.listPath(), func(o fragmentSetting) bool { return o.key == location }) {
		places = append(places, word.at())
	}
	return strings.Join(slices.Compact(places), ", ")
}

// warnOfSharedKeyring tells when steps replace keys that another source relies on.
func (r *aptRepository) warnOfSharedKeyring(ctx *resource.Context, steps []resource.Step) {
	defer ctx.Host.IgnoreDoubts()()
	replacesKeys := func(c event.Change) bool { return c.Property == "keyring content" && c.From != "" }
	if len(steps) == 0 || !slices.ContainsFunc(steps[0].Changes, replacesKeys) {
		return
	} else if users := r.othersNaming(ctx, r.keyringPath()); users != "" {
		warnf(ctx, "the keys in %s are replaced, and the source at %s is signed by them too; if it needs other keys, give it a keyring of its own", r.keyringPath(), users)
	}
}

// whole has apt read all sources, without fetching anything. Two that disagree on an option such as
// signed-by make every later call of apt fail.
func (r *aptRepository) whole(ctx *resource.Context) wholeCheck {
	const repeated = " is configured multiple times in "
	return wholeCheck{
		program: "apt",
		command: host.Tool("apt-get", "indextargets", "--no-release-info", "--format", ""),
		faults: func(result command.Result) []string {
			faults := linesWhere(result, func(line string) bool {
				return strings.HasPrefix(line, "E: ") && line != "E: The list of sources could not be read." || strings.Contains(line, repeated)
			})
			for i, fault := range faults {
				// apt says this once for each index of a source.
				if _, places, found := strings.Cut(fault, repeated); found {
					faults[i] = "a source" + repeated + places
				}
			}
			return slices.Compact(faults)
		},
		concerns: func(fault string) bool {
			_, source, _ := strings.Cut(fault, " regarding source ")
			source, _, _ = strings.Cut(source, " ")
			return strings.Contains(fault, r.listPath()) || source != "" && aptLocation(source) == aptLocation(r.address())
		},
		tolerates: func(fault string) bool { return strings.Contains(fault, repeated) },
		remedy: func() string {
			if others := r.othersNaming(ctx, r.address()); others != "" {
				return "the repository is also listed at " + others + ", so remove it there first, or give both the same options"
			}
			return "check the repository's options"
		},
	}
}

// aptPins has a setting for each package of each pin: key is the package, scope the pin and value its priority.
var aptPins = fragmentSet{
	first: []string{"/etc/apt/preferences"}, folders: []string{"/etc/apt/preferences.d"},
	reads: func(name string) bool { return isPlainWord(name, "_.-") && hasExtension("", ".pref")(name) },
	parse: func(lines []fragmentLine) (pins []fragmentSetting) {
		var start fragmentLine
		fields := map[string]string{}
		for _, line := range append(lines, fragmentLine{}) {
			if name, value, found := strings.Cut(line.text, ":"); found {
				start, fields[strings.ToLower(name)] = cmp.Or(start, line), strings.Join(strings.Fields(value), " ")
			} else if line.text == "" {
				for name := range strings.FieldsSeq(fields["package"]) {
					pins = append(pins, fragmentSetting{start, fields["pin"], name, fields["pin-priority"]})
				}
				start, fields = fragmentLine{}, map[string]string{}
			}
		}
		return pins
	},
}

func aptPinCheck() wholeCheck {
	return wholeCheck{
		program: "apt",
		command: host.Tool("apt-cache", "policy", "apt"),
		faults: func(result command.Result) []string {
			return slices.Compact(linesWhere(result, func(line string) bool { return strings.HasPrefix(line, "W: Invalid regular expression") }))
		},
		remedy: func() string { return "check what stands between the slashes in glob and pin" },
	}
}

// coversPackage reports whether a pin's name, glob or /regular expression/ takes in a package. A pin
// for * is a default, which by design gives way to any that names packages.
func coversPackage(pattern, name string) (covers bool) {
	if expression := unwrap(pattern, "/", "/"); expression != pattern {
		covers, _ = regexp.MatchString(expression, name)
	} else {
		covers, _ = path.Match(pattern, name)
	}
	return pattern == name || covers && pattern != "*" && name != "*"
}

// warnOfRivals tells of other pins that give a version another priority. apt takes the first that it reads.
func (p *aptPreference) warnOfRivals(ctx *resource.Context, own string) {
	defer ctx.Host.IgnoreDoubts()()
	pin := strings.Join(strings.Fields(string(p.Pin)), " ")
	for name := range strings.FieldsSeq(string(cmp.Or(p.Glob, p.Name))) {
		for _, rival := range aptPins.others(ctx.Host, own, func(o fragmentSetting) bool { return o.value != string(p.Priority) }) {
			shared := name
			if coversPackage(name, rival.key) {
				shared = rival.key
			} else if !coversPackage(rival.key, name) {
				continue
			}
			if rival.scope == pin || pinsOverlap(ctx, shared, pin, rival.scope) {
				warnOfRival(ctx, own, "the priority of "+shared, rival, !aptPins.isAfter(rival, own))
			}
		}
	}
}

// pinsOverlap asks apt whether some version of a package matches both pins.
func pinsOverlap(ctx *resource.Context, name, a, b string) bool {
	if name == "*" {
		return false
	}
	first := pinnedVersions(ctx, name, a)
	return len(first) > 0 && slices.ContainsFunc(pinnedVersions(ctx, name, b), func(version string) bool { return slices.Contains(first, version) })
}

// pinnedVersions shows apt this pin alone, with a priority by which its versions can be recognised.
func pinnedVersions(ctx *resource.Context, name, pin string) []string {
	const marker = "31415"
	sys := ctx.Host.System
	folder, err := sys.MkdirTemp("agentd-pin-")
	if err != nil {
		return nil
	}
	defer sys.RemoveAll(folder) //nolint:errcheck // a temporary folder that stays does no harm
	file := path.Join(folder, "preferences")
	if sys.ReplaceFile(file, fmt.Appendf(nil, "Package: %s\nPin: %s\nPin-Priority: %s\n", name, pin, marker), 0o600) != nil {
		return nil
	}
	result, _ := ctx.Host.Ask(ctx, host.Tool("apt-cache", "-o", "Dir::Etc::Preferences="+file, "-o", "Dir::Etc::PreferencesParts=/dev/null", "policy", "--", name))
	return linesWhere(result, func(line string) bool { return strings.HasSuffix(line, " "+marker) })
}
