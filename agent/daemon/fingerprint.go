package daemon

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentd/agent"
	"agentd/converger/event"
)

// fingerprint changes whenever a path does. It is zero for one that is missing.
type fingerprint struct {
	Inode          uint64
	Mode, UID, GID uint32
	// A folder has neither, since they follow its entries.
	Size, Changed int64
}

func fingerprintOf(path string) fingerprint {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return fingerprint{}
	}
	s := fingerprint{Inode: st.Ino, Mode: st.Mode, UID: st.Uid, GID: st.Gid}
	if !s.is(unix.S_IFDIR) {
		s.Size, s.Changed = st.Size, st.Ctim.Nano()
	}
	return s
}

func (s fingerprint) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// pathAfterRun is a managed path as its resource left it. Any later difference is someone else's work.
type pathAfterRun struct {
	Fingerprint fingerprint
	Mended      bool `json:",omitempty"`
}

// pathsAfterRun is filled in the run's process, as each resource ends.
type pathsAfterRun map[string]pathAfterRun

func (m pathsAfterRun) note(r *event.Result) {
	if r.Path == "" {
		return
	}
	failed := r.Outcome == event.Failed || r.Outcome == event.Ignored
	paths := []string{r.Path}
	if fingerprintOf(r.Path).is(unix.S_IFLNK) && !strings.HasPrefix(r.Resource, "link[") {
		if target, err := filepath.EvalSymlinks(r.Path); err == nil {
			paths = append(paths, target)
		}
	}
	for _, path := range paths {
		if _, known := m[path]; failed || r.Outcome == event.Changed {
			m[path] = pathAfterRun{fingerprintOf(path), r.Outcome == event.Changed}
		} else if !known {
			s := fingerprintOf(path)
			// The resource may have missed a write made while it ran, so make the next comparison differ.
			if now := time.Now(); s.Changed > now.UnixNano()-int64(r.Seconds*1e9) && s.Changed <= now.UnixNano() {
				s.Changed = 0
			}
			m[path] = pathAfterRun{Fingerprint: s}
		}
	}
}

func settingsFile(s agent.Settings) string { return filepath.Join(s.Repo, "agentd.yaml") }

// inputRoots are the files and folders that runs are compiled from.
func inputRoots(s agent.Settings) []string {
	roots := slices.Concat([]string{settingsFile(s)}, s.Files, s.JSON, s.LookupPath)
	for _, name := range []string{"cookbooks", "roles", "environments", "nodes", "facts", "data_bags", "secrets"} {
		roots = append(roots, filepath.Join(s.Repo, name))
	}
	for _, file := range s.Files {
		for _, folder := range []string{"templates", "files", "defaults", "vars"} {
			roots = append(roots, filepath.Join(filepath.Dir(file), folder))
		}
	}
	for i, root := range roots {
		if absolute, err := filepath.Abs(root); err == nil {
			roots[i] = absolute
		}
	}
	return roots
}

// fingerprintInputs covers all that is in or linked from the roots, and the roots even if they are missing.
func fingerprintInputs(s agent.Settings) map[string]fingerprint {
	fingerprints := map[string]fingerprint{}
	var visit func(path string)
	visit = func(path string) {
		if _, seen := fingerprints[path]; seen || path == s.StateDir {
			return
		}
		fingerprints[path] = fingerprintOf(path)
		if fingerprints[path].is(unix.S_IFLNK) {
			if target, err := filepath.EvalSymlinks(path); err == nil {
				visit(target)
			}
		} else if fingerprints[path].is(unix.S_IFDIR) {
			entries, _ := os.ReadDir(path) // the run reports what it cannot read
			for _, entry := range entries {
				if !isScratch(entry.Name()) {
					visit(filepath.Join(path, entry.Name()))
				}
			}
		}
	}
	for _, root := range inputRoots(s) {
		visit(root)
	}
	return fingerprints
}

// isScratch is true of what git and editors keep beside the real files.
func isScratch(name string) bool {
	return name == ".git" || strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#") ||
		strings.HasPrefix(name, ".") && strings.HasPrefix(filepath.Ext(name), ".sw")
}

// differing lists the paths that a and b disagree on, in order.
func differing(a, b map[string]fingerprint) []string {
	both := map[string]fingerprint{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	maps.DeleteFunc(both, func(path string, _ fingerprint) bool { return a[path] == b[path] })
	return slices.Sorted(maps.Keys(both))
}
