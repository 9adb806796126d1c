// Package hostfs reads the host's files for scripts, templates and lookups. Like resources, it
// refuses to follow a link that another user controls.
package hostfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/resource"
)

// Source is where the repo, its cookbooks and recipe files are read from. They are the program's
// source, so that is this machine, whichever System the program is compiled for.
var Source = resource.LocalSystem()

// Open is os.Open, except that it does not wait for the writer of a named pipe.
func Open(system resource.System, path string) (fs.File, error) {
	return resource.OpenOnHost(system, path, unix.O_RDONLY)
}

// stat is os.Stat.
func stat(system resource.System, path string) (fs.FileInfo, error) {
	file, err := resource.OpenOnHost(system, path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

func readDir(system resource.System, path string) ([]fs.DirEntry, error) {
	folder, err := resource.OpenOnHost(system, path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.DeleteFunc(entries, isSetAside), err
}

// List is os.ReadDir, without the old files that a transaction has set aside.
func List(system resource.System, folder string) ([]fs.DirEntry, error) {
	entries, err := system.ReadDir(folder)
	return slices.DeleteFunc(entries, isSetAside), err
}

func isSetAside(entry fs.DirEntry) bool { return resource.IsSetAside(entry.Name()) }

// isRefusal tells an error that is due to the rules on links from one that the kernel gave.
func isRefusal(err error) bool { return err != nil && !errors.As(err, new(unix.Errno)) }

// Chosen returns an absolute path to a folder that the operator chose, such as the working folder
// or the repo. The links that lead to it are part of that choice, so the result has none that
// would be refused.
func Chosen(system resource.System, folder string) string {
	whole := Abs(system, folder)
	if _, err := stat(system, whole); isRefusal(err) {
		if direct, err := system.EvalSymlinks(whole); err == nil {
			return direct
		}
	}
	return whole
}

// Abs makes a path absolute. If the working folder is gone, it returns the path as it is.
func Abs(system resource.System, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	working, err := system.Getwd()
	if err != nil {
		return path
	}
	return filepath.Join(working, path)
}

// Holds reports whether path is in folder, going by their names alone.
func Holds(folder, path string) bool {
	inner, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(inner)
}
