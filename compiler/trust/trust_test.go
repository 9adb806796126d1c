package trust

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newChecker is root's under sudo by this test's user. It takes the folders above dir as checked.
func newChecker(dir string, named ...string) *Checker {
	c := &Checker{named: named, caller: uint32(os.Geteuid())}
	for above := dir; above != "/"; above = filepath.Dir(above) {
		c.folders.Store(above, true)
	}
	return c
}

func TestCheck(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	t.Chdir(dir)
	for name, mode := range map[string]fs.FileMode{"own": 0o755, "open": 0o757, "sticky": fs.ModeSticky | 0o777} {
		must(t, os.Mkdir(name, 0o700), os.Chmod(name, mode), os.WriteFile(name+"/file", []byte("text"), 0o644))
	}
	must(t, os.WriteFile("own/loose", nil, 0o644), os.Chmod("own/loose", 0o646))
	must(t, os.Symlink("../open/file", "own/link"), os.Symlink(dir+"/own", "alias"), os.Symlink("loop", "loop"))

	// Each path is given with the entry that is at fault, if one is.
	for path, fault := range map[string]string{
		"own/file": "", "sticky/file": "", "alias/file": "",
		"own/loose": "own/loose", "open/file": "open", "own/link": "open", "alias/loose": "own/loose", "open/../own/file": "open",
	} {
		want := error(nil)
		if fault != "" {
			want = errors.New(dir + "/" + fault + " can be written by every user, so root will not take a repo or settings from it; " +
				"move them, or run: chmod go-w '" + dir + "/" + fault + "'")
		}
		if err := newChecker(dir).Check(path); (err == nil) != (want == nil) || err != nil && err.Error() != want.Error() {
			t.Errorf("%s gives %v, want %v", path, err, want)
		}
	}
	for path, want := range map[string]error{"sticky/missing": fs.ErrNotExist, "loop": syscall.ELOOP} {
		if err := newChecker(dir).Check(path); !errors.Is(err, want) {
			t.Errorf("%s gives %v, want %v", path, err, want)
		}
	}

	if _, err := fs.ReadFile(newChecker(dir).FS("own"), "loose"); !errors.As(err, new(*Error)) {
		t.Errorf("reading a file that anyone can write gives %v", err)
	}
	for name, files := range map[string]fs.FS{
		"beside an unused bad file": newChecker(dir).FS("own"), "named in a flag": newChecker(dir, "open").FS("open"), "without root": (*Checker)(nil).FS("open"),
	} {
		if text, err := fs.ReadFile(files, "file"); string(text) != "text" {
			t.Errorf("a file %s reads as %q (%v)", name, text, err)
		}
	}
}
