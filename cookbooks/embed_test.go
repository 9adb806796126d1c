package cookbooks

import (
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestAllButTheTestsIsEmbedded(t *testing.T) {
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if parts := strings.Split(name, "/"); err == nil && !entry.IsDir() && len(parts) > 1 {
			if _, missing := fs.Stat(FS, name); (missing != nil) != (parts[1] == "tests") {
				t.Errorf("%s: embedded is %t; mend the patterns in embed.go", name, missing == nil)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
