package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// watchList is what to listen for. Events are only hints to compare fingerprints, so a name is matched in
// any folder; that also covers a folder that is reached by two paths.
type watchList struct {
	folders, names map[string]bool
	// whole are the folders in which any name counts.
	whole map[string]bool
}

// add covers the folders above path too, any of which may be moved, or made later.
func (i *watchList) add(path string) {
	for folder := filepath.Dir(path); folder != path; path, folder = folder, filepath.Dir(folder) {
		i.names[filepath.Base(path)], i.folders[folder] = true, true
	}
}

// listener wakes the loop when a watched path may have changed.
type listener struct {
	inotify   *fsnotify.Watcher
	watchList atomic.Pointer[watchList]
}

func newListener(wakeups chan<- struct{}) (*listener, error) {
	inotify, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, fmt.Errorf("%w; fs.inotify.max_user_instances may be too low", err)
	}
	l := &listener{inotify: inotify}
	l.watchList.Store(&watchList{})
	go func() {
		for {
			select {
			case e, open := <-inotify.Events:
				if !open {
					return
				}
				if i := l.watchList.Load(); i.names[filepath.Base(e.Name)] || i.whole[filepath.Dir(e.Name)] {
					wake(wakeups)
				}
			case _, open := <-inotify.Errors: // events were lost
				if !open {
					return
				}
				wake(wakeups)
			}
		}
	}()
	return l, nil
}

// watch watches exactly the folders in the list. It adds each again, since a folder may have been replaced.
func (l *listener) watch(i *watchList) error {
	l.watchList.Store(i)
	for _, folder := range l.inotify.WatchList() {
		if !i.folders[folder] {
			_ = l.inotify.Remove(folder) // it may be gone already
		}
	}
	for folder := range i.folders {
		switch err := l.inotify.Add(folder); {
		case errors.Is(err, unix.ENOSPC):
			return fmt.Errorf("there are not enough inotify watches for %d folders; raise fs.inotify.max_user_watches", len(i.folders))
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, unix.ELOOP):
			return fmt.Errorf("cannot watch %s: %w", folder, err)
		}
	}
	return nil
}
