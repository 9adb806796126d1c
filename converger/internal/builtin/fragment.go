package builtin

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// Many programs read their configuration from several files, which are called fragments here. This
// file finds what the other fragments say about a setting, for warnings only. fragment_check.go asks
// the program itself about the whole result.

// fragmentSet says which files a program reads, and in what order.
type fragmentSet struct {
	// first and last are files that are read before and after those in folders.
	first, last []string
	// The files of all folders are read in the order of their names. Of two files with one name, that
	// in the earlier folder hides the other.
	folders []string
	// reads reports whether the program reads a file of this name in folders.
	reads func(name string) bool
	// compare orders the names, if the program does not simply compare their bytes.
	compare func(a, b string) int
	// parse finds the settings in one file.
	parse func(lines []fragmentLine) []fragmentSetting
}

// fragmentLine is a line that is not a comment, without the blanks around it.
type fragmentLine struct {
	path   string
	number int
	text   string
}

func (l fragmentLine) at() string { return fmt.Sprintf("%s:%d", l.path, l.number) }

// isVendors reports whether the line is a package's default, which is there to be overridden.
func (l fragmentLine) isVendors() bool {
	return strings.HasPrefix(l.path, "/usr/lib/") || strings.HasPrefix(l.path, "/lib/")
}

// fragmentSetting is one thing that a fragment says. Each program's parser gives the fields their meaning.
type fragmentSetting struct {
	fragmentLine
	scope, key, value string
}

// systemFolders lists the places in which systemd and kmod look for a folder such as sysctl.d.
func systemFolders(name string) []string {
	return []string{"/etc/" + name, "/run/" + name, "/usr/local/lib/" + name, "/usr/lib/" + name, "/lib/" + name}
}

func hasExtension(extensions ...string) func(name string) bool {
	return func(name string) bool { return name[0] != '.' && slices.Contains(extensions, path.Ext(name)) }
}

// fragmentLines splits a file into lines, and joins those that end in a backslash to the next.
func fragmentLines(file, text string) (lines []fragmentLine) {
	number, continued := 0, false
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";") {
			continue
		} else if !continued {
			lines = append(lines, fragmentLine{path: file, number: number})
		}
		line, continued = strings.CutSuffix(line, `\`)
		lines[len(lines)-1].text += line
	}
	return lines
}

// lookThrough finds what a path leads to. What cannot be reached counts as absent: a warning is no
// reason to fail.
func lookThrough(h *host.Host, file string) host.Entry {
	entry, err := h.Inspect(file)
	if err == nil {
		entry, err = h.Follow(entry)
	}
	if err != nil {
		return host.Entry{}
	}
	return entry
}

// readFragment gives "" for a file that cannot be read.
func readFragment(h *host.Host, file string) (text string) {
	const largest = 4 << 20
	if entry := lookThrough(h, file); entry.Kind == host.File {
		if content, err := h.Read(entry, largest); err == nil {
			text, _, _ = content.Load(largest)
		}
	}
	return text
}

// keptAnswers lets many resources share one look at the same fragments.
type keptAnswers[T any] map[string]struct {
	stamp  string
	answer T
}

// keep calls look, unless the run has done so for these paths and has since then neither changed
// them nor run a command.
func keep[T any](h *host.Host, paths []string, look func() T) T {
	stamp := fmt.Sprint(h.Commands())
	for _, file := range paths {
		stamp += fmt.Sprint(" ", lookThrough(h, file).Modified.UnixNano())
	}
	answers, key := keptMap[keptAnswers[T]](h), strings.Join(paths, "\x00")
	kept := answers[key]
	if kept.stamp != stamp {
		kept.stamp, kept.answer = stamp, look()
		answers[key] = kept
	}
	return kept.answer
}

func (s fragmentSet) paths() []string { return slices.Concat(s.first, s.folders, s.last) }

func (s fragmentSet) compareNames(a, b string) int {
	if s.compare != nil {
		return s.compare(path.Base(a), path.Base(b))
	}
	return cmp.Compare(path.Base(a), path.Base(b))
}

func (s fragmentSet) files(h *host.Host) (files []string) {
	for _, folder := range s.folders {
		names, _ := h.List(lookThrough(h, folder))
		for _, name := range names {
			if s.reads(name) {
				files = append(files, folder+"/"+name)
			}
		}
	}
	slices.SortStableFunc(files, s.compareNames)
	files = slices.CompactFunc(files, func(a, b string) bool { return path.Base(a) == path.Base(b) })
	return slices.Concat(s.first, files, s.last)
}

// settings lists those of all fragments, in the order in which the program reads them.
func (s fragmentSet) settings(h *host.Host) []fragmentSetting {
	return keep(h, s.paths(), func() (all []fragmentSetting) {
		for _, file := range s.files(h) {
			all = append(all, s.parse(fragmentLines(file, readFragment(h, file)))...)
		}
		return all
	})
}

// others lists the settings that match, outside the file own.
func (s fragmentSet) others(h *host.Host, own string, matches func(fragmentSetting) bool) (found []fragmentSetting) {
	own = path.Clean(own)
	for _, setting := range s.settings(h) {
		if setting.path != own && matches(setting) {
			found = append(found, setting)
		}
	}
	return found
}

// isAfter reports whether the program reads a setting after own, which is a file in one of the folders.
func (s fragmentSet) isAfter(setting fragmentSetting, own string) bool {
	return !slices.Contains(s.first, setting.path) && (slices.Contains(s.last, setting.path) || s.compareNames(setting.path, own) > 0)
}

// warnOfRival tells that another fragment disagrees with the file own. It leaves out the other's
// value, which may be a secret that this run does not know.
func warnOfRival(ctx *resource.Context, own, what string, rival fragmentSetting, rivalWins bool) {
	at := rival.at()
	if entry, err := ctx.Host.Inspect(rival.path); err == nil && entry.Kind == host.Symlink {
		at += " (a link to " + lookThrough(ctx.Host, rival.path).Path + ")"
	}
	if rivalWins {
		warnf(ctx, "%s sets %s differently, and wins over %s; remove it there, or make the two agree", at, what, own)
	} else if !rival.isVendors() {
		warnf(ctx, "%s overrides %s, which sets %s differently; remove it there, or make the two agree", own, at, what)
	}
}

func warnf(ctx *resource.Context, format string, args ...any) {
	ctx.Log(event.Warn, fmt.Sprintf(format, args...))
}
