package hostfs

import (
	"cmp"
	"path/filepath"
	"strings"

	"agentd/converger/resource"
)

// Glob is filepath.Glob, except that, as in a shell, a final slash matches only folders and stays on each match.
func Glob(system resource.System, pattern string) (folders []string, err error) {
	trimmed := strings.TrimRight(pattern, "/")
	if trimmed == pattern || trimmed == "" {
		return glob(system, pattern, 0)
	}
	matches, err := glob(system, trimmed, 0)
	for _, match := range matches {
		if info, err := system.Stat(match); err == nil && info.IsDir() {
			folders = append(folders, match+"/")
		}
	}
	return folders, err
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

// glob matches the last name of the pattern in each folder that the rest of it matches. A folder
// that cannot be listed has no matches.
func glob(system resource.System, pattern string, depth int) (matches []string, err error) {
	const deepest = 10_000
	if _, err := filepath.Match(pattern, ""); err != nil || depth == deepest {
		return nil, filepath.ErrBadPattern
	}
	if !hasWildcard(pattern) {
		if _, err := system.Lstat(pattern); err == nil {
			matches = []string{pattern}
		}
		return matches, nil
	}
	above, last := filepath.Split(pattern)
	if above != "/" {
		above = cmp.Or(strings.TrimSuffix(above, "/"), ".")
	}
	folders := []string{above}
	if hasWildcard(above) {
		if folders, err = glob(system, above, depth+1); err != nil {
			return nil, err
		}
	}
	for _, folder := range folders {
		entries, _ := List(system, folder)
		for _, entry := range entries {
			if fits, err := filepath.Match(last, entry.Name()); err != nil {
				return nil, err
			} else if fits {
				matches = append(matches, filepath.Join(folder, entry.Name()))
			}
		}
	}
	return matches, nil
}
