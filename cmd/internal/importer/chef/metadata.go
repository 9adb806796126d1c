package chef

import (
	"encoding/json"
	"path"
	"regexp"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

var nameLine = regexp.MustCompile(`(?m)^\W*name[\s("':]+([\w.-]+)`)

// cookbookName names a source that is one cookbook, whose folder may have any name.
func (r *repo) cookbookName() string {
	if r.onlyCookbook == "" {
		r.onlyCookbook = path.Base(r.Source)
		text, _ := r.Read("metadata.rb") // without the file, the folder's name stands
		if found := nameLine.FindSubmatch(text); found != nil {
			r.onlyCookbook = string(found[1])
		}
	}
	return r.onlyCookbook
}

func importMetadata(f *file) (unported []translate.Unported) {
	if f.ruby.Error != nil {
		return []translate.Unported{{Line: f.ruby.Error.Line, Reason: f.ruby.Error.Message}}
	}
	var metadata struct {
		Name         string            `json:"name,omitempty"`
		Version      string            `json:"version,omitempty"`
		Description  string            `json:"description,omitempty"`
		Dependencies map[string]string `json:"dependencies,omitempty"`
	}
	metadata.Dependencies = map[string]string{}
	fields := map[string]*string{"name": &metadata.Name, "version": &metadata.Version, "description": &metadata.Description}
	for _, statement := range f.ruby.Body {
		syntax.Walk(statement, func(n syntax.Node) bool {
			call := syntax.Bare(n)
			if call == nil || len(call.Args) == 0 || fields[call.Name] == nil && call.Name != "depends" {
				return true
			}
			first, plain := syntax.Literal(call.Args[0])
			constraint := ">= 0.0.0"
			if plain && len(call.Args) > 1 {
				constraint, plain = syntax.Literal(call.Args[1])
			}
			switch {
			case !plain || n != statement:
				unported = append(unported, translate.Unported{Line: call.Line, Reason: "the metadata is computed; write its value into metadata.json"})
			case call.Name == "depends":
				metadata.Dependencies[first] = constraint
			default:
				*fields[call.Name] = first
			}
			return false
		})
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(metadata) // strings always encode
	f.Write(path.Dir(f.dest)+"/metadata.json", text.String())
	return unported
}
