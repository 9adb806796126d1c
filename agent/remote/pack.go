package remote

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/agent/internal/private"
	"agentd/compiler/trust"
)

// manifest maps each path in a repo to isFolder, or to a file's digest, with isProgram after it if it can be run.
type manifest map[string]string

const isFolder, isProgram = "folder", "+x"

func fileEntry(content []byte, mode fs.FileMode) string {
	entry := fmt.Sprintf("%x", sha256.Sum256(content))
	if mode&0o100 != 0 {
		entry += isProgram
	}
	return entry
}

// paths lists each folder before what it holds.
func (m manifest) paths() []string { return slices.Sorted(maps.Keys(m)) }

func (m manifest) digest() string {
	sum := sha256.New()
	for _, name := range m.paths() {
		fmt.Fprintf(sum, "%q %s\n", name, m[name])
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// pack is the part of the repo that hosts get. It is read once, so that the last batch gets what the first did.
type pack struct {
	manifest manifest
	content  map[string][]byte
	// json and lookupPath are the settings of those names, as paths in the pack.
	json, lookupPath []string

	repo  string
	trust *trust.Checker
	// private is never sent, wherever a link to it may be.
	private []fs.FileInfo
}

func newPack(o Options) (*pack, error) {
	s := o.Settings
	p := &pack{manifest: manifest{}, content: map[string][]byte{}, repo: s.Repo, trust: trust.New()}
	for _, name := range []string{s.Identity, s.StateDir, filepath.Join(s.Repo, "secrets")} {
		if info, err := os.Stat(name); err == nil {
			p.private = append(p.private, info)
		}
	}
	names := slices.DeleteFunc([]string{"cookbooks", "roles", "environments", "nodes", "facts", "data_bags", o.Stage.File}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(s.Repo, name))
		return name == "" || errors.Is(err, fs.ErrNotExist)
	})
	for _, name := range o.Include {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("--include: %q is not in the repo; give a path relative to it", name)
		}
		names = append(names, path.Clean(name))
	}
	for _, name := range names {
		if err := p.add(filepath.Join(s.Repo, name), name, p.trust, nil); err != nil {
			return nil, err
		}
	}
	var err error
	if p.json, err = p.addGiven(s.JSON, "json", s.Named); err == nil {
		p.lookupPath, err = p.addGiven(s.LookupPath, "lookups", s.Named)
	}
	return p, err
}

// addGiven adds paths that may be outside the repo, and returns their names in the pack.
func (p *pack) addGiven(sources []string, kind string, named []string) (names []string, err error) {
	for i, source := range sources {
		whole, err := filepath.Abs(source)
		if err != nil {
			return nil, err
		}
		name, err := filepath.Rel(p.repo, whole)
		if err != nil || !filepath.IsLocal(name) {
			name = fmt.Sprintf("given/%s%d/%s", kind, i+1, filepath.Base(whole))
		}
		checker := p.trust
		if slices.Contains(named, source) {
			checker = nil
		}
		if err := p.add(whole, name, checker, nil); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

// add follows links, since what they lead to is not on the host.
func (p *pack) add(source, name string, checker *trust.Checker, above []fs.FileInfo) error {
	if _, added := p.content[name]; added {
		return nil
	}
	info, err := os.Stat(source)
	if err == nil {
		err = checker.Check(source)
	}
	same := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
	switch target, notLink := os.Readlink(source); {
	case info == nil && notLink == nil:
		return fmt.Errorf("the link %s, to %s, is broken: %w; mend or remove it", source, target, errors.Unwrap(err))
	case err != nil:
		return err
	case p.isPrivate(info):
		return nil
	case slices.ContainsFunc(above, same):
		return fmt.Errorf("%s is a link to a folder above it; remove it", source)
	}
	if err := p.checkNotInPrivate(source); err != nil {
		return err
	}
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		p.manifest[parent] = isFolder
	}
	if !info.IsDir() {
		return p.addFile(source, name, info)
	}
	if name != "." {
		p.manifest[name] = isFolder
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		// Emacs locks a file with a broken link.
		if inner := entry.Name(); err == nil && inner != ".git" && !strings.HasPrefix(inner, ".#") {
			err = p.add(filepath.Join(source, inner), path.Join(name, inner), checker, append(above, info))
		}
	}
	return err
}

func (p *pack) isPrivate(info fs.FileInfo) bool {
	return slices.ContainsFunc(p.private, func(other fs.FileInfo) bool { return os.SameFile(info, other) })
}

// checkNotInPrivate looks no higher than the repo, which may itself be in the state folder.
func (p *pack) checkNotInPrivate(source string) error {
	target, err := filepath.EvalSymlinks(source)
	if err != nil {
		return nil //nolint:nilerr // it exists, so it is a pipe such as <(command) gives, and in no folder
	}
	repo, _ := os.Stat(p.repo)
	for at := target; at != filepath.Dir(at); at = filepath.Dir(at) {
		switch info, err := os.Stat(at); {
		case err != nil:
			return err
		case os.SameFile(info, repo):
			return nil
		case p.isPrivate(info):
			return fmt.Errorf("%s leads into %s, which is never sent; if hosts may see it, use a copy", source, at)
		}
	}
	return nil
}

func (p *pack) addFile(source, name string, info fs.FileInfo) error {
	// A link to /dev/null stands for an empty file, and <(command) gives a pipe.
	null, _ := os.Stat(os.DevNull)
	if !info.Mode().IsRegular() && !os.SameFile(info, null) && !strings.HasPrefix(source, "/dev/") {
		return fmt.Errorf("%s is neither a file nor a folder; move it out of the repo", source)
	}
	content, err := os.ReadFile(source)
	if private.HoldsFleetKey(content) {
		return fmt.Errorf("%s holds the fleet's key, which is never sent; move it out of the repo", source)
	}
	p.manifest[name], p.content[name] = fileEntry(content, info.Mode()), content
	return err
}
