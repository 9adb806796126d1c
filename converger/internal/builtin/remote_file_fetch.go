package builtin

import (
	"errors"
	"fmt"
	"path/filepath"

	"agentd/converger/event"
	"agentd/converger/internal/download"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// remoteFetch finds out what a remote_file must hold, with as little traffic as it can.
type remoteFetch struct {
	*remoteFile
	ctx    *resource.Context
	web    download.Client
	target host.Entry

	current, got host.Content
	spool        *download.File
	note         stateNote[downloadNote]
	// noted is what the note says, and toNote what it should say after this download.
	noted, toNote downloadNote
}

// downloadNote says which version of a URL the file was.
type downloadNote struct {
	// Of is a hash of the request and the content, so that a change to either voids the note.
	Of string `json:"of"`
	download.Version
}

func (f *remoteFetch) noteKey(source webAddress, content host.Content) string {
	return host.Text(fmt.Sprintf("%q %q %s", source.String(), f.web.Headers, content.Digest)).Digest
}

func (f *remoteFetch) run() (err error) {
	if f.target.Kind == host.File {
		if f.current, err = f.ctx.Host.Read(f.target, 0); err != nil {
			return err
		}
	}
	if f.Checksum != "" && f.current.Digest == string(f.Checksum) {
		f.got = f.current
		return nil
	}
	if f.note, err = noteOn[downloadNote](f.ctx, "downloads", f.target.Path); err != nil {
		return err
	}
	if f.noted, err = f.note.read(); err != nil {
		return err
	}
	return f.tryMirrors()
}

// tryMirrors asks every mirror before it waits to ask any again.
func (f *remoteFetch) tryMirrors() error {
	retries, err := f.retries()
	if err != nil {
		return err
	}
	failures := make([]error, len(f.Source))
	for left := retries.Count; ; left-- {
		mayPass := false
		for i, source := range f.Source {
			if failures[i] != nil && !download.MayPass(failures[i]) {
				continue
			}
			if failures[i] = f.try(source); failures[i] == nil {
				return nil
			}
			mayPass = mayPass || download.MayPass(failures[i])
		}
		if err = errors.Join(failures...); !mayPass || left == 0 || f.ctx.Err() != nil {
			return err
		}
		f.ctx.Log(event.Warn, fmt.Sprintf("%s; trying again in %s, %d more at most", err, retries.Delay, left))
		if err := f.ctx.Host.System.Sleep(f.ctx, retries.Delay); err != nil {
			return err
		}
	}
}

func (f *remoteFetch) try(source webAddress) (err error) {
	switch {
	case source.isFile():
		f.got, err = readLocalSource(f.ctx.Host, source.Path)
	case f.ctx.Host.Assumes():
		f.got = host.Text(system.Placeholder(redact.URL(source.URL)))
	default:
		err = f.download(source)
	}
	if err == nil && f.Checksum != "" && f.got.Digest != string(f.Checksum) && !f.ctx.Host.IsPlaceholder(f.got) {
		f.spool.Discard()
		f.spool = nil
		return fmt.Errorf("%s has the checksum %s, not %s, so the file is as it was; check source and checksum", redact.URL(source.URL), f.got.Digest, f.Checksum)
	}
	return err
}

func (f *remoteFetch) download(source webAddress) (err error) {
	request := download.Request{Address: source.URL, Folder: filepath.Dir(f.target.Path), Progress: f.ctx.Progress}
	conditional := f.UseConditionalGet && f.Checksum == ""
	if conditional && f.noted.Of == f.noteKey(source, f.current) {
		request.Have = f.usable(f.noted.Version)
	}
	if f.spool, err = f.web.Fetch(f.ctx, request); err != nil {
		return err
	}
	if f.spool == nil {
		f.got = f.current
		return nil
	}
	f.got = f.spool.Content
	if version := f.usable(f.spool.Version); conditional && version != (download.Version{}) {
		f.toNote = downloadNote{f.noteKey(source, f.got), version}
	}
	return nil
}

func (f *remoteFetch) usable(version download.Version) download.Version {
	if !f.UseETag {
		version.ETag = ""
	}
	if !f.UseLastModified {
		version.LastModified = ""
	}
	return version
}

// lastSteps free the download and note its version, neither of which is a change. A dry run keeps
// a new download, for later resources to read.
func (f *remoteFetch) lastSteps() []resource.Step {
	updatesNote := f.toNote.Of != "" && f.toNote != f.noted
	if f.got.Digest == f.current.Digest {
		f.spool.Discard()
		if !updatesNote {
			return nil
		}
	}
	return []resource.Step{{Apply: func() error {
		if f.spool.Discard(); !updatesNote {
			return nil
		}
		if err := f.note.write(f.toNote); err != nil {
			f.ctx.Log(event.Warn, fmt.Sprintf("the next run will download %s again: %s", f.target.Path, err))
		}
		return nil
	}}}
}

// readLocalSource reads a file on the host that a resource takes its content from.
func readLocalSource(h *host.Host, path string) (host.Content, error) {
	h.Assume(system.AssumedFile, path)
	entry, err := inspectAndFollow(h, path, "mend the link")
	switch {
	case err != nil:
		return host.Content{}, err
	case entry.Kind == host.Absent:
		return host.Content{}, host.Missing(path + " does not exist; declare what makes it first")
	case entry.Kind != host.File:
		return host.Content{}, wrongKind(entry, host.File, "name a file")
	}
	return h.Read(entry, 0)
}
