package download

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

// Version is how a server tells one content of a URL from another.
type Version struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"last_modified,omitempty"`
}

// Request asks for one file.
type Request struct {
	Address *url.URL
	// Have, if set, is the version that need not be sent again.
	Have Version
	// Folder is where the file will go, and so where there should be room for it.
	Folder   string
	Progress func(text string)
}

// File is a whole download. It has no name, so nothing is left of it however the agent ends.
type File struct {
	host.Content
	Version Version

	spool system.File
}

// section is an io.ReaderAt too, which reading a zip file needs.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

// Discard frees the file's space. f may be nil.
func (f *File) Discard() {
	if f != nil {
		f.spool.Close()
	}
}

// Fetch makes one attempt. It returns nil if the server says that the request's version is current.
func (c Client) Fetch(ctx context.Context, request Request) (file *File, err error) {
	conditions := http.Header{}
	if request.Have.ETag != "" {
		conditions.Set("If-None-Match", request.Have.ETag)
	}
	if request.Have.LastModified != "" {
		conditions.Set("If-Modified-Since", request.Have.LastModified)
	}
	err = c.exchange(ctx, http.MethodGet, request.Address, "", conditions, func(response *http.Response) (err error) {
		switch {
		case response.StatusCode == http.StatusNotModified && len(conditions) > 0:
		case response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNonAuthoritativeInfo:
			file, err = c.receive(response, request)
		default:
			// Other successes, such as 202 and 206, do not carry the whole file.
			err = &statusError{response.StatusCode, response.Status}
		}
		return err
	})
	return file, err
}

func (c Client) receive(response *http.Response, request Request) (*File, error) {
	spool, err := newSpool(c.System, request.Folder)
	if err != nil {
		return nil, err
	}
	progress := &meter{total: response.ContentLength, tell: request.Progress, now: c.System.Now, told: c.System.Now()}
	digest, size, err := host.Hash(io.TeeReader(response.Body, io.MultiWriter(spool, progress)), nil)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the download was cut off after %s", progress)
	}
	if err != nil {
		spool.Close()
		return nil, err
	}
	version := Version{response.Header.Get("ETag"), response.Header.Get("Last-Modified")}
	if version.LastModified == response.Header.Get("Date") {
		// The file may change again within this second, and keep its date.
		version.LastModified = ""
	}
	open := func() (io.ReadCloser, error) { return section{io.NewSectionReader(spool, 0, size)}, nil }
	return &File{host.Stream(digest, size, open), version, spool}, nil
}

// newSpool opens a temporary file that has no name. It tries /tmp last, because that is often memory.
func newSpool(files system.Files, folder string) (system.File, error) {
	for _, place := range []string{folder, "/var/tmp"} {
		if file, err := files.OpenFile(place, unix.O_RDWR|unix.O_TMPFILE, 0o600); err == nil {
			return file, nil
		}
	}
	folder, err := files.MkdirTemp("agentd-download-")
	if err != nil {
		return nil, err
	}
	file, err := files.OpenFile(filepath.Join(folder, "file"), unix.O_RDWR|unix.O_CREAT|unix.O_EXCL, 0o600)
	return file, errors.Join(err, files.RemoveAll(folder))
}

// meter reports progress once a second.
type meter struct {
	done, total int64
	tell        func(string)
	now         func() time.Time
	told        time.Time
}

func (m *meter) Write(piece []byte) (int, error) {
	m.done += int64(len(piece))
	if now := m.now(); now.Sub(m.told) >= time.Second {
		m.told = now
		m.tell("downloaded " + m.String())
	}
	return len(piece), nil
}

func (m *meter) String() string {
	if m.total < 0 {
		return humanize.IBytes(uint64(m.done))
	}
	return humanize.IBytes(uint64(m.done)) + " of " + humanize.IBytes(uint64(m.total))
}
