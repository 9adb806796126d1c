package remote

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// readManifest reads the repo that the last push left. What cannot be read is sent again.
func readManifest(repo string) manifest {
	found, root := manifest{}, filepath.Clean(repo)+"/"
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, root); {
		case name == "":
		case err != nil:
			found[name] = ""
		case entry.IsDir():
			found[name] = isFolder
		default:
			found[name] = ""
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				if content, err := os.ReadFile(path); err == nil {
					found[name] = fileEntry(content, info.Mode())
				}
			}
		}
		return nil
	})
	return found
}

// unpack builds the wanted repo in next, from the files of old that are right and those that fetch gives.
func unpack(next, old string, wanted, has manifest, fetch func() ([]byte, error)) error {
	if err := os.Mkdir(next, 0o700); err != nil {
		return err
	}
	for _, name := range wanted.paths() {
		var err error
		switch target, entry := filepath.Join(next, name), wanted[name]; {
		case !fs.ValidPath(strings.ToValidUTF8(name, "_")):
			// A second spelling of a path would write through the link to the old repo's file.
			err = fmt.Errorf("%q is not a plain path inside the repo", name)
		case entry == isFolder:
			err = os.Mkdir(target, 0o700)
		case entry != has[name]:
			err = write(target, entry, fetch)
		case os.Link(filepath.Join(old, name), target) != nil:
			err = write(target, entry, func() ([]byte, error) { return os.ReadFile(filepath.Join(old, name)) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func write(target, entry string, fetch func() ([]byte, error)) error {
	mode := fs.FileMode(0o600)
	if strings.HasSuffix(entry, isProgram) {
		mode = 0o700
	}
	content, err := fetch()
	if err != nil {
		return err
	} else if fileEntry(content, mode) != entry {
		return errors.New(target + " arrived damaged")
	}
	return os.WriteFile(target, content, mode)
}

const keptBinaries = 3

// pruneBinaries links this binary beside the folders of all, for use by hand, and removes the oldest of them.
func pruneBinaries() {
	self, err := os.Executable()
	own := filepath.Dir(self)
	if err != nil || !strings.HasPrefix(filepath.Base(own), binaryPrefix) {
		return
	}
	all := filepath.Dir(own)
	connection, target := filepath.Join(all, binaryPrefix+"latest"), filepath.Base(own)
	if now, _ := os.Readlink(connection); now == target {
		return
	}
	// None of this is needed for a run.
	_ = os.Remove(connection)
	_ = os.Symlink(target, connection)
	entries, _ := os.ReadDir(all)
	var others []fs.FileInfo
	for _, entry := range entries {
		digest, ours := strings.CutPrefix(entry.Name(), binaryPrefix)
		if info, err := entry.Info(); err == nil && ours && len(digest) == digestLength && entry.Name() != target {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range others[min(len(others), keptBinaries-1):] {
		_ = os.RemoveAll(filepath.Join(all, old.Name()))
	}
}
