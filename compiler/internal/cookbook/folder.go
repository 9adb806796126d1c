package cookbook

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// folderListing names all that is below a folder of a cookbook. A link counts as what it leads
// to, as it does in a repo that is pushed or bundled, so a copy is the same however the repo arrives.
type folderListing struct {
	cookbook *Cookbook
	root     string
	names    []any
	// most bounds the names, unless it is zero.
	most int
}

func listFolder(b *Cookbook, folder string, most int) (any, error) {
	info, err := fs.Stat(b.FS, folder)
	if err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; copy it with cookbook_file", b.Path(folder))
	}
	l := &folderListing{cookbook: b, root: folder, names: []any{}, most: most}
	err = l.add(folder, []fs.FileInfo{info}, "")
	return l.names, err
}

// add lists a folder. trail ends with that folder, and lastLink is the last link on the way to it.
func (l *folderListing) add(folder string, trail []fs.FileInfo, lastLink string) error {
	entries, err := fs.ReadDir(l.cookbook.FS, folder)
	if err != nil {
		return err
	}
	// A few links to folders can multiply into any number of names.
	if l.most > 0 && len(l.names)+len(entries) > l.most {
		return fmt.Errorf("%s holds more than %d files, counting those behind links; split it", l.cookbook.Path(l.root), l.most)
	}
	for _, entry := range entries {
		name, link := path.Join(folder, entry.Name()), lastLink
		inner := strings.TrimPrefix(name, l.root+"/")
		if entry.Type() == fs.ModeSymlink {
			link = name
		} else if !entry.IsDir() {
			l.names = append(l.names, inner)
			continue
		}
		info, err := fs.Stat(l.cookbook.FS, name)
		isBroken := errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR)
		switch {
		case isBroken && strings.HasPrefix(entry.Name(), ".#"):
			// Emacs locks a file with a broken link.
		case isBroken:
			// This does not wrap fs.ErrNotExist, which would mean that the whole source is missing.
			return fmt.Errorf("the link %s is broken; mend or remove it, or declare it with link", l.cookbook.Path(name))
		case err != nil:
			return err
		case !info.IsDir():
			l.names = append(l.names, inner)
		case slices.ContainsFunc(trail, func(above fs.FileInfo) bool { return os.SameFile(above, info) }):
			return fmt.Errorf("the link %s leads to a folder that holds it; remove it, or declare it with link", l.cookbook.Path(link))
		default:
			l.names = append(l.names, inner+"/")
			if err := l.add(name, append(trail, info), link); err != nil {
				return err
			}
		}
	}
	return nil
}
