package blame

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"agentd/converger/resource"
)

func TestEachLineGetsItsCommit(t *testing.T) {
	const setup = `g() { git -c user.name=t -c user.email=t@example.com "$@"; }
g init -q; mkdir repo; cd repo; printf 'a\nsame\n' > f; g add f; g commit -qm first; printf 'b\n' >> f; g commit -qam second
printf 'new\r\na\r\nsame\r\nsame\r\nnew too\r\nb\r\n' > f; echo x > untracked`
	top := t.TempDir()
	script := exec.Command("sh", "-ec", setup)
	script.Dir = top
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	// An agent that a git hook started has such a variable.
	t.Setenv("GIT_DIR", filepath.Join(top, "elsewhere"))
	finder := New(resource.LocalSystem(), filepath.Join(top, "repo"), nil)
	for at, want := range map[string]string{
		"f:1": "true true ", "f:2": "true false first", "f:6": "true false second", "untracked:1": "true true ",
		// Either of the two equal lines could be the committed one.
		"f:3": "false false ", "f:4": "false false ",
		"f:7": "false false ", "../outside:1": "false false ", "f": "false false ",
	} {
		commit, found := finder.Of(t.Context(), at)
		if got := fmt.Sprintf("%t %t %s", found, commit.Uncommitted, commit.Subject); got != want {
			t.Errorf("%s: found, uncommitted and subject are %q, want %q", at, got, want)
		}
	}
}
