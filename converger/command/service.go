package command

import (
	"slices"
	"strings"
)

// ServiceOf names the systemd service that a process belongs to, given the text of its /proc/PID/cgroup,
// and says whether a user's own manager runs that service. The name is empty if there is none.
func ServiceOf(cgroups string) (name string, ofUser bool) {
	for line := range strings.Lines(cgroups) {
		if !strings.HasPrefix(line, "0::") && !strings.Contains(line, ":name=systemd:") {
			continue
		}
		groups := strings.Split(strings.TrimSpace(line), "/")
		for i, group := range slices.Backward(groups) {
			if strings.HasSuffix(group, ".service") {
				return group, slices.ContainsFunc(groups[:i], func(above string) bool { return strings.HasPrefix(above, "user@") })
			}
		}
	}
	return "", false
}
