package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentd/agent/internal/undo"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/state"
)

// TakenBack is the rollback of a provisional run.
type TakenBack struct {
	// Run is nil if the rollback could not begin.
	Run *event.RunFinished `json:"run,omitempty"`
	// NotUndone says, for each thing that stays as the run left it, what and why.
	NotUndone []string `json:"not_undone,omitempty"`
	// Error is set if the rollback failed, or had nothing that it could put back.
	Error string `json:"error,omitempty"`
}

// RunProvisionally is Run for changes that must be confirmed. If the run changes anything, however it ends, confirm is
// called with its record while the lock is still held. If that returns an error, the run is rolled back from
// what this process has kept, which includes secret contents. Cancelling ctx does not stop that.
func RunProvisionally(ctx context.Context, settings Settings, sink event.Sink, confirm func(*event.RunFinished) error) (*event.RunFinished, *TakenBack, error) {
	p := &provisional{confirm: confirm}
	settings.provisional = p
	if fetch := settings.Secret; fetch != nil {
		settings.Secret = remembering(fetch)
	}
	record, err := Run(ctx, settings, sink)
	return record, p.takenBack, err
}

// remembering lets handlers read their secrets again once the machine that gave them is out of reach.
func remembering(fetch func(string) ([]byte, error)) func(string) ([]byte, error) {
	known := map[string][]byte{}
	return func(name string) ([]byte, error) {
		if _, has := known[name]; !has {
			plain, err := fetch(name)
			if err != nil {
				return nil, err
			}
			known[name] = plain
		}
		return slices.Clone(known[name]), nil
	}
}

// provisional is what a run keeps in memory until it is confirmed. A nil one keeps nothing.
type provisional struct {
	confirm func(*event.RunFinished) error
	engine  *converger.Engine
	scripts scriptContext
	deeds   []converger.Deed
	// afterConfirmation does the work that was held back, such as a reboot.
	afterConfirmation func()
	takenBack         *TakenBack
}

// scriptContext is the context of the recipes' closures. They outlive their run, so the rollback puts its own in it.
type scriptContext struct{ context.Context }

func (p *provisional) contextForScripts(ctx context.Context) context.Context {
	if p == nil {
		return ctx
	}
	p.scripts.Context = ctx
	return &p.scripts
}

func (p *provisional) did(deed converger.Deed) {
	if p != nil {
		p.deeds = append(p.deeds, deed.InFull())
	}
}

// newEngine returns a new engine or, for the rollback of a provisional run, that run's.
func (r *run) newEngine(ctx context.Context, options converger.Options) *converger.Engine {
	if p := r.takesBack; p != nil {
		p.scripts.Context = ctx
		p.engine.Reopen(ctx, options)
		return p.engine
	}
	p := r.settings.provisional
	options.Provisional = p != nil
	engine := converger.New(ctx, options)
	if p != nil {
		p.engine = engine
	}
	return engine
}

// settle ends a provisional run, one way or the other.
func (r *run) settle() {
	p := r.settings.provisional
	if p == nil || p.afterConfirmation == nil {
		return
	}
	if r.record.Changed+len(p.deeds) > 0 {
		if why := p.confirm(&r.record); why != nil {
			p.takenBack = r.takeBack(p, why)
			return
		}
	}
	p.engine.Provisional = false
	p.afterConfirmation()
}

// takeBack makes the rollback, as a run of its own under the lock of the provisional one.
func (r *run) takeBack(p *provisional, why error) *TakenBack {
	back := &run{sys: r.sys, settings: r.settings, sink: r.sink, key: r.key, secrets: r.secrets, started: r.sys.Now(), takesBack: p, converged: true}
	back.settings.provisional, back.settings.Prune, back.settings.RunTimeout = nil, false, max(r.settings.RunTimeout, DefaultRunTimeout)
	back.store = state.Open(r.settings.StateDir, back.warn)
	back.record = event.RunFinished{Status: event.Running, Node: r.record.Node, RunList: r.record.RunList, RollbackOf: r.record.Run, By: r.record.By}
	taken, plan := new(TakenBack), new(undo.Plan)
	back.warn(fmt.Sprintf("%v, so run %d is rolled back", why, r.record.Run))
	putBack := func(ctx context.Context, engine *converger.Engine, _ *recorder) error {
		planned, err := undo.InMemory(p.deeds).Plan(r.sys, sideEngine(ctx, r.sys, r.secrets, nil), r.record.Run)
		if err == nil {
			plan = planned
		}
		// Accounts go first, because usermod hands a home's files to a new primary group.
		plan.Reversals = append(engine.AccountReversals(), plan.Reversals...)
		// Nobody may be able to log in and say --force.
		for _, path := range plan.Conflicts {
			back.warn(path + " has changed since the run wrote it, and goes back all the same")
		}
		return errors.Join(err, engine.TakeBack(plan.Reversals))
	}
	var err error
	if taken.Run, err = back.execute(context.Background(), putBack); taken.Run == nil {
		// A host whose history cannot be written, as on a full disk, must still let its operator in.
		taken.Error = fmt.Sprintf("%v; %s", err, back.withoutHistory(putBack))
	}
	for _, text := range plan.Left {
		taken.NotUndone = append(taken.NotUndone, r.secrets.Message(text))
	}
	switch {
	case taken.Run == nil:
	case taken.Run.Status != event.Success:
		taken.Error = taken.Run.Error
	case len(plan.Reversals) == 0:
		taken.Error = "it changed nothing that can be put back"
	}
	return taken
}

// withoutHistory does a rollback that cannot be recorded, and says how that went.
func (r *run) withoutHistory(putBack work) string {
	ctx, cancel := r.deadline(context.Background())
	defer cancel()
	engine := r.newEngine(ctx, converger.Options{StateDir: r.settings.StateDir, Ledger: noHistory{}, Secrets: r.secrets, Sink: r.sink, System: r.sys})
	err := putBack(ctx, engine, nil)
	if _, closeErr := engine.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return "putting the files back failed too: " + describe(err, r.secrets)
	}
	return "the files went back all the same, unrecorded"
}

// noHistory is a converger.Ledger that stores nothing.
type noHistory struct{}

func (noHistory) Owe(event.Owed) error           { return nil }
func (noHistory) Settle(event.Owed)              {}
func (noHistory) Observe(*converger.Observation) {}
func (noHistory) Flush() error                   { return nil }
func (noHistory) HeldSecret(string) bool         { return false }
