package hostfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"agentd/compiler/trust"
)

// Dir is os.DirFS with the rules on links.
type Dir struct {
	Path string
	// Trust, if set, can vouch for a link. It accepts those of the user who ran sudo, whose recipes these are.
	Trust *trust.Checker
	// Named is a file in the folder that the operator named, and that may therefore be anyone's link.
	Named string
}

// within calls guarded for a name in d, and plain if the refusal that comes of it is overruled.
func within[T any](d Dir, name string, guarded, plain func(string) (T, error)) (result T, err error) {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return result, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	path := filepath.Join(d.Path, name)
	if result, err = guarded(path); !isRefusal(err) {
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
	file, err := within(d, name, Open, func(path string) (fs.File, error) { return os.Open(path) })
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements fs.StatFS.
func (d Dir) Stat(name string) (fs.FileInfo, error) { return within(d, name, stat, os.Stat) }

// ReadDir implements fs.ReadDirFS.
func (d Dir) ReadDir(name string) ([]fs.DirEntry, error) { return within(d, name, readDir, os.ReadDir) }

// Lstat implements fs.ReadLinkFS.
func (d Dir) Lstat(name string) (fs.FileInfo, error) {
	if _, err := d.Stat(filepath.Dir(name)); err != nil {
		return nil, err
	}
	return os.Lstat(filepath.Join(d.Path, name))
}

// ReadLink implements fs.ReadLinkFS.
func (d Dir) ReadLink(name string) (string, error) {
	if _, err := d.Stat(filepath.Dir(name)); err != nil {
		return "", err
	}
	return os.Readlink(filepath.Join(d.Path, name))
}
