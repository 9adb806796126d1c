package limit

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestSizes(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	times := func(n int) (list []any) {
		for range n {
			list = append(list, megabyte)
		}
		return list
	}
	for name, c := range map[string]struct{ within, past error }{
		"64 MiB of text":            {Text(64 << 20), Text(64<<20 + 1)},
		"2,000,000 items":           {Items(2_000_000), Items(2_000_001)},
		"a part that is held again": {Shown.Check(times(2)), Shown.Check(times(65))},
		"marks in YAML":             {ParsedYAML(strings.Repeat(",", 2_000_000)), ParsedYAML(strings.Repeat("- ", 2_000_001))},
	} {
		if c.within != nil || c.past == nil {
			t.Errorf("%s: within the limit gives %v, and past it %v", name, c.within, c.past)
		}
	}
}

func TestShapeOfJSON(t *testing.T) {
	for text, want := range map[string]JSONShape{
		`[ ]`:                    {},
		`"[1,\",2]"`:             {},
		`[1, 2, 3]`:              {Items: 3, Longest: 3, Lines: 4, Levels: 3},
		`{"a": [1, 2], "b": {}}`: {Items: 4, Longest: 2, Maps: 1, Lines: 6, Levels: 7},
	} {
		if got := ShapeOfJSON(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

// The clock of synctest moves only in a sleep, and at once.
func TestAfterASignalCodeHasOneSecondBesideItsCommands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		signal := make(chan struct{})
		w := NewWatch(ctx, signal)
		for _, step := range []struct {
			name string
			do   func()
			want error
		}{
			{"before the signal", func() { time.Sleep(time.Hour) }, nil},
			{"at the signal", func() { close(signal) }, nil},
			{"after a command", func() { w.Excuse(func() { time.Sleep(time.Hour) }) }, nil},
			{"within the second", func() { time.Sleep(900 * time.Millisecond) }, nil},
			{"past the second", func() { time.Sleep(200 * time.Millisecond) }, ErrSignal},
			{"as a hook begins", w.Begin, nil},
			{"later in the hook", func() { time.Sleep(time.Hour) }, nil},
			{"at the run's timeout", cancel, context.Canceled},
		} {
			if step.do(); !errors.Is(w.Err(), step.want) {
				t.Errorf("%s: got %v, want %v", step.name, w.Err(), step.want)
			}
		}
	})
}
