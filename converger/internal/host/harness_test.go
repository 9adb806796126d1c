package host

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

const nobody = 65534

func TestMain(m *testing.M) {
	unix.Umask(0o022)
	m.Run()
}

// sandbox moves the test to a new folder, which any user can reach, and runs setup there.
func sandbox(t *testing.T, setup string) *Host {
	t.Helper()
	folder := t.TempDir()
	must(t, os.Chmod(filepath.Dir(folder), 0o755))
	must(t, os.Chmod(folder, 0o755))
	t.Chdir(folder)
	sh(t, setup)
	h := New(system.Local())
	t.Cleanup(func() { must(t, h.Close()) })
	return h
}

// sh fails the test unless every command of the script succeeds. "is A B" compares two words.
func sh(t *testing.T, script string) {
	t.Helper()
	const is = `is() { [ "$1" = "$2" ] || { echo "got '$1', want '$2'"; exit 1; }; }; `
	if output, err := exec.Command("sh", "-ec", is+script).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

// privateMounts gives the test's thread, and the commands it starts, mounts of their own.
// The thread is never unlocked, so it ends with the test and takes them along.
func privateMounts(t *testing.T) {
	t.Helper()
	needRoot(t)
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		t.Skip("needs a mount namespace: ", err)
	}
	must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
}

// mount must follow privateMounts.
func mount(t *testing.T, source, target, kind string, flags uintptr, options string) {
	t.Helper()
	target, err := filepath.Abs(target)
	must(t, err)
	must(t, unix.Mount(source, target, kind, flags, options))
	t.Cleanup(func() { must(t, unix.Unmount(target, unix.MNT_DETACH)) })
}

// onAnyKernel runs test with openat2 and without.
func onAnyKernel(t *testing.T, test func(*testing.T)) {
	t.Run("openat2", test)
	t.Run("openat", func(t *testing.T) {
		defer system.AvoidOpenat2()()
		test(t)
	})
}

func inspect(t *testing.T, h *Host, path string) Entry {
	t.Helper()
	entry, err := h.Inspect(path)
	must(t, err)
	return entry
}
