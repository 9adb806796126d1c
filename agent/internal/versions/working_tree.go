package versions

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentd/agent/internal/private"
	"agentd/converger/value"
)

// sourceNames are what the compiler reads at the top of a repo.
var sourceNames = []string{"agentd.yaml", "cookbooks", "data_bags", "environments", "facts", "nodes", "roles", "secrets", "stages"}

// workingTree copies the repo's files as they are now.
type workingTree struct {
	ctx     context.Context
	pair    *Pair
	ignored map[string]bool
	private private.Paths
	budget  budget
}

// copyTo copies what `git add --all` would commit. Like git, it leaves out empty folders.
func (t *workingTree) copyTo(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil {
		return err
	}
	return t.walk(folder, ".", func(name string, _ fs.DirEntry) bool { return !t.ignored[name] })
}

// shareIgnored adds the ignored files that a run would read, such as saved facts and vendored cookbooks.
// They belong to no version, so both get them. Other ignored files are often private, and neither does.
func (t *workingTree) shareIgnored(folder string) error {
	t.budget = budget{}
	for _, name := range value.Keys(t.ignored) {
		top, _, _ := strings.Cut(name, "/")
		if !slices.Contains(sourceNames, top) {
			continue
		}
		err := t.walk(folder, name, func(name string, entry fs.DirEntry) bool {
			return top != "secrets" || entry.IsDir() || filepath.Ext(name) == ".age"
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// walk copies what is wanted of start and all below it, except what the copy has already. It follows no link.
func (t *workingTree) walk(folder, start string, wanted func(name string, entry fs.DirEntry) bool) error {
	return filepath.WalkDir(filepath.Join(t.pair.repo, start), func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(t.pair.repo, path) // the repo holds path
		if err != nil || t.ctx.Err() != nil || name == "." {
			return errors.Join(err, context.Cause(t.ctx))
		}
		skip := entry.Name() == ".git" || path == t.pair.scratch || !wanted(name, entry)
		if !skip && entry.Type() != fs.ModeSymlink {
			skip = t.isPrivate(name)
		}
		switch {
		case skip && entry.IsDir():
			return fs.SkipDir
		case skip || entry.IsDir():
			return nil
		}
		err = t.copyEntry(folder, name, entry)
		if errors.Is(err, errInTheWay) {
			return nil
		}
		return err
	})
}

// isPrivate warns if it keeps a file from recipes, since a branch can make any folder look like a state folder.
func (t *workingTree) isPrivate(name string) bool {
	what := t.private.Describe(filepath.Join(t.pair.repo, name))
	if top, _, _ := strings.Cut(name, "/"); what != "" && slices.Contains(sourceNames, top) {
		t.pair.Warn(unread(name, what))
	}
	return what != ""
}

func (t *workingTree) copyEntry(folder, name string, entry fs.DirEntry) error {
	from, to := filepath.Join(t.pair.repo, name), filepath.Join(folder, name)
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if err := t.budget.add(name, min(info.Size(), value.MaxText)); err != nil {
		return err
	}
	if err := makeFolders(folder, filepath.Dir(name)); err != nil {
		return err
	}
	if _, err := os.Lstat(to); err == nil {
		return errInTheWay
	}
	switch {
	case entry.Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return t.pair.withhold(folder, name, "not a regular file")
	case info.Size() > value.MaxText:
		return t.pair.withhold(folder, name, tooLarge)
	}
	return copyFile(to, from, info.Mode())
}
