package versions

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// checkout writes a commit's version of the repo into a folder.
type checkout struct {
	pair   *Pair
	folder string
	budget budget
	// parts has the repository, and then its submodules.
	parts []part
}

// part is what one repository has given to a checkout.
type part struct {
	source, standIn *repository
	// at is its folder, relative to the repo.
	at    string
	files []entry
}

// entry is a line of git ls-tree. Its path starts at the top of its repository.
type entry struct {
	mode, id, path string
	size           int64
}

const submoduleMode = "160000"

func (c *checkout) ref(g *repository, flag, ref string) error {
	commit, err := g.commit(flag, ref)
	if err != nil {
		return err
	} else if commit == "" {
		return os.Mkdir(c.folder, 0o700)
	}
	return c.add(g, commit, ".")
}

func (c *checkout) add(g *repository, commit, at string) error {
	standIn, err := g.standIn(c.pair.scratch)
	if err != nil {
		return err
	}
	entries, err := standIn.list(commit)
	if err != nil {
		return err
	}
	p := part{source: g, standIn: standIn, at: at}
	var paths strings.Builder
	for _, e := range entries {
		if err := c.budget.add(p.name(e), min(e.size, value.MaxText)); err != nil {
			return err
		}
		if e.mode != submoduleMode && e.size <= value.MaxText {
			p.files = append(p.files, e)
			paths.WriteString(e.path + "\x00")
		}
	}
	// The index gets the whole commit, since attributes may come from folders above the repo. Git refuses
	// a commit with .. or .git in a path.
	if _, err := standIn.output("", "read-tree", commit); err != nil {
		return err
	}
	if _, err := standIn.output(paths.String(), "checkout-index", "-z", "--stdin", "--prefix=files/"); err != nil {
		return err
	}
	written := filepath.Join(standIn.top, "files", g.inner)
	if err := os.MkdirAll(written, 0o700); err != nil {
		return err
	}
	if err := c.makeParents(at); err != nil {
		return err
	}
	if err := os.Rename(written, filepath.Join(c.folder, at)); err != nil {
		return err
	}
	c.parts = append(c.parts, p)
	return c.addUnwritten(p, entries)
}

// makeParents makes the folders above name, and fails if one of them is a link.
func (c *checkout) makeParents(name string) error {
	if name == "." {
		return nil
	}
	return makeFolders(c.folder, filepath.Dir(name))
}

// addUnwritten sees to the entries that git has not checked out.
func (c *checkout) addUnwritten(p part, entries []entry) (err error) {
	for _, e := range entries {
		if name := p.name(e); e.mode == submoduleMode {
			err = c.addSubmodule(p.source, e, name)
		} else if e.size > value.MaxText {
			if err = c.makeParents(name); err == nil {
				err = c.pair.withhold(c.folder, name, tooLarge)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checkout) addSubmodule(parent *repository, e entry, name string) error {
	top := filepath.Join(parent.top, e.path)
	var env map[string]string
	// A link in its place would lead to some other repository.
	if direct, _ := filepath.EvalSymlinks(filepath.Join(top, ".git")); direct != filepath.Join(top, ".git") {
		// Git keeps a submodule that has been removed from the working tree.
		top = filepath.Join(parent.common, "modules", e.path)
		env = map[string]string{"GIT_DIR": top, "GIT_WORK_TREE": top}
		if _, err := os.Stat(filepath.Join(top, "objects")); err != nil {
			return fmt.Errorf("the submodule %s is not checked out; run `git submodule update --init --recursive`", name)
		}
	}
	g, err := openGit(parent.ctx, top, ".", env)
	if err != nil {
		return err
	}
	commit, err := g.commit("the submodule "+name, e.id)
	if err != nil {
		return err
	}
	return c.add(g, commit, name)
}

// addIgnoredOfSubmodules adds what each submodule in the working tree ignores.
func (c *checkout) addIgnoredOfSubmodules(ignored map[string]bool) error {
	for _, p := range c.parts {
		if p.at == "." || p.source.top != filepath.Join(c.pair.repo, p.at) {
			continue
		}
		names, err := p.source.ignored()
		if err != nil {
			return err
		}
		for name := range names {
			ignored[filepath.Join(p.at, name)] = true
		}
	}
	return nil
}

// name is an entry's path in the repo.
func (p part) name(e entry) string {
	return filepath.Join(p.at, strings.TrimPrefix(e.path, p.source.inner+"/"))
}

// list returns a commit's entries that are in the repo.
func (g *repository) list(commit string) (entries []entry, err error) {
	const partial = "a partial clone lacks old files, so fetch them with `git fetch --refetch --no-filter`"
	listing, err := g.output("", "ls-tree", "-r", "-l", "-z", commit, "--", g.inner+"/")
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, partial)
	}
	for _, record := range records(listing) {
		head, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head)
		e := entry{mode: fields[0], id: fields[2], path: path}
		if e.size, err = strconv.ParseInt(fields[3], 10, 64); err != nil && e.mode != submoduleMode {
			return nil, fmt.Errorf("git does not have %s of commit %.12s; %s", path, commit, partial)
		}
		if g.inner == "." || strings.HasPrefix(path, g.inner+"/") {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// adoptUnedited gives the checkout the working tree's bytes of each file that git would commit unchanged.
// The two can differ in their line ends, which is then no edit.
func (c *checkout) adoptUnedited() error {
	for _, p := range c.parts {
		var differing []entry
		var paths strings.Builder
		for _, e := range p.files {
			if c.differs(p.name(e)) && !strings.ContainsAny(e.path, "\r\n\"") {
				differing = append(differing, e)
				paths.WriteString(e.path + "\n")
			}
		}
		if differing == nil {
			continue
		}
		inTree := *p.standIn
		inTree.top = p.source.top
		inTree.env["GIT_DIR"], inTree.env["GIT_WORK_TREE"] = filepath.Join(p.standIn.top, ".git"), p.source.top
		ids, err := inTree.output(paths.String(), "hash-object", "--stdin-paths")
		if err != nil {
			return err
		}
		for i, id := range strings.Fields(ids) {
			if name := p.name(differing[i]); id == differing[i].id {
				if err := replaceContent(filepath.Join(c.folder, name), filepath.Join(c.pair.To, name)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// differs reports whether both versions have a regular file of this name, with other bytes.
func (c *checkout) differs(name string) bool {
	older, hasOlder := readDirect(filepath.Join(c.folder, name))
	newer, hasNewer := readDirect(filepath.Join(c.pair.To, name))
	return hasOlder && hasNewer && !bytes.Equal(older, newer)
}
