package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// newMachine returns a pretend host whose working folder has the same path as the test's.
// With copies, it also has that folder's files, which there belong to root, and this machine's accounts.
func newMachine(t testing.TB, copies bool) *pretend.Machine {
	m := pretend.New()
	working, err := os.Getwd()
	must(t, errors.Join(err, m.MkdirAll(working, 0o755), m.Chdir(working)))
	if !copies {
		return m
	}
	for _, path := range []string{"/etc/passwd", "/etc/group"} {
		data, err := os.ReadFile(path)
		must(t, errors.Join(err, m.ReplaceFile(path, data, 0o644)))
	}
	firstNames := map[system.Inode]string{}
	walk(t, system.Local(), ".", func(path string, info system.Info, content string) {
		folder, err := m.OpenFile(filepath.Dir(path), unix.O_PATH, 0)
		must(t, err)
		name := filepath.Base(path)
		switch first, isHardLink := firstNames[info.Inode]; {
		case isHardLink:
			from, err := m.OpenFile(filepath.Dir(first), unix.O_PATH, 0)
			must(t, err)
			must(t, from.LinkAt(filepath.Base(first), folder, name))
		case info.Mode&unix.S_IFMT == unix.S_IFLNK:
			must(t, m.Symlink(content, path))
			return
		case info.Mode&unix.S_IFMT == unix.S_IFDIR:
			must(t, m.MkdirAll(path, 0o755))
		default:
			must(t, m.Put(path, content, 0o644))
		}
		firstNames[info.Inode] = path
		setOwnerAndMode(t, m, path, 0, 0, info.Mode)
		must(t, folder.SetModifiedAt(name, info.Modified))
	})
	return m
}

// setOwnerAndMode leaves the mode alone if it is zero.
func setOwnerAndMode(t testing.TB, m *pretend.Machine, path string, uid, gid int, mode uint32) {
	file, err := m.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
	must(t, err)
	must(t, file.SetOwner(uid, gid))
	if mode != 0 {
		must(t, file.SetMode(mode))
	}
}

// owned is a case's pretend that does what chown and chmod do.
func owned(path string, uid, gid int, mode uint32) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) { setOwnerAndMode(t, m, path, uid, gid, mode) }
}

// answers is a case's pretend under which a command that begins with start succeeds, after any work.
func answers(start string, work func(*testing.T, *pretend.Machine, system.Process)) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) {
		m.Answer = func(p system.Process) (command.Result, bool) {
			matches := strings.HasPrefix(p.Line+strings.Join(p.Args, " "), start)
			if matches && work != nil {
				work(t, m, p)
			}
			return command.Result{}, matches
		}
	}
}

// runs is a case's pretend under which one command must run, exactly as want. It creates the files, which are by path.
func runs(want system.Process, status int, mode fs.FileMode, files map[string]string) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) {
		m.Answer = func(got system.Process) (command.Result, bool) {
			got.Secrets, want.Timeout, want.Purpose = nil, command.DefaultTimeout, command.Action
			if got.Login != nil {
				got.Login = &system.Login{UID: got.Login.UID, GID: got.Login.GID}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("ran %+v, want %+v", got, want)
			}
			for path, text := range files {
				must(t, m.Put(path, text, mode))
				if got.Login != nil {
					setOwnerAndMode(t, m, path, int(got.Login.UID), int(got.Login.GID), 0)
				}
			}
			return command.Result{Status: status}, true
		}
	}
}

// walk visits path and all below it, in name order. content is a file's text or a link's target.
func walk(t testing.TB, files system.Files, path string, visit func(path string, info system.Info, content string)) {
	found, err := files.Lstat(path)
	must(t, err)
	var content string
	var entries []fs.DirEntry
	switch found.Mode().Type() {
	case 0:
		var data []byte
		data, err = files.ReadFile(path)
		content = string(data)
	case fs.ModeSymlink:
		content, err = files.Readlink(path)
	case fs.ModeDir:
		entries, err = files.ReadDir(path)
	}
	must(t, err)
	visit(path, system.InfoOf(found), content)
	for _, entry := range entries {
		walk(t, files, filepath.Join(path, entry.Name()), visit)
	}
}

// machineSnapshot differs after any change to a pretend host's files, apart from temporary files and the state folder.
func machineSnapshot(t testing.TB, m *pretend.Machine) string {
	var lines strings.Builder
	state := stateDir(t)
	for _, top := range []string{"/", "."} {
		walk(t, m, top, func(path string, info system.Info, content string) {
			if info.Mode&unix.S_IFMT == unix.S_IFDIR {
				info.Modified = time.Time{} // a temporary file moves it
			}
			if !strings.HasPrefix(path, "/tmp") && !strings.HasPrefix(path, state) && !strings.HasPrefix(state, path) {
				fmt.Fprintln(&lines, path, info, content)
			}
		})
	}
	return lines.String() + m.Kernel.Hostname
}

// describeTree lists what is below the working folder in terms that are the same on every host.
func describeTree(t testing.TB, on system.System) string {
	var lines strings.Builder
	firstNames, self := map[system.Inode]string{}, on.Self()
	id := func(id, own uint32) any {
		if id == own {
			return "own"
		}
		return id
	}
	walk(t, on, ".", func(path string, info system.Info, content string) {
		if strings.Contains(path, ".git/") {
			return // each host's git has its own format
		}
		if first, isHardLink := firstNames[info.Inode]; isHardLink {
			content = "the same file as " + first
		}
		firstNames[info.Inode] = path
		fmt.Fprintf(&lines, "%s %o %v:%v %q\n", path, info.Mode, id(info.UID, self.UID), id(info.GID, self.GID), content)
	})
	return lines.String()
}
