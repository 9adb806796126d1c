package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentd/agent/internal/private"
)

// archiveComment is the gzip comment, by which a build knows the output of an earlier one.
const archiveComment = "agentd bundle"

// Omission is something in the repo that a bundle leaves out.
type Omission struct {
	Path string `json:"path"`
	Is   string `json:"is"`
}

type builder struct {
	root    string
	private private.Paths
	out     *tar.Writer
	omitted []Omission
	files   int
	size    int64
}

// Build packs a repo, without the private paths. Only names, contents and the owner's execute
// bit affect the result.
func Build(repo string, privatePaths ...string) (Archive, []Omission, error) {
	root, err := filepath.EvalSymlinks(repo)
	if err != nil {
		return nil, nil, err
	}
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	zipper.Comment = archiveComment
	b := &builder{root: root, private: private.Named(privatePaths...), out: tar.NewWriter(zipper), omitted: []Omission{}}
	if what := b.private.Describe(root); what != "" {
		return nil, nil, fmt.Errorf("the repo %s is also %s; give that a folder of its own", repo, what)
	}
	if err := b.addFolder("", []string{root}); err != nil {
		return nil, nil, err
	}
	if err := cmp.Or(b.out.Close(), zipper.Close()); err != nil {
		return nil, nil, err
	}
	if packed.Len() > largestArchive {
		return nil, nil, errTooLarge
	}
	return packed.Bytes(), b.omitted, nil
}

// addFolder packs the last of trail, the real paths of the folders that lead to name.
func (b *builder) addFolder(name string, folders []string) error {
	folder := folders[len(folders)-1]
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		if base := entries[i].Name(); base != ".git" {
			err = b.add(path.Join(name, base), filepath.Join(folder, base), folders)
		}
	}
	return err
}

func (b *builder) add(name, at string, folders []string) error {
	if what := b.private.Describe(at); what != "" {
		b.omitted = append(b.omitted, Omission{name, what})
		return nil
	}
	info, err := os.Lstat(at)
	if err == nil && info.Mode().Type() == fs.ModeSymlink {
		if at, err = b.follow(name, at, folders); err == nil {
			info, err = os.Stat(at)
		}
	}
	switch {
	case err != nil:
		return err
	case !isValidName(name):
		return fmt.Errorf("%s: a path in a bundle may have %d bytes; shorten it", name, longestName)
	case info.IsDir():
		return b.addFolder(name, append(folders, at))
	case !info.Mode().IsRegular():
		b.omitted = append(b.omitted, Omission{name, "not a regular file"})
		return nil
	case b.files == mostFiles || b.size+info.Size() > largestContent:
		return fmt.Errorf("%s: %w", name, errTooLarge)
	}
	content, err := os.ReadFile(at)
	if err != nil {
		return err
	}
	if what := contentOmissionReason(content); what != "" {
		b.omitted = append(b.omitted, Omission{name, what})
		return nil
	}
	b.files, b.size = b.files+1, b.size+int64(len(content))
	err = b.out.WriteHeader(&tar.Header{Name: name, Mode: int64(modeOf(info.Mode())), Size: int64(len(content)), ModTime: time.Unix(0, 0)})
	if err == nil {
		_, err = b.out.Write(content)
	}
	return err
}

// follow returns a link's target, if the bundle may hold a copy of it.
func (b *builder) follow(name, link string, folders []string) (string, error) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", fmt.Errorf("the link %s is broken: %w; mend or remove it", name, err)
	}
	if slices.Contains(folders, target) {
		return "", fmt.Errorf("the link %s leads to a folder that holds it; remove it", name)
	}
	if !strings.HasPrefix(target, b.root+"/") {
		return "", fmt.Errorf("the link %s leads out of the repo, to %s; put a copy in its place", name, target)
	}
	for at := target; at != b.root; at = filepath.Dir(at) {
		if filepath.Base(at) == ".git" || b.private.Describe(at) != "" {
			return "", fmt.Errorf("the link %s leads into %s, which bundles leave out; remove it", name, at)
		}
	}
	return target, nil
}

func contentOmissionReason(content []byte) string {
	switch {
	case isArchive(content):
		return "a bundle"
	case private.HoldsKey(content):
		return private.Key
	}
	return ""
}

func isArchive(content []byte) bool {
	const gzipHeader = 10
	return len(content) > gzipHeader && content[0] == 0x1f && bytes.HasPrefix(content[gzipHeader:], []byte(archiveComment+"\x00"))
}
