package compiler

import (
	"context"
	"slices"

	"agentd/compiler/internal/node"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Input is something that a run read from outside its attributes: a script, a template, a fact,
// or the result of a call.
type Input world.Input

// RepeatKey is the key of the nth result of a call, from 2. Inputs has it only if that differs from the first.
func RepeatKey(first string, n int) string { return world.RepeatKey(first, n) }

// Maybe is a value that may be absent, which is not the same as null.
type Maybe node.Maybe

// Equal takes all functions to be equal, since each compile makes its own.
func (m Maybe) Equal(other Maybe) bool { return node.Maybe(m).Equal(node.Maybe(other)) }

// Pin makes an attribute or fact read as Then whenever it would read as When.
type Pin struct {
	Path       []string
	When, Then Maybe
	// Order, if set, is all that is pinned: the map at Path has those of these keys that it holds in this order.
	Order []string
	// Always makes the pin hold whatever the attribute would read as.
	Always bool
}

// Inputs returns what the run has read so far, by a key that is the same in every run.
func (c *Compilation) Inputs() map[string]*Input {
	// A replay asks for every key, and the log only grows, so the copy is kept while it is as long.
	if logged := c.world.Log().Inputs; c.inputs == nil || len(c.inputs) != len(logged) {
		c.inputs = make(map[string]*Input, len(logged))
		for key, input := range logged {
			c.inputs[key] = (*Input)(input)
		}
	}
	return c.inputs
}

// Attributes returns the merged attributes, without facts.
func (c *Compilation) Attributes() map[string]any {
	attributes := c.tree.Attributes()
	for _, name := range c.FactNames() {
		delete(attributes, name)
	}
	return attributes
}

// SetAt says where an attribute got the value that it has.
func (c *Compilation) SetAt(path []string) diag.Pos {
	for _, setting := range slices.Backward(c.tree.Explain(path)) {
		if setting.Won {
			return setting.At
		}
	}
	return diag.Pos{}
}

// PlacedAt says where an attribute was first set, which gave it its place among the keys of its map.
func (c *Compilation) PlacedAt(path []string) diag.Pos {
	if settings := c.tree.Explain(path); len(settings) > 0 {
		return settings[0].At
	}
	return diag.Pos{}
}

// Stored returns the merged value at path, with derived attributes left as functions.
func (c *Compilation) Stored(path []string) Maybe {
	v, found, err := c.attributes.Stored(path)
	return Maybe{Value: v, Present: found && err == nil}
}

// WasRead returns a test of whether the run has read a path, something in it, or a map around it.
func (c *Compilation) WasRead() func(path []string) bool { return c.world.Log().WasRead() }

// Replay is a set of inputs to compile with in place of the real ones.
type Replay struct {
	// Recall returns the value for a key of Inputs. A file that it lacks is read; a call that it lacks fails.
	Recall func(key string) (any, bool)
	Pins   []Pin
	// Early is given each compile_time resource.
	Early func(*resource.Collection, *resource.Declaration) error
	// KeepGoing runs the rest of the run list after a recipe has failed. The error is still returned.
	KeepGoing bool
}

// Replay compiles again. Neither that nor the closures it makes run a command, look at the host or log.
func (c *Compilation) Replay(ctx context.Context, replay *Replay) (*Compilation, error) {
	again := c.recorded(ctx, replay, c.world.Log(), c.secrets)
	again.keepGoing = replay.KeepGoing
	return again, again.compile()
}

func (p *Program) recorded(ctx context.Context, replay *Replay, of *world.Log, secrets *redact.Redactor) *Compilation {
	w := world.Recorded(world.Recording{Recall: replay.Recall, Of: of, Early: replay.Early}, p.options.System.Now, secrets)
	pins := convertAll(replay.Pins, func(pin Pin) node.Pin {
		return node.Pin{Path: pin.Path, When: node.Maybe(pin.When), Then: node.Maybe(pin.Then), Order: pin.Order, Always: pin.Always}
	})
	return p.assemble(ctx, w, pins, secrets, func(event.Event) {})
}
