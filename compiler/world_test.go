package compiler

import (
	"encoding/json"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/sys/unix"

	"agentd/compiler/internal/lookup"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// fixture is the repo of testdata/everything.txtar, and a pretend host to run it on.
type fixture struct {
	*testing.T
	host    *furnishedHost
	engine  *converger.Engine
	secrets *redact.Redactor
	options Options
	// folder is on both machines. source is the text of the whole repo.
	folder, source string
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, secrets: redact.New(nil), folder: t.TempDir()}
	f.furnishHost()
	f.options = Options{
		System: f.host, Repo: t.TempDir(), Types: converger.Types(), Override: []string{"all"}, NodeName: "web7", StateDir: f.folder + "/state",
		Secret: func(string) ([]byte, error) { return []byte("correct horse"), nil },
	}
	archive, err := os.ReadFile("testdata/everything.txtar")
	f.must(err)
	f.source = strings.ReplaceAll(string(archive), "$HOST", f.folder)
	f.must(txtar.Write(txtar.Parse([]byte(f.source)), f.options.Repo))

	t.Setenv("WHERE", "real")
	for _, name := range []string{"real", "text"} {
		f.must(os.WriteFile(filepath.Join(f.folder, name), []byte("real"), 0o644))
	}
	f.must(f.host.MkdirAll(f.options.StateDir, 0o700))
	f.engine = converger.New(t.Context(), converger.Options{
		System: f.host, StateDir: f.options.StateDir, Ledger: noLedger{}, Secrets: f.secrets,
		Sink: func(e event.Event) { t.Logf("%+v", e) },
	})
	return f
}

func (f *fixture) furnishHost() {
	options := converger.PretendOptions{Env: map[string]string{"WHERE": "pretend"}, Files: map[string]string{
		f.folder + "/text": "pretend", f.folder + "/table.csv": "k,cell\n", f.folder + "/app.ini": "[s]\nk = entry\n",
		"/etc/os-release": "ID=rocky\nID_LIKE=rhel\nVERSION_ID=9.4\n", "/etc/lsb-release": "DISTRIB_ID=Rocky\n", "/etc/timezone": "Asia/Tokyo\n",
		"/etc/hosts": "10.7.0.1 web7.example.org web7\n", "/proc/cpuinfo": "processor : 0\n", "/proc/meminfo": "MemTotal: 7 kB\n",
		"/proc/self/mounts": "/dev/vda / xfs rw 0 0\n", "/proc/1/comm": "runit\n", "/.dockerenv": "",
	}}
	options.Kernel.Hostname, options.Kernel.Release = "web7", "5.14.7"
	options.Answer = func(c command.Command) (*command.Result, error) {
		if f.host.Ran = append(f.host.Ran, c); c.Line != "whoami" {
			return nil, nil
		}
		return &command.Result{Stdout: "nobody real"}, nil
	}
	options.Web = func(r *http.Request) *http.Response {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(r.URL.Path))}
	}
	host, err := converger.NewPretendHost(options)
	f.must(err)
	f.host = &furnishedHost{System: host}
}

// furnishedHost is a pretend host with a disk and a network device. Ran lists its commands so far.
type furnishedHost struct {
	resource.System
	Ran []command.Command
}

func (*furnishedHost) Statfs(string) (unix.Statfs_t, error) {
	return unix.Statfs_t{Bsize: 1024, Blocks: 700}, nil
}

func (*furnishedHost) Interfaces() ([]net.Interface, error) {
	return []net.Interface{{Name: "eth7", MTU: 1407, Flags: net.FlagUp}}, nil
}

func (*furnishedHost) Addresses(net.Interface) ([]net.Addr, error) {
	return []net.Addr{&net.IPNet{IP: net.IPv4(10, 7, 0, 1), Mask: net.CIDRMask(24, 32)}}, nil
}

type noLedger struct{}

func (noLedger) Owe(event.Owed) error           { return nil }
func (noLedger) Settle(event.Owed)              {}
func (noLedger) Observe(*converger.Observation) {}
func (noLedger) Flush() error                   { return nil }
func (noLedger) HeldSecret(string) bool         { return false }

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) compile() *Compilation {
	f.Helper()
	program, err := Load(f.options)
	f.must(err)
	c, err := program.Compile(f.Context(), f.engine, f.secrets, func(event.Event) {})
	f.must(err)
	return c
}

func (f *fixture) onHost(name string) string {
	f.Helper()
	data, err := f.host.ReadFile(filepath.Join(f.folder, name))
	f.must(err)
	return strings.ReplaceAll(string(data), f.folder, "$HOST")
}

func (f *fixture) expectThisMachineUntouched() {
	f.Helper()
	if names, _ := fs.Glob(os.DirFS(f.folder), "*"); !slices.Equal(names, []string{"real", "text"}) {
		f.Errorf("this machine now has %q", names)
	}
}

func TestTheFixtureUsesEverything(t *testing.T) {
	f := newFixture(t)
	c := f.compile()
	for form, names := range map[string][]string{
		"NAME(": value.Keys(c.functions), `("NAME",`: value.Keys(lookup.Builtins()), "node.NAME": c.FactNames(),
	} {
		for _, name := range names {
			if use := strings.Replace(form, "NAME", name, 1); !strings.Contains(f.source, use) {
				t.Errorf("testdata/everything.txtar lacks %s", use)
			}
		}
	}
}

