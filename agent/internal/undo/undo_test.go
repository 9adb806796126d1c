package undo

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"agentd/converger"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\ngot  %q\nwant %q", what, got, want)
	}
}

var sys = resource.LocalSystem()

// site is a working folder in which run 1 makes changes, and backs them up.
type site struct {
	*testing.T
	host    *converger.Engine
	backups *Backups
}

func newSite(t *testing.T) *site {
	t.Chdir(t.TempDir())
	return &site{t, converger.New(t.Context(), converger.Options{Secrets: redact.New(nil)}), Begin(sys, "state", 1, Origin{NodeName: "web"})}
}

// change does something to a path, and records the effect as the engine would.
func (s *site) change(path string, do func() error) {
	s.Helper()
	withContent := converger.Image{Digest: "any"}
	old, _ := os.ReadFile(path) // empty unless it is a file
	before, err := s.host.Look(path, withContent)
	check(s.T, err)
	check(s.T, do())
	after, err := s.host.Look(path, withContent)
	check(s.T, err)
	s.backups.Add(converger.Deed{Action: "create", Effects: []converger.Effect{{Path: path, Before: before, After: after, Old: string(old)}}})
}

func (s *site) write(path, text string) {
	s.change(path, func() error { return os.WriteFile(path, []byte(text), 0o600) })
}

func (s *site) mkdir(path string) { s.change(path, func() error { return os.Mkdir(path, 0o700) }) }

// plan also spells each reversal, as "PATH" for a removal or "PATH=CONTENT".
func (s *site) plan() (plan *Plan, reversals []string) {
	s.Helper()
	record, err := Read(sys, "state", 1)
	check(s.T, err)
	plan, err = record.Plan(sys, s.host, 1)
	check(s.T, err)
	for _, r := range plan.Reversals {
		if r.Content != nil {
			r.Path += "=" + *r.Content
		}
		reversals = append(reversals, r.Path)
	}
	return plan, reversals
}

func TestAPlanRemovesInnermostFirstAndRestoresTheOldestContent(t *testing.T) {
	s := newSite(t)
	check(t, os.WriteFile("conf", []byte("old\xff"), 0o600))
	s.write("conf", "first")
	s.mkdir("app")
	s.write("app/a", "1")
	s.write("conf", "second")
	check(t, s.backups.Close())
	plan, reversals := s.plan()
	equal(t, "reversals", reversals, "app/a", "app", "conf=old\xff")
	equal(t, "conflicts and what is left", append(plan.Conflicts, plan.Left...))
}

func TestAPlanNamesWhatItCannotSafelyUndo(t *testing.T) {
	s := newSite(t)
	s.backups.Add(converger.Deed{Author: converger.Author{Resource: "package[nginx]"}, Action: "install", Irreversible: true})
	check(t, os.WriteFile("damaged", []byte("old"), 0o600))
	s.write("damaged", "new")
	s.write("edited", "1")
	s.write("gone", "1")
	s.mkdir("shared")
	check(t, s.backups.Close())
	check(t, os.WriteFile("state/undo/1.data", []byte("odd"), 0o600))
	check(t, os.WriteFile("edited", []byte("by hand"), 0o600))
	check(t, os.Remove("gone"))
	check(t, os.WriteFile("shared/theirs", nil, 0o600))
	plan, reversals := s.plan()
	equal(t, "reversals", reversals, "edited")
	equal(t, "conflicts", plan.Conflicts, "edited")
	equal(t, "left", plan.Left, "package[nginx] install: only files, folders and links can be put back",
		"shared: the folder holds other things now", "damaged: its backup is damaged")
}

func TestARecordThatWasCutShortKeepsItsWholeLines(t *testing.T) {
	s := newSite(t)
	s.write("a", "1")
	s.write("b", "1")
	check(t, s.backups.Close())
	text, err := os.ReadFile("state/undo/1.json")
	check(t, err)
	check(t, os.WriteFile("state/undo/1.json", text[:len(text)-5], 0o600))
	record, err := Read(sys, "state", 1)
	check(t, err)
	if !record.Cut || len(record.Applied) != 1 || record.Applied[0].Effects[0].Path != "a" || !reflect.DeepEqual(record.Origin, Origin{NodeName: "web"}) {
		t.Errorf("got %+v", record)
	}
}

func TestANameThatAnOlderBuildSpoiledIsFoundAgain(t *testing.T) {
	s := newSite(t)
	s.write("caf\xe9", "1")
	check(t, s.backups.Close())
	text, err := os.ReadFile("state/undo/1.json")
	check(t, err)
	check(t, os.WriteFile("state/undo/1.json", []byte(strings.Replace(string(text), `\udce9`, `\ufffd`, 1)), 0o600))
	_, reversals := s.plan()
	equal(t, "reversals", reversals, "caf\xe9")
}

func TestOldBackupsAreDeleted(t *testing.T) {
	t.Chdir(t.TempDir())
	store := func(run uint64, effects ...converger.Effect) {
		b := Begin(sys, "state", run, Origin{})
		b.Add(converger.Deed{Effects: effects})
		check(t, b.Close())
	}
	expect := func(what string, runs ...string) {
		t.Helper()
		files, _ := filepath.Glob("state/undo/*.json")
		for i, file := range files {
			files[i] = strings.TrimSuffix(filepath.Base(file), ".json")
		}
		equal(t, what, files, runs...)
	}
	for _, run := range []uint64{9, 1, 2, 3} {
		store(run, converger.Effect{Path: "a"})
	}
	store(4)
	expect("without a deleted history's run, or one that changed no path", "1", "2", "3")
	check(t, DropBefore(sys, "state", 2))
	expect("after history has dropped run 1", "2", "3")
	check(t, os.Truncate("state/undo/2.data", mostBytes))
	store(5, converger.Effect{Path: "a"})
	expect("past the bound on size", "3", "5")
}
