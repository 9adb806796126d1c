package state

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

func TestReadersCreateNothing(t *testing.T) {
	parent := t.TempDir()
	for _, dir := range []string{parent, filepath.Join(parent, "missing")} {
		s := Open(dir, nil)
		found := len(must(s.Runs(0))(t)) + len(must(s.Owed())(t)) + len(must(s.Changes(Query{}))(t)) +
			len(must(s.Blobs("a"))(t)) + len(must(s.BlobNames(""))(t)) + len(must(s.RecordsAfter(0))(t))
		equal(t, "things found", found, 0)
	}
	equal(t, "files", len(must(os.ReadDir(parent))(t)), 0)
}

func TestWritingNeedsTheLockAndARun(t *testing.T) {
	s := Open(t.TempDir(), nil)
	if _, err := s.Begin(&event.RunFinished{}); err == nil {
		t.Error("Begin worked without the lock")
	}
	if err := s.Commit(1, Batch{}); err == nil {
		t.Error("Commit worked without Begin")
	}
}

func TestRunIsRunningOnlyWhileItsOwnLockIsHeld(t *testing.T) {
	dir := t.TempDir()
	begin(t, dir).finish(Batch{})
	s := begin(t, dir)
	failed := &event.Result{Key: "bad", Outcome: event.Failed}
	s.commit(Batch{Results: records(changed("file[a]", ""), changed("file[a]", ""), failed), Owe: []event.Owed{owing("x")}})
	expect := func(status event.Status) {
		t.Helper()
		runs := must(Open(dir, nil).Runs(0))(t)
		run := runs[len(runs)-2]
		equal(t, "status", run.Status, status)
		equal(t, "number and counts", []int{int(run.Run), run.Total, run.Changed, run.Failed, run.Owed}, []int{2, 2, 1, 1, 1})
	}
	expect(event.Running)
	s.held.Release()
	expect(event.Interrupted)

	next := must(Lock(t.Context(), dir, 0))(t)
	expect(event.Interrupted)
	next.Release()

	begin(t, dir).finish(Batch{Settle: []event.Owed{owing("x")}})
	expect(event.Interrupted)
}

func TestOwedKeepTheirFirstOrder(t *testing.T) {
	dir := t.TempDir()
	long, binary := strings.Repeat("k", 100_000), "file[\xff]"
	s := begin(t, dir)
	s.commit(Batch{Owe: []event.Owed{owing("z", "1"), owing(long, "1"), owing("gone", "1"), owing(binary, "1")}})
	s.finish(Batch{Owe: []event.Owed{owing("z", "1", "2")}, Settle: []event.Owed{owing("gone"), owing("never")}})

	s = begin(t, dir)
	equal(t, "owed", s.wasOwed, []event.Owed{owing("z", "1", "2"), owing(long, "1"), owing(binary, "1")})
	s.finish(Batch{Owe: []event.Owed{owing("a", "3"), owing("z", "3")}, Settle: []event.Owed{owing("z"), owing(long)}})
	equal(t, "owed", must(Open(dir, nil).Owed())(t), []event.Owed{owing(binary, "1"), owing("a", "3"), owing("z", "3")})
}

func TestBlobs(t *testing.T) {
	s := begin(t, t.TempDir())
	large := bytes.Repeat([]byte("0123456789"), 300_000)
	s.commit(Batch{Blobs: map[string][]byte{"a/large": large, "a/empty": {}, "a/gone": {1}, "b": {2}}})
	s.commit(Batch{Blobs: map[string][]byte{"a/gone": nil, "never": nil, "b": {3}}})
	equal(t, "names", must(s.BlobNames("a/"))(t), []string{"a/empty", "a/large"})
	equal(t, "blobs", must(s.Blobs("a/large", "a/empty", "a/gone", "b"))(t), map[string][]byte{"a/large": large, "a/empty": {}, "b": {3}})
}

func TestStoringASeqAgainReplacesIt(t *testing.T) {
	dir := t.TempDir()
	begin(t, dir).finish(Batch{Results: records(changed("file[old]", ""))})
	s := begin(t, dir)
	s.commit(Batch{Results: records(changed("file[a]", ""), changed("file[b]", ""))})
	s.finish(Batch{Results: []Record{{Seq: 0, Result: changed("file[c]", ""), Memo: []byte("memo")}}})

	got := must(s.RecordsAfter(1))(t)
	equal(t, "count", len(got), 2)
	equal(t, "records", []string{got[0].Result.Resource, string(got[0].Memo), got[1].Result.Resource}, []string{"file[c]", "memo", "file[b]"})
	equal(t, "after the last", len(must(s.RecordsAfter(2))(t)), 0)
	equal(t, "changes of the replaced", len(must(s.Changes(Query{Resource: "file[a]"}))(t)), 0)
}

