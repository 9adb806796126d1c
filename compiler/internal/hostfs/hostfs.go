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
func Open(path string) (*os.File, error) { return resource.OpenOnHost(path, os.O_RDONLY) }

// Stat is os.Stat.
func Stat(path string) (fs.FileInfo, error) {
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

// Glob is filepath.Glob, except that it fails where it would have to follow another user's link.
// A link that matches the last part of the pattern is listed, since that does not follow it.
// As in a shell, a final slash matches only folders, and stays on each match.
func Glob(pattern string) (matches []string, err error) {
	const wildcards = `*?[\`
	if _, err := filepath.Match(pattern, ""); err != nil {
		return nil, err
	}
	folder, name := filepath.Split(pattern)
	if !strings.ContainsAny(pattern, wildcards) {
		if _, err := Stat(folder); isRefusal(err) {
			return nil, err
		}
		return filepath.Glob(pattern)
	}
	folders := []string{folder}
	if folder == "" {
		folders = []string{"."}
	} else if strings.ContainsAny(folder, wildcards) {
		if folders, err = Glob(strings.TrimSuffix(folder, "/")); err != nil {
			return nil, err
		}
	}
	for _, folder := range folders {
		entries, err := readDir(folder)
		if isRefusal(err) {
			return nil, err
		}
		if name == "" && (err == nil || errors.Is(err, fs.ErrPermission)) {
			matches = append(matches, filepath.Clean(folder)+"/")
		}
		for _, entry := range entries {
			if fits, err := filepath.Match(name, entry.Name()); err != nil {
				return nil, err
			} else if fits {
				matches = append(matches, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return matches, nil
}

// Chosen returns an absolute path to a folder that the operator chose, such as the working folder
// or the repo. The links that lead to it are part of that choice, so the result has none that
// would be refused.
func Chosen(folder string) string {
	whole, err := filepath.Abs(folder)
	if err != nil {
		return folder
	}
	if _, err := Stat(whole); isRefusal(err) {
		if direct, err := filepath.EvalSymlinks(whole); err == nil {
			return direct
		}
	}
	return whole
}
