package system

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/web"
)

func TestExtraVariablesReachCommandsButNotTheAgent(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "greet"), []byte("#!/bin/sh\necho $WHO $KEPT $OWN $PWD\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("WHO", "agent")
	t.Setenv("KEPT", "kept")
	sys, err := LocalWith(map[string]string{"WHO": "task", "OWN": "task", "PATH": folder})
	if err != nil {
		t.Fatal(err)
	}
	result, err := sys.Run(t.Context(), Process{Command: command.Command{Args: []string{"greet"}, Dir: folder, Env: map[string]string{"OWN": "own"}}})
	if want := "task kept own " + folder + "\n"; err != nil || result.Stdout != want {
		t.Errorf("the command printed %q, %v; want %q", result.Stdout, err, want)
	}
	if Getenv(sys, "WHO") != "task" || os.Getenv("WHO") != "agent" || !strings.HasPrefix(sys.ToolPath(), folder+":") {
		t.Errorf("WHO is %q in the System and %q in the agent, and tools are sought in %s", Getenv(sys, "WHO"), os.Getenv("WHO"), sys.ToolPath())
	}
	if _, err := LocalWith(map[string]string{"WHO": "a\x00b"}); err == nil || err.Error() != "cannot set WHO: setenv: invalid argument" {
		t.Errorf("a NUL byte gives %v", err)
	}
}

func TestExtraVariablesChooseTheProxy(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "for "+r.Host) }))
	defer proxy.Close()
	sys, err := LocalWith(map[string]string{"HTTP_PROXY": "", "http_proxy": proxy.URL, "NO_PROXY": "", "no_proxy": ""})
	if err != nil {
		t.Fatal(err)
	}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://site.invalid/", nil)
	response, err := sys.HTTP(web.Options{}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "for site.invalid" {
		t.Errorf("the answer is %q", body)
	}
}

func TestSystemsCanBeCompared(t *testing.T) {
	sys, err := LocalWith(map[string]string{"WHO": "task"})
	if err != nil {
		t.Fatal(err)
	}
	if sys == Local() || Recorded(sys) == Recorded(Local()) || !IsLocal(sys) || IsLocal(Recorded(sys)) {
		t.Error("a System with more variables must be local, and differ from the plain one")
	}
}
