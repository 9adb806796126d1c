package source

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// offered is a Source that has one newest version, or else cannot be reached.
type offered struct {
	newest, placed string
	kept           []string
}

func (o *offered) Fetch() (string, error) {
	if o.newest == "" {
		return "", errors.New("no route")
	}
	return o.newest, nil
}

func (o *offered) Place(version string) error   { o.placed = version; return nil }
func (o *offered) Keep(versions []string) error { o.kept = versions; return nil }
func (*offered) Noun() string                   { return "version" }

func TestEachSelectionFallsBackOnItsOwnGoodVersion(t *testing.T) {
	stateDir, source := t.TempDir(), &offered{}
	if err := os.MkdirAll(filepath.Dir(Repo(stateDir)), 0o700); err != nil {
		t.Fatal(err)
	}
	pull := func(selection, newest string) (*Pull, error) {
		source.newest = newest
		p := New(source, stateDir, selection, func(warning string) { t.Error(warning) })
		return p, p.Start()
	}
	if _, err := pull("web", ""); err == nil || !strings.Contains(err.Error(), "no earlier run has left a good version") {
		t.Errorf("the first run gave %v", err)
	}
	for _, run := range [][2]string{{"web", "1"}, {"web", "2"}, {"db", "3"}} {
		p, err := pull(run[0], run[1])
		if err = errors.Join(err, p.Compiled()); err != nil || p.CanFallBack() {
			t.Fatalf("%v: %v", run, err)
		}
	}
	if !slices.Equal(source.kept, []string{"2", "3"}) {
		t.Errorf("kept %v", source.kept)
	}
	for selection, want := range map[string]string{"web": "2", "db": "3", "new": "3"} {
		p, err := pull(selection, "")
		if err != nil || p.Version != want || source.placed != want || p.Stale != "cannot fetch the source: no route" {
			t.Errorf("%s: got %+v, %v", selection, p, err)
		}
	}
}
