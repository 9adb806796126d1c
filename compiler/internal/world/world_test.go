package world

import (
	"errors"
	"slices"
	"testing"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// idleHost runs nothing.
type idleHost struct{ Host }

func (idleHost) NoteHostRead() {}
func (idleHost) Shell(command.Command) (command.Result, error) {
	return command.Result{}, errors.ErrUnsupported
}

func newLive() World { return Live(nil, idleHost{}, redact.New(nil)) }

func replayOf(w World) World {
	return Recorded(Recording{Recall: func(key string) (any, bool) {
		if input := w.Log().Inputs[key]; input != nil {
			return input.Value, true
		}
		return nil, false
	}}, nil, redact.New(nil))
}

func gives(v any) func() (any, error) { return func() (any, error) { return v, nil } }

func TestAReplayGivesEachRepeatItsOwnResult(t *testing.T) {
	live, call, results := newLive(), CallText("shell", "date"), []string{"a", "b", "a", "c"}
	for _, result := range results {
		_, _ = live.Look(call, diag.Pos{}, func(Machine) (any, error) { return result, nil })
	}
	// History stores these keys, so they must stay as they are.
	if keys := value.Keys(live.Log().Inputs); !slices.Equal(keys, []string{`data shell("date")`, `data shell("date") #2`, `data shell("date") #4`}) {
		t.Errorf("the log has %q", keys)
	}
	replay := replayOf(live)
	for i, want := range results {
		if got, err := replay.Look(call, diag.Pos{}, nil); got != want || err != nil {
			t.Errorf("call %d gives %v (%v), want %s", i+1, got, err, want)
		}
	}
	if _, err := replay.Look("another()", diag.Pos{}, nil); !errors.Is(err, ErrNotRecorded) {
		t.Errorf("a call that was never made gives %v", err)
	}
}

func TestAFileIsTheSameAllThroughARunAndItsReplay(t *testing.T) {
	live := newLive()
	for _, c := range []struct {
		world            World
		name, disk, want string
	}{{live, "a", "old", "old"}, {live, "a", "new", "old"}, {replayOf(live), "a", "new", "old"}, {replayOf(live), "b", "new", "new"}} {
		if got, err := c.world.File(event.CauseRecipe, c.name, gives(c.disk)); got != c.want || err != nil {
			t.Errorf("%T reads %s as %v (%v), want %s", c.world, c.name, got, err, c.want)
		}
	}
}

func TestAFailedLookAtTheHostFailsInTheReplayToo(t *testing.T) {
	live := newLive()
	_, err := live.Attempt("lookup", diag.Pos{}, func() ([]any, error) {
		_, err := live.Look("pipe", diag.Pos{}, func(m Machine) (any, error) { return m.Output(command.Command{}) })
		return nil, err
	})
	if !errors.As(err, new(*resource.HostError)) || !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the run gives %v", err)
	}
	if _, err := replayOf(live).Attempt("lookup", diag.Pos{}, nil); !errors.Is(err, ErrFailedThen) {
		t.Errorf("the replay gives %v", err)
	}
}

func TestWasRead(t *testing.T) {
	live := newLive()
	live.NoteRead([]string{"web", "tls"})
	for _, c := range []struct {
		path []string
		want bool
	}{
		{[]string{"web"}, true}, {[]string{"web", "tls"}, true}, {[]string{"web", "tls", "port"}, true},
		{[]string{"web", "port"}, false}, {[]string{"we"}, false}, {[]string{"web.tls"}, false},
	} {
		if got := live.Log().WasRead()(c.path); got != c.want {
			t.Errorf("%q: got %v", c.path, got)
		}
	}
}
