package agent

import (
	"context"
	"crypto/rand"
	"errors"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Inspector looks at a repo as a run would see it. It takes no lock, and applies and records nothing.
type Inspector struct {
	// Secrets must mask whatever is shown of a compilation.
	Secrets *redact.Redactor

	ctx     context.Context
	options compiler.Options
	sink    event.Sink
}

// Inspect returns an Inspector that sends recipes' messages to sink.
func Inspect(ctx context.Context, settings Settings, sink event.Sink) *Inspector {
	settings.DryRun = true
	secrets := redact.New([]byte(rand.Text()))
	rememberSecrets(secrets, settings.StateDir, sink)
	return &Inspector{Secrets: secrets, ctx: ctx, options: settings.compilerOptions(), sink: sink}
}

// Compile runs attribute files and recipes, with their shell calls and lookups.
func (i *Inspector) Compile() (*compiler.Compilation, *compiler.Outline, error) {
	program, err := compiler.Load(i.options)
	if err != nil {
		return nil, nil, i.Redacted(err)
	}
	c, outline, err := program.Outline(i.ctx, i.host(), i.Secrets, i.sink)
	return c, outline, i.Redacted(err)
}

// Attributes runs attribute files, and recipes if asked. It needs no run list.
func (i *Inspector) Attributes(withRecipes bool) (*compiler.Compilation, error) {
	options := i.options
	options.RunListOptional = true
	program, err := compiler.Load(options)
	if err != nil {
		return nil, i.Redacted(err)
	}
	compile := program.WithAttributes
	if withRecipes {
		compile = program.Compile
	}
	c, err := compile(i.ctx, i.host(), i.Secrets, i.sink)
	return c, i.Redacted(err)
}

// Inert runs nothing, and reads neither roles nor the node's file.
func (i *Inspector) Inert() *compiler.Compilation {
	return compiler.Open(i.options).Inert(i.ctx, i.Secrets)
}

// Redacted returns an error, which may be nil, as it may be shown.
func (i *Inspector) Redacted(err error) error {
	if err == nil || errors.Is(err, compiler.ErrNoRunList) {
		return err
	}
	return errors.New(describe(err, i.Secrets))
}

func (i *Inspector) host() compiler.Host {
	return commandsOnly{sideEngine(i.ctx, i.options.System, i.Secrets, i.sink)}
}

// sideEngine runs commands and looks at paths outside a converge, so it records nothing.
func sideEngine(ctx context.Context, sys resource.System, secrets *redact.Redactor, sink event.Sink) *converger.Engine {
	return converger.New(ctx, converger.Options{System: sys, DryRun: true, Ledger: &recorder{}, Secrets: secrets, Sink: sink})
}

// commandsOnly runs recipes' commands, but leaves compile_time resources alone.
type commandsOnly struct{ *converger.Engine }

func (commandsOnly) Early(*resource.Collection, *resource.Declaration) error { return nil }
