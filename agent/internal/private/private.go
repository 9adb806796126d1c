// Package private knows what may lie in a repo's folder without being part of the repo: state and keys.
// Bundles leave those out, and plans do not read them.
package private

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
)

const (
	// ReleaseLock is the file that marks a folder of releases.
	ReleaseLock = ".agentd-release-lock"
	// SigningKeyPrefix starts the key that signs releases.
	SigningKeyPrefix = "AGENTD-BUNDLE-SECRET-KEY-"
	// FleetKeyPrefix starts the key that signs a fleet's accounts.
	FleetKeyPrefix = "AGENTD-FLEET-SECRET-KEY-"
	// LargestKeyFile is the size from which a file is not searched for a key.
	LargestKeyFile = 1 << 16
	// Key is what messages call a private file.
	Key = "a key or credentials"
)

// Paths are the files and folders that the settings name as private.
type Paths []fs.FileInfo

// Named returns those of the paths that exist.
func Named(paths ...string) (found Paths) {
	for _, name := range paths {
		if info, err := os.Stat(name); err == nil {
			found = append(found, info)
		}
	}
	return found
}

// Describe says what a path is if it is private, and otherwise returns "".
func (p Paths) Describe(at string) string {
	info, err := os.Stat(at)
	if err != nil {
		return ""
	}
	has := func(name string) bool {
		_, err := os.Lstat(filepath.Join(at, name))
		return err == nil
	}
	named := slices.ContainsFunc(p, func(other fs.FileInfo) bool { return os.SameFile(other, info) })
	switch {
	case !info.IsDir() && named:
		return Key
	case !info.IsDir():
		return ""
	case named || has("key") && (has("history.db") || has("last-run")):
		return "a state folder"
	case has(ReleaseLock):
		return "a folder of releases"
	}
	return ""
}

var secretKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^\s*(AGE-SECRET-KEY-(PQ-)?1[0-9A-Z]{58}|(` + SigningKeyPrefix + `|` + FleetKeyPrefix + `)[\w-]{43}|SU[A-Z2-7]{56}\s*$)`)
})

// HoldsKey reports whether a file has an age identity, a signing key, a fleet's key or a NATS seed.
func HoldsKey(content []byte) bool {
	return len(content) < LargestKeyFile && secretKey().Match(content)
}

// HoldsFleetKey reports whether a file has the key that signs a fleet's accounts, which no host may get.
func HoldsFleetKey(content []byte) bool {
	return bytes.Contains(content, []byte(FleetKeyPrefix)) && HoldsKey(content)
}
