// Package compiletest compiles a small repo and converges it on the pretend host. Only tests import it.
package compiletest

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Recipe is the file that the run list names.
const Recipe = "cookbooks/app/recipes/default.tengo"

// Files holds the text of files by their paths.
type Files map[string]string

// FS returns the files as a file system.
func (f Files) FS() fs.FS {
	files := fstest.MapFS{}
	for name, text := range f {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

// Options writes a repo to a temp folder, and returns the options that run its cookbook app on a new pretend host.
func Options(t *testing.T, repo Files) compiler.Options {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, repo.FS()); err != nil {
		t.Fatal(err)
	}
	return compiler.Options{
		System: Host(t, converger.PretendOptions{}), Repo: dir, Types: converger.Types(), RunList: []string{"app"}, NodeName: "web1", StateDir: "/state",
	}
}

// Host returns a pretend host that has the state folder which Options names.
func Host(t *testing.T, options converger.PretendOptions) resource.System {
	t.Helper()
	host, err := converger.NewPretendHost(options)
	if err == nil {
		err = host.MkdirAll("/state", 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return host
}

// Run compiles, and converges unless tasks are asked for. It returns what was logged, a line for each message.
// The error also says why each failed resource failed.
func Run(t *testing.T, options compiler.Options) (c *compiler.Compilation, log string, err error) {
	var lines []string
	var failures []error
	sink := func(e event.Event) {
		if m, ok := e.(*event.Message); ok {
			lines = append(lines, strings.TrimPrefix(string(m.Level)+": ", "info: ")+m.Text)
		} else if r, ok := e.(*event.Result); ok && r.Outcome == event.Failed {
			failures = append(failures, errors.New(r.Error))
		}
	}
	secrets := redact.New(nil)
	engine := converger.New(t.Context(), converger.Options{
		System: options.System, StateDir: options.StateDir, Ledger: noLedger{}, Secrets: secrets, Sink: sink,
	})
	program, err := compiler.Load(options)
	if err == nil {
		c, err = program.Compile(t.Context(), engine, secrets, sink)
	}
	if err == nil && options.Tasks == nil {
		err = engine.Converge(c.Collection)
	}
	return c, strings.Join(lines, "\n"), errors.Join(append(failures, err)...)
}

// Case is a recipe, and what its run must give.
type Case struct {
	Name, Recipe string
	// Repo holds the other files of the repo, and Host those of the pretend host.
	Repo, Host Files
	// Log is all that the run logs. If it must fail, Error is a part of the message, and At is
	// its "file:line" where that is not the recipe's first line.
	Log, Error, At string
}

// Check runs each case as a subtest. Each function of prepare may change the options first.
func Check(t *testing.T, cases []Case, prepare ...func(*compiler.Options)) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			repo := Files{Recipe: c.Recipe}
			maps.Copy(repo, c.Repo)
			options := Options(t, repo)
			for _, change := range prepare {
				change(&options)
			}
			for name, text := range c.Host {
				if err := errors.Join(options.System.MkdirAll(path.Dir(name), 0o755), options.System.ReplaceFile(name, []byte(text), 0o644)); err != nil {
					t.Fatal(err)
				}
			}
			_, log, err := Run(t, options)
			if log != c.Log {
				t.Errorf("the log is\n%s\nwant\n%s", log, c.Log)
			}
			at := regexp.MustCompile(regexp.QuoteMeta(cmp.Or(c.At, Recipe+":1")) + `\b`)
			if c.Error == "" && err != nil {
				t.Errorf("the run failed: %v", err)
			} else if c.Error != "" && (err == nil || !strings.Contains(err.Error(), c.Error) || !at.MatchString(err.Error())) {
				t.Errorf("the error is %v\nwant %q at %s", err, c.Error, at)
			}
		})
	}
}

// noLedger keeps nothing.
type noLedger struct{}

func (noLedger) Owe(event.Owed) error           { return nil }
func (noLedger) Settle(event.Owed)              {}
func (noLedger) Observe(*converger.Observation) {}
func (noLedger) Flush() error                   { return nil }
func (noLedger) HeldSecret(string) bool         { return false }
