package command

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

var systemFolders = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// ToolPath is the PATH for the programs that the agent itself chooses to run: its own PATH, followed
// by the system's folders that are missing from it, as the sbin folders are under cron.
func ToolPath() string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	for _, folder := range systemFolders {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}

// FindProgram returns the path of a program in searchPath. It passes over relative folders. If there
// is no such program it returns the name, so that an attempt to start it gives the usual error.
func FindProgram(name, searchPath string) (path string, found bool) {
	for _, folder := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, true
		}
	}
	return name, false
}
