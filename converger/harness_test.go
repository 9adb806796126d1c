package converger

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// probe is a resource whose test says whether it has work to do, and does that work.
type probe struct {
	Due  bool       `prop:"due"`
	Work value.Func `prop:"work"`
}

var probeType = resource.Define[probe](resource.Type{Name: "probe", Actions: []resource.Action{{Name: "run"}}})

func (p *probe) Plan(*resource.Context, string) ([]resource.Step, error) {
	if !p.Due {
		return nil, nil
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: "run", To: "probe"}},
		Apply:   func() error { _, err := p.Work.Call(); return err },
	}}, nil
}

type work func() error

func (w work) Call(...any) (any, error) { return nil, w() }

// spec describes one probe. A probe is known by its index.
type spec struct {
	Waits, Due, Fails, Ignores bool
	Retries                    int
	Edges                      []edge
}

type edge struct {
	Target int
	Timing resource.Timing
}

func probeID(i int) string { return fmt.Sprintf("probe[%d]", i) }

func declare(t *rapid.T, specs []spec, apply func(i int) error) *resource.Collection {
	collection := &resource.Collection{}
	for i, s := range specs {
		notifies := []any{}
		for _, e := range s.Edges {
			notifies = append(notifies, "run "+probeID(e.Target)+" "+string(e.Timing))
		}
		properties := map[string]any{
			"due": s.Due, "work": work(func() error { return apply(i) }), "notifies": notifies,
			"ignore_failure": s.Ignores, "retries": int64(s.Retries), "retry_delay": int64(0),
		}
		if s.Waits {
			properties["action"] = resource.Nothing
		}
		d, err := probeType.Declare(fmt.Sprint(i), properties, diag.Pos{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		collection.Add(d)
	}
	return collection
}

// memoryLedger keeps what is owed from one run to the next.
type memoryLedger struct {
	owed []event.Owed
	runs uint64
}

func (l *memoryLedger) index(targetKey string) int {
	return slices.IndexFunc(l.owed, func(o event.Owed) bool { return o.TargetKey == targetKey })
}

func (l *memoryLedger) Owe(o event.Owed) error {
	o.Senders = slices.Clone(o.Senders)
	if i := l.index(o.TargetKey); i >= 0 {
		l.owed[i] = o
	} else {
		l.owed = append(l.owed, o)
	}
	return nil
}

func (l *memoryLedger) Settle(o event.Owed) {
	l.owed = slices.DeleteFunc(l.owed, func(stored event.Owed) bool { return stored.TargetKey == o.TargetKey })
}

func (*memoryLedger) Observe(*Observation)   {}
func (*memoryLedger) Flush() error           { return nil }
func (*memoryLedger) HeldSecret(string) bool { return false }

// errKilled, as a panic, ends a run with no chance to tidy up.
var errKilled = errors.New("killed")

func (l *memoryLedger) run(collection *resource.Collection) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); !errors.Is(err, errKilled) {
				panic(cause)
			}
		}
	}()
	l.runs++
	engine := New(context.Background(), Options{
		Run: l.runs, Owed: slices.Clone(l.owed), Ledger: l, Secrets: redact.New(nil), Sink: func(event.Event) {},
	})
	err = engine.Converge(collection)
	_, closeErr := engine.Close()
	return errors.Join(err, closeErr)
}

// check runs a property from a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	// A case takes microseconds, so each of rapid's checks can afford several.
	checkTimes(t, 20, property)
}

func checkTimes(t *testing.T, times int, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		for range times {
			property(t)
		}
	})
}
