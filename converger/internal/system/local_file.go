package system

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// localFile is a descriptor. Most are only read or written once, and closed, so the os.File, which costs
// system calls of its own, is made when it is first needed.
type localFile struct {
	fd   int
	path string
	file *os.File
}

func opened(fd int, path string, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	if fd >= manyDescriptors {
		growDescriptorTable()
	}
	return &localFile{fd: fd, path: path}, nil
}

func fdOf(file *os.File) int { return int(file.Fd()) }

func (f *localFile) os() *os.File {
	if f.file == nil {
		f.file = os.NewFile(uintptr(f.fd), f.path)
	}
	return f.file
}

func (f *localFile) Name() string                               { return f.path }
func (f *localFile) Stat() (fs.FileInfo, error)                 { return f.os().Stat() }
func (f *localFile) ReadDir(n int) ([]fs.DirEntry, error)       { return f.os().ReadDir(n) }
func (f *localFile) ReadAt(into []byte, at int64) (int, error)  { return f.os().ReadAt(into, at) }
func (f *localFile) WriteAt(data []byte, at int64) (int, error) { return f.os().WriteAt(data, at) }
func (f *localFile) Seek(offset int64, from int) (int64, error) { return f.os().Seek(offset, from) }
func (f *localFile) Truncate(size int64) error                  { return f.os().Truncate(size) }

func (f *localFile) WriteString(text string) (int, error) {
	return f.Write(unsafe.Slice(unsafe.StringData(text), len(text)))
}

func (f *localFile) Write(data []byte) (int, error) {
	written := 0
	if f.file == nil {
		if count, err := unix.Write(f.fd, data); err == nil && count == len(data) {
			return count, nil
		} else if err == nil {
			written = count
		}
	}
	// This also waits for a pipe, and words an error.
	count, err := f.os().Write(data[written:])
	return written + count, err
}

// Sync must not try again after a failure, because the kernel reports a lost write only once.
func (f *localFile) Sync() error {
	err := unix.Fsync(f.fd)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fsync(f.fd)
	}
	if err != nil {
		return &fs.PathError{Op: "sync", Path: f.path, Err: err}
	}
	return nil
}

func (f *localFile) Read(buffer []byte) (int, error) {
	if f.file == nil {
		if count, err := unix.Read(f.fd, buffer); err == nil && count == 0 && len(buffer) > 0 {
			return 0, io.EOF
		} else if err == nil {
			return count, nil
		}
	}
	// This also waits for a pipe, and words an error.
	return f.os().Read(buffer)
}

func (f *localFile) Close() error {
	fd := f.fd
	if f.fd = -1; f.file != nil {
		return f.file.Close()
	}
	if err := unix.Close(fd); err != nil {
		return &fs.PathError{Op: "close", Path: f.path, Err: err}
	}
	return nil
}

