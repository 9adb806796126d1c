package pretend

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// call is one use of a file system. It returns what it found.
type call func(files system.Files) (string, error)

func inFolder(path string, work func(folder system.File, name string) error) call {
	return func(files system.Files) (string, error) {
		folder, err := files.OpenFile(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY, 0)
		if err != nil {
			return "", err
		}
		defer folder.Close()
		return "", work(folder, filepath.Base(path))
	}
}

func betweenFolders(from, to string, work func(a system.File, name string, b system.File, newName string) error) call {
	return func(files system.Files) (string, error) {
		return inFolder(from, func(a system.File, name string) error {
			_, err := inFolder(to, func(b system.File, newName string) error { return work(a, name, b, newName) })(files)
			return err
		})(files)
	}
}

func writing(path string, flag int, text string) call {
	return func(files system.Files) (string, error) {
		file, err := files.OpenFile(path, unix.O_WRONLY|flag, 0o666)
		if err != nil {
			return "", err
		}
		_, err = file.Write([]byte(text))
		return "", errors.Join(err, file.Close())
	}
}

func opening(path string, flag int) call {
	return func(files system.Files) (string, error) {
		file, err := files.OpenDirect(path, flag)
		if err != nil {
			return "", err
		}
		defer file.Close()
		info, err := file.Info()
		return fmt.Sprintf("%o", info.Mode), err
	}
}

func randomCall(random *rand.Rand, top string) (about string, _ call) {
	// Links lead only to such relative paths, so nothing leaves the test's folder.
	relative := func() string {
		return strings.Join([]string{string(rune('a' + random.IntN(3))), string(rune('a' + random.IntN(3)))}[:1+random.IntN(2)], "/")
	}
	a, b, target := top+"/"+relative(), top+"/"+relative(), relative()
	calls := []struct {
		name string
		call
	}{
		{"create", writing(a, unix.O_CREAT|unix.O_EXCL, "new")},
		{"overwrite", writing(a, unix.O_CREAT|unix.O_TRUNC, target)},
		{"append", writing(a, unix.O_APPEND, "+")},
		{"open direct", opening(a, unix.O_RDONLY)},
		{"open the path", opening(a, unix.O_PATH)},
		{"mkdir", inFolder(a, func(f system.File, name string) error { return f.MkdirAt(name, 0o777) })},
		{"symlink", inFolder(a, func(f system.File, name string) error { return f.SymlinkAt(name, target) })},
		{"unlink", inFolder(a, system.File.UnlinkAt)},
		{"rmdir", inFolder(a, system.File.RmdirAt)},
		{"link", betweenFolders(a, b, system.File.LinkAt)},
		{"rename", betweenFolders(a, b, system.File.RenameAt)},
		{"mkdir all", func(files system.Files) (string, error) { return "", files.MkdirAll(a, 0o750) }},
		{"remove", func(files system.Files) (string, error) { return "", files.Remove(a) }},
		{"resolve", func(files system.Files) (string, error) {
			resolved, _ := files.EvalSymlinks(a) // the errors of Go's own walk are not the kernel's
			return resolved, nil
		}},
		{"read", func(files system.Files) (string, error) {
			data, err := files.ReadFile(a)
			return string(data), err
		}},
	}
	chosen := calls[random.IntN(len(calls))]
	return fmt.Sprintf("%s %s (%s, %s)", chosen.name, a, b, target), chosen.call
}

func tree(t *testing.T, files system.Files, top string) (listing string) {
	err := fs.WalkDir(system.DirFS(files, top), ".", func(path string, _ fs.DirEntry, err error) error {
		if path == "." || err != nil {
			return err
		}
		found, err := files.Lstat(top + "/" + path)
		if listing += fmt.Sprintf("\n%s %s", path, found.Mode()); found.IsDir() {
			return err
		}
		data, _ := files.ReadFile(top + "/" + path)
		target, _ := files.Readlink(top + "/" + path)
		listing += fmt.Sprintf(" names=%d %q %q", system.InfoOf(found).Names, data, target)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

func TestFilesBehaveAsLinuxsDo(t *testing.T) {
	defer unix.Umask(unix.Umask(umask))
	for seed := range uint64(100) {
		random, machine := rand.New(rand.NewPCG(seed, 0)), New()
		top, err := filepath.EvalSymlinks(t.TempDir())
		if err = errors.Join(err, machine.MkdirAll(top, 0o755)); err != nil {
			t.Fatal(err)
		}
		for range 60 {
			about, call := randomCall(random, top)
			outcome := func(files system.Files) string {
				found, err := call(files)
				errno, _ := errors.AsType[unix.Errno](err)
				return fmt.Sprintf("%q, %s%s", found, unix.ErrnoName(errno), tree(t, files, top))
			}
			if got, want := outcome(machine), outcome(system.Local()); got != want {
				t.Fatalf("seed %d: %s gave\n%s\nbut Linux gave\n%s", seed, about, got, want)
			}
		}
	}
}
