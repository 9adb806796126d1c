package trust

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrOutside is wrapped by the error for a path that leaves the folder of a confined Checker.
var ErrOutside = errors.New("it is not a file of the repo, and a plan reads no other")

// Confined returns a Checker that accepts anyone's files in root, and nothing outside it, whether the way
// there is an absolute path, .. or a link. It does not even look whether an outside path exists.
// root must be absolute, with no link in it.
func Confined(root string) *Checker { return &Checker{root: filepath.Clean(root)} }

// Excludes reports whether c is confined to a folder that path leaves.
func (c *Checker) Excludes(path string) bool {
	if c == nil || c.root == "" {
		return false
	}
	// A path that ends inside the folder, at something missing or in a loop, has not left it. Any other failure may hide a way out.
	err := c.Check(path)
	return err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP)
}

func outside(path string) error { return &fs.PathError{Op: "open", Path: path, Err: ErrOutside} }

// holds compares two clean absolute paths.
func holds(folder, path string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
