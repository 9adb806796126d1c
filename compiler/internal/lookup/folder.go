package lookup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"agentd/compiler/document"
	"agentd/compiler/internal/charset"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/trust"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Folder is a place to look for files.
type Folder struct {
	// System is nil for an Embedded folder.
	System resource.System
	// Path is absolute, unless it is a path in Embedded.
	Path     string
	Embedded fs.FS
	// Trust is set for a cookbook's folder, whose links it may vouch for. In the repo, it must accept every file that is read.
	Trust  *trust.Checker
	InRepo bool
}

// place is a name in a folder.
type place struct {
	Folder
	name string
}

// fileOn is the place of an absolute path.
func fileOn(system resource.System, path string) place { return place{Folder{System: system}, path} }

// SystemOf says where an absolute path is: on the host, unless it is in a cookbook's folder, as
// the results of first_found and fileglob may be.
func SystemOf(path string, folders []Folder, host resource.System) resource.System {
	for _, folder := range folders {
		if folder.Embedded == nil && hostfs.Holds(folder.Path, path) && !folder.Trust.Excludes(path) {
			return folder.System
		}
	}
	return host
}

// String is a name that finds the file again. An embedded file has no absolute one.
func (p place) String() string {
	if p.Embedded != nil {
		return p.name
	}
	return filepath.Join(p.Path, p.name)
}

func (p place) isFile() (bool, error) {
	info, err := p.stat()
	return err == nil && info != nil && !info.IsDir(), err
}

// files returns the file system from which to read p, and its name there.
func (p place) files() (fs.FS, string) {
	if p.Embedded != nil {
		return p.Embedded, path.Join(p.Path, p.name)
	}
	return hostfs.Dir{System: p.System, Path: p.String(), Trust: p.Trust}, "."
}

// stat returns nil if nothing is there. Like list, it follows anyone's links, since it reads no content.
func (p place) stat() (info fs.FileInfo, err error) {
	switch {
	case p.Embedded != nil:
		info, err = fs.Stat(p.files())
	case p.Trust.Excludes(p.String()):
		err = fmt.Errorf("cannot read %s: %w", p.name, trust.ErrOutside)
	default:
		info, err = p.System.Stat(p.String())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return info, err
}

func (p place) list() ([]fs.DirEntry, error) {
	if info, err := p.stat(); info == nil || !info.IsDir() {
		return nil, err
	}
	if p.Embedded != nil {
		return fs.ReadDir(p.files())
	}
	return hostfs.List(p.System, p.String())
}

func (p place) read() ([]byte, error) {
	if p.InRepo {
		if err := p.Trust.Check(p.String()); err != nil {
			return nil, err
		}
	}
	// A FIFO would wait for a writer, and a device may never end.
	if info, _ := p.stat(); info != nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", p)
	}
	files, name := p.files()
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, value.MaxText+1))
	if len(data) > value.MaxText {
		return nil, fmt.Errorf("%s is larger than %d MB, the most that a string holds", p, value.MaxText>>20)
	}
	return data, err
}

// text reads the file as UTF-8 without a byte order mark.
func (p place) text(encodingName string) (string, error) {
	encoding := charset.Named(encodingName)
	if encoding == nil {
		return "", misuse("the encoding %q is not supported; use utf-8, utf-16, utf-16-le, utf-16-be, latin-1 or cp1252", encodingName)
	}
	data, err := p.read()
	if err != nil {
		return "", err
	}
	if encoding != charset.UTF8 {
		data, err = charset.Decode(data, encoding)
	}
	if err != nil {
		return "", fmt.Errorf("%s cannot be read as %s (%w); give its own encoding, which for UTF-16 without a byte order mark is utf-16-le or utf-16-be",
			p, encodingName, err)
	}
	data, err = document.Text(p.String(), data)
	return string(data), err
}

// places lists where a name may be.
func (c *Call) places(name string) []place {
	if filepath.IsAbs(name) {
		return []place{fileOn(SystemOf(name, c.Folders, c.System), name)}
	}
	places := make([]place, len(c.Folders))
	for i, folder := range c.Folders {
		places[i] = place{folder, name}
	}
	return places
}

// noFile says that none of some names exists.
type noFile struct{ error }

// locate finds the first of names that exists.
func (c *Call) locate(names ...string) (place, error) {
	var tried []string
	for _, name := range names {
		if name == "" {
			continue
		}
		for _, p := range c.places(name) {
			if info, err := p.stat(); info != nil || err != nil {
				return p, err
			}
			tried = append(tried, path.Join(p.Path, p.name))
		}
	}
	if tried == nil {
		return place{}, noFile{errors.New("no file is named")}
	}
	return place{}, noFile{fmt.Errorf("there is no such file; tried %s", strings.Join(tried, ", "))}
}

// readText finds a file and reads it with plain line ends.
func (c *Call) readText(name, encoding string) (file, text string, err error) {
	p, err := c.locate(name)
	if err == nil {
		text, err = p.text(encoding)
	}
	if strings.Contains(text, "\x00") {
		err = fmt.Errorf("%s has NUL bytes, as UTF-16 without a byte order mark does; save it as UTF-8, or give the option encoding, such as utf-16-le", p)
	}
	return p.String(), charset.UnixLines(text), err
}
