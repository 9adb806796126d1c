package paths

import (
	"path/filepath"
	"strings"

	"agentd/converger/resource"
)

// Older builds stored U+FFFD for each byte of a name that is not UTF-8. This file finds the real
// names again, by looking at the host.

// MayBeLossy reports whether a stored name may have lost bytes.
func MayBeLossy(name string) bool { return strings.Contains(name, "\ufffd") }

func lossy(name string) string { return string([]rune(name)) }

// Real returns the path on the host that a stored path stands for. A name stays as it is
// unless exactly one entry of its folder fits.
func Real(sys resource.System, stored string) string {
	if !MayBeLossy(stored) {
		return stored
	}
	folder, name := Real(sys, filepath.Dir(stored)), filepath.Base(stored)
	if _, err := sys.Lstat(filepath.Join(folder, name)); err == nil || !MayBeLossy(name) {
		return filepath.Join(folder, name)
	}
	// A folder that cannot be read has no entry that fits.
	entries, _ := sys.ReadDir(folder)
	var fitting []string
	for _, entry := range entries {
		if lossy(entry.Name()) == name {
			fitting = append(fitting, entry.Name())
		}
	}
	if len(fitting) == 1 {
		name = fitting[0]
	}
	return filepath.Join(folder, name)
}

// RealTarget returns the target of the link at path, if that is what the stored target stands for.
func RealTarget(sys resource.System, path, stored string) string {
	if MayBeLossy(stored) {
		if target, err := sys.Readlink(path); err == nil && lossy(target) == stored {
			return target
		}
	}
	return stored
}
