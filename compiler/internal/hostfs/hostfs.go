// Package hostfs reads the host's files for scripts, templates and lookups. Like resources, it
// refuses to follow a link that another user controls.
package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/resource"
)

// Open is os.Open, except that it does not wait for the writer of a named pipe.
func Open(path string) (fs.File, error) { return resource.OpenOnHost(path, os.O_RDONLY) }

// stat is os.Stat.
func stat(path string) (fs.FileInfo, error) {
	file, err := resource.OpenOnHost(path, unix.O_PATH)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}

func readDir(path string) ([]fs.DirEntry, error) {
	folder, err := resource.OpenOnHost(path, unix.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// isRefusal tells an error that is due to the rules on links from one that the kernel gave.
func isRefusal(err error) bool { return err != nil && !errors.As(err, new(unix.Errno)) }

// Chosen returns an absolute path to a folder that the operator chose, such as the working folder
// or the repo. The links that lead to it are part of that choice, so the result has none that
// would be refused.
func Chosen(folder string) string {
	whole, err := filepath.Abs(folder)
	if err != nil {
		return folder
	}
	if _, err := stat(whole); isRefusal(err) {
		if direct, err := filepath.EvalSymlinks(whole); err == nil {
			return direct
		}
	}
	return whole
}
