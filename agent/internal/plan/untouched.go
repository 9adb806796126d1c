package plan

import (
	"bytes"
	"io/fs"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/compiler"
	"agentd/converger/event"
)

// nodeFolders hold the files that reach a node only through its run list, attributes and facts, or through search.
var nodeFolders = []string{"environments", "facts", "nodes", "roles"}

var (
	searchWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bsearch\b`) })
	// bareFileLookup matches a lookup of one file whose name has no folder in it, and so is in none of nodeFolders.
	bareFileLookup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^lookup\("file", "[^"/]*"(, \{[^/]*\})?\) in `) })
	commentLine    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*//.*`) })
)

// code says how the two versions compare outside nodeFolders.
type code struct {
	// isSame is false in case of doubt. maySearch means that some script has the word search in it.
	isSame, maySearch bool
}

func compareCode(from, to compiler.Options) (c code) {
	relative := func(o compiler.Options) string {
		return strings.ReplaceAll(strings.Join(o.LookupPath, "\x00"), o.Repo, "")
	}
	names, isPlain := codeFiles(os.DirFS(from.Repo))
	others, otherIsPlain := codeFiles(os.DirFS(to.Repo))
	if !isPlain || !otherIsPlain || !slices.Equal(names, others) || relative(from) != relative(to) {
		return c
	}
	note := func(name string, text []byte) {
		c.maySearch = c.maySearch || strings.HasSuffix(name, ".tengo") && searchWord().Match(commentLine().ReplaceAll(text, nil))
	}
	for _, name := range keep(names, func(name string) bool { return !strings.HasSuffix(name, "/") }) {
		old, err := fs.ReadFile(from.Trust.FS(from.Repo), name)
		current, otherErr := fs.ReadFile(to.Trust.FS(to.Repo), name)
		if err != nil || otherErr != nil || !bytes.Equal(old, current) {
			return c
		}
		note(name, current)
	}
	embedded, _ := codeFiles(to.Embedded)
	for _, name := range embedded {
		text, _ := fs.ReadFile(to.Embedded, name) // Only a folder fails.
		note(name, text)
	}
	c.isSame = true
	return c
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
			return fs.ErrInvalid
		}
		names = append(names, name)
		return nil
	})
	return names, err == nil
}

// isUntouched reports whether the older version would give just the surveys that the newer one gives, so that it
// need not be compiled. That is so if the code, the node's data and its facts are the same, and it reads nothing else.
func (c *comparison) isUntouched(after *survey) bool {
	if !c.code.isSame || c.from.options == nil || c.from.err != nil || after.compilation == nil {
		return false
	}
	before, err := c.from.repo.LoadAnother(*c.from.options)
	sameName := c.from.options.NodeName == c.to.options.NodeName
	if err != nil || !sameName || !before.HasSameNode(after.compilation.Program) || !reflect.DeepEqual(c.from.options.Facts, c.to.options.Facts) {
		return false
	}
	fails := len(after.failures) > 0
	if fails && len(after.asked) > 0 {
		// The failures may only be for want of a stand-in of another shape.
		alone := c.fresh()
		alone.from = &version{}
		after = alone.settle(pair{from: alone.survey(alone.from, trial{}), to: after}).to
		fails = !after.compiled() || alone.failure([]pair{{to: after}}) != ""
	}
	// Another answer of the host might lead to a search.
	if fails || len(after.hostCalls) > 0 && c.code.maySearch {
		return false
	}
	for _, input := range after.compilation.Inputs() {
		isOwn := func(prefix string) bool { return strings.HasPrefix(input.Name, prefix) }
		isCookbookFile := len(c.to.options.LookupPath) == 0 && bareFileLookup().MatchString(input.Name)
		if input.Kind == event.CauseData && !isCookbookFile && !slices.ContainsFunc([]string{"data_bag", "secret(", "this_run."}, isOwn) ||
			input.Kind == event.CauseSource && strings.HasPrefix(input.Name, "/") {
			return false
		}
	}
	return true
}
