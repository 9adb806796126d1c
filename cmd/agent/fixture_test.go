package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// A state folder holds absolute paths, so each fixture is unpacked where it was made.
func TestStoredStateFoldersStillWork(t *testing.T) {
	t.Parallel()
	if !inMountNamespace(t) {
		return
	}
	archives, _ := filepath.Glob("../../state/testdata/*.tar.gz")
	if len(archives) == 0 {
		t.Fatal("no fixture")
	}
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			useFixture(unpackFixture(t, archive))
		})
	}
}

func unpackFixture(t *testing.T, archive string) site {
	s := site{t, "/mnt"}
	s.check(syscall.Mount("tmpfs", s.dir, "tmpfs", 0, ""))
	t.Cleanup(func() { s.check(syscall.Unmount(s.dir, 0)) })
	s.check(exec.Command("tar", "-xzf", archive, "-C", s.dir).Run())
	return s
}

// The build that made this fixture escaped no name, and stored U+FFFD for bytes that are not UTF-8.
func TestStoredOddNamesStillWork(t *testing.T) {
	t.Parallel()
	if !inMountNamespace(t) {
		return
	}
	run := []string{"run", "--once", "-o", "app", "-j", "node.json", "-N", "web1", "--history-age", "0"}
	// Each case ends with a run, which delivers what is owed inside custom resources.
	prune := func(s site) {
		s.write("retired", "")
		s.agent(slices.Concat(run, []string{"--prune"})...)
	}
	for name, c := range map[string]struct {
		first func(site)
		// want is what each handler saw last.
		want string
	}{
		"owed":          {func(site) {}, "2 made"},
		"rollback":      {func(s site) { s.agent("rollback", "2"); s.write("node.json", `{"v": "1"}`) }, "1 made"},
		"prune":         {prune, "2"},
		"run and prune": {func(s site) { s.agent(run...); prune(s) }, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			s := unpackFixture(t, "../../state/testdata/odd-names/format1.tar.gz")
			c.first(s)
			output := s.agent(run...)
			for i := range 6 {
				if got := strings.TrimSpace(s.read(fmt.Sprint("seen-", i))); got != c.want {
					t.Errorf("handler %d saw %q, want %q", i, got, c.want)
				}
			}
			if last := s.agent(run...); t.Failed() || strings.Contains(last, "still owed") || strings.Contains(last, "no longer declared") {
				t.Error(output, last)
			}
		})
	}
}

func useFixture(s site) {
	has := func(text string, parts ...string) {
		s.Helper()
		for _, part := range parts {
			if !strings.Contains(text, part) {
				s.Fatalf("no %q in:\n%s", part, text)
			}
		}
	}
	run := func(flags ...string) string {
		return s.agent(append([]string{"run", "--once", "site.tengo", "-j", "node.json", "-N", "web1", "--history-age", "0"}, flags...)...)
	}
	has(s.agent("runs", "--json"), `"interrupted"`, `"failed"`, `"success"`)
	has(s.agent("why-changed", "execute[reload]", "--run", "3"), "file[app.conf]", "8080", "node.json")
	has(s.agent("why-changed", "/mnt/made", "--json"), `"new"`)

	// The journal, the owed notification and the backups.
	s.write("node.json", `{"port": "9090", "late": "a"}`)
	has(s.agent("rollback", "4"), "run 5 was killed in transaction[pair]", "Run 6 ")
	has(s.read("pair")+", "+s.read("app.conf")+", "+s.read("loaded")+", "+s.tree(".")["current"], "a, port 8080, port 8080, ", "release-8080")

	// The memory, its snapshot and the killed run's memo: without that, "late" would seem to have drifted.
	s.write("node.json", `{"port": "7070", "late": "a"}`)
	run()
	has(s.agent("why-changed", "app.conf", "--run", "7", "--json"), `"attribute"`, `"7070"`)
	if late := s.agent("why-changed", "late", "--run", "7", "--json"); strings.Contains(late, `"drift"`) || !strings.Contains(late, `"killed": true`) {
		s.Fatal(late)
	}

	// The inventory, and the key under which its fingerprints were made.
	s.write("site.tengo", "// nothing\n")
	has(run("--prune"), "directory[made] prune", "file[token] prune")
}
