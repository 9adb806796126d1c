package explain

import (
	"context"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
)

// Comparison is two compilations of one node that are both in memory, and the resources in which they differ.
type Comparison struct {
	Then, Now *compiler.Compilation
	// Secrets knows those of both.
	Secrets *redact.Redactor
	Edits   []Edit
	// Replay compiles Now again, and finds what its resources then ask for. It sets the replay's Early.
	Replay func(context.Context, *compiler.Replay) (*Replayed, error)
}

// Edit is a resource of Now that asks for something else than it did, or is new.
type Edit struct {
	Key, DeclaredAt string
	// Then and Now are digests of what it asks for. Then is "" if it is new.
	Then, Now string
}

// Replayed is the outcome of a Comparison's replay.
type Replayed struct {
	Compilation *compiler.Compilation
	// Digest gives "" for a resource that was not declared.
	Digest func(key string) string
	// Broken holds the keys that could not be evaluated.
	Broken map[string]bool
}

// Causes returns those of each edit, by the same search that explains a run. An edit that no input explains has none.
func (c *Comparison) Causes(ctx context.Context) ([][]event.Cause, error) {
	then, err := (&Tracker{secrets: c.Secrets, Compilation: c.Then}).takeSnapshot()
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, replayTimeLimit)
	defer cancel()
	q := (&Tracker{secrets: c.Secrets, Compilation: c.Now}).newSearch(limited, ctx, then)
	q.evaluate = func(replay *compiler.Replay, t *trial) (*compiler.Compilation, error) {
		replayed, err := c.Replay(limited, replay)
		if err != nil {
			return nil, err
		}
		t.broken = replayed.Broken
		for id, asked := range q.asked {
			if wants := replayed.Digest(id.Key); wants != "" && asked.appeared {
				t.wants[id] = asked.now
			} else if wants != "" && !t.broken[id.Key] {
				t.wants[id] = wants
			}
		}
		return replayed.Compilation, nil
	}
	questions := make([]*question, len(c.Edits))
	for i, edit := range c.Edits {
		declared := &converger.Observation{Result: &event.Result{DeclaredAt: edit.DeclaredAt}}
		r := &report{Observation: declared, action: action{key: edit.Key}, appeared: edit.Then == ""}
		questions[i] = &question{report: r, now: edit.Now, before: edit.Then}
		q.asked[r.id()] = questions[i]
	}
	q.dropDerived()
	causes := make([][]event.Cause, len(questions))
	for i, r := range questions {
		// If the earlier inputs would declare it too, the reason is the run list.
		if wants, known := q.allBack().outcome(r.id()); !r.appeared || !known || wants == "" {
			causes[i] = q.explain(r)
		}
	}
	return causes, nil
}
