package state

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/event"
)

func TestBusyNamesTheHolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	held := must(Lock(t.Context(), dir, 0))(t)
	equal(t, "mode", must(os.Stat(dir))(t).Mode().Perm(), fs.FileMode(0o700))
	_, err := Lock(t.Context(), dir, 5*time.Millisecond)
	busy, isBusy := errors.AsType[*BusyError](err)
	if !isBusy || busy.PID != os.Getpid() || busy.Program != filepath.Base(os.Args[0]) || busy.Since.IsZero() {
		t.Fatalf("got %v", err)
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Lock(cancelled, dir, time.Hour); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled wait gave %v", err)
	}

	time.AfterFunc(5*time.Millisecond, held.Release)
	must(Lock(t.Context(), dir, time.Hour))(t).Release()
}

func TestPlainFlockHoldsRunsOff(t *testing.T) {
	dir := t.TempDir()
	must(Lock(t.Context(), dir, 0))(t).Release()
	file := must(openLock(dir, lockName))(t)
	defer file.Close()
	equal(t, "flock", unix.Flock(int(file.Fd()), unix.LOCK_EX), nil)
	_, err := Lock(t.Context(), dir, 0)
	equal[error](t, "error", err, &BusyError{Dir: dir})
}

func TestHolderIsNamedWithoutArguments(t *testing.T) {
	equal(t, "name", programName([]string{"/bin/agent", "run", "--once", "secret"}), "agent run")
	equal(t, "name", programName([]string{"agentd", "--environment=secret"}), "agentd")
	equal(t, "name", programName([]string{"agentd", "secret.tengo"}), "agentd")
}

func TestProbingNeverMakesTheLockBusy(t *testing.T) {
	dir := t.TempDir()
	var prober sync.WaitGroup
	probing, stop := context.WithCancel(t.Context())
	defer prober.Wait()
	defer stop()
	prober.Go(func() {
		for probing.Err() == nil {
			currentHolder(dir)
		}
	})
	for range 2000 {
		must(Lock(t.Context(), dir, 0))(t).Release()
	}
}

func TestKeyIsMadeOnceAndPrivate(t *testing.T) {
	dir := t.TempDir()
	held := must(Lock(t.Context(), dir, 0))(t)
	defer held.Release()
	key := must(held.Key())(t)
	equal(t, "size", len(key), 32)
	equal(t, "second key", must(held.Key())(t), key)
	path := filepath.Join(dir, keyName)
	equal(t, "mode", must(os.Stat(path))(t).Mode().Perm(), fs.FileMode(0o600))
	equal(t, "truncate", os.Truncate(path, 3), nil)
	if _, err := held.Key(); err == nil {
		t.Error("a short key was accepted")
	}
}

const victimVariable = "STATE_TEST_VICTIM"

// TestKilledWriter is also the writer, in a process of its own.
func TestKilledWriter(t *testing.T) {
	if dir := os.Getenv(victimVariable); dir != "" {
		writeUntilKilled(t, dir)
	}
	dir := t.TempDir()
	for round := 1; round <= 8; round++ {
		victim := exec.Command(os.Args[0], "-test.run=^TestKilledWriter$")
		victim.Env = append(os.Environ(), victimVariable+"="+dir)
		acknowledged := bufio.NewScanner(must(victim.StdoutPipe())(t))
		equal(t, "start", victim.Start(), nil)
		for range round {
			acknowledged.Scan()
		}
		equal(t, "kill", victim.Process.Kill(), nil)
		_ = victim.Wait() // it was killed
		equal(t, "acknowledged", acknowledged.Text(), strconv.Itoa(round))

		// The victim's command is still there, and must not have kept the lock.
		must(Lock(t.Context(), dir, 0))(t).Release()
		run := must(Open(dir, nil).Runs(1))(t)[0]
		if run.Run != uint64(round) || run.Status != event.Interrupted || run.Changed < round || run.Owed != run.Changed {
			t.Fatalf("after %d commits: %+v", round, run)
		}
	}
}

func writeUntilKilled(t *testing.T, dir string) {
	s := begin(t, dir)
	command := exec.Command("sleep", "1")
	equal(t, "start", command.Start(), nil)
	s.commit(Batch{Settle: s.wasOwed})
	for i := 1; ; i++ {
		name := strconv.Itoa(i)
		s.commit(Batch{Results: []Record{{Seq: i, Result: changed(name, "")}}, Owe: []event.Owed{owing(name)}})
		fmt.Println(i)
	}
}
