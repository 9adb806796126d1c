package fleet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

func TestARunCountsOnceAfterTheDuplicateWindow(t *testing.T) {
	t.Parallel()
	s, operator := newFleet(t, "max_payload: 4096")
	stream, err := operator.JetStream.Stream(t.Context(), RunsStream)
	check(t, err)
	config := stream.CachedInfo().Config
	config.Duplicates = 100 * time.Millisecond
	_, err = operator.JetStream.UpdateStream(t.Context(), config)
	check(t, err)

	h := &host{name: "web1", dir: t.TempDir()}
	h.run(t, 10)
	h.run(t, 20_000)
	check(t, h.deliver(t.Context(), s, Patience))
	for once := storedMessages(t, operator); storedMessages(t, operator) < 2*once; time.Sleep(100 * time.Millisecond) {
		check(t, os.WriteFile(filepath.Join(h.dir, string(cursorNote)), []byte("damaged"), 0o600))
		check(t, h.deliver(t.Context(), s, Patience))
	}
	changes, unreadable, err := operator.Changes(t.Context(), Query{})
	check(t, err)
	if len(changes) != 2 || len(unreadable) != 0 || len(changes[0].Changes[0].Diff) != 20_000 {
		t.Fatalf("%d changes, and garbled ones from %v", len(changes), unreadable)
	}
}

func TestPartsMayRepeatAndOverlap(t *testing.T) {
	parts := assembler{}
	var whole []string
	for _, p := range []struct{ node, header, data string }{
		{"a", "x 4 9", "efg"}, {"a", "x 0 9", "abc"}, {"b", "x 3 9", "???"}, {"a", "x 0 9", "abc"}, {"a", "x -1 9", "?????"},
		{"a", "x 7 9", "??"}, {"a", "x 2 9", "cdef"}, {"a", "x 6 9", "ghi"}, {"a", "x 6 9", "ghi"},
	} {
		if body, done := parts.add(p.node, p.header, []byte(p.data)); done {
			whole = append(whole, string(body))
		}
	}
	if !slices.Equal(whole, []string{"abcdefghi"}) {
		t.Fatal(whole)
	}
}

func TestBadMessagesSpoilOnlyTheirOwnNode(t *testing.T) {
	t.Parallel()
	s, operator := newFleet(t, "")
	good := &host{name: "good", dir: t.TempDir()}
	good.run(t, 10)
	check(t, good.deliver(t.Context(), s, Patience))
	for _, m := range [][2]string{
		{nodeSubject("junk", statusLeaf), "\x00{"},
		{nodeSubject("junk", eventfulLeaf), "null"},
		{nodeSubject("null", statusLeaf), "null"},
		{nodePrefix + "%67ood.status", `{"health": "failed"}`},
		{nodeSubject("liar", statusLeaf), `{"node": "good", "health": "healthy", "last_run": {"node": "good", "flapping": ["file[x]"]}}`},
		{nodeSubject("liar", eventfulLeaf), `{"node": "good", "run": 1, "results": [null, {"status": "changed"}]}`},
		{nodeSubject("over", statusLeaf), `{"health": "idle", "pause": {"until": "2001-01-01T00:00:00Z"}}`},
	} {
		_, err := operator.JetStream.Publish(t.Context(), m[0], []byte(m[1]))
		check(t, err)
	}
	nodes, err := operator.Nodes(t.Context())
	check(t, err)
	var got []string
	for _, n := range nodes {
		got = append(got, n.Name+" "+string(n.Health))
	}
	if want := []string{"good healthy", "junk unreadable", "liar flapping", "null unreadable", "over idle"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	changes, unreadable, err := operator.Changes(t.Context(), Query{})
	check(t, err)
	if len(changes) != 2 || changes[0].Node != "good" || changes[1].Node != "liar" || !slices.Equal(unreadable, []string{"junk"}) {
		t.Errorf("changes %v, garbled %v", changes, unreadable)
	}
}

func TestALongFailureFitsInAStatus(t *testing.T) {
	t.Parallel()
	s, operator := newFleet(t, "max_payload: 2048")
	long := strings.Repeat("<", 100_000)
	status := Status{Health: Failed, Reason: long, LastRun: &event.RunFinished{Error: long, Flapping: slices.Repeat([]string{long}, 20)}}
	_, sendErr := connect(t, s, "web1").sendStatus(t.Context(), Patience, status)
	check(t, sendErr)
	nodes, err := operator.Nodes(t.Context())
	if err != nil || len(nodes) != 1 || nodes[0].Health != Failed {
		t.Fatal(nodes, err)
	}
}

func TestAnAmendedRunIsSentAgain(t *testing.T) {
	t.Parallel()
	s, operator := newFleet(t, "")
	h := &host{name: "web1", dir: t.TempDir()}
	lock, err := state.Lock(t.Context(), h.dir, 0)
	check(t, err)
	defer lock.Release()
	check(t, OpenOutbox(h.dir))
	store, run := state.Open(h.dir, nil), &event.RunFinished{Time: time.Now()}
	_, err = store.Begin(run)
	check(t, err)
	for want, status := range []event.Status{event.Running, event.Success, event.Failure} {
		run.Status = status
		check(t, store.Commit(run.Run, state.Batch{Run: run}))
		check(t, h.deliver(t.Context(), s, Patience))
		if got := storedMessages(t, operator); got != want {
			t.Fatalf("%d messages once it is %s, want %d", got, status, want)
		}
	}
}
