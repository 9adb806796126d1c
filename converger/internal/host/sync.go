package host

import (
	"cmp"
	"errors"
	"path/filepath"
	"sync"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

const (
	// Together these bound the descriptors that wait for the disk.
	mostSyncs       = 3 * syncsPerBatch
	mostHeldFolders = 16

	// Files that are made together share blocks of metadata, which a batch writes only once.
	syncsPerBatch   = 128
	syncersPerBatch = 16
)

// syncer overlaps fsyncs, so that many share one commit of the file system's journal.
type syncer struct {
	// noDisk is set for a host in memory, where there is nothing to wait for.
	noDisk bool
	// folders wait, since more changes in them are likely to come.
	folders map[string]system.File
	batch   []system.File
	slots   chan struct{}
	running sync.WaitGroup

	mutex sync.Mutex
	// failed is never cleared: the kernel reports a lost write only once.
	failed error
}

// add syncs and closes file in the background, with the next batch.
func (s *syncer) add(file system.File) {
	if s.noDisk {
		s.record(file.Name(), file.Close())
		return
	}
	s.slots <- struct{}{}
	if s.batch = append(s.batch, file); len(s.batch) == syncsPerBatch {
		system.AllowWaiting(syncersPerBatch)
		s.start()
	}
}

func (s *syncer) start() {
	batch := s.batch
	if s.batch = nil; batch == nil {
		return
	}
	s.running.Go(func() {
		queue := make(chan system.File, len(batch))
		for _, file := range batch {
			file.StartSync()
			queue <- file
		}
		close(queue)
		for range min(len(batch), syncersPerBatch) {
			s.running.Go(func() {
				for file := range queue {
					s.record(file.Name(), syncAndClose(file))
					<-s.slots
				}
			})
		}
	})
}

// addFolder notes that the folder that holds p has changed.
func (s *syncer) addFolder(p place) {
	if s.noDisk {
		return
	}
	path := filepath.Dir(p.path)
	if s.folders[path] != nil {
		return
	}
	folder, err := place{p.folder, ".", path}.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		// An ordinary user has no way to sync a folder that they may not read.
		if !errors.Is(err, unix.EACCES) {
			s.record(path, err)
		}
		return
	}
	s.hold(folder)
}

// hold is add for a folder, which is synced once for all the changes that follow closely.
func (s *syncer) hold(folder system.File) {
	if s.noDisk || s.folders[folder.Name()] != nil {
		s.add(folder)
		return
	}
	if len(s.folders) == mostHeldFolders {
		s.releaseFolders()
	}
	s.folders[folder.Name()] = folder
}

// releaseFolders must also precede a folder's removal, after which its path may name another.
func (s *syncer) releaseFolders() {
	for _, folder := range s.folders {
		s.add(folder)
	}
	clear(s.folders)
}

func (s *syncer) record(path string, err error) {
	if err != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.failed = cmp.Or(s.failed, failure("save to disk", path, err))
	}
}

func (s *syncer) startAll() {
	s.releaseFolders()
	s.start()
}

func (s *syncer) wait() error {
	s.startAll()
	s.running.Wait()
	return s.failed
}

func syncAndClose(file system.File) error {
	err := file.Sync()
	// File systems such as /proc have no disk behind them.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) {
		err = nil
	}
	return cmp.Or(err, file.Close())
}
