package undo

import (
	"os"
	"path/filepath"
	"strings"

	"agentd/converger"
)

// Older builds stored U+FFFD for each byte of a name that is not UTF-8. This file finds the real
// names again, by looking at the host.

func mayBeLossy(name string) bool { return strings.Contains(name, "\ufffd") }

func lossy(name string) string { return string([]rune(name)) }

// RealPath returns the path on the host that a stored path stands for. A name stays as it is
// unless exactly one entry of its folder fits.
func RealPath(stored string) string {
	if !mayBeLossy(stored) {
		return stored
	}
	folder, name := RealPath(filepath.Dir(stored)), filepath.Base(stored)
	if _, err := os.Lstat(filepath.Join(folder, name)); err == nil || !mayBeLossy(name) {
		return filepath.Join(folder, name)
	}
	// A folder that cannot be read has no entry that fits.
	entries, _ := os.ReadDir(folder)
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
func RealTarget(path, stored string) string {
	if mayBeLossy(stored) {
		if target, err := os.Readlink(path); err == nil && lossy(target) == stored {
			return target
		}
	}
	return stored
}

// restoreNames gives up on an effect that would make a file or link under a wrong name.
func restoreNames(effect *converger.Effect) {
	effect.Path = RealPath(effect.Path)
	effect.After.Target = RealTarget(effect.Path, effect.After.Target)
	if _, err := os.Lstat(effect.Path); err != nil && mayBeLossy(effect.Path) || mayBeLossy(effect.Before.Target) {
		effect.Lost = "its name or target is not UTF-8, and the agent that changed it did not record those bytes"
	}
}
