package source

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// objectFormat is the hash with which a repository names its objects. A repository holds only one
// format. So when a source changes format, the old repository is set aside beside the checkout, for
// as long as it has a good commit to fall back on.
type objectFormat string

const sha1Format, sha256Format objectFormat = "sha1", "sha256"

// formatOfID returns "" for anything but a whole object id.
func formatOfID(id string) objectFormat {
	if strings.Trim(id, "0123456789abcdefABCDEF") != "" {
		return ""
	}
	return map[int]objectFormat{40: sha1Format, 64: sha256Format}[len(id)]
}

// formatInUse returns "" if the checkout has no repository.
func formatInUse(checkout string) objectFormat {
	config, err := os.ReadFile(filepath.Join(checkout, ".git", "config"))
	switch {
	case err != nil:
		return ""
	case bytes.Contains(config, []byte("objectformat = sha256")):
		return sha256Format
	}
	return sha1Format
}

// asideFolder is where a checkout's repository of this format is while it is not in use.
func (f objectFormat) asideFolder(checkout string) string { return checkout + "." + string(f) }

// gitFolder is where a checkout's repository of this format is now, if it has one.
func (f objectFormat) gitFolder(checkout string) string {
	if formatInUse(checkout) == f {
		return filepath.Join(checkout, ".git")
	}
	return f.asideFolder(checkout)
}

// remoteFormat asks the source. It returns "" if the source does not tell.
func (g *Git) remoteFormat() objectFormat {
	if format := formatOfID(g.Ref); format != "" {
		return format
	}
	listing, _ := g.git(nil, "ls-remote", "--", g.URL, cmp.Or(g.Ref, "HEAD")) // the caller has the fetch's error
	id, _, _ := strings.Cut(listing, "\t")
	return formatOfID(id)
}

// use gives the checkout a repository of this format.
func (g *Git) use(format objectFormat) error {
	if err := os.MkdirAll(g.Folder, 0o700); err != nil {
		return err
	}
	inner, current := filepath.Join(g.Folder, ".git"), formatInUse(g.Folder)
	if current == format {
		return g.prepare(format)
	}
	if current != "" {
		// The index describes files that the other repository is about to replace.
		if err := os.RemoveAll(filepath.Join(inner, "index")); err != nil {
			return err
		}
		if err := os.Rename(inner, current.asideFolder(g.Folder)); err != nil {
			return err
		}
	}
	if err := os.Rename(format.asideFolder(g.Folder), inner); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return g.prepare(format)
}

// dropUnusedFormats deletes a repository that was set aside, once none of these commits is in it.
func (g *Git) dropUnusedFormats(commits []string) (err error) {
	for _, format := range []objectFormat{sha1Format, sha256Format} {
		if !slices.ContainsFunc(commits, func(commit string) bool { return formatOfID(commit) == format }) {
			err = errors.Join(err, os.RemoveAll(format.asideFolder(g.Folder)))
		}
	}
	return err
}
