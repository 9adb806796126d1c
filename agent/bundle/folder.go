package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"agentd/agent/internal/private"
)

const lockFile = private.ReleaseLock

type folder string

// Folder returns the store in a folder that a web server serves.
func Folder(root string, channel Channel) Store { return folder(filepath.Join(root, string(channel))) }

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) Release(context.Context) ([]byte, error) {
	document, err := os.ReadFile(f.path(releaseFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w in %s", ErrNoRelease, f)
	}
	return document, err
}

func (f folder) Open(_ context.Context, digest string) (io.ReadCloser, error) {
	return os.Open(f.path(digest + archiveSuffix))
}

// write is on disk when it returns, so that no crash leaves a release without its archive.
func (f folder) write(name string, data []byte) error {
	if err := renameio.WriteFile(f.path(name), data, 0o644, renameio.WithTempDir(string(f))); err != nil {
		return err
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) swap(ctx context.Context, old, next []byte) error {
	lock, err := os.OpenFile(f.path(lockFile), os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, fs.ErrPermission) {
		// Another operator made it. Only NFS needs more than this for a lock.
		lock, err = os.Open(f.path(lockFile))
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errConflict
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Name(), err)
	}
	current, err := f.Release(ctx)
	if err != nil && !errors.Is(err, ErrNoRelease) {
		return err
	} else if !bytes.Equal(current, old) {
		return errConflict
	}
	return f.write(releaseFile, next)
}

func (f folder) put(_ context.Context, digest string, archive Archive) error {
	if err := os.MkdirAll(string(f), 0o777); err != nil {
		return err
	}
	return f.write(digest+archiveSuffix, archive)
}

func (f folder) list(context.Context) (map[string]time.Time, error) {
	entries, err := os.ReadDir(string(f))
	archives := map[string]time.Time{}
	for _, entry := range entries {
		if digest, is := strings.CutSuffix(entry.Name(), archiveSuffix); is && isDigest(digest) {
			if info, err := entry.Info(); err == nil {
				archives[digest] = info.ModTime()
			}
		}
	}
	return archives, err
}

func (f folder) remove(_ context.Context, digest string) error {
	return os.Remove(f.path(digest + archiveSuffix))
}
