package explain

import (
	"context"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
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
	// Spell gives what a digest sums up, with the text of a file in full.
	Spell func(key string) []resource.Want
	// Broken holds the keys that could not be evaluated.
	Broken map[string]bool
}

// Causes returns those of each edit, by the same search that explains a run. An edit that no input explains has none.
func (c *Comparison) Causes(ctx context.Context) ([][]event.Cause, error) {
	then, err := (&Tracker{secrets: c.Secrets, Compilation: c.Then}).takeSnapshot()
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, timeLimit(len(c.Now.Collection.Items)))
	defer cancel()
	q := (&Tracker{secrets: c.Secrets, Compilation: c.Now}).newSearch(limited, ctx, then)
	q.evaluate = func(replay *compiler.Replay, t *trial) (*compiler.Compilation, error) {
		replayed, err := c.Replay(limited, replay)
		if err != nil {
			return nil, err
		}
		t.broken = replayed.Broken
		for _, r := range q.questions {
			if r.answered {
				continue
			} else if wants := replayed.Digest(r.action.key); wants != "" && r.appeared {
				t.wants[r.number] = r.now
			} else if wants != "" && !t.broken[r.action.key] {
				t.wants[r.number] = wants
				q.keepText(r, wants, func() []resource.Want { return replayed.Spell(r.action.key) })
			}
		}
		return replayed.Compilation, nil
	}
	for _, edit := range c.Edits {
		declared := &converger.Observation{Result: &event.Result{DeclaredAt: edit.DeclaredAt}}
		r := q.add(&report{Observation: declared, action: action{key: edit.Key}, appeared: edit.Then == ""})
		r.now, r.before = edit.Now, edit.Then
	}
	causes := make([][]event.Cause, len(c.Edits))
	q.answerAll(func(r *question) {
		if r.appeared {
			// If the earlier inputs would declare it too, the reason is the run list.
			if wants, known := q.allBack().outcome(r); known && wants != "" {
				return
			}
		}
		causes[r.number] = q.explain(r)
	})
	return causes, nil
}
