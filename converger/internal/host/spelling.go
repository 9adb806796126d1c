package host

import (
	"path/filepath"
	"strings"
)

// TrimPath drops a final "/" or "/.", after which the kernel would accept only a folder. The rest
// stays as it was typed, because "./tool" and "tool" are different programs.
func TrimPath(path string) string {
	for len(path) > 1 && (strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.")) {
		path = path[:len(path)-1]
	}
	return path
}

// CleanPath gives all spellings of a path one form. Unlike filepath.Clean it keeps "..", which
// after a link does not lead back to the link's folder.
func CleanPath(path string) string {
	if filepath.Clean(path) == path {
		return path
	}
	clean := strings.Join(components(path), "/")
	switch {
	case strings.HasPrefix(path, "/"):
		return "/" + clean
	case clean == "" && path != "":
		return "."
	}
	return clean
}
