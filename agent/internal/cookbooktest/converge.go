package cookbooktest

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/diag"
	"agentd/converger/event"
)

// Converge follows one converge of a test, on any host.
type Converge struct {
	test *compiler.Test
	run  *compiler.TestRun
	log  []string
	// reasons says why resources failed, and changes what they changed. Both pass over a custom resource
	// that only repeats what happened inside it.
	reasons, changes []string
	holdsFailure     map[*converger.Observation]bool
	// notes name what may keep the test from checking what its author meant, but may also be intended.
	notes []string
}

func newConverge(t *compiler.Test) *Converge {
	return &Converge{test: t, holdsFailure: map[*converger.Observation]bool{}}
}

// Start returns the options that compile the test.
func (c *Converge) Start(options compiler.Options) compiler.Options {
	options = c.test.Start(options)
	c.run = options.Test
	return options
}

// Observe is told of each action, as a converger.Ledger is.
func (c *Converge) Observe(o *converger.Observation) {
	r := o.Result
	// A log acts, though it counts as no change.
	acted := r.Outcome == event.Changed || r.Outcome == event.UpToDate && o.Type.Name == "log" && o.Type.Body == nil
	// A file that is put back has a result, but no declaration.
	if o.Declaration != nil {
		c.run.Observe(o.Declaration, r.Action, o.Properties, acted)
	}
	switch {
	case r.Outcome == event.Failed:
		if c.holdsFailure[o.Parent] = true; !c.holdsFailure[o] {
			c.reasons = append(c.reasons, withOutput(r.Resource+": "+r.Error, r.Output))
		}
	case r.Outcome == event.Ignored:
		line, _, _ := strings.Cut(r.Error, "\n")
		c.notes = append(c.notes, r.Resource+" failed under ignore_failure: "+line)
	case r.Outcome == event.Changed && (o.Type.Body == nil || o.ChangedItself):
		c.changes = append(c.changes, describeChange(r))
	}
}

// Show is the event.Sink of the converge.
func (c *Converge) Show(e event.Event) {
	if message, ok := e.(*event.Message); ok {
		c.log = append(c.log, message.Text)
	}
}

func withOutput(text, output string) string {
	if output == "" {
		return text
	}
	return text + "\nthe command printed:\n" + strings.TrimSuffix(output, "\n")
}

func describeChange(r *event.Result) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s (%s)\n", r.Action, r.Resource, r.DeclaredAt)
	for _, change := range r.Changes {
		if change.Diff != "" {
			b.WriteString(change.Diff)
		} else if change.From != "" {
			fmt.Fprintf(&b, "  %s: %s -> %s\n", change.Property, change.From, change.To)
		}
	}
	return b.String()
}

// explain adds to the error of a run why its resources failed. It is "" for a run that succeeded.
func (c *Converge) explain(failure string) string {
	if failure == "" {
		return ""
	}
	return strings.Join(append([]string{failure}, c.reasons...), "\n")
}

// judge says what is wrong with how the run ended, which is nothing if the test expects that.
func (c *Converge) judge(failure string) (details string, err error) {
	text := c.explain(failure)
	if c.run != nil {
		if details, err := c.run.FailedAssertion(); err != nil {
			return details, err
		}
		// A run only warns of these. But a test whose own attribute is misspelt checks the default instead.
		own, others := c.run.Misfits()
		text = cmp.Or(text, strings.Join(own, "\n"))
		if len(others) > 1 {
			others = []string{fmt.Sprintf("%s, and %d more that agent check or the log names", others[0], len(others)-1)}
		}
		c.notes = append(c.notes, others...)
	}
	return "", compareFailure(c.test, text)
}

func compareFailure(t *compiler.Test, text string) error {
	switch {
	case t.Fails == nil && text != "":
		return diag.Errorf(t.At, "the run failed: %s", text)
	case t.Fails == nil:
		return nil
	case text == "":
		return diag.Errorf(t.At, "the run succeeded, but it must fail with `%s`", t.Fails)
	case !t.Fails.MatchString(withoutSource(text, t.Fails)):
		return diag.Errorf(t.At, "the run must fail with `%s`, but it failed otherwise: %s", t.Fails, text)
	}
	return nil
}

// withoutSource drops the lines of source that an error quotes. Otherwise any mistake on the line of a
// fail("…") would pass for that failure. It also drops positions, unless the pattern asks for one, since
// any mistake in cookbooks/port would pass for one about a port.
func withoutSource(text string, pattern *regexp.Regexp) string {
	const extension = `\.(tengo|j2|ya?ml|json)`
	text = regexp.MustCompile(`\n[ \d]{5,} \| .*`).ReplaceAllString(text, "")
	if regexp.MustCompile(extension).MatchString(pattern.String()) {
		return text
	}
	return regexp.MustCompile(`[^\s(]+`+extension+`(:\d+)+(: )?`).ReplaceAllString(text, "")
}

// verify calls the test's function, which sees the host of compiled.
func (c *Converge) verify(compiled *compiler.Compilation) (details string, err error) {
	return c.run.Verify(compiled, c.log)
}

func (c *Converge) verdict(details string, err error) Verdict {
	v := Verdict{Details: details, Log: c.log, Note: strings.Join(c.notes, "; ")}
	if c.run != nil {
		v.Reached = c.run.Reached()
	}
	if err != nil {
		v.Error = err.Error()
	}
	return v
}
