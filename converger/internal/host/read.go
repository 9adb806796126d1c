package host

import (
	"errors"
	"io"
	"io/fs"
	"strings"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// InspectFile is Inspect for a file that is expected to hold want, and costs four system calls
// when it does. If matches is false the file may still hold it: Read tells for sure.
func (h *Host) InspectFile(path string, want Content) (entry Entry, matches bool, err error) {
	if s := h.takePrefetched(path); s != nil && s.WithContent && want.open == nil && string(s.content) == want.text {
		return s.entry, true, nil
	}
	if h.isDirect(path) {
		file, err := h.System.OpenDirect(path, forReading)
		if h.isAbsent(path, err) {
			return Entry{Path: path}, false, nil
		} else if err == nil {
			defer file.Close()
			entry, err := describe(file)
			if err == nil && entry.Kind == File && entry.Size == want.Size {
				matches, err = h.holds(file, want)
			}
			return entry, matches, failure("read", path, err)
		}
	}
	entry, err = h.Inspect(path)
	return entry, false, err
}

func (h *Host) holds(file system.File, want Content) (bool, error) {
	buffer := h.scratch()
	if want.open != nil {
		digest, _, err := Hash(file, buffer)
		return digest == want.Digest, err
	}
	for rest := want.text; ; {
		count, err := file.Read(buffer)
		if errors.Is(err, io.EOF) {
			return rest == "", nil
		}
		if err != nil || count > len(rest) || string(buffer[:count]) != rest[:count] {
			return false, err
		}
		// A short read that ends where fstat said the file ends saves asking again.
		if rest = rest[count:]; count < len(buffer) {
			return rest == "", nil
		}
	}
}

// Read returns the content of a file. Up to limit bytes it is held in memory; more is streamed.
func (h *Host) Read(file Entry, limit int64) (Content, error) {
	h.noteContent(file)
	if planned := h.overlay.find(file.Path); planned != nil {
		if planned.content != nil {
			return *planned.content, nil
		}
		file.Path = planned.realPath
	}
	open := func() (io.ReadCloser, error) { return h.openFile(file.Path) }
	source, err := open()
	if err != nil {
		return Content{}, err
	}
	defer source.Close()
	var start strings.Builder
	start.Grow(int(min(file.Size, limit)) + 1)
	if _, err := io.CopyBuffer(&start, io.LimitReader(source, limit+1), h.scratch()); err != nil {
		return Content{}, failure("read", file.Path, err)
	}
	if int64(start.Len()) <= limit {
		return Text(start.String()), nil
	}
	digest, size, err := Hash(io.MultiReader(strings.NewReader(start.String()), source), h.scratch())
	return Stream(digest, size, open), failure("read", file.Path, err)
}

func (h *Host) openFile(path string) (io.ReadCloser, error) {
	p, err := h.openPlace(path)
	if err != nil {
		return nil, failure("read", path, err)
	}
	defer p.close()
	file, _, err := h.openExisting(p, File, forReading)
	if err != nil {
		return nil, failure("read", path, err)
	}
	return file, nil
}

// Open opens what is at path for recipe code, by the rules on links that resources follow. It adds
// flag to those for reading. It sees what a dry run has pretended only if sys is a View.
func Open(sys system.System, path string, flag int) (system.File, error) {
	failed := func(err error) error { return &fs.PathError{Op: "open", Path: path, Err: err} }
	if path == "" {
		return nil, failed(unix.ENOENT)
	}
	if v, isView := sys.(*view); isView {
		return v.open(path, flag)
	}
	h := New(sys)
	entry, err := h.resolve(path, followLast)
	switch {
	case errors.Is(err, errMagicLink):
		// Only the kernel can follow a link such as /proc/self/fd/0. Its owner has been judged.
		return sys.OpenFile(path, forReading|flag, 0)
	case err != nil:
		return nil, err
	case entry.Kind == Absent:
		return nil, failed(unix.ENOENT)
	case entry.Kind != Directory && (strings.HasSuffix(path, "/") || flag&unix.O_DIRECTORY != 0):
		return nil, failed(unix.ENOTDIR)
	case flag&unix.O_PATH != 0:
		// Nothing is read, so a hard link gives nothing away.
		file, err := h.System.OpenDirect(entry.Path, flag)
		if err != nil {
			return nil, failed(err)
		}
		return file, nil
	}
	p, err := h.openPlace(entry.Path)
	if err != nil {
		return nil, failed(err)
	}
	defer p.close()
	file, _, err := h.openExisting(p, entry.Kind, forReading|flag)
	if err != nil {
		return nil, failed(err)
	}
	return file, nil
}