func TestReaderSeesWholeBatchesDuringARun(t *testing.T) {
	dir := t.TempDir()
	s := begin(t, dir)
	var writer sync.WaitGroup
	defer writer.Wait()
	const batches = 50
	writer.Go(func() {
		for i := range batches {
			pair := []Record{{Seq: 2 * i, Result: changed("file[a]", "")}, {Seq: 2*i + 1, Result: changed("file[a]", "")}}
			if err := s.Commit(1, Batch{Results: pair}); err != nil {
				t.Error(err)
			}
		}
	})
	for seen := 0; seen < 2*batches && !t.Failed(); {
		now := len(must(Open(dir, nil).Changes(Query{Resource: "file[a]"}))(t))
		if now < seen || now%2 != 0 {
			t.Fatalf("saw %d changes after %d", now, seen)
		}
		seen = now
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	s := begin(t, dir)
	if err := transact(s.path, writing, func(tx *bbolt.Tx) error {
		return bucket(tx, metaBucket).Put([]byte(formatKey), seal([]byte(formatKey), []byte("2")))
	}); err != nil {
		t.Fatal(err)
	}
	before := must(os.ReadFile(s.path))(t)
	_, readErr := Open(dir, nil).Runs(0)
	_, writeErr := Open(dir, nil).Begin(&event.RunFinished{})
	for _, err := range []error{readErr, writeErr} {
		if err == nil || !strings.Contains(err.Error(), "upgrade the agent") {
			t.Errorf("got %v", err)
		}
	}
	equal(t, "unchanged", bytes.Equal(must(os.ReadFile(s.path))(t), before), true)
}

func TestQuietRunsStaySmall(t *testing.T) {
	dir := t.TempDir()
	const runs = 200
	for range runs {
		begin(t, dir).finish(Batch{})
	}
	var used int64
	if err := transact(filepath.Join(dir, historyName), reading, func(tx *bbolt.Tx) error {
		used = int64(bucket(tx, runsBucket).Stats().LeafAlloc)
		return nil
	}); err != nil || used/runs > 400 {
		t.Errorf("%d bytes a run, error %v", used/runs, err)
	}
}

func TestResultsThatCannotGoAheadGoWithTheNextCommit(t *testing.T) {
	dir := t.TempDir()
	lock := must(Lock(t.Context(), dir, 0))(t)
	defer lock.Release()
	s, run := Open(dir, nil), &event.RunFinished{}
	must(s.Begin(run))(t)
	result := func(seq int) []Record { return []Record{{Seq: seq, Result: &event.Result{Outcome: event.Changed}}} }

	s.CommitAhead(run.Run, result(0))
	equal(t, "behind", s.Behind(), false)
	s.CommitAhead(run.Run+1, result(1)) // refused, since that run has not begun
	equal(t, "behind", s.Behind(), true)
	s.CommitAhead(run.Run, result(2))
	must(0, s.Commit(run.Run, Batch{Results: result(3)}))(t)
	equal(t, "stored", len(must(s.RecordsAfter(0))(t)), 4)
}

func TestAStartedCommitIsAwaitedAndLosesNothing(t *testing.T) {
	dir := t.TempDir()
	lock := must(Lock(t.Context(), dir, 0))(t)
	defer lock.Release()
	s, run := Open(dir, nil), &event.RunFinished{}
	must(s.Begin(run))(t)
	result := func(seq int) []Record { return []Record{{Seq: seq, Result: &event.Result{Outcome: event.Changed}}} }

	s.StartCommit(run.Run, func() []Record { return result(0) })
	s.StartCommit(run.Run, func() []Record { return result(1) })
	equal(t, "stored", len(must(s.RecordsAfter(0))(t)), 2)
	equal(t, "behind", s.Behind(), false)

	must(0, os.Truncate(s.path, 0))(t)
	s.StartCommit(run.Run, func() []Record { return result(2) })
	equal(t, "behind after damage", s.Behind(), true)
	must(0, s.Commit(run.Run, Batch{Results: result(3)}))(t)
	equal(t, "stored after damage", len(must(s.RecordsAfter(0))(t)), 2)
}
