package cookbooktest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
)

// RealHost is this machine, as a host_test uses it.
type RealHost struct {
	// Converge makes one recorded run, and returns its error, or "" if it succeeded. err means that none was made.
	Converge func(node string, c *Converge) (failure string, err error)
	// Compile compiles and converges nothing. Its scripts can run commands. The result is nil if the run list does not load.
	Compile func(options func(compiler.Options) compiler.Options, sink event.Sink) *compiler.Compilation
}

// Test runs one host_test of a file.
func (h RealHost) Test(ctx context.Context, base compiler.Options, file, name string) (Verdict, error) {
	tests, err := compiler.Open(base).ReadTests(ctx, file, redact.ForStandIns(), func(event.Event) {})
	if err != nil {
		return Verdict{}, err
	}
	i := slices.IndexFunc(tests, func(t *compiler.Test) bool { return t.OnHost && t.Name == name })
	if i < 0 {
		return Verdict{}, fmt.Errorf("on the host, %s defines no host_test %q; give it a name that is the same each time", file, name)
	}
	first := newConverge(tests[i])
	first.notes = unusedOptions(tests[i])
	return first.verdict(h.convergeAndVerify(first)), nil
}

func (h RealHost) convergeAndVerify(first *Converge) (details string, err error) {
	t := first.test
	failure, err := h.Converge(t.Node, first)
	if err != nil {
		return "", err
	} else if details, err := first.judge(failure); err != nil {
		return details, err
	}
	if t.Fails == nil {
		second := newConverge(t)
		switch failure, err := h.Converge(t.Node, second); {
		case err != nil:
			return "", err
		case failure != "":
			return "", diag.Errorf(t.At, "the second run failed: %s", second.explain(failure))
		case len(second.changes) > 0:
			return strings.Join(second.changes, ""), diag.Errorf(t.At, "a second run must change nothing, but these acted again")
		}
	}
	// The runs' own compiles have ended with them. This one's messages were logged by the first run already.
	compiling := true
	compiled := h.Compile(t.Start, func(e event.Event) {
		if !compiling {
			first.Show(e)
		}
	})
	compiling = false
	return first.verify(compiled)
}

// unusedOptions names those that describe a pretend host. They are no mistake, since both kinds of test may share one map of options.
func unusedOptions(t *compiler.Test) []string {
	var names []string
	for name, given := range map[string]bool{"platform": t.Platform != "", "facts": len(t.Facts) > 0, "files": len(t.Files) > 0, "commands": len(t.Commands) > 0} {
		if given {
			names = append(names, name)
		}
	}
	if slices.Sort(names); names == nil {
		return nil
	}
	return []string{"not used on a real host: " + strings.Join(names, ", ")}
}
