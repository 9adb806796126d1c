package cookbooktest

import (
	"cmp"
	"context"
	"errors"

	"agentd/agent/internal/simulate"
	"agentd/compiler"
	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
)

func onPretendHost(ctx context.Context, base compiler.Options, t *compiler.Test) Verdict {
	c, commands := newConverge(t), newAnswers(t.Commands)
	options := simulate.Options{
		Compiler: c.Start(base), Platform: t.Platform, FactChanges: t.Facts, Files: t.Files,
		Answer: commands.answer, Ledger: ledger{c}, Secrets: redact.ForStandIns(),
	}
	if t.Node != "" && t.Platform == "" {
		var err error
		if options.SavedFacts, err = compiler.Open(base).SavedFacts(t.Node); err != nil {
			return c.verdict("", err)
		}
	}
	run, err := simulate.Node(ctx, options)
	if run.Engine == nil {
		// The test describes no host that can be made. That is never the failure which it expects.
		return c.verdict("", diag.At(t.At, err))
	}
	takeMessages := func() {
		for _, message := range run.Messages[len(c.log):] {
			c.Show(message)
		}
	}
	takeMessages()

	// A recipe may go on without an answer, by ignore_failure, and fails may match the error. Neither excuses it.
	var details string
	if err = cmp.Or(commands.missing(t.At, c.explain(errorText(err))), c.judge(errorText(err))); err == nil {
		details, err = c.verify(run.Compilation)
		takeMessages()
	}
	return c.verdict(details, err)
}

func errorText(err error) string {
	if err == nil {
		return ""
	} else if errors.Is(err, compiler.ErrNoRunList) {
		return "there is nothing to run; give the option run_list, node or recipe"
	} else if failed, ok := errors.AsType[*command.Error](err); ok {
		return withOutput(err.Error(), failed.Output)
	}
	return err.Error()
}

// ledger stores nothing.
type ledger struct{ *Converge }

func (ledger) Owe(event.Owed) error   { return nil }
func (ledger) Settle(event.Owed)      {}
func (ledger) Flush() error           { return nil }
func (ledger) HeldSecret(string) bool { return false }
