package host

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"agentd/converger/internal/system"
	"agentd/converger/internal/web"

	"golang.org/x/sys/unix"
)

// View returns the machine as recipe code sees it in a dry run: its files are as the pretended changes would leave
// them, and a look that hangs on any other effect raises a doubt. onRequest is called before each use of the network.
func (h *Host) View(onRequest func()) system.System { return &view{h.System, h, onRequest} }

type view struct {
	system.System
	host      *Host
	onRequest func()
}

func (v *view) HTTP(options web.Options) web.Client {
	v.onRequest()
	return v.System.HTTP(options)
}

// find resolves a path. isReal means that no pretended change is at it or on the way to it, so that the System
// has the answer.
func (v *view) find(path string, rule linkRule) (entry Entry, isReal bool, err error) {
	h := v.host
	if path == "" || h.overlay.isEmpty() && h.doubts.isEmpty() {
		return Entry{}, true, nil
	}
	defer h.lookAs(byRecipe)()
	met := h.overlay.met
	if strings.HasSuffix(path, "/") {
		rule = followAnyones
	}
	entry, err = h.resolve(path, rule)
	switch {
	case errors.Is(err, errMagicLink):
		return Entry{}, true, nil
	case err != nil:
	case entry.Kind == Absent:
		err = &fs.PathError{Op: "stat", Path: path, Err: unix.ENOENT}
	case entry.Kind != Directory && strings.HasSuffix(path, "/"):
		err = &fs.PathError{Op: "stat", Path: path, Err: unix.ENOTDIR}
	}
	return entry, h.overlay.met == met, err
}

func (v *view) Stat(path string) (fs.FileInfo, error) {
	entry, isReal, err := v.find(path, followAnyones)
	if isReal {
		return v.System.Stat(path)
	} else if err != nil {
		return nil, err
	}
	return entryInfo{entry}, nil
}

func (v *view) Lstat(path string) (fs.FileInfo, error) {
	entry, isReal, err := v.find(path, keepAnyones)
	if isReal {
		return v.System.Lstat(path)
	} else if err != nil {
		return nil, err
	}
	return entryInfo{entry}, nil
}

func (v *view) ReadDir(path string) ([]fs.DirEntry, error) {
	folder, isReal, err := v.find(path, followAnyones)
	if isReal && folder.Kind != Directory {
		return v.System.ReadDir(path)
	} else if err != nil {
		return nil, err
	}
	return (&viewedFile{host: v.host, entry: folder}).ReadDir(-1)
}

func (v *view) ReadFile(path string) ([]byte, error) {
	entry, isReal, err := v.find(path, followAnyones)
	file := &viewedFile{host: v.host, entry: entry}
	if isReal {
		file.noteContent()
		return v.System.ReadFile(path)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// open is Open for a view.
func (v *view) open(path string, flag int) (system.File, error) {
	entry, isReal, err := v.find(path, followLast)
	file := &viewedFile{host: v.host, entry: entry}
	switch {
	case isReal && entry.Kind != Directory:
		if flag&unix.O_PATH == 0 {
			file.noteContent()
		}
		return Open(v.System, path, flag)
	case errors.Is(err, unix.ENOENT):
		return nil, &fs.PathError{Op: "open", Path: path, Err: unix.ENOENT}
	case err != nil:
		return nil, err
	case entry.Kind != Directory && flag&unix.O_DIRECTORY != 0:
		return nil, &fs.PathError{Op: "open", Path: path, Err: unix.ENOTDIR}
	}
	return file, nil
}

// viewedFile reads an entry through the overlay. It has only the methods of fs.ReadDirFile, since a dry run
// changes nothing.
type viewedFile struct {
	system.File
	host    *Host
	entry   Entry
	content io.ReadCloser
}

func (f *viewedFile) Stat() (fs.FileInfo, error) { return entryInfo{f.entry}, nil }

func (f *viewedFile) noteContent() {
	defer f.host.lookAs(byRecipe)()
	if f.entry.Kind == File {
		f.host.noteContent(f.entry)
	}
}

func (f *viewedFile) Read(buffer []byte) (int, error) {
	if f.entry.Kind == Directory {
		return 0, &fs.PathError{Op: "read", Path: f.entry.Path, Err: unix.EISDIR}
	}
	if f.content == nil {
		f.noteContent()
		content, err := f.host.Read(f.entry, f.entry.Size)
		if err != nil {
			return 0, err
		}
		if f.content, err = content.Open(); err != nil {
			return 0, err
		}
	}
	return f.content.Read(buffer)
}

// ReadDir gives all the entries at once.
func (f *viewedFile) ReadDir(int) (entries []fs.DirEntry, err error) {
	if f.entry.Kind != Directory {
		return nil, &fs.PathError{Op: "open", Path: f.entry.Path, Err: unix.ENOTDIR}
	}
	defer f.host.lookAs(byRecipe)()
	names, err := f.host.List(f.entry)
	for _, name := range names {
		// As on a real machine, a folder that cannot be entered still shows its names.
		entry, _ := f.host.entryAt(filepath.Join(f.entry.Path, name))
		entries = append(entries, fs.FileInfoToDirEntry(entryInfo{entry}))
	}
	return entries, err
}

func (f *viewedFile) Close() error {
	if f.content == nil {
		return nil
	}
	return f.content.Close()
}

// entryInfo is an Entry as an fs.FileInfo.
type entryInfo struct{ entry Entry }

var fileModes = map[Kind]fs.FileMode{
	Directory: fs.ModeDir, Symlink: fs.ModeSymlink, Pipe: fs.ModeNamedPipe, Socket: fs.ModeSocket, Device: fs.ModeDevice,
}

func (i entryInfo) Name() string { return filepath.Base(i.entry.Path) }
func (i entryInfo) Size() int64  { return i.entry.Size }
func (i entryInfo) Mode() fs.FileMode {
	return fileModes[i.entry.Kind] | fs.FileMode(i.entry.Mode).Perm()
}
func (i entryInfo) ModTime() time.Time { return i.entry.Modified }
func (i entryInfo) IsDir() bool        { return i.entry.Kind == Directory }

func (i entryInfo) Sys() any {
	e := i.entry
	return system.Info{Mode: e.Mode, UID: e.UID, GID: e.GID, Size: e.Size, Modified: e.Modified, Inode: e.Inode, Names: e.Names}
}
