package main

import (
	"debug/elf"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// The packages go inside the project, which is all of this machine that a test host sees.
const (
	releasedPackages = "../../dist/test/0.9.0"
	oldPackages      = "../../dist/test/1.0.0"
	newPackages      = "../../dist/test/1.1.0"
	packageTests     = "../../packaging/tests"
)

// twoProgramRelease is the commit of the release whose packages hold agent and agentd as two files.
const twoProgramRelease = "9d8af05"

// TestPackagesInHosts builds three versions, and runs each of packaging/tests in a throw-away host.
func TestPackagesInHosts(t *testing.T) {
	if os.Getenv("IN_TESTHOST") != "" {
		commands := maps.Clone(scriptCommands)
		commands["until"] = until
		testscript.Run(t, testscript.Params{Dir: packageTests, Setup: usePackages, Cmds: commands, RequireExplicitExec: true})
		return
	}
	if os.Getenv("TESTHOST_DIR") == "" {
		t.Skip("needs a test host; see docs/testing.md")
	}
	t.Parallel()
	released := t.TempDir()
	if output, err := exec.Command("sh", "-c", `git -C ../.. archive "$0" | tar -x -C "$1"`, twoProgramRelease, released).CombinedOutput(); err != nil {
		t.Fatalf("cannot unpack the release; a shallow clone needs `git fetch --unshallow`: %v\n%s", err, output)
	}
	buildPackages(t, released, releasedPackages)
	buildPackages(t, "../..", oldPackages)
	buildPackages(t, "../..", newPackages)
	runInTestHosts(t, packageTests)
}

func buildPackages(t *testing.T, project, folder string) {
	t.Cleanup(func() { os.RemoveAll(folder) })
	build := exec.Command(project+"/packaging/build", runtime.GOARCH)
	build.Env = append(os.Environ(), "DIST="+folder, "VERSION="+filepath.Base(folder))
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	program, err := elf.Open(filepath.Join(folder, "linux-"+runtime.GOARCH, "agentd"))
	if err != nil {
		t.Fatal(err)
	}
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("agentd is not static")
	}
}

// usePackages sets $OLD_DEB, $NEW_RPM and so on, and leaves only installed programs in $PATH.
func usePackages(env *testscript.Env) error {
	env.Setenv("PATH", "/usr/sbin:/usr/bin")
	tests, err := filepath.Abs(packageTests)
	if err != nil {
		return err
	}
	env.Setenv("TESTS", tests)
	for age, folder := range map[string]string{"RELEASED": releasedPackages, "OLD": oldPackages, "NEW": newPackages} {
		folder, err := filepath.Abs(folder)
		if err != nil {
			return err
		}
		files, _ := filepath.Glob(filepath.Join(folder, "agentd*"))
		for _, file := range files {
			env.Setenv(age+"_"+strings.ToUpper(filepath.Ext(file)[1:]), file)
		}
	}
	return nil
}

// until is `until LINE`: repeat a line of shell until it succeeds.
func until(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 1 {
		ts.Fatalf("usage: until LINE")
	}
	for giveUp := time.Now().Add(time.Minute); ts.Exec("sh", "-c", args[0]) != nil; time.Sleep(200 * time.Millisecond) {
		if time.Now().After(giveUp) {
			_ = ts.Exec("journalctl", "-u", "agentd", "-n", "40") // for the log alone
			ts.Fatalf("gave up waiting")
		}
	}
}
