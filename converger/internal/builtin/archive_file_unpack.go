package builtin

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/archive"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// unpacking is one action of an archive_file. It reads the archive once to judge and compare all
// of it, and again to write.
type unpacking struct {
	*archiveFile
	ctx    *resource.Context
	root   host.Entry
	note   stateNote[archiveNote]
	source host.Content
	owners host.Access
	work   []unpackJob
}

// unpackJob is a member, and the entry that is not yet like it.
type unpackJob struct {
	archive.Member
	entry  host.Entry
	access host.Access
	// onlyAccess means that all but the owner, group or mode is right.
	onlyAccess bool
}

func (j unpackJob) isHardLink() bool { return j.Kind == host.File && j.Target != "" }

func (u *unpacking) compare() (err error) {
	if u.owners, err = (permissions{ownership: u.ownership}).access(u.ctx.Host); err != nil {
		return err
	}
	if u.source, err = readLocalSource(u.ctx.Host, string(u.Path)); err != nil || u.ctx.Host.IsPlaceholder(u.source) {
		return err
	}
	members, err := archive.Scan(u.ctx, u.source, int(u.StripComponents))
	if err != nil {
		return fmt.Errorf("nothing of %s was unpacked: %w", u.Path, err)
	} else if len(members) == 0 && u.StripComponents > 0 {
		return fmt.Errorf("strip_components leaves nothing of %s; lower it", u.Path)
	}
	tree := newFolderTree(u.ctx.Host, u.root)
	for _, m := range members {
		job := unpackJob{Member: m, access: u.owners}
		if job.entry, err = tree.find(m.Path); err != nil {
			return err
		}
		if job.onlyAccess, err = u.isInPlace(job); err != nil {
			return err
		}
		// A folder that is there may be shared, as /usr/local/bin is, so it keeps its mode.
		if !job.onlyAccess || m.Kind != host.Directory {
			job.access.Mode = u.modeOf(m)
		}
		if !job.onlyAccess || accessChanges(u.ctx.Host, job.entry, m.Kind, job.access) != nil {
			u.work = append(u.work, job)
		}
	}
	return nil
}

func (u *unpacking) isInPlace(job unpackJob) (bool, error) {
	switch entry := job.entry; {
	case entry.Kind == host.Absent:
		return false, nil
	case (entry.Kind == host.Directory) != (job.Kind == host.Directory):
		return false, wrongKind(entry, job.Kind, "delete it first, or choose another destination")
	case entry.Kind != job.Kind:
		return false, nil
	case entry.Kind != host.File:
		return entry.Target == job.Target, nil
	case entry.Size != job.Size:
		return false, nil
	}
	content, err := u.ctx.Host.Read(job.entry, 0)
	return content.Digest == job.Digest, err
}

// summary lists names where a diff would be.
func (u *unpacking) summary() event.Change {
	const mostListed = 100
	var list strings.Builder
	for _, job := range u.work[:min(len(u.work), mostListed)] {
		if job.entry.Kind != host.Absent {
			fmt.Fprintf(&list, "-%q\n", job.Path)
		}
		fmt.Fprintf(&list, "+%q\n", job.Path)
	}
	if len(u.work) > mostListed {
		fmt.Fprintf(&list, "\\ %d more left out\n", len(u.work)-mostListed)
	}
	return event.Change{Property: "unpacked", To: fmt.Sprintf("%d from %s", len(u.work), u.Path), Diff: list.String()}
}

func (u *unpacking) rootAccess() host.Access {
	return host.Access{UID: u.owners.UID, GID: u.owners.GID, Mode: host.To(uint32(u.Mode))}
}

func (u *unpacking) apply() error {
	h := u.ctx.Host
	err := u.note.write(archiveNote{Digest: u.source.Digest, Unfinished: true})
	if err == nil && u.root.Kind == host.Absent {
		err = h.MakeDirectory(u.root, u.rootAccess())
	}
	files, hardLinks := map[int]unpackJob{}, []unpackJob{}
	for _, job := range u.work {
		switch {
		case err != nil:
		case job.onlyAccess:
			err = h.SetAccess(job.entry, job.access)
		case job.Kind == host.Directory:
			err = h.InWritableFolder(job.entry.Path, func() error { return h.MakeDirectory(job.entry, job.access) })
		case job.Kind == host.Symlink:
			err = h.InWritableFolder(job.entry.Path, func() error { return h.Symlink(job.entry, job.Target, job.access) })
		case job.isHardLink():
			hardLinks = append(hardLinks, job)
		default:
			files[job.Index] = job
		}
	}
	if err == nil && len(files) > 0 {
		err = u.writeFiles(files)
	}
	for i := 0; i < len(hardLinks) && err == nil; i++ {
		var file host.Entry
		if file, err = h.Inspect(filepath.Join(u.root.Path, hardLinks[i].Target)); err == nil {
			err = h.InWritableFolder(hardLinks[i].entry.Path, func() error { return h.HardLink(hardLinks[i].entry, file) })
		}
	}
	if err == nil {
		// The note must not reach the disk before the files do.
		err = h.Sync()
	}
	if err != nil {
		return err
	}
	return u.note.write(archiveNote{Digest: u.source.Digest})
}

func (u *unpacking) writeFiles(files map[int]unpackJob) error {
	total := len(files)
	err := archive.Walk(u.source, func(m archive.Member, content io.Reader) error {
		job, wanted := files[m.Index]
		if !wanted {
			return u.ctx.Err()
		}
		if delete(files, m.Index); len(files)%500 == 499 {
			u.ctx.Progress(fmt.Sprintf("unpacked %d of %d files", total-len(files), total))
		}
		stream := host.Stream(job.Digest, job.Size, func() (io.ReadCloser, error) { return io.NopCloser(content), nil })
		write := host.Write{Content: stream, Access: job.access, Sparse: job.Sparse}
		err := u.ctx.Host.InWritableFolder(job.entry.Path, func() error { return u.ctx.Host.WriteFile(job.entry, write) })
		if err == nil && slices.Contains(u.Options, "time") {
			err = u.ctx.Host.SetModified(job.entry, job.Modified)
		}
		if err != nil {
			return err
		}
		return u.ctx.Err()
	})
	if err == nil && len(files) > 0 {
		return fmt.Errorf("%s changed while it was being read; run again", u.Path)
	}
	return err
}

func (u *unpacking) pretend() {
	h := u.ctx.Host
	if u.root.Kind == host.Absent {
		h.PretendDirectory(u.root, u.rootAccess())
	}
	for _, job := range u.work {
		switch {
		case job.onlyAccess:
			h.PretendAccess(job.entry, job.access)
		case job.Kind == host.Directory:
			h.PretendDirectory(job.entry, job.access)
		case job.Kind == host.Symlink:
			h.PretendSymlink(job.entry, job.Target, job.access)
		default:
			h.PretendWrite(job.entry, host.Write{Content: archive.Content(u.source, job.Member), Access: job.access})
		}
	}
}
