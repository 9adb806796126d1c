package cookbooktest

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	failure := errorText(err)
	if err := commands.missing(t.At, c.explain(failure)); err != nil {
		c.notes = nil // one about an ignored failure would only repeat this
		return c.verdict("", err)
	}
	details, err := c.judge(failure)
	if err == nil {
		details, err = c.verify(run.Compilation)
		takeMessages()
	}
	c.notes = slices.Concat(c.notes, commands.idleFailures(), unknownNode(base, t.Node, options.SavedFacts))
	return c.verdict(details, err)
}

// unknownNode is a note for a name that picks no file in a repo which has some. That is fair, if only the name matters.
func unknownNode(base compiler.Options, name string, facts map[string]any) []string {
	if name == "" || len(facts) > 0 {
		return nil
	}
	names, _ := compiler.Open(base).NodeNames() // a run reports a folder that cannot be read
	if len(names) == 0 || slices.Contains(names, name) {
		return nil
	}
	return []string{fmt.Sprintf("nodes/ has no file for %q%s", name, diag.Suggest(name, names))}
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