func TestRecipesSeeAndChangeOnlyThePretendHost(t *testing.T) {
	f := newFixture(t)
	f.must(f.engine.Converge(f.compile().Collection))
	var seen map[string]json.RawMessage
	f.must(json.Unmarshal([]byte(f.onHost("seen")), &seen))
	for part, want := range map[string]string{
		"attributes": `[80,false,"rocky",true]`,
		"clock":      `[2025,1,-1]`,
		"data":       `[["ann"],"zsh",1,13,6]`,
		"facts": `[1,"Asia/Tokyo","700","web7.example.org","web7","runit","10.7.0.1","5.14.7","Rocky","7kB","1407","linux",` +
			`"rocky","rhel","9.4","docker"]`,
		"host": `["nobody real",false,"pretend",["$HOST/app.ini"]]`,
		"lookups": `["cell","k","pretend","pretend","$HOST/table.csv","$HOST/text","entry","nobody real",12,"nobody real",` +
			`"80 pretend\n","pretend","/page",80,"a,b","c","d","e","g","1,2","h","j","from the cookbook"]`,
		"text": `[[1],[2],"'a b'"]`,
	} {
		if got := string(seen[part]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", part, got, want)
		}
	}
	if config := f.onHost("app.json"); !strings.Contains(config, `"name": "$HOST/seen"`) {
		t.Errorf("the configured file is %s", config)
	}
	if password := f.onHost("state/passwords/db"); len(password) != len("twelve chars\n") {
		t.Errorf("the kept password is %q", password)
	}
	f.expectThisMachineUntouched()
}

func TestTasksRunOnThePretendHost(t *testing.T) {
	f := newFixture(t)
	f.options.Tasks = &TaskRequest{Calls: []string{"app:main"}}
	c := f.compile()
	var order []string
	for _, step := range c.TaskPlan.Steps {
		if order = append(order, step.Task); step.Body > 0 {
			f.must(f.engine.Early(c.Collection, c.Collection.Items[step.Body-1]))
		}
	}
	if !slices.Equal(order, []string{"app:prepare", "app:main", "app:finish"}) || c.TaskPlan.Handlers[0][0].Task != "app:mend" {
		t.Errorf("the plan is %+v", c.TaskPlan)
	}
	if got := f.onHost("shared"); got != "nobody real" {
		t.Errorf("the last task wrote %q", got)
	}
	f.expectThisMachineUntouched()
}

func TestAReplayAnswersFromTheLogAndRunsNothing(t *testing.T) {
	f := newFixture(t)
	c := f.compile()
	commands := len(f.host.Ran)
	f.must(f.host.ReplaceFile(f.folder+"/text", []byte("changed since"), 0o644))
	recall := func(key string) (any, bool) {
		if key == `data shell("whoami")` {
			return map[string]any{"stdout": "someone else"}, true
		} else if input := c.Inputs()[key]; input != nil {
			return input.Value, true
		}
		return nil, false
	}
	pin := Pin{Path: []string{"port"}, When: Maybe{Value: int64(80), Present: true}, Then: Maybe{Value: int64(81), Present: true}}
	again, err := c.Replay(t.Context(), &Replay{Recall: recall, Pins: []Pin{pin}})
	f.must(err)
	f.must(f.engine.Converge(again.Collection))
	seen := f.onHost("seen")
	for _, want := range []string{`"attributes":[81,`, `"clock":[2025,0,0]`, `"host":["someone else",false,"pretend",`, `"81 pretend\n"`} {
		if !strings.Contains(seen, want) {
			t.Errorf("the replay lacks %s in %s", want, seen)
		}
	}
	if len(f.host.Ran) != commands {
		t.Errorf("the replay ran %v", f.host.Ran[commands:])
	}
}

func TestAnInertCompilationRunsNothing(t *testing.T) {
	f := newFixture(t)
	c := Open(f.options).Inert(t.Context(), f.secrets)
	_, err := c.Query("all", "pipe", []any{"whoami"}, nil, nil)
	if err == nil || !strings.Contains(err.Error(), "runs nothing") || len(f.host.Ran) > 0 {
		t.Errorf("pipe gives %v, and ran %v", err, f.host.Ran)
	}
	if c.Stored([]string{"port"}).Present {
		t.Error("an attribute file has run")
	}
}

func TestAnOutlineNamesRecipesAndWhatTheyDeclare(t *testing.T) {
	f := newFixture(t)
	program, err := Load(f.options)
	f.must(err)
	c, outline, err := program.Outline(t.Context(), f.engine, f.secrets, func(event.Event) {})
	f.must(err)
	if len(outline.Recipes) != 2 {
		t.Fatalf("the outline has %d recipes", len(outline.Recipes))
	}
	for i, want := range []Recipe{{Name: "all::default", Includes: []string{"all::more"}}, {Name: "all::more"}} {
		got := outline.Recipes[i]
		if got.Name != want.Name || !slices.Equal(got.Includes, want.Includes) || !slices.Equal(got.Declared, []*resource.Declaration{c.Collection.Items[i]}) {
			t.Errorf("recipe %d is %+v", i, got)
		}
	}
}
