package system

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"agentd/converger/internal/web"
)

// Local returns the machine that the agent runs on.
func Local() System { return plain }

// plain is a pointer, because comparing interfaces that hold a struct with a map panics.
var plain = &local{}

// IsLocal reports whether sys is this machine, with or without more variables.
func IsLocal(sys System) bool {
	_, is := sys.(*local)
	return is
}

type local struct {
	// extra holds the variables that outrank those of the agent's own environment.
	extra map[string]string
}

// umask is read at start-up, because reading it means changing it for a moment.
var umask = func() uint32 {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return uint32(mask)
}()

func (local) Self() Self {
	return Self{PID: os.Getpid(), UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Umask: umask}
}

func (local) Now() time.Time                { return time.Now() }
func (local) SetHostname(name string) error { return unix.Sethostname([]byte(name)) }

func (l local) HTTP(options web.Options) web.Client {
	return web.NewClient(options, func(name string) string { return Getenv(l, name) })
}

func (local) Sleep(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (local) Uname() (Uname, error) {
	var u unix.Utsname
	err := unix.Uname(&u)
	text := unix.ByteSliceToString
	return Uname{Name: text(u.Sysname[:]), Hostname: text(u.Nodename[:]), Release: text(u.Release[:]), Version: text(u.Version[:]), Machine: text(u.Machine[:])}, err
}

func (local) Interfaces() ([]net.Interface, error)               { return net.Interfaces() }
func (local) Addresses(device net.Interface) ([]net.Addr, error) { return device.Addrs() }

func (local) Statfs(path string) (usage unix.Statfs_t, err error) {
	err = unix.Statfs(path, &usage)
	return usage, err
}

func (local) ClockTick() time.Duration {
	var resolution unix.Timespec
	_ = unix.ClockGetres(unix.CLOCK_MONOTONIC_COARSE, &resolution) // a failure leaves it at 0
	return time.Duration(resolution.Nano())
}

func (local) LockHolder(path string) (pid int, locked bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock)
	return int(lock.Pid), lock.Type != unix.F_UNLCK, err
}

func (local) Getwd() (string, error)                       { return os.Getwd() }
func (local) GetwdDirect() (string, error)                 { return unix.Getwd() }
func (local) Stat(path string) (fs.FileInfo, error)        { return os.Stat(path) }
func (local) Lstat(path string) (fs.FileInfo, error)       { return os.Lstat(path) }
func (local) ReadFile(path string) ([]byte, error)         { return os.ReadFile(path) }
func (local) ReadDir(path string) ([]fs.DirEntry, error)   { return os.ReadDir(path) }
func (local) Readlink(path string) (string, error)         { return os.Readlink(path) }
func (local) EvalSymlinks(path string) (string, error)     { return filepath.EvalSymlinks(path) }
func (local) MkdirAll(path string, mode fs.FileMode) error { return os.MkdirAll(path, mode) }
func (local) Remove(path string) error                     { return os.Remove(path) }
func (local) RemoveAll(path string) error                  { return os.RemoveAll(path) }

func (l local) MkdirTemp(pattern string) (string, error) {
	return os.MkdirTemp(Getenv(l, "TMPDIR"), pattern)
}

func (local) ReplaceFile(path string, data []byte, mode fs.FileMode) error {
	return renameio.WriteFile(path, data, mode, renameio.WithTempDir(filepath.Dir(path)))
}

func (local) OpenFile(path string, flag int, mode fs.FileMode) (File, error) {
	file, err := os.OpenFile(path, flag, mode)
	if err != nil {
		return nil, err
	}
	return &localFile{fd: fdOf(file), path: path, file: file}, nil
}

var lacksOpenat2 atomic.Bool

// AvoidOpenat2 makes the local System behave as on a kernel before 5.6, until restore is called. It is for tests.
func AvoidOpenat2() (restore func()) {
	was := lacksOpenat2.Swap(true)
	return func() { lacksOpenat2.Store(was) }
}

func (local) OpenDirect(path string, flag int) (File, error) {
	flag |= unix.O_NOFOLLOW | unix.O_CLOEXEC
	if flag&unix.O_PATH == 0 {
		flag |= unix.O_LARGEFILE
	}
	if !lacksOpenat2.Load() {
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flag), Resolve: unix.RESOLVE_NO_SYMLINKS})
		// Older container runtimes answer EPERM to calls that they do not know. So does Linux to O_NOATIME, at times.
		if !errors.Is(err, unix.ENOSYS) && (!errors.Is(err, unix.EPERM) || flag&unix.O_NOATIME != 0) {
			return opened(fd, path, err)
		}
		lacksOpenat2.Store(true)
	}
	fd, err := openStepwise(path, flag)
	return opened(fd, path, err)
}

func openStepwise(path string, flag int) (int, error) {
	names := strings.Split(strings.TrimSuffix(path, "/"), "/")
	if names[0] == "" {
		names[0] = "/"
	}
	folder := unix.AT_FDCWD
	for i, name := range names {
		how := unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
		if i == len(names)-1 {
			how = flag
		}
		next, err := unix.Openat(folder, name, how, 0)
		if i > 0 {
			unix.Close(folder)
		}
		if err != nil {
			return -1, err
		}
		folder = next
	}
	return folder, nil
}
