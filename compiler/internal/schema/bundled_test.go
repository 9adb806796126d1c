package schema

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"agentd/compiler/internal/repo"
)

// The schemas' agreement with the defaults is held by `agent check` of this project, which is a repo.
func TestBundledSchemasDescribeEveryAttributeThatIsRead(t *testing.T) {
	files := os.DirFS("../../../cookbooks")
	r := repo.Open(t.TempDir(), files)
	names, _ := fs.Glob(files, "std_*")
	scripts, _ := fs.Glob(files, "std_*/*/*.*")
	for _, name := range names {
		b, err := r.Cookbook(name)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Read(b)
		if s == nil {
			t.Fatalf("%s has no valid schema: %v", name, err)
		}
		read := map[string]bool{}
		for _, script := range scripts {
			text, err := fs.ReadFile(files, script)
			if err != nil {
				t.Fatal(err)
			}
			if strings.Contains(script, "/tests/") {
				continue
			}
			holders := `node\.` + name
			if alias := regexp.MustCompile(`(?m)(\w+) := node\.` + name + `$`).FindSubmatch(text); alias != nil {
				holders += "|" + string(alias[1])
			}
			// A name after a quote or a slash is part of a file's.
			for _, match := range regexp.MustCompile(`[^\w"/.](?:`+holders+`)\.(\w+)`).FindAllSubmatch(text, -1) {
				key := string(match[1])
				if read[key] = true; s.Keys[key] == nil {
					t.Errorf("%s reads %s.%s, which the schema lacks", script, name, key)
				}
			}
		}
		for key, shape := range s.Keys {
			if !read[key] || shape.Description == "" {
				t.Errorf("%s.%s is never read, or has no description", name, key)
			}
		}
	}
}
