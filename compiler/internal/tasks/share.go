package tasks

import (
	"errors"
	"fmt"
	"maps"

	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// AllowSharing begins a run of tasks. In a run of recipes, share fails.
func (b *Book) AllowSharing() { b.shared = map[string]string{} }

// Learn takes in what tasks have shared, on any host.
func (b *Book) Learn(shared map[string]string) { maps.Copy(b.shared, shared) }

// TakeShared returns what tasks have shared here since the last call.
func (b *Book) TakeShared() (fresh map[string]string) {
	fresh, b.fresh = b.fresh, nil
	return fresh
}

func (b *Book) share(call *script.Call) (any, error) {
	if b.shared == nil || b.scope.InTaskFile {
		return nil, errors.New("share works only in a task's body; move this there")
	}
	args, err := call.Strings(2, "name, text")
	if err != nil {
		return nil, err
	}
	name, text := args[0], args[1]
	if b.secrets.Contains(name) || b.secrets.Contains(text) {
		return nil, errors.New("share would send a secret to every host; let each host read it with secret()")
	}
	if b.fresh == nil {
		b.fresh = map[string]string{}
	}
	b.shared[name], b.fresh[name] = text, text
	return nil, nil
}

func (b *Book) readShared(call *script.Call) (any, error) {
	args, err := call.Strings(1, "name")
	if err != nil {
		return nil, err
	}
	name := args[0]
	return b.world.Data(world.CallText(call.Name, name), call.At, func() (any, error) {
		text, found := b.shared[name]
		if !found {
			return nil, fmt.Errorf("no task has shared %q yet, so the one that does must run first%s", name, diag.Suggest(name, value.Keys(b.shared)))
		}
		return text, nil
	})
}
