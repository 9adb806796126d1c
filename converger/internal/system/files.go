package system

import (
	"io"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

// Files is a file system. A method that has the name of a function of package os or filepath behaves
// as that does, and so follows anyone's links. Those are for the operating system's own files and the
// state folder. A path that a recipe names goes through host.Host.
type Files interface {
	OpenFile(path string, flag int, mode fs.FileMode) (File, error)
	// OpenDirect opens a clean path, and fails with ELOOP or ENOTDIR if any part of it is a symbolic
	// link. With O_PATH, a link at the end is itself opened. Its error is a bare errno.
	OpenDirect(path string, flag int) (File, error)

	Getwd() (string, error)
	// GetwdDirect is Getwd without the links by which a shell may have reached the folder.
	GetwdDirect() (string, error)
	Stat(path string) (fs.FileInfo, error)
	Lstat(path string) (fs.FileInfo, error)
	ReadFile(path string) ([]byte, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Readlink(path string) (string, error)
	EvalSymlinks(path string) (string, error)

	MkdirAll(path string, mode fs.FileMode) error
	// MkdirTemp makes a private folder among the temporary files.
	MkdirTemp(pattern string) (string, error)
	// ReplaceFile writes a whole file, atomically and durably.
	ReplaceFile(path string, data []byte, mode fs.FileMode) error
	Remove(path string) error
	RemoveAll(path string) error
}

// File is an open file, folder or link. Methods that *os.File also has fail with an *fs.PathError,
// and the others with a bare errno.
type File interface {
	fs.ReadDirFile
	io.WriteSeeker
	io.ReaderAt
	io.WriterAt
	Folder
	Attributes

	Name() string
	Truncate(size int64) error
	Sync() error
	// StartSync begins to write the file out, so that the syncs of many files overlap.
	StartSync()
	// Reserve takes disk space for size bytes, and leaves the file's size as it is.
	Reserve(size int64) error

	Info() (Info, error)
	// Target reads a link that was opened with O_PATH. A magic link, such as /proc/1/root, leads to some
	// other place than its text names.
	Target() (text string, isMagic bool, err error)
	// SetOwner leaves alone an id of -1. Like SetMode and Touch, it also works with O_PATH.
	SetOwner(uid, gid int) error
	SetMode(mode uint32) error
	// Touch sets the access and modification times to now.
	Touch() error
}

// Folder works on one name in an open folder, as the *at system calls do, and follows no link.
type Folder interface {
	// OpenAt gives the File that it returns the name path.
	OpenAt(name, path string, flag int, mode uint32) (File, error)
	InfoAt(name string) (Info, error)
	MkdirAt(name string, mode uint32) error
	SymlinkAt(name, target string) error
	// LinkAt and RenameAt need a destination of the same System.
	LinkAt(name string, to File, newName string) error
	RenameAt(name string, to File, newName string) error
	// UnlinkAt fails with EISDIR on a folder.
	UnlinkAt(name string) error
	RmdirAt(name string) error
	SetModifiedAt(name string, modified time.Time) error
}

// Attributes are a file's extended attributes. Reading and setting one also work with O_PATH.
type Attributes interface {
	// ListAttributes and ReadAttribute use buffer, for which 64 KiB is always enough.
	ListAttributes(buffer []byte) ([]string, error)
	ReadAttribute(name string, buffer []byte) ([]byte, error)
	SetAttribute(name string, data []byte) error
	RemoveAttribute(name string) error
}

// Info is what stat(2) says.
type Info struct {
	// Mode includes the bits for the kind of file.
	Mode, UID, GID uint32
	Size           int64
	Modified       time.Time
	// Accessed is set only by an open file of this machine.
	Accessed time.Time
	Inode    Inode
	// Names counts the hard links.
	Names uint64
	// Device is the number of the device that a device file stands for.
	Device uint64
}

// Inode is equal for two names of one file.
type Inode struct {
	Device, Number uint64
}

// InfoOf gives the details of what a System's Stat or Lstat returned.
//
//nolint:unconvert // the fields' widths vary by architecture
func InfoOf(found fs.FileInfo) Info {
	stat, isLocal := found.Sys().(*syscall.Stat_t)
	if !isLocal {
		return found.Sys().(Info)
	}
	return Info{
		Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid, Size: stat.Size, Modified: found.ModTime(),
		Inode: Inode{uint64(stat.Dev), stat.Ino}, Names: uint64(stat.Nlink), Device: uint64(stat.Rdev),
	}
}

// Abs is filepath.Abs in the working folder of files.
func Abs(files Files, path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	working, err := files.Getwd()
	return filepath.Join(working, path), err
}

// DirFS is os.DirFS for files.
func DirFS(files Files, folder string) fs.FS { return dirFS{files, folder} }

type dirFS struct {
	files  Files
	folder string
}

func (d dirFS) Open(name string) (fs.File, error) {
	return d.files.OpenFile(filepath.Join(d.folder, name), syscall.O_RDONLY, 0)
}

func (d dirFS) Stat(name string) (fs.FileInfo, error) {
	return d.files.Stat(filepath.Join(d.folder, name))
}

func (d dirFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return d.files.ReadDir(filepath.Join(d.folder, name))
}
