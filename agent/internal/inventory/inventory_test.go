package inventory

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/converger"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/state"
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
		t.Fatalf("%s:\ngot  %q\nwant %q", what, got, want)
	}
}

// inventoryLedger gives the engine an Inventory, and stores no notifications.
type inventoryLedger struct{ *Inventory }

func (inventoryLedger) Owe(event.Owed) error   { return nil }
func (inventoryLedger) Settle(event.Owed)      {}
func (inventoryLedger) Flush() error           { return nil }
func (inventoryLedger) HeldSecret(string) bool { return false }

// site is a working folder with a history, in which the real engine runs.
type site struct {
	*testing.T
	dir, runList string
	store        *state.Store
	prunes       bool
	// causes is what each run is said to have changed, by key.
	causes map[string][]event.Cause
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir(), runList: "web"}
	t.Chdir(s.dir)
	lock, err := state.Lock(t.Context(), "state", 0)
	check(t, err)
	t.Cleanup(func() { lock.Release() })
	s.store = state.Open("state", nil)
	return s
}

// findings are what the inventory said of one run, with the working folder left out of paths.
type findings struct{ undeclared, left, fights, flapping []string }

// run converges resources that are each given as "TYPE NAME PROPERTY=TEXT...".
func (s *site) run(resources ...string) (f findings) {
	s.Helper()
	record := &event.RunFinished{}
	_, err := s.store.Begin(record)
	check(s.T, err)
	inv := New(resource.LocalSystem(), s.store, s.runList)
	engine := converger.New(s.Context(), converger.Options{
		Run: record.Run, Ledger: inventoryLedger{inv}, Did: inv.Did, Idle: inv.Idle, Secrets: redact.New(nil), Sink: func(event.Event) {},
	})
	check(s.T, engine.Converge(s.declare(resources)))
	f.fights = inv.Fights()
	undeclared, err := inv.Review(true)
	check(s.T, err)
	for _, item := range undeclared {
		f.undeclared = append(f.undeclared, item.Resource)
	}
	if s.prunes {
		var reversals []converger.Reversal
		reversals, f.left, err = inv.Prunable(engine)
		check(s.T, err)
		check(s.T, engine.Prune(reversals))
		inv.Pruned()
	}
	for _, flap := range inv.Flapping(maps.All(s.causes)) {
		f.flapping = append(f.flapping, flap.Resource)
	}
	_, err = engine.Close()
	check(s.T, err)
	blobs, err := inv.Blobs()
	check(s.T, err)
	check(s.T, s.store.Commit(record.Run, state.Batch{Blobs: blobs}))
	for _, texts := range [][]string{f.left, f.fights} {
		for i := range texts {
			texts[i] = strings.ReplaceAll(texts[i], s.dir+"/", "")
		}
	}
	return f
}

func (s *site) declare(resources []string) *resource.Collection {
	s.Helper()
	collection, types := &resource.Collection{}, converger.Types()
	for i, text := range resources {
		words, properties := strings.Fields(text), map[string]any{}
		for _, word := range words[2:] {
			name, given, _ := strings.Cut(word, "=")
			properties[name] = given
		}
		kind := types[slices.IndexFunc(types, func(k *resource.Type) bool { return k.Name == words[0] })]
		d, err := kind.Declare(words[1], properties, diag.Pos{File: "r", Line: i + 1}, nil)
		check(s.T, err)
		collection.Add(d)
	}
	return collection
}

func TestOnlyWhatThisRunListDroppedIsUndeclared(t *testing.T) {
	s := newSite(t)
	s.run("file kept", "file dropped", "file gone", "file waits", "file renamed")
	check(t, os.Remove("gone"))
	now := []string{"file kept", "file waits action=nothing", "file other path=renamed"}
	equal(t, "undeclared", s.run(now...).undeclared, "file[dropped]")
	equal(t, "in the next run", s.run(now...).undeclared, "file[dropped]")

	forgotten, blobs, err := Forget(resource.LocalSystem(), s.store, func(i Item) bool { return i.Resource == "file[dropped]" })
	check(t, err)
	check(t, s.store.Amend(nil, blobs))
	if stored, err := Undeclared(s.store); len(forgotten) != 1 || len(stored) != 0 || err != nil {
		t.Errorf("forgot %v, and still has %v; error %v", forgotten, stored, err)
	}
	s.runList = "db"
	equal(t, "for another run list", s.run("file db").undeclared)
}

func TestPruningRemovesOnlyTheAgentsOwnWork(t *testing.T) {
	s := newSite(t)
	check(t, os.WriteFile("found", nil, 0o600))
	s.run("directory all", "file all/a content=1", "directory shared", "file edited content=1", "file found content=1")
	check(t, os.WriteFile("edited", []byte("by hand"), 0o600))
	check(t, os.WriteFile("shared/theirs", nil, 0o600))
	s.prunes = true
	equal(t, "left", s.run().left,
		"shared: the folder holds other things",
		"edited: it has been changed since the agent left it",
		"file[found]: the agent did not create it, or it has been edited since")
	remaining, _ := filepath.Glob("*")
	equal(t, "remaining", remaining, "edited", "found", "shared", "state")
	equal(t, "undeclared afterwards", s.run().undeclared)
}

func TestResourcesThatUndoEachOtherFight(t *testing.T) {
	const advice = ", so it changes in every run; remove one, or use edit_resource"
	s := newSite(t)
	equal(t, "different properties", s.run("file a content=1", "file b path=a mode=0600").fights)
	equal(t, "one property", s.run("file a content=1", "file b path=a content=2").fights,
		"file[a] (r:1) and file[b] (r:2) fight over the content of a"+advice)
	equal(t, "different lines", s.run("line x path=a line=x=1 pattern=^x", "line y path=a line=y=1 pattern=^y").fights)
	equal(t, "one line", s.run("line x path=a line=x=1 pattern=^x", "line y path=a line=x=2 pattern=^x").fights,
		"line[x] (r:1) and line[y] (r:2) fight over the content of a"+advice)
}

func TestDriftInThreeRunsInARowIsFlapping(t *testing.T) {
	s := newSite(t)
	change := func(cause event.CauseKind) []string {
		check(t, os.RemoveAll("a"))
		s.causes = map[string][]event.Cause{"file[" + s.dir + "/a]": {{Kind: cause}}}
		return s.run("file a").flapping
	}
	for _, cause := range []event.CauseKind{event.CauseDrift, event.CauseDrift, event.CauseAttribute, event.CauseDrift, event.CauseDrift} {
		equal(t, "before the third", change(cause))
	}
	equal(t, "the third", change(event.CauseDrift), "file[a]")
}
