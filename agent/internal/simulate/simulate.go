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

// Run is one node on one pretend host. It is for one goroutine, and any number can run side by side.
type Run struct {
	Host  resource.System
	Facts map[string]any
	// Engine is nil if the options describe no host that can be made.
	Engine *converger.Engine
	// Compilation is nil if the node's file, roles or environment did not load.
	Compilation *compiler.Compilation
	// Messages are redacted.
	Messages []*event.Message
}

// Node compiles a node and converges it. The Run is never nil, and holds all that happened before an error.
// The error is not redacted. For a resource that failed it is a *converger.Failure, and the Ledger is told the reason.
func Node(ctx context.Context, options Options) (*Run, error) {
	onHost, err := options.OnNewHost()
	r := &Run{Host: onHost.System, Facts: onHost.Facts}
	if err != nil {
		return r, err
	}
	secrets := cmp.Or(options.Secrets, redact.New(nil))
	program, err := compiler.Load(onHost)
	r.Engine = converger.New(ctx, converger.Options{
		System: r.Host, StateDir: stateDir, Ledger: cmp.Or[converger.Ledger](options.Ledger, noLedger{}),
		Secrets: secrets, Sink: r.note, ReloadFacts: program.ReloadFacts, Stop: onHost.Stop,
	})
	if err == nil {
		r.Compilation, err = program.Compile(ctx, r.Engine, secrets, r.note)
	}
	if err == nil {
		err = r.Engine.Converge(r.Compilation.Collection)
	}
	return r, err
}

// OnNewHost returns the compiler's options with the facts and a new pretend host filled in. It is for a caller that
// brings its own way of converging.
func (o *Options) OnNewHost() (options compiler.Options, err error) {
	options = o.Compiler
	options.StateDir, options.DryRun = stateDir, false
	if options.Facts, err = o.facts(); err == nil {
		options.System, err = o.newHost(options.Facts)
	}
	return options, err
}

// HostKind is the same for two sets of facts if the pretend hosts that they give differ only in their names.
func HostKind(facts map[string]any) [4]string {
	return [4]string{osRelease(facts), textAt(facts, "platform_family"), textAt(facts, "kernel", "release"), textAt(facts, "kernel", "machine")}
}

// newHost must use no fact that HostKind leaves out, but for the host's name.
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

type noLedger struct{}

func (noLedger) Owe(event.Owed) error           { return nil }
func (noLedger) Settle(event.Owed)              {}
func (noLedger) Observe(*converger.Observation) {}
func (noLedger) Flush() error                   { return nil }
func (noLedger) HeldSecret(string) bool         { return false }
