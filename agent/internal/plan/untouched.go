package plan

import (
	"bytes"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger/event"
)

// nodeFolders hold the files that reach a node only through its run list, attributes and facts, or through search.
var nodeFolders = []string{"environments", "facts", "nodes", "roles"}

// sameCode reports whether two versions differ at most in nodeFolders. In doubt, they differ in more.
func sameCode(from, to compiler.Options) bool {
	relative := func(o compiler.Options) string {
		return strings.ReplaceAll(strings.Join(o.LookupPath, "\x00"), o.Repo, "")
	}
	before, after := os.DirFS(from.Repo), os.DirFS(to.Repo)
	names, isPlain := codeFiles(before)
	others, _ := codeFiles(after)
	return isPlain && slices.Equal(names, others) && relative(from) == relative(to) && !slices.ContainsFunc(names, func(name string) bool {
		if strings.HasSuffix(name, "/") {
			return false
		}
		old, err := fs.ReadFile(from.Trust.FS(from.Repo), name)
		current, otherErr := fs.ReadFile(to.Trust.FS(to.Repo), name)
		return err != nil || otherErr != nil || !bytes.Equal(old, current)
	})
}

// codeFiles lists all outside nodeFolders. isPlain is false if that holds a link, which might lead into them.
func codeFiles(repo fs.FS) (names []string, isPlain bool) {
	err := fs.WalkDir(repo, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(nodeFolders, name):
			return fs.SkipDir
		case entry.IsDir():
			name += "/"
		case !entry.Type().IsRegular():
			names = append(names, "")
			return fs.ErrInvalid
		}
		names = append(names, name)
		return nil
	})
	return names, err == nil
}

// isUntouched reports whether the older version would give just the survey that the newer one gave, so that it
// need not be compiled. That is so if the code, the node's data and its facts are the same, and it read nothing else.
func (c *comparison) isUntouched(after *survey) bool {
	if !c.sameCode || c.from.options == nil || c.from.err != nil || after.compilation == nil || len(after.failures)+len(after.hostCalls) > 0 {
		return false
	}
	for _, input := range after.compilation.Inputs() {
		isOwn := func(prefix string) bool { return strings.HasPrefix(input.Name, prefix) }
		if input.Kind == event.CauseData && !slices.ContainsFunc([]string{"data_bag", "secret(", "this_run."}, isOwn) ||
			input.Kind == event.CauseSource && strings.HasPrefix(input.Name, "/") {
			return false
		}
	}
	before, err := c.from.repo.LoadAnother(*c.from.options)
	return err == nil && before.HasSameNode(after.compilation.Program) && reflect.DeepEqual(c.from.options.Facts, c.to.options.Facts)
}
