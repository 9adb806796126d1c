package chef

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/translate"
)

func (f *file) isPolicyfile() bool {
	folder := path.Dir(f.name)
	return f.cookbook == "" && (f.name == "Policyfile.rb" || folder == "policyfiles" || folder == "policies")
}

func (r *repo) noteIfAbsent(file string, line int, cookbook string) {
	if !r.cookbooks[cookbook] {
		r.Note(file, line, fmt.Sprintf("the cookbook %s is not in the source; import it too, and move it into cookbooks/", cookbook))
	}
}

var cookbookLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*cookbook[\s(]+["']([\w.-]+)["']`) })

// noteOutside names what the source relies on and the result lacks: cookbooks that Chef's tools fetch, and encrypted items.
func (r *repo) noteOutside() {
	for _, name := range r.Files {
		lists := name == "Berksfile" || name == "Cheffile" || (&file{name: name}).isPolicyfile()
		isItem := strings.HasPrefix(name, "data_bags/") && strings.HasSuffix(name, ".json")
		if !lists && !isItem {
			continue
		}
		text, _ := r.Read(name) // a file that cannot be read names nothing
		if isItem && isEncrypted(text) {
			r.Report(name, project.DataBag, []translate.Unported{{
				Line: 1, Reason: "the item is encrypted, and reading it is an error here; decrypt it with knife, and store each value with agent secret",
			}})
		}
		for i, line := range strings.Split(string(text), "\n") {
			if found := cookbookLine().FindStringSubmatch(line); lists && found != nil && !strings.Contains(line, "test/") {
				r.noteIfAbsent(name, i+1, found[1])
			}
		}
	}
}

func isEncrypted(item []byte) bool {
	var fields map[string]struct {
		Data string `json:"encrypted_data"`
	}
	_ = json.Unmarshal(item, &fields) // it skips the fields that are not maps
	for _, field := range fields {
		if field.Data != "" {
			return true
		}
	}
	return false
}
