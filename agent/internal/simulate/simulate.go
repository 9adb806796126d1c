// Package simulate compiles one node with the real compiler, and converges it with the real engine on a
// new pretend host. Nothing is stored, and only the repo is read from this machine.
package simulate

import (
	"cmp"
	"context"
	"errors"
	"maps"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// stateDir is on the pretend host.
const stateDir = "/var/lib/agentd"

// Options say what to simulate.
type Options struct {
	// Compiler says what to compile. Its System, Facts, StateDir and DryRun are replaced.
	Compiler compiler.Options

	// Platform names the stock facts. The default is DefaultPlatform.
	Platform string
	// SavedFacts are a real host's, and outrank Platform. A top-level fact that they lack comes from
	// the stock platform that is most like them.
	SavedFacts map[string]any
	// FactChanges are merged into the facts at every depth.
	FactChanges map[string]any

	// Files holds the text of the host's files by their paths.
	Files map[string]string
	// Answer, if set, is asked first about each command, whose Purpose says where it comes from. If it returns
	// neither a result nor an error, a command.Question fails, and any other command is left to the host.
	Answer func(command.Command) (*command.Result, error)

	// Ledger, if set, is told of each action as it ends.
	Ledger converger.Ledger
	// Secrets, if set, is the run's redactor.
	Secrets *redact.Redactor
}

// Action is one action of one resource, whatever its outcome. A custom resource comes after those inside it.
type Action struct {
	*converger.Observation
	// Properties are the given ones, with lazy values evaluated, or nil if a guard or an error came first.
	// They are not redacted.
	Properties []resource.Given
}

// Run is one node on one pretend host. It is for one goroutine, and any number can run side by side.
type Run struct {
	Host    resource.System
	Facts   map[string]any
	Secrets *redact.Redactor
	Engine  *converger.Engine
	// Compilation is nil if the node's file, roles or environment did not load.
	Compilation *compiler.Compilation
	Actions     []Action
	// Messages are redacted.
	Messages []*event.Message

	options Options
}

// Node compiles a node and converges it. The Run is never nil, and holds all that happened before an error.
// The error is not redacted. For a resource that failed it is a *converger.Failure, and the reason is in that Action's Result.
func Node(ctx context.Context, options Options) (*Run, error) {
	r, err := Compile(ctx, options)
	if err != nil {
		return r, err
	}
	return r, r.Converge()
}

// Compile is the first half of Node. Only compile_time resources act.
func Compile(ctx context.Context, options Options) (r *Run, err error) {
	r = &Run{options: options, Secrets: cmp.Or(options.Secrets, redact.New(nil))}
	if r.Facts, err = options.facts(); err != nil {
		return r, err
	}
	if r.Host, err = options.newHost(r.Facts); err != nil {
		return r, err
	}
	toCompile := options.Compiler
	toCompile.System, toCompile.Facts, toCompile.StateDir, toCompile.DryRun = r.Host, r.Facts, stateDir, false
	program, err := compiler.Load(toCompile)
	r.Engine = converger.New(ctx, converger.Options{
		System: r.Host, StateDir: stateDir, Ledger: ledger{cmp.Or[converger.Ledger](options.Ledger, noLedger{}), r},
		Secrets: r.Secrets, Sink: r.note, ReloadFacts: program.ReloadFacts, Stop: toCompile.Stop,
	})
	if err == nil {
		r.Compilation, err = program.Compile(ctx, r.Engine, r.Secrets, r.note)
	}
	return r, err
}

// Converge is the second half of Node. The collection stays whole, and the engine open.
func (r *Run) Converge() error { return r.Engine.Converge(r.Compilation.Collection) }

func (o *Options) newHost(facts map[string]any) (resource.System, error) {
	files := map[string]string{"/etc/os-release": osRelease(facts)}
	maps.Copy(files, o.Files)
	options := converger.PretendOptions{Family: textAt(facts, "platform_family"), Files: files, Answer: o.Answer}
	if options.Family == "" {
		return nil, errors.New(`the fact platform_family must be a string, such as "debian" or "rhel"`)
	}
	options.Kernel.Hostname = cmp.Or(textAt(facts, "facts", "machinename"), textAt(facts, "hostname"))
	options.Kernel.Release, options.Kernel.Machine = textAt(facts, "kernel", "release"), textAt(facts, "kernel", "machine")
	host, err := converger.NewPretendHost(options)
	if err != nil {
		return nil, err
	}
	return host, host.MkdirAll(stateDir, 0o700)
}

func (r *Run) note(e event.Event) {
	if message, ok := e.(*event.Message); ok {
		r.Messages = append(r.Messages, message)
	}
}

// ledger keeps each action in the Run, and then tells the caller's Ledger.
type ledger struct {
	converger.Ledger
	run *Run
}

func (l ledger) Observe(o *converger.Observation) {
	l.run.Actions = append(l.run.Actions, Action{o, o.Properties})
	l.Ledger.Observe(o)
}

type noLedger struct{}

func (noLedger) Owe(event.Owed) error           { return nil }
func (noLedger) Settle(event.Owed)              {}
func (noLedger) Observe(*converger.Observation) {}
func (noLedger) Flush() error                   { return nil }
func (noLedger) HeldSecret(string) bool         { return false }
