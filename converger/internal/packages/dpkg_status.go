package packages

import (
	"fmt"
	"strings"

	"agentd/converger/internal/system"
)

const dpkgFolder = "/var/lib/dpkg"

// readDpkgStatus gives what listDpkg would print, from the file that dpkg-query and apt both read. It is
// only a short cut: if anything is out of the ordinary ok is false, and dpkg-query must be asked.
func readDpkgStatus(sys system.System, folder string) (list string, ok bool) {
	// Other machines only stand in for the tool, and these variables send the tool to another folder.
	if !system.IsLocal(sys) || system.Getenv(sys, "DPKG_ADMINDIR") != "" || system.Getenv(sys, "DPKG_ROOT") != "" {
		return "", false
	}
	// While dpkg runs, and after it was killed, its latest changes are only in this journal.
	if journal, err := sys.ReadDir(folder + "/updates"); err != nil || len(journal) > 0 {
		return "", false
	}
	data, err := sys.ReadFile(folder + "/status")
	if err != nil {
		return "", false
	}
	var lines strings.Builder
	for rest := string(data); rest != ""; {
		var stanza, line string
		if stanza, rest, ok = strings.Cut(rest, "\n\n"); !ok {
			return "", false
		} else if line, ok = dpkgLine(stanza); !ok {
			return "", false
		}
		lines.WriteString(line)
	}
	return lines.String(), ok
}

// dpkgLine accepts one package's stanza only as dpkg itself writes it.
func dpkgLine(stanza string) (line string, ok bool) {
	var name, architecture, status, version string
	for field := range strings.SplitSeq(stanza, "\n") {
		key, text, found := strings.Cut(field, ":")
		var into *string
		switch {
		case strings.HasPrefix(field, " "):
			continue
		case !found:
			return "", false
		case key == "Package":
			into = &name
		case key == "Architecture":
			into = &architecture
		case key == "Status":
			into = &status
		case key == "Version":
			into = &version
		default:
			continue
		}
		if *into != "" {
			return "", false
		}
		*into = strings.TrimPrefix(text, " ")
	}
	line = fmt.Sprintf("%s %s %s %s\n", name, architecture, status, version)
	isWhole := architecture != "" && version != "" || strings.HasSuffix(status, " not-installed")
	return line, name != "" && isWhole && strings.Count(status, " ") == 2 && strings.Count(line, " ") == 5
}
