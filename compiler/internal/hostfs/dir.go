package hostfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/compiler/trust"
	"agentd/converger/resource"
)

// Dir is os.DirFS with the rules on links.
type Dir struct {
	System resource.System
	Path   string
	// Trust, if set, can vouch for a link. It accepts those of the user who ran sudo, whose recipes these are.
	Trust *trust.Checker
	// Named is a file in the folder that the operator named, and that may therefore be anyone's link.
	Named string
}

// within calls guarded for a name in d, and plain if the refusal that comes of it is overruled.
func within[T any](d Dir, name string, guarded func(resource.System, string) (T, error), plain func(string) (T, error)) (result T, err error) {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return result, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	path := filepath.Join(d.Path, name)
	if result, err = guarded(d.System, path); !isRefusal(err) {
		return result, err
	}
	if name == d.Named {
		return plain(path)
	}
	if d.Trust != nil {
		if verdict := d.Trust.Check(path); verdict == nil {
			return plain(path)
		} else if errors.Is(verdict, fs.ErrNotExist) {
			return result, verdict
		}
	}
	return result, err
}

// Open implements fs.FS.
func (d Dir) Open(name string) (fs.File, error) {
	file, err := within(d, name, Open, func(path string) (fs.File, error) { return d.System.OpenFile(path, unix.O_RDONLY, 0) })
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements fs.StatFS.
func (d Dir) Stat(name string) (fs.FileInfo, error) { return within(d, name, stat, d.System.Stat) }

// ReadDir implements fs.ReadDirFS.
func (d Dir) ReadDir(name string) ([]fs.DirEntry, error) {
	return within(d, name, readDir, d.System.ReadDir)
}

// Lstat implements fs.ReadLinkFS.
func (d Dir) Lstat(name string) (fs.FileInfo, error) {
	if _, err := d.Stat(filepath.Dir(name)); err != nil {
		return nil, err
	}
	return d.System.Lstat(filepath.Join(d.Path, name))
}

// ReadLink implements fs.ReadLinkFS.
func (d Dir) ReadLink(name string) (string, error) {
	if _, err := d.Stat(filepath.Dir(name)); err != nil {
		return "", err
	}
	return d.System.Readlink(filepath.Join(d.Path, name))
}
