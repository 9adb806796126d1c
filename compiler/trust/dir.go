package trust

import (
	"errors"
	"io/fs"
	"os"
	"strings"
)

// dirFS is os.DirFS, but also takes names that are not UTF-8, as Linux does.
type dirFS string

func inDir[T any](dir dirFS, name string, do func(string) (T, error)) (result T, err error) {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) {
		return result, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	result, err = do(string(dir) + "/" + name)
	if failed, is := errors.AsType[*fs.PathError](err); is {
		failed.Path = name
	}
	return result, err
}

func (d dirFS) Open(name string) (fs.File, error) {
	file, err := inDir(d, name, os.Open)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (d dirFS) ReadFile(name string) ([]byte, error)       { return inDir(d, name, os.ReadFile) }
func (d dirFS) ReadDir(name string) ([]fs.DirEntry, error) { return inDir(d, name, os.ReadDir) }
func (d dirFS) Stat(name string) (fs.FileInfo, error)      { return inDir(d, name, os.Stat) }
func (d dirFS) Lstat(name string) (fs.FileInfo, error)     { return inDir(d, name, os.Lstat) }
func (d dirFS) ReadLink(name string) (string, error)       { return inDir(d, name, os.Readlink) }
