package versions

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/value"
)

// readDirect reads a regular file of bounded size, unless its path has a link in it.
func readDirect(path string) (content []byte, ok bool) {
	if direct, _ := filepath.EvalSymlinks(path); direct != path {
		return nil, false
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > value.MaxText {
		return nil, false
	}
	content, err := os.ReadFile(path)
	return content, err == nil
}

var errInTheWay = errors.New("is both a file and a folder")

// makeFolders is os.MkdirAll below root, but follows no link.
func makeFolders(root, name string) error {
	at := root
	for part := range strings.SplitSeq(name, "/") {
		at = filepath.Join(at, part)
		if info, err := os.Lstat(at); err != nil {
			if err := os.Mkdir(at, 0o700); err != nil {
				return err
			}
		} else if !info.IsDir() {
			return fmt.Errorf("%s %w", at, errInTheWay)
		}
	}
	return nil
}

// copyFile makes a new file. The flags cover a source that has become a link or a FIFO since it was listed.
func copyFile(to, from string, mode fs.FileMode) error {
	source, err := os.OpenFile(from, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|mode&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, value.MaxText+1))
	return errors.Join(err, target.Close())
}

func replaceContent(to, from string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o600)
}
