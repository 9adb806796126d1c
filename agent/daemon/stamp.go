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

// stamp changes whenever a path does. It is zero for one that is missing.
type stamp struct {
	Inode          uint64
	Mode, UID, GID uint32
	// A folder has neither, since they follow its entries.
	Size, Changed int64
}

func stampOf(path string) stamp {
	var st unix.Stat_t
	if unix.Lstat(path, &st) != nil {
		return stamp{}
	}
	s := stamp{Inode: st.Ino, Mode: st.Mode, UID: st.Uid, GID: st.Gid}
	if !s.is(unix.S_IFDIR) {
		s.Size, s.Changed = st.Size, st.Ctim.Nano()
	}
	return s
}

func (s stamp) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// mark is a managed path as its resource left it. Any later difference is someone else's work.
type mark struct {
	Stamp  stamp
	Mended bool `json:",omitempty"`
}

// marks are gathered in the run's process, as each resource ends.
type marks map[string]mark

func (m marks) note(r *event.Result) {
	if r.Path == "" {
		return
	}
	failed := r.Outcome == event.Failed || r.Outcome == event.Ignored
	paths := []string{r.Path}
	if stampOf(r.Path).is(unix.S_IFLNK) && !strings.HasPrefix(r.Resource, "link[") {
		if target, err := filepath.EvalSymlinks(r.Path); err == nil {
			paths = append(paths, target)
		}
	}
	for _, path := range paths {
		if _, marked := m[path]; failed || r.Outcome == event.Changed {
			m[path] = mark{stampOf(path), r.Outcome == event.Changed}
		} else if !marked {
			s := stampOf(path)
			// A write while the resource was looking may have escaped it.
			if now := time.Now(); s.Changed > now.UnixNano()-int64(r.Seconds*1e9) && s.Changed <= now.UnixNano() {
				s.Changed = 0
			}
			m[path] = mark{Stamp: s}
		}
	}
}

func settingsFile(s agent.Settings) string { return filepath.Join(s.Repo, "agentd.yaml") }

// inputRoots are the files and folders that runs are compiled from.
func inputRoots(s agent.Settings) []string {
	roots := slices.Concat([]string{settingsFile(s)}, s.Files, s.JSON, s.LookupPath)
	for _, name := range []string{"cookbooks", "roles", "environments", "nodes", "data_bags", "secrets"} {
		roots = append(roots, filepath.Join(s.Repo, name))
	}
	for _, file := range s.Files {
		roots = append(roots, filepath.Join(filepath.Dir(file), "templates"), filepath.Join(filepath.Dir(file), "files"))
	}
	for i, root := range roots {
		if absolute, err := filepath.Abs(root); err == nil {
			roots[i] = absolute
		}
	}
	return roots
}

// stampInputs covers all that is in or linked from the roots, and the roots even if they are missing.
func stampInputs(s agent.Settings) map[string]stamp {
	stamps := map[string]stamp{}
	var visit func(path string)
	visit = func(path string) {
		if _, seen := stamps[path]; seen || path == s.StateDir {
			return
		}
		stamps[path] = stampOf(path)
		if stamps[path].is(unix.S_IFLNK) {
			if target, err := filepath.EvalSymlinks(path); err == nil {
				visit(target)
			}
		} else if stamps[path].is(unix.S_IFDIR) {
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
	return stamps
}

// isScratch is true of what git and editors keep beside the real files.
func isScratch(name string) bool {
	return name == ".git" || strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#") ||
		strings.HasPrefix(name, ".") && strings.HasPrefix(filepath.Ext(name), ".sw")
}

// differing lists the paths that a and b disagree on, in order.
func differing(a, b map[string]stamp) []string {
	both := map[string]stamp{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	maps.DeleteFunc(both, func(path string, _ stamp) bool { return a[path] == b[path] })
	return slices.Sorted(maps.Keys(both))
}
