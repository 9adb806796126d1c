package hostfs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestGlobAgreesWithTheStandardLibrary(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	if err := os.CopyFS(".", fstest.MapFS{"a/b/c.conf": {}, "a/.hidden": {}, "a/x*": {}, "a.conf": {}, "b/b": {}}); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"link": "a", "broken": "nowhere"} {
		if err := os.Symlink(target, name); err != nil {
			t.Fatal(err)
		}
	}
	parts := []string{"*", "a", "b", "?", "[a-b]", "*.conf", `x\*`, "broken", "l*", ".", "", "["}
	for _, start := range []string{"", folder + "/"} {
		for _, first := range parts {
			for _, second := range parts {
				for _, end := range []string{"", "/*", "/c.conf"} {
					pattern := start + first + "/" + second + end
					if start+first == "" || second+end == "" {
						continue
					}
					want, wantErr := filepath.Glob(pattern)
					if got, err := Glob(Source, pattern); (err == nil) != (wantErr == nil) || err == nil && !slices.Equal(got, want) {
						t.Errorf("%s gives %q, %v; want %q, %v", pattern, got, err, want, wantErr)
					}
				}
			}
		}
	}
	if got, _ := Glob(Source, "*/"); !slices.Equal(got, []string{"a/", "b/", "link/"}) {
		t.Errorf("*/ gives %q", got)
	}
}
