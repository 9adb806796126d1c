package trust

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
)

// FS is os.DirFS, but checks whatever is read or listed.
func (c *Checker) FS(dir string) fs.FS {
	if c == nil || slices.Contains(c.named, dir) {
		return dirFS(dir)
	}
	return checkedFS{c, dir, dirFS(dir)}
}

type checkedFS struct {
	checker *Checker
	dir     string
	plain   fs.FS
}

func checked[T any](f checkedFS, name string, do func(fs.FS, string) (T, error)) (none T, err error) {
	err = f.checker.Check(filepath.Join(f.dir, name))
	if err == nil {
		return do(f.plain, name)
	}
	if failed, is := errors.AsType[*fs.PathError](err); is {
		failed.Path = name // as os.DirFS has it
	}
	return none, err
}

func (f checkedFS) Open(name string) (fs.File, error)          { return checked(f, name, fs.FS.Open) }
func (f checkedFS) ReadFile(name string) ([]byte, error)       { return checked(f, name, fs.ReadFile) }
func (f checkedFS) ReadDir(name string) ([]fs.DirEntry, error) { return checked(f, name, fs.ReadDir) }
func (f checkedFS) Stat(name string) (fs.FileInfo, error)      { return checked(f, name, fs.Stat) }
func (f checkedFS) ReadLink(name string) (string, error)       { return fs.ReadLink(f.plain, name) }

// Lstat checks the folder, where another user could have removed the entry.
func (f checkedFS) Lstat(name string) (fs.FileInfo, error) {
	return checked(f, filepath.Dir(name), func(plain fs.FS, _ string) (fs.FileInfo, error) { return fs.Lstat(plain, name) })
}
