package explain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/state"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// trackerLedger gives the engine a Tracker, and stores no notifications.
type trackerLedger struct{ *Tracker }

func (trackerLedger) Owe(event.Owed) error { return nil }
func (trackerLedger) Settle(event.Owed)    {}
func (trackerLedger) Flush() error         { return nil }

// site is a working folder with a history, in which the real compiler and engine run.
type site struct {
	*testing.T
	dir string
	// killed makes a run store only what it would have stored before its end.
	killed bool
	// last is the tracker of the latest run.
	last *Tracker
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	t.Chdir(s.dir)
	lock, err := state.Lock(t.Context(), s.dir, 0)
	check(t, err)
	t.Cleanup(func() { lock.Release() })
	return s
}

// expect runs a recipe, and demands its changes, each as "RESOURCE: CAUSE, ...". A ? marks an uncertain cause.
func (s *site) expect(recipe, attributes string, want ...string) {
	s.Helper()
	var got []string
	for _, r := range s.run(recipe, attributes) {
		var causes []string
		for _, c := range r.Result.Causes {
			text := string(c.Kind)
			if c.Kind == event.CauseAttribute || c.Kind == event.CauseNotification {
				text += " " + c.Name
			}
			if c.To != nil {
				text += fmt.Sprintf(" %s>%s", c.From, c.To)
			}
			if c.Certain != nil {
				text += "?"
			}
			causes = append(causes, text)
		}
		got = append(got, r.Result.Resource+": "+strings.Join(causes, ", "))
	}
	if !slices.Equal(got, want) {
		s.Fatalf("got  %q\nwant %q", got, want)
	}
}

func (s *site) run(recipe, attributes string) []state.Record {
	s.Helper()
	recipeFile, attributeFile := filepath.Join(s.dir, "r.tengo"), filepath.Join(s.dir, "node.json")
	check(s.T, os.WriteFile(recipeFile, []byte(recipe), 0o600))
	check(s.T, os.WriteFile(attributeFile, []byte(attributes), 0o600))
	program, err := compiler.Load(compiler.Options{Repo: s.dir, Types: converger.Types(), Files: []string{recipeFile}, JSON: []string{attributeFile}, NodeName: "test"})
	check(s.T, err)

	store, record, key, ignore := state.Open(s.dir, nil), &event.RunFinished{}, []byte("key"), func(event.Event) {}
	_, err = store.Begin(record)
	check(s.T, err)
	secrets := redact.New(key)
	tracker := New(store, secrets, key, nil, func(text string) { s.Error(text) })
	s.last = tracker
	engine := converger.New(s.Context(), converger.Options{Run: record.Run, Ledger: trackerLedger{tracker}, Secrets: secrets, Sink: ignore})
	tracker.Compilation, err = program.Compile(s.Context(), engine, secrets, ignore)
	check(s.T, err)
	check(s.T, engine.Converge(tracker.Compilation.Collection))
	_, err = engine.Close()
	check(s.T, err)

	check(s.T, store.Commit(record.Run, state.Batch{Results: tracker.Pending()()}))
	if tracker.MarkStored(); !s.killed {
		batch, err := tracker.Finish(s.Context(), record.Run, engine.Shadow)
		check(s.T, err)
		check(s.T, store.Commit(record.Run, batch))
	}
	records, err := store.RecordsAfter(record.Run - 1)
	check(s.T, err)
	return records
}

func TestEachKindOfCauseIsToldApart(t *testing.T) {
	const recipe = `file("a", {content: node.a, notifies: "run block[reload]"})
block("reload", {block: func() {}, action: "nothing"})`
	const reload = "block[reload]: notification file[a]"
	s := newSite(t)
	s.expect(recipe, `{"a": "1", "b": "1"}`, "file[a]: new", reload)
	s.expect(recipe, `{"a": "1", "b": "1"}`)
	s.expect(recipe, `{"a": "2", "b": "2"}`, `file[a]: attribute a "1">"2"`, reload)
	check(t, os.WriteFile("a", []byte("by hand"), 0o600))
	s.expect(recipe, `{"a": "2", "b": "2"}`, "file[a]: drift", reload)
	s.expect(strings.Replace(recipe, "node.a", `node.a + "!"`, 1), `{"a": "2", "b": "2"}`, "file[a]: recipe", reload)
}

func TestChangesThatHideEachOtherAreBothFound(t *testing.T) {
	const recipe = `a := node.a; b := node.b; file("a", {content: string(a || b)})`
	s := newSite(t)
	s.run(recipe, `{"a": false, "b": false}`)
	s.expect(recipe, `{"a": true, "b": true}`, "file[a]: attribute a false>true, attribute b false>true")
}

func TestANewResourceNamesTheValueThatDeclaredIt(t *testing.T) {
	const recipe = `file("a"); if node.on { file("b") }`
	s := newSite(t)
	s.run(recipe, `{"on": false}`)
	s.expect(recipe, `{"on": true}`, "file[b]: new, attribute on false>true")
}

func TestPoolsFindTwoCausesAmongManyChanges(t *testing.T) {
	const recipe = `all := to_json(node.app); file("a", {content: string(node.app.n7 + node.app.n31)})`
	attributes := func(version int) string {
		var members []string
		for i := range 64 {
			members = append(members, fmt.Sprintf(`"n%d": %d`, i, version))
		}
		return `{"app": {` + strings.Join(members, ",") + `}}`
	}
	s := newSite(t)
	s.run(recipe, attributes(1))
	s.expect(recipe, attributes(2), "file[a]: attribute app.n31 1>2, attribute app.n7 1>2")
}

func TestTheValuesBehindASensitiveResourceAreNotShown(t *testing.T) {
	const recipe = `file("a", {content: node.a, sensitive: true})`
	s := newSite(t)
	s.run(recipe, `{"a": "1"}`)
	s.expect(recipe, `{"a": "2"}`, "file[a]: attribute a")
}

func TestAKilledRunLeavesSuspectsAndIsRemembered(t *testing.T) {
	const recipe = `file("a", {content: node.a})`
	s := newSite(t)
	s.run(recipe, `{"a": "1"}`)
	s.killed = true
	s.expect(recipe, `{"a": "2"}`, "file[a]: attribute a?")
	if covered, err := Covered(state.Open(s.dir, nil)); covered != 1 || err != nil {
		t.Errorf("the memory covers run %d, error %v", covered, err)
	}
	// Without the killed run's memo, this would look like an edit of the attribute too.
	s.killed = false
	check(t, os.WriteFile("a", []byte("by hand"), 0o600))
	s.expect(recipe, `{"a": "2"}`, "file[a]: drift")
}

func TestAnEditOfOneLineIsToldFromDrift(t *testing.T) {
	const recipe = `line("conf", {line: "port=" + node.port, pattern: "^port="})`
	s := newSite(t)
	check(t, os.WriteFile("conf", []byte("other=1\n"), 0o600))
	s.run(recipe, `{"port": "1"}`)
	s.expect(recipe, `{"port": "2"}`, `line[conf]: attribute port "1">"2"`)
	check(t, os.WriteFile("conf", []byte("port=9\n"), 0o600))
	s.expect(recipe, `{"port": "3"}`, `line[conf]: attribute port "2">"3", drift`)
}
