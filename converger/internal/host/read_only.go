package host

import (
	"errors"
	"path/filepath"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// InWritableFolder runs work, which changes path, while the agent may write to the folder of path.
// It is for trees that the agent fills or removes as a whole. A read-only folder in one does not
// stop root, and so must not stop the ordinary user who owns it.
func (h *Host) InWritableFolder(path string, work func() error) error {
	if h.self.UID == 0 {
		return work()
	}
	folder, err := h.System.OpenDirect(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		// The work fails for the same reason, or else makes the folder.
		return work()
	}
	defer folder.Close()
	return h.whileWritable(folder, work)
}

// whileWritable gives a folder of the agent's own user all of the owner's rights, until work ends.
func (h *Host) whileWritable(folder system.File, work func() error) error {
	found, err := describe(folder)
	if err != nil || h.self.UID == 0 || found.UID != h.self.UID || found.Mode&0o700 == 0o700 {
		return work()
	}
	if err := folder.SetMode(found.Mode | 0o700); err != nil {
		return failure("set the mode of", found.Path, err)
	}
	return errors.Join(work(), failure("restore the mode of", found.Path, folder.SetMode(found.Mode)))
}

// atWritable is at for what a transaction has left in a folder, which may be read-only by now.
func (h *Host) atWritable(verb, path string, work func(place) error) error {
	return h.InWritableFolder(path, func() error { return h.at(verb, path, work) })
}
