package converger

import (
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// collect declares built-in resources. Each is a type, a name and properties.
func collect(t *testing.T, resources ...declared) *resource.Collection {
	t.Helper()
	collection, types := &resource.Collection{}, append(Types(), probeType)
	for _, r := range resources {
		kind := types[slices.IndexFunc(types, func(k *resource.Type) bool { return k.Name == r.kind })]
		d, err := kind.Declare(r.name, r.properties, diag.Pos{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		collection.Add(d)
	}
	return collection
}

type declared struct {
	kind, name string
	properties map[string]any
}

func engineOn(t *testing.T, sys resource.System) *Engine {
	return New(t.Context(), Options{System: sys, Run: 1, Ledger: &memoryLedger{}, Secrets: redact.New(nil), Sink: func(event.Event) {}})
}

func TestAReplayFollowsTheRunAndChangesNothing(t *testing.T) {
	machine, blocks := pretend.New(), []string{}
	block := func(name string, err error, properties map[string]any) declared {
		properties["block"] = work(func() error { blocks = append(blocks, name); return err })
		return declared{"block", name, properties}
	}
	broken := errors.New("broken")
	shadow := engineOn(t, machine).Shadow(t.Context(), map[string][]string{
		"block[handler]": {"run"}, "block[fails]": {"run"}, "block[guarded]": {"run"}, "execute[reboot]": {"run"}, "file[/srv/a]": {"create"},
	})
	shadow.Converge(collect(t,
		block("handler", nil, map[string]any{"action": resource.Nothing}),
		block("fails", broken, map[string]any{}),
		block("skipped in the run", nil, map[string]any{}),
		block("guarded", nil, map[string]any{"only_if": "false"}),
		declared{"execute", "reboot", nil},
		declared{"file", "srv/a", map[string]any{"mode": "0600"}},
	))
	if want := []string{"fails", "guarded", "handler"}; !slices.Equal(blocks, want) {
		t.Errorf("the blocks %q ran, want %q", blocks, want)
	}
	if len(shadow.Errors) != 1 || !errors.Is(shadow.Errors[Action{"block[fails]", "run"}], broken) {
		t.Errorf("the errors are %v", shadow.Errors)
	}
	if wants := shadow.Wants[Action{"file[/srv/a]", "create"}]; !slices.Contains(wants, resource.Want{Property: "mode", Value: "0600"}) {
		t.Errorf("the file wants %v", wants)
	}
	if _, err := machine.Lstat("/srv/a"); err == nil || len(machine.Ran) > 0 {
		t.Errorf("the replay made the file (%v) or ran %v", err, machine.Ran)
	}
}

func TestReplaysUseTheAccountsThatTheRunLookedUp(t *testing.T) {
	machine := pretend.New()
	machine.Install("getent", func(*pretend.Machine, system.Process) command.Result {
		return command.Result{Stdout: "ldap:x:4000:4000::/home/ldap:/bin/sh\n"}
	})
	engine, file := engineOn(t, machine), declared{"file", "/srv/a", map[string]any{"owner": "4000", "group": "0"}}
	if err := engine.Converge(collect(t, file)); err != nil {
		t.Fatal(err)
	}
	asked := len(machine.Ran)
	if err := machine.Remove("/etc/group"); err != nil {
		t.Fatal(err)
	}
	shadow := engine.Shadow(t.Context(), map[string][]string{"file[/srv/a]": {"create"}})
	shadow.Converge(collect(t, file))
	wants := shadow.Wants[Action{"file[/srv/a]", "create"}]
	if !slices.Contains(wants, resource.Want{Property: "owner", Value: "ldap"}) || !slices.Contains(wants, resource.Want{Property: "group", Value: "root"}) {
		t.Errorf("the file wants %v", wants)
	}
	if len(machine.Ran) != asked {
		t.Errorf("the replay ran %v", machine.Ran[asked:])
	}
}

func TestARecordedSystemRefusesEveryEffect(t *testing.T) {
	sys := system.Recorded(pretend.New())
	second := func(_ any, err error) error { return err }
	for i, err := range []error{
		second(sys.Run(t.Context(), system.Process{})), second(sys.HTTP(resource.HTTPOptions{}).Do(nil)),
		second(sys.OpenFile("/etc/passwd", os.O_WRONLY, 0)), second(sys.OpenDirect("/etc", os.O_RDONLY)), second(sys.MkdirTemp("")),
		sys.MkdirAll("/a", 0o700), sys.ReplaceFile("/a", nil, 0o600), sys.Remove("/etc/passwd"), sys.RemoveAll("/etc"), sys.SetHostname("a"),
	} {
		if !errors.Is(err, system.ErrRecorded) {
			t.Errorf("call %d gave %v", i, err)
		}
	}
}

func TestRetriesWaitOnTheSystemsClock(t *testing.T) {
	machine := pretend.New()
	start := machine.Now()
	err := engineOn(t, machine).Converge(collect(t, declared{"probe", "p", map[string]any{
		"due": true, "work": work(func() error { return errors.New("not yet") }), "retries": int64(2), "retry_delay": int64(3600),
	}}))
	if waited := machine.Now().Sub(start).Round(time.Minute); err == nil || waited != 2*time.Hour {
		t.Errorf("it waited %s and gave %v", waited, err)
	}
}
