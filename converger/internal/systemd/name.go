package systemd

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/converger/command"
)

var suffixes = []string{".service", ".socket", ".target", ".timer", ".path", ".mount", ".automount", ".swap", ".slice", ".scope", ".device"}

// HasSuffix reports whether name ends in a type of unit.
func HasSuffix(name string) bool { return slices.Contains(suffixes, path.Ext(name)) }

// CheckName refuses what systemctl would take for a pattern or a path, or would silently escape.
func CheckName(name string) error {
	const longest = 255
	foreign := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune(`:-_.\@`, r) }
	if name == path.Ext(name) || name[0] == '@' || len(name) > longest || strings.ContainsFunc(name, foreign) {
		return fmt.Errorf(`%q cannot name a unit; use letters, digits and :-_.\@, and systemd-escape for anything else`, name)
	}
	return nil
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// IsTemplate reports whether name is like getty@.service.
func IsTemplate(name string) bool {
	_, rest, found := strings.Cut(name, "@")
	return found && rest == path.Ext(name)
}

// fileNames lists the names of the files that may define a unit: its own, then its template's.
func fileNames(name string) []string {
	if prefix, _, found := strings.Cut(name, "@"); found && !IsTemplate(name) {
		return []string{name, prefix + "@" + path.Ext(name)}
	}
	return []string{name}
}

// RunsAgent implements initsys.Manager.
func (m Manager) RunsAgent(id string) bool {
	groups, _ := m.Host.System.ReadFile("/proc/self/cgroup") // without control groups there is no systemd
	service, _ := command.ServiceOf(string(groups))
	return service == id
}
