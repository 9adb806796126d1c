package builtin

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

type props = map[string]any

// declared is one resource of a test's recipe.
type declared struct {
	kind, name string
	props      props
}

func (d declared) declare() (*resource.Declaration, error) {
	index := slices.IndexFunc(Types(), func(t *resource.Type) bool { return t.Name == d.kind })
	return Types()[index].Declare(d.name, d.props, diag.Pos{File: "test.tengo", Line: 1}, nil)
}

// function stands in for a recipe's closure.
type function func(args ...any) (any, error)

func (f function) Call(args ...any) (any, error) { return f(args...) }

// cookbooks maps "cookbook/name" to text. Rendering appends the variables.
type cookbooks map[string]string

var testSources = cookbooks{"/app.conf.j2": "default", "/other.j2": "other", "web/other.j2": "web", "/blob": "\x00\xff", "/tool": "#!/bin/sh\n"}

func (c cookbooks) Render(cookbook, name string, variables map[string]any) (string, error) {
	if name == "broken.j2" {
		return "", diag.Errorf(diag.Pos{File: name, Line: 1}, "no template part.j2: %w", fs.ErrNotExist)
	}
	text, ok := c[cookbook+"/"+name]
	if !ok {
		return "", fmt.Errorf("no source %s: %w", name, fs.ErrNotExist)
	}
	if variables != nil {
		text += fmt.Sprint(variables)
	}
	return text, nil
}

func (c cookbooks) File(cookbook, name string) (resource.SourceFile, error) {
	text, err := c.Render(cookbook, name, nil)
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	return resource.SourceFile{Digest: host.Text(text).Digest, Size: int64(len(text)), Open: open}, err
}

// run does the engine's part, for one run on one host.
type run struct {
	*resource.Context
	logged []string
}

func newRun(t testing.TB) *run { return newRunOn(t, system.Local()) }

func newRunOn(t testing.TB, on system.System) *run {
	must(t, on.MkdirAll(stateDir(t), 0o755))
	r := &run{}
	r.Context = &resource.Context{
		Context: t.Context(), Host: host.New(on), Sources: testSources, Progress: func(string) {},
		Follows: func(resource.Upstream) {}, StateDir: stateDir(t), ReloadFacts: func() {},
		Conceal: func(string) {},
		Log:     func(level event.Level, text string) { r.logged = append(r.logged, string(level)+": "+text) },
	}
	r.Host.UndoJournal = func() (string, host.Header) { return filepath.Join(r.StateDir, "transaction"), host.Header{} }
	t.Cleanup(func() { must(t, r.Host.Close()) })
	return r
}

// stateDir is the same for every run of one test.
func stateDir(t testing.TB) string { return filepath.Dir(t.TempDir()) }

// plan withholds a real host from Wants, as a program that uses the agent as a library may. Wants then
// looks at this machine, so a pretend host is not withheld.
func (r *run) plan(d declared) (wants []resource.Want, steps []resource.Step, err error) {
	declaration, err := d.declare()
	if err != nil {
		return nil, nil, err
	}
	resolved, err := declaration.Resolve()
	if err != nil {
		return nil, nil, err
	}
	if wanter, ok := resolved.Planner.(resource.Wanter); ok {
		ctx := *r.Context
		if system.IsLocal(ctx.Host.System) {
			ctx.Host = nil
		}
		if wants, err = wanter.Wants(&ctx, declaration.Actions[0]); err != nil {
			return nil, nil, err
		}
	}
	steps, err = resolved.Planner.Plan(r.Context, declaration.Actions[0])
	return wants, steps, err
}

func (r *run) apply(d declared) ([]event.Change, error) {
	_, steps, err := r.plan(d)
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i].Apply()
	}
	return changesOf(steps), err
}

func (r *run) pretend(d declared) ([]event.Change, error) {
	_, steps, err := r.plan(d)
	for _, step := range steps {
		if step.Pretend != nil {
			step.Pretend()
		}
	}
	return changesOf(steps), err
}

func changesOf(steps []resource.Step) (changes []event.Change) {
	for _, step := range steps {
		changes = append(changes, step.Changes...)
	}
	return changes
}

// sandbox moves the test to a new folder, which any user can reach, and runs setup there.
func sandbox(t testing.TB, setup string) {
	t.Helper()
	folder := t.TempDir()
	must(t, os.Chmod(filepath.Dir(folder), 0o755))
	must(t, os.Chmod(folder, 0o755))
	t.Chdir(folder)
	sh(t, setup)
}

// sh fails the test unless every command of the script succeeds. "is A B" compares two words.
func sh(t testing.TB, script string) string {
	t.Helper()
	const is = `is() { [ "$1" = "$2" ] || { echo "got '$1', want '$2'"; exit 1; }; }; `
	output, err := exec.Command("sh", "-ec", is+script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// snapshot differs after any change below the working folder.
func snapshot(t testing.TB) string {
	t.Helper()
	var lines strings.Builder
	must(t, filepath.Walk(".", func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		fmt.Fprintln(&lines, path, stat.Ino, stat.Mode, stat.Uid, stat.Gid, stat.Mtim, stat.Ctim, string(content))
		return err
	}))
	return lines.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	m.Run()
}
