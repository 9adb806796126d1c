package schema

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"agentd/compiler/document"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/repo"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Set holds the schemas of some cookbooks.
type Set struct {
	Repo *repo.Repo
	Type TypeFinder
	// WasRead, which may be nil, reports whether the run has read below a top-level name.
	WasRead func(name string) bool
	Schemas []*Schema

	// used keeps the answers of isUsed.
	used map[string]bool
}

// Add reads a cookbook's schema. The result is nil if it has none.
func (s *Set) Add(b *repo.Cookbook) (*Schema, error) {
	read, err := Read(b)
	if read != nil {
		s.Schemas = append(s.Schemas, read)
	}
	return read, err
}

// TopLevel gives a write of n at path as a map of top-level names.
func TopLevel(path []string, n *document.Node) map[string]*document.Node {
	for _, key := range slices.Backward(path) {
		n = &document.Node{At: n.At, Fields: map[string]*document.Node{key: n}}
	}
	return n.Fields
}

// Misfits lists what is wrong with a write of n at path.
func (s *Set) Misfits(path []string, n *document.Node) (misfits []*diag.Error) {
	top := TopLevel(path, n)
	for _, name := range value.Keys(top) {
		if i := slices.IndexFunc(s.Schemas, func(schema *Schema) bool { return schema.Name == name }); i >= 0 {
			f := fitter{cookbook: s.Schemas[i].Cookbook, findType: s.Type, bags: s.Repo}
			f.fit(s.Schemas[i].Shape, name, top[name], within{})
			misfits = append(misfits, f.misfits...)
		} else if meant := s.meant(name, top[name]); meant != "" {
			misfits = append(misfits, diag.Errorf(top[name].At, "nothing reads the attribute %s; did you mean %q?", name, meant))
		}
	}
	return misfits
}

// meant is the name that a top-level one is a misspelling of, or "". Any name is a fair attribute, so it
// must be very near, hold a key of that schema, and be of use to no cookbook.
func (s *Set) meant(name string, n *document.Node) string {
	for _, schema := range s.Schemas {
		isKnown := func(key string) bool { return schema.Keys[key] != nil }
		if isNear(name, schema.Name) && slices.ContainsFunc(value.Keys(n.Fields), isKnown) && !s.isUsed(name) {
			return schema.Name
		}
	}
	return ""
}

func isNear(typed, name string) bool {
	const longName = 8
	slips := 1
	if len(name) >= longName {
		slips = 2
	}
	return len(typed) <= len(name)+slips && levenshtein.ComputeDistance(strings.ToLower(RootName(typed)), strings.ToLower(name)) <= slips
}

// isUsed reports whether a name is a cookbook's, or may be read by one of the repo's scripts or templates.
func (s *Set) isUsed(name string) bool {
	if s.WasRead != nil && s.WasRead(name) {
		return true
	}
	used, known := s.used[name]
	if known {
		return used
	}
	names, _ := s.Repo.AllCookbookNames()
	used = slices.ContainsFunc(names, func(other string) bool {
		b, err := s.Repo.Cookbook(other)
		return RootName(other) == name || err == nil && !b.Embedded && mayRead(b.FS, name)
	})
	if s.used == nil {
		s.used = map[string]bool{}
	}
	s.used[name] = used
	return used
}

// mayRead looks for the name as a key or at the start of a string, other than after a level such as default.
func mayRead(files fs.FS, name string) (found bool) {
	use := regexp.MustCompile(`(\w*)[."'\x60\[]+` + regexp.QuoteMeta(strings.ToValidUTF8(name, "?")) + `\b`)
	// What cannot be read cannot be run either.
	_ = fs.WalkDir(files, ".", func(file string, _ fs.DirEntry, _ error) error {
		if found || path.Ext(file) != cookbook.ScriptExtension && !strings.HasPrefix(file, "templates/") {
			return nil
		}
		text, _ := cookbook.ReadLimited(files, file)
		found = slices.ContainsFunc(use.FindAllSubmatch(text, -1), func(match [][]byte) bool {
			_, isWrite := node.Levels[string(match[1])]
			return !isWrite
		})
		return nil
	})
	return found
}
