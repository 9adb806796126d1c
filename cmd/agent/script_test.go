package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	// Many scripts wait for daemons and timeouts, so one test for each core leaves the cores idle. -parallel still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"agent": main, "agentd": main})
}

// TestScripts runs testdata/*/*.txtar. `go test ./cmd/agent -run Scripts/core/files` runs one.
func TestScripts(t *testing.T) {
	folders, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			if folder.Name() == "system" && os.Getenv("IN_TESTHOST") == "" {
				runInTestHosts(t, "testdata/system")
				return
			}
			testscript.Run(t, testscript.Params{
				Dir:                 filepath.Join("testdata", folder.Name()),
				Setup:               confine,
				Cmds:                scriptCommands,
				RequireExplicitExec: true,
				Condition:           scriptCondition,
			})
		})
	}
}

// runInTestHosts runs this same test again for each script in folder, in a throw-away host of its own.
func runInTestHosts(t *testing.T, folder string) {
	if os.Getenv("TESTHOST_DIR") == "" {
		t.Skip("needs a test host; see docs/testing.md")
	}
	scripts, _ := filepath.Glob(folder + "/*.txtar")
	for _, script := range scripts {
		name := strings.TrimSuffix(filepath.Base(script), ".txtar")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			only := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
			output, err := exec.Command("../../.ci/testhost", "run", os.Args[0], "-test.v", "-test.run", only).CombinedOutput()
			if t.Log(string(output)); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
				t.Fatal("it did not pass in the test host: ", err)
			}
		})
	}
}

// confine keeps a script inside its own folder, also as root, whose defaults are in /etc and /var.
func confine(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, ".home")
	env.Setenv("HOME", home)
	env.Setenv("XDG_STATE_HOME", filepath.Join(home, "state"))
	env.Setenv("AGENTD_REPO", env.WorkDir)
	env.Setenv("AGENTD_STATE_DIR", filepath.Join(env.WorkDir, "state"))
	docs, err := filepath.Abs("../../docs")
	if err != nil {
		return err
	}
	env.Setenv("DOCS", docs)
	// The race detector would sleep for a second at every exit.
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return os.MkdirAll(home, 0o700)
}
