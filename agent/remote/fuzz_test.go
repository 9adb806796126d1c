package remote

import (
	"bufio"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"agentd/converger/event"
)

// FuzzReceive holds that no bytes make either end panic, and that a message survives being sent on.
func FuzzReceive(f *testing.F) {
	f.Add(slices.Concat([]byte("Welcome\r\nno newline"), encode(fromHost{Shell: "send 0"}), encode(fromHost{Has: manifest{"a": isFolder}})))
	f.Add(slices.Concat(encode(eventMessage(&event.Result{})), encode(eventMessage(&event.RunFinished{})), encode(fromHost{Done: &reply{Error: &Error{Text: "no"}}})))
	f.Add(slices.Concat(encode(toHost{Order: &request{Kind: "run", Args: []byte(`[1]`)}}), encode(toHost{File: &[]byte{0}}), encode(toHost{Stop: true})))
	f.Add([]byte(messagePrefix + `{"Shell":"system "}` + "\n" + messagePrefix + "{\n" + messagePrefix))
	f.Fuzz(func(t *testing.T, stream []byte) {
		readAll(t, stream, func(toHost) {})
		readAll(t, stream, func(u fromHost) {
			session := Session{dialer: &Dialer{binaries: []*binary{{}}}}
			_, _, _ = u.event(), scriptFailure(u.Shell), session.failedAfter(u.Shell, "")
			if u.Done != nil {
				_ = u.Done.decode(new(event.RunFinished))
			}
		})
	})
}

func readAll[T fromHost | toHost](t *testing.T, stream []byte, use func(T)) {
	t.Helper()
	for lines := bufio.NewReader(bytes.NewReader(stream)); ; {
		message, err := receive[T](lines)
		if err != nil {
			return
		}
		use(message)
		sent := encode(message)
		if again, err := receive[T](bufio.NewReader(bytes.NewReader(sent))); err != nil || !bytes.Equal(encode(again), sent) {
			t.Fatalf("%q came back as %q: %v", sent, encode(again), err)
		}
	}
}

// FuzzUnpack holds that unpacking writes only in its own folder, and either fails or gives exactly the wanted repo.
func FuzzUnpack(f *testing.F) {
	kept, fresh := []byte("kept"), []byte("fresh")
	for _, wanted := range []manifest{
		{"kept": fileEntry(kept, 0o600), "a": isFolder, "a/run": fileEntry(fresh, 0o700)},
		{"kept": fileEntry(kept, 0o600), "./kept": fileEntry(fresh, 0o600), "kept/.": fileEntry(fresh, 0o600)},
		{"kept": fileEntry(kept, 0o600), "kept/../kept": fileEntry(fresh, 0o600)},
		{"../out": fileEntry(fresh, 0o600)},
		{"a/": isFolder},
		{"link": ""},
	} {
		f.Add(slices.Concat(encode(toHost{Repo: wanted}), bytes.Repeat(encode(toHost{File: &fresh}), 3)))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		lines := bufio.NewReader(bytes.NewReader(stream))
		first, err := receive[toHost](lines)
		if err != nil {
			return
		}
		home := t.TempDir()
		old, next := filepath.Join(home, "old"), filepath.Join(home, "next")
		for _, err := range []error{os.Mkdir(old, 0o700), os.WriteFile(old+"/kept", kept, 0o600), os.Symlink("kept", old+"/link")} {
			if err != nil {
				t.Fatal(err)
			}
		}
		before := readManifest(home)
		err = unpack(next, old, first.Repo, readManifest(old), func() ([]byte, error) {
			m, err := receive[toHost](lines)
			if m.File == nil {
				return nil, err
			}
			return *m.File, nil
		})
		if got := readManifest(next); err == nil && !maps.Equal(got, first.Repo) {
			t.Errorf("unpacked %q, want %q", got, first.Repo)
		}
		if err := os.RemoveAll(next); err != nil || !maps.Equal(readManifest(home), before) {
			t.Errorf("beside the new repo is %q, want %q: %v", readManifest(home), before, err)
		}
	})
}
