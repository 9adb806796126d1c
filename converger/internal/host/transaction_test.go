package host_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strings"
	"testing"

	"agentd/converger/internal/host"
	"agentd/converger/internal/pretend"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inspect(t *testing.T, h *host.Host, path string) host.Entry {
	entry, err := h.Inspect(path)
	must(t, err)
	return entry
}

const journalPath = "/var/lib/journal"

// listTree describes a path and all below it, as a Host sees it.
func listTree(t *testing.T, h *host.Host, path string) string {
	entry := inspect(t, h, path)
	image, err := h.Look(path, true)
	must(t, err)
	text := fmt.Sprintln(path, image)
	names, err := h.List(entry)
	must(t, err)
	for _, name := range names {
		text += listTree(t, h, path+"/"+name)
	}
	return text
}

// changeAtRandom makes some changes below /srv, or in a dry run pretends to.
func changeAtRandom(t *testing.T, h *host.Host, seed uint64, dryRun bool) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range 12 {
		entry := inspect(t, h, "/srv/"+[]string{"a", "b", "a/x", "a/y", "b/x", "a/x/z"}[random.IntN(6)])
		access := host.Access{UID: host.To(random.Uint32N(2)), Mode: host.To(0o700 + random.Uint32N(2)*0o55)}
		write := host.Write{Content: host.Text(fmt.Sprint(seed, i)), Access: access, InPlace: random.IntN(2) == 0}
		var apply func() error
		var plan func()
		switch choice := random.IntN(4); {
		case entry.Unreachable != nil:
			continue
		case entry.Kind == host.Absent && choice < 2:
			apply, plan = func() error { return h.MakeDirectory(entry, access) }, func() { h.PretendDirectory(entry, access) }
		case entry.Kind == host.Directory && choice == 0:
			apply, plan = func() error { return h.RemoveTree(entry) }, func() { h.PretendRemove(entry) }
		case entry.Kind == host.Directory || entry.Kind == host.File && choice == 1:
			apply, plan = func() error { return h.SetAccess(entry, access) }, func() { h.PretendAccess(entry, access) }
		case choice == 0:
			apply, plan = func() error { return h.Remove(entry) }, func() { h.PretendRemove(entry) }
		case choice == 2:
			apply, plan = func() error { return h.Symlink(entry, "/missing", host.Access{}) }, func() { h.PretendSymlink(entry, "/missing", host.Access{}) }
		default:
			apply, plan = func() error { return h.WriteFile(entry, write) }, func() { h.PretendWrite(entry, write) }
		}
		if dryRun {
			plan()
		} else {
			must(t, apply())
		}
	}
}

// However a transaction ends, the files are wholly as before it, or wholly as a dry run foretold.
func TestATransactionIsAllOrNothing(t *testing.T) {
	errStop := errors.New("stop")
	for seed := range uint64(200) {
		machine := pretend.New()
		h, dry := host.New(machine), host.New(machine)
		h.UndoJournal = func() (string, host.Header) { return journalPath, host.Header{Run: 7} }
		changeAtRandom(t, h, seed+1000, false)
		want := listTree(t, h, "/srv")
		switch seed % 3 {
		case 0:
			changeAtRandom(t, dry, seed, true)
			want = listTree(t, dry, "/srv")
			must(t, h.Atomically(func() error { changeAtRandom(t, h, seed, false); return nil }))
		case 1:
			if err := h.Atomically(func() error { changeAtRandom(t, h, seed, false); return errStop }); err != errStop { //nolint:errorlint // nothing may be joined to it
				t.Fatalf("seed %d: %v", seed, err)
			}
		default:
			// The run is killed, and the next one recovers.
			h.TakeEffects()
			h.Begin(journalPath, host.Header{Run: 7}, func() host.Author { return host.Author{} })
			changeAtRandom(t, h, seed, false)
			header, _, err := host.New(machine).Recover(journalPath)
			if changed := h.TakeEffects() != nil; err != nil || changed != (header != nil && header.Run == 7) {
				t.Fatalf("seed %d: %v, %v", seed, header, err)
			}
		}
		must(t, h.Close())
		if got := listTree(t, host.New(machine), "/srv"); got != want {
			t.Fatalf("seed %d: got\n%swant\n%s", seed, got, want)
		}
		if _, err := machine.Stat(journalPath); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("seed %d: the journal is left: %v", seed, err)
		}
	}
}

func TestDeletingAFolderBacksUpWhatItHeld(t *testing.T) {
	machine := pretend.New()
	must(t, errors.Join(machine.Put("/srv/d/big", strings.Repeat("x", host.LargestKept+1), 0o644), machine.Put("/srv/d/small", "old", 0o644)))
	h := host.New(machine)
	must(t, h.RemoveTree(inspect(t, h, "/srv/d")))
	var got []string
	for _, effect := range h.TakeEffects() {
		got = append(got, effect.Path+":"+effect.Old+effect.Lost)
	}
	if want := "/srv/d/small:old|/srv/d/big:it was over 4 MiB|/srv/d:"; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}
