// Package paths compares paths on the host with what an earlier run stored about them. Rollback and
// pruning both use it, so that neither destroys what someone else has put there since.
package paths

import (
	"io/fs"
	"path/filepath"
	"slices"

	"agentd/converger"
	"agentd/converger/resource"
)

// Looker is the part of the engine that describes a path.
type Looker interface {
	Look(path string, like converger.Image) (converger.Image, error)
}

// Matches reports whether path is as the image says.
func Matches(host Looker, path string, image converger.Image) (bool, error) {
	now, err := host.Look(path, image)
	return now == image, err
}

// HoldsOnly reports whether path, if it is a folder, holds nothing but the given paths.
func HoldsOnly(sys resource.System, path string, given map[string]bool) bool {
	if info, err := sys.Lstat(path); err != nil || !info.IsDir() {
		return true
	}
	entries, err := sys.ReadDir(path)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !given[filepath.Join(path, e.Name())] })
}
