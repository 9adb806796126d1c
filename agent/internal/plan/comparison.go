package plan

import (
	"context"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/compiler/trust"
	"agentd/converger/redact"
	"agentd/converger/value"
)

// comparison is the plan for one node.
type comparison struct {
	ctx      context.Context
	from, to *version
	code     code
	// secrets knows the stand-ins and the sensitive values of both versions.
	secrets *redact.Redactor
	shapes  *shapes
	// excused holds the failures that are a stand-in's fault.
	excused map[string]bool
	// refusals holds each property that has been refused so far, in the search for shapes.
	refusals map[string]bool
}

func newComparison(ctx context.Context, n node, platform string, from, to *compiler.Program, code code) *comparison {
	c := &comparison{ctx: ctx, code: code, from: newVersion(from, n.from, platform), to: newVersion(to, n.to, platform)}
	return c.fresh()
}

// fresh is a comparison of the same versions that has learnt nothing yet.
func (c *comparison) fresh() *comparison {
	return &comparison{
		ctx: c.ctx, code: c.code, from: c.from, to: c.to, secrets: redact.New(nil),
		shapes: &shapes{byCall: map[string]shape{}, keys: map[string]map[string]bool{}}, excused: map[string]bool{}, refusals: map[string]bool{},
	}
}

// finding is a resource that differs in some trial.
type finding struct {
	// edit is from the first such trial, and edits from all of them.
	*edit
	edits  []*edit
	change *Change
}

// run returns the node's changes, and why it fails at the newer version, if it does.
func (c *comparison) run() (changes []*Change, failure string) {
	after := c.survey(c.to, trial{})
	if c.isUntouched(after) {
		return nil, ""
	}
	all := c.trials(pair{from: c.survey(c.from, trial{}), to: after})
	trials := furthest(all)
	if failure = c.failure(trials); failure != "" && !trials[0].to.compiled() {
		return nil, failure
	}
	findings := c.find(trials)
	for _, f := range findings {
		f.change = c.describe(f, trials)
		changes = append(changes, f.change)
	}
	c.addCauses(findings)
	changes = append(changes, c.readersOf(findings, trials[0])...)
	if failure == "" {
		changes = append(changes, c.doubts(all, trials, changes)...)
		changes = append(changes, unreached(trials[0], changes)...)
	}
	return changes, failure
}

// furthest keeps the trials in which the most versions compile. The others had answers that recipes refuse.
func furthest(all []pair) []pair {
	for _, compiled := range []func(pair) bool{
		func(p pair) bool { return p.to.compiled() && p.from.compiled() },
		func(p pair) bool { return p.to.compiled() },
	} {
		if kept := keep(all, compiled); len(kept) > 0 {
			return kept
		}
	}
	return all[:1]
}

// failure gives the errors of the newer version that no answer of the host would mend.
func (c *comparison) failure(trials []pair) string {
	const mostShown = 5
	s := trials[0].to
	var texts []string
	for _, key := range slices.Concat([]string{wholeNode}, s.keys, []string{lastCheck}) {
		text := s.failures[key]
		if needsOutsideFile(text) {
			c.excused[text] = true
		}
		passes := func(p pair) bool { return p.to.active(key) != nil && p.to.failures[key] == "" }
		if key == wholeNode && c.excused[text] {
			// The resources before it may lack what the rest would have given them.
			return ""
		} else if text == "" || c.excused[text] || slices.ContainsFunc(trials, passes) {
			continue
		}
		if r := s.byKey[key]; r != nil {
			text = r.ID() + " (" + r.At.String() + "): " + text
		}
		if texts = append(texts, c.show(s, text)); len(texts) == mostShown || key == wholeNode {
			break
		}
	}
	return strings.Join(texts, "\n")
}

// needsOutsideFile goes by a failure's text, which is all that the engine keeps of it. A host may well have that file.
func needsOutsideFile(failure string) bool {
	return strings.Contains(failure, trust.ErrOutside.Error())
}

func (c *comparison) find(trials []pair) (findings []*finding) {
	byKey, declared := map[string]*finding{}, map[string]bool{}
	for _, p := range trials {
		var places []string
		for _, e := range c.withoutChance(p.edits()) {
			at := e.request().At.String()
			// With a literal for an answer, a name that is built from it makes one resource look like another.
			// One that the first trial declares too has no such name.
			if byKey[e.key] == nil && (p.literal == nil || !declared[at] || trials[0].to.byKey[e.key] != nil) {
				byKey[e.key] = &finding{edit: e}
				findings, places = append(findings, byKey[e.key]), append(places, at)
			}
			if f := byKey[e.key]; f != nil {
				f.edits = append(f.edits, e)
			}
		}
		for _, at := range places {
			declared[at] = true
		}
	}
	return findings
}

// readersOf reports the resources that read, from the host, a path which the plan changes.
func (c *comparison) readersOf(findings []*finding, p pair) (changes []*Change) {
	for i, r := range p.to.requests {
		if len(r.HostCalls) == 0 || slices.ContainsFunc(findings, func(f *finding) bool { return f.key == p.to.keys[i] }) {
			continue
		}
		for _, f := range findings {
			if f.acts() && reads(r, f.after.Path) {
				change := c.identify(p.to, r, Unknown)
				change.Causes, change.Notifies = f.change.Causes, c.notifies(p.to, r)
				change.Note = c.show(p.to, "it reads "+f.after.Path+", which would change")
				changes = append(changes, change)
				break
			}
		}
	}
	return changes
}

// doubts reports failures that hang on a stand-in: those that the edit may bring, and those that may hide its effects.
func (c *comparison) doubts(all, trials []pair, found []*Change) (changes []*Change) {
	reported := map[string]bool{}
	for _, p := range all {
		for _, key := range value.Keys(p.to.failures) {
			text, isNew := p.to.failures[key], p.from.failures[key] == ""
			// Some answers are meant to be refused, and a literal may be one that the host never gives.
			neverPasses := !slices.ContainsFunc(trials, func(p pair) bool { return p.to.failures[key] == "" })
			matters := isNew || neverPasses && p.inputsDiffer()
			if reported[key] || p.literal != nil || !matters {
				continue
			}
			reported[key] = true
			change := &Change{Resource: "run_list", Kind: Unknown}
			if r := p.to.byKey[key]; r != nil {
				change = c.identify(p.to, r, Unknown)
			}
			reason, _, _ := strings.Cut(text, "\n")
			change.Note = c.show(p.to, "with a stand-in for a secret or for the host's answer, it stops at "+reason)
			if needsOutsideFile(text) {
				change.Note = c.show(p.to, reason)
			}
			if !slices.ContainsFunc(found, func(other *Change) bool { return other.Resource == change.Resource }) {
				changes = append(changes, change)
			}
		}
	}
	return changes
}

// inputsDiffer reports whether the versions read anything different, or have other attributes or recipes.
func (p pair) inputsDiffer() bool {
	before, after := p.from.compilation, p.to.compilation
	if before == nil || after == nil || len(before.Inputs()) != len(after.Inputs()) {
		return true
	}
	for key, input := range after.Inputs() {
		if old := before.Inputs()[key]; old == nil || !value.Equal(old.Value, input.Value) || !value.SameOrder(old.Value, input.Value) {
			return true
		}
	}
	was, now := before.Attributes(), after.Attributes()
	return !(compiler.Maybe{Value: was}).Equal(compiler.Maybe{Value: now}) || !value.SameOrder(was, now) || len(runListCauses(p)) > 0
}

// show makes a text fit to leave the plan.
func (c *comparison) show(s *survey, text string) string { return c.secrets.Message(s.plain(text)) }
