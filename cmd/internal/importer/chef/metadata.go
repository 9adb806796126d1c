package chef

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/data"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

var nameLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\W*name[\s("':]+([\w.-]+)`) })

// cookbookName names a source that is one cookbook, whose folder may have any name.
func (r *repo) cookbookName() string {
	if r.onlyCookbook == "" {
		r.onlyCookbook = path.Base(r.Source)
		text, _ := r.Read("metadata.rb") // without the file, the folder's name stands
		if found := nameLine().FindSubmatch(text); found != nil {
			r.onlyCookbook = string(found[1])
		}
	}
	return r.onlyCookbook
}

type metadata struct {
	Name         string            `json:"name,omitempty"`
	Version      string            `json:"version,omitempty"`
	Description  string            `json:"description,omitempty"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
}

// concernsMetadata reports whether a statement may set a variable, or something that is kept.
func concernsMetadata(statement syntax.Node) (found bool) {
	syntax.Walk(statement, func(n syntax.Node) bool {
		_, assigns := n.(*syntax.Assign)
		call := syntax.Bare(n)
		found = found || assigns || call != nil && len(call.Args) > 0 &&
			slices.Contains([]string{"name", "version", "description", "depends", "eval", "instance_eval", "send"}, call.Name)
		return !found
	})
	return found
}

func (f *file) readMetadata() (metadata, []translate.Unported) {
	m := metadata{Dependencies: map[string]string{}}
	fields := map[string]*string{"name": &m.Name, "version": &m.Version, "description": &m.Description}
	_, unported := f.readData(dataFile{concerns: concernsMetadata, own: func(c *data.Constants, n syntax.Node) {
		switch call := syntax.Bare(n); {
		case !concernsMetadata(n):
		case call != nil && call.Name == "depends" && len(call.Args) == 1:
			m.Dependencies[c.Text(call.Args[0])] = ">= 0.0.0"
		case call != nil && call.Name == "depends" && len(call.Args) == 2:
			m.Dependencies[c.Text(call.Args[0])] = c.Text(call.Args[1])
		case call != nil && fields[call.Name] != nil:
			*fields[call.Name] = c.Text(call.Args[0])
		default:
			c.Refuse(n, "the metadata is computed; write its value into metadata.json")
		}
	}})
	return m, unported
}

func importMetadata(f *file) []translate.Unported {
	m, unported := f.readMetadata()
	for _, name := range slices.Sorted(maps.Keys(m.Dependencies)) {
		f.noteIfAbsent(f.name, lineOf(f.ruby.Text, `depends\W+`+regexp.QuoteMeta(name)+`\b`), name)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(m) // strings always encode
	f.Write(path.Dir(f.dest)+"/metadata.json", text.String())
	return unported
}

// lineOf is the line on which a pattern first matches, or else 1.
func lineOf(text, pattern string) int {
	if at := regexp.MustCompile(pattern).FindStringIndex(text); at != nil {
		return 1 + strings.Count(text[:at[0]], "\n")
	}
	return 1
}
