package state

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// populate records three runs and leaves one notification owed.
func populate(t *testing.T) (dir, path string) {
	dir = t.TempDir()
	for range 3 {
		var results []*event.Result
		for i := range 30 {
			results = append(results, changed(fmt.Sprintf("file[%d]", i), fmt.Sprintf("/etc/%d", i)))
		}
		begin(t, dir).finish(Batch{
			Results: records(results...),
			Owe:     []event.Owed{owing("service[nginx]", "file[0]")},
			Blobs:   map[string][]byte{"ledger": bytes.Repeat([]byte("ledger text "), 500)},
		})
	}
	return dir, filepath.Join(dir, historyName)
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	equal(t, "write", os.WriteFile(path, change(must(os.ReadFile(path))(t)), 0o600), nil)
}

func replacing(old, with string) func([]byte) []byte {
	return func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(old), []byte(with)) }
}

func expectSetAside(t *testing.T, s *session, saying string) {
	t.Helper()
	aside := must(filepath.Glob(s.path + ".damaged-*"))(t)
	if len(aside) != 1 || len(s.warnings) != 1 || !strings.Contains(s.warnings[0], filepath.Base(aside[0])) || !strings.Contains(s.warnings[0], saying) {
		t.Fatalf("set aside %v with the warnings %q", aside, s.warnings)
	}
}

func TestDamageFoundAtTheStart(t *testing.T) {
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		damage    func([]byte) []byte
		keepsOwed bool
	}{
		"emptied":         {damage: func([]byte) []byte { return nil }},
		"cut in a header": {damage: func(b []byte) []byte { return b[:100] }},
		"cut short":       {damage: func(b []byte) []byte { return b[:3*page] }},
		"overwritten":     {damage: func(b []byte) []byte { return bytes.Repeat([]byte("junk"), len(b)/4) }},
		"pages zeroed":    {damage: func(b []byte) []byte { clear(b[2*page:]); return b }},
		"run flipped":     {damage: replacing(`"web1"`, `"web2"`), keepsOwed: true},
		"bucket renamed":  {damage: replacing(indexBucket, "indey"), keepsOwed: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir, path := populate(t)
			edit(t, path, c.damage)
			damaged := must(os.ReadFile(path))(t)
			_, err := Open(dir, nil).Runs(0)
			if _, said := errors.AsType[*DamagedError](err); !said {
				t.Fatalf("a reader got %v", err)
			}

			s := begin(t, dir)
			equal(t, "run number", s.run.Run, 4)
			if c.keepsOwed {
				expectSetAside(t, s, "all 1")
				equal(t, "owed", s.wasOwed, []event.Owed{owing("service[nginx]", "file[0]")})
			} else {
				expectSetAside(t, s, "may be lost")
			}
			s.finish(Batch{})
			equal(t, "last run", must(Open(dir, nil).Runs(0))(t)[0], s.run)
			kept := must(os.ReadFile(must(filepath.Glob(path + ".damaged-*"))(t)[0]))(t)
			equal(t, "kept as it was", bytes.Equal(kept, damaged), true)
		})
	}
}

func TestOneDamagedNotificationSparesTheOthers(t *testing.T) {
	dir := t.TempDir()
	begin(t, dir).finish(Batch{Owe: []event.Owed{owing("first"), owing("second"), owing("third")}})
	edit(t, filepath.Join(dir, historyName), replacing("second", "sec0nd"))
	s := begin(t, dir)
	expectSetAside(t, s, "may be lost")
	equal(t, "owed", s.wasOwed, []event.Owed{owing("first"), owing("third")})
}

func TestDamageFoundInMidRun(t *testing.T) {
	for name, meet := range map[string]func(*testing.T, *session){
		"by a read": func(t *testing.T, s *session) {
			edit(t, s.path, replacing("ledger text", "ledger test"))
			equal(t, "blobs", len(must(s.Blobs("ledger"))(t)), 0)
		},
		"by a commit": func(t *testing.T, s *session) { equal(t, "truncate", os.Truncate(s.path, 0), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := populate(t)
			s := begin(t, dir)
			s.commit(Batch{Owe: []event.Owed{owing("later")}})
			meet(t, s)
			s.commit(Batch{Results: records(changed("file[new]", ""))})
			expectSetAside(t, s, "all 2")
			reader := Open(dir, nil)
			equal(t, "owed", must(reader.Owed())(t), []event.Owed{owing("service[nginx]", "file[0]"), owing("later")})
			run := must(reader.Runs(0))(t)[0]
			if run.Run != 4 || run.Status != event.Running || run.Changed != 1 {
				t.Errorf("got %+v", run)
			}
		})
	}
}

// Page headers, element tables and the free list have no checksum, and all begin their pages.
func TestGarbledPageHeaderLetsTheNextRunGoOn(t *testing.T) {
	dir, path := populate(t)
	whole, page := must(os.ReadFile(path))(t), os.Getpagesize()
	for n := 0; n < len(whole)/page*48; n += 7 {
		if n%48 == 14 || n%48 == 15 {
			continue // a huge page length exhausts memory, as docs/maintainers/state.md admits
		}
		at := n/48*page + n%48
		garbled := bytes.Clone(whole)
		garbled[at] ^= 1
		equal(t, "write", os.WriteFile(path, garbled, 0o600), nil)
		t.Logf("byte %d", at)

		if _, err := Open(dir, nil).Changes(Query{Match: func(string) bool { return true }}); err != nil {
			if _, said := errors.AsType[*DamagedError](err); !said {
				t.Fatalf("a reader got %v", err)
			}
		}
		s := begin(t, dir)
		must(s.Blobs("ledger"))(t)
		s.finish(Batch{Results: records(changed("file[7]", "/etc/7")), Blobs: map[string][]byte{"ledger": {1}}})
	}
}

func TestABugDoesNotSetHistoryAside(t *testing.T) {
	for name, bug := range map[string]func(*bbolt.Tx) error{
		"in our code":       func(*bbolt.Tx) error { placeIn(nil); return nil },
		"in a use of bbolt": func(tx *bbolt.Tx) error { return bucket(tx, "misspelt").Put([]byte("key"), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			dir, path := populate(t)
			s := begin(t, dir)
			for _, how := range []access{reading, writing} {
				if err := s.use(how, bug); err == nil || !strings.Contains(err.Error(), "a bug in the agent") || !strings.Contains(err.Error(), "damage_test.go") {
					t.Fatalf("got %v", err)
				}
			}
			s.finish(Batch{})
			equal(t, "set aside", len(must(filepath.Glob(path+".damaged-*"))(t)), 0)
			equal(t, "runs", len(must(Open(dir, nil).Runs(0))(t)), 4)
		})
	}
}