// StartSync can ignore errors, since the Sync that follows reports them.
func (f *localFile) StartSync() { _ = unix.SyncFileRange(f.fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }

func (f *localFile) Reserve(size int64) error {
	return unix.Fallocate(f.fd, unix.FALLOC_FL_KEEP_SIZE, 0, size)
}

func (f *localFile) Info() (Info, error) {
	var stat unix.Stat_t
	err := unix.Fstat(f.fd, &stat)
	info := infoOf(&stat)
	info.Accessed = time.Unix(stat.Atim.Unix())
	return info, err
}

//nolint:unconvert // the fields' widths vary by architecture
func infoOf(stat *unix.Stat_t) Info {
	return Info{
		Mode: stat.Mode, UID: stat.Uid, GID: stat.Gid, Size: stat.Size, Modified: time.Unix(stat.Mtim.Unix()),
		Inode: Inode{uint64(stat.Dev), stat.Ino}, Names: uint64(stat.Nlink), Device: uint64(stat.Rdev),
	}
}

func (f *localFile) Target() (text string, isMagic bool, err error) {
	var buffer [unix.PathMax]byte
	length, err := unix.Readlinkat(f.fd, "", buffer[:])
	if err != nil {
		return "", false, err
	}
	// A magic link reads as an absolute path, or as something like "pipe:[123]".
	if text = string(buffer[:length]); !filepath.IsAbs(text) && !strings.Contains(text, ":") {
		return text, false, nil
	}
	// In /proc a link's size is not its length, which spares ordinary links the last question.
	if info, err := f.Info(); err != nil || info.Size == int64(length) {
		return text, false, err
	}
	var mount unix.Statfs_t
	err = unix.Fstatfs(f.fd, &mount)
	return text, mount.Type == unix.PROC_SUPER_MAGIC, err
}

// throughProc is a path to the file, for the calls that refuse an O_PATH descriptor with EBADF.
func (f *localFile) throughProc() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

func (f *localFile) SetOwner(uid, gid int) error {
	return unix.Fchownat(f.fd, "", uid, gid, unix.AT_EMPTY_PATH)
}

func (f *localFile) SetMode(mode uint32) error {
	err := unix.Fchmod(f.fd, mode)
	if errors.Is(err, unix.EBADF) {
		return unix.Chmod(f.throughProc(), mode)
	}
	return err
}

func (f *localFile) Touch() error {
	// A null path and null times are futimens(fd, NULL), which x/sys offers only through /proc.
	_, _, errno := unix.Syscall6(unix.SYS_UTIMENSAT, uintptr(f.fd), 0, 0, 0, 0, 0)
	switch errno {
	case 0:
		return nil
	case unix.EBADF:
		return unix.Utimes(f.throughProc(), nil)
	}
	return errno
}

func (f *localFile) OpenAt(name, path string, flag int, mode uint32) (File, error) {
	fd, err := unix.Openat(f.fd, name, flag|unix.O_NOFOLLOW|unix.O_CLOEXEC, mode)
	return opened(fd, path, err)
}

func (f *localFile) InfoAt(name string) (Info, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW)
	return infoOf(&stat), err
}

func (f *localFile) MkdirAt(name string, mode uint32) error { return unix.Mkdirat(f.fd, name, mode) }
func (f *localFile) SymlinkAt(name, target string) error    { return unix.Symlinkat(target, f.fd, name) }
func (f *localFile) UnlinkAt(name string) error             { return unix.Unlinkat(f.fd, name, 0) }
func (f *localFile) RmdirAt(name string) error              { return unix.Unlinkat(f.fd, name, unix.AT_REMOVEDIR) }

func (f *localFile) LinkAt(name string, to File, newName string) error {
	return unix.Linkat(f.fd, name, to.(*localFile).fd, newName, 0)
}

func (f *localFile) RenameAt(name string, to File, newName string) error {
	return unix.Renameat(f.fd, name, to.(*localFile).fd, newName)
}

func (f *localFile) SetModifiedAt(name string, modified time.Time) error {
	stamp, err := unix.TimeToTimespec(modified)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(f.fd, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}

func (f *localFile) ListAttributes(buffer []byte) ([]string, error) {
	length, err := unix.Flistxattr(f.fd, buffer)
	if err != nil {
		return nil, err
	}
	return strings.FieldsFunc(string(buffer[:length]), func(r rune) bool { return r == 0 }), nil
}

func (f *localFile) ReadAttribute(name string, buffer []byte) ([]byte, error) {
	length, err := unix.Fgetxattr(f.fd, name, buffer)
	if errors.Is(err, unix.EBADF) {
		// Reading by the path does without /proc, which a chroot may lack.
		length, err = unix.Lgetxattr(f.path, name, buffer)
	}
	return buffer[:max(length, 0)], err
}

func (f *localFile) SetAttribute(name string, data []byte) error {
	err := unix.Fsetxattr(f.fd, name, data, 0)
	if errors.Is(err, unix.EBADF) {
		return unix.Setxattr(f.throughProc(), name, data, 0)
	}
	return err
}

func (f *localFile) RemoveAttribute(name string) error { return unix.Fremovexattr(f.fd, name) }
