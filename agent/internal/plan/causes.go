package plan

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"agentd/agent/internal/explain"
	"agentd/compiler"
	"agentd/converger/event"
)

// addCauses searches once for each trial that first showed some finding. A resource that is gone is explained
// backwards, as one that the older version adds.
func (c *comparison) addCauses(findings []*finding) {
	type direction struct{ then, now *survey }
	groups := map[direction][]*finding{}
	var directions []direction
	for _, f := range findings {
		d := direction{f.from, f.to}
		if f.to.active(f.key) == nil {
			d = direction{f.to, f.from}
		}
		if groups[d] == nil {
			directions = append(directions, d)
		}
		groups[d] = append(groups[d], f)
	}
	for _, d := range directions {
		c.search(d.then, d.now, groups[d])
	}
	for _, f := range findings {
		if f.change.Causes = event.Distinct(f.change.Causes); len(f.change.Causes) == 0 {
			f.change.Causes = f.otherCauses()
		}
		for i := range f.change.Causes {
			c.showCause(f, &f.change.Causes[i])
		}
	}
}

func (c *comparison) search(then, now *survey, findings []*finding) {
	if then.compilation == nil || now.compilation == nil {
		return
	}
	comparison := explain.Comparison{
		Then: then.compilation, Now: now.compilation, Secrets: c.secrets,
		Replay: func(ctx context.Context, replay *compiler.Replay) (*explain.Replayed, error) {
			return c.replay(ctx, now, replay)
		},
	}
	// A resource that has only moved asks for the same.
	findings = keep(findings, func(f *finding) bool { return then.digest(f.key) != now.digest(f.key) })
	for _, f := range findings {
		comparison.Edits = append(comparison.Edits, explain.Edit{
			Key: f.key, DeclaredAt: now.byKey[f.key].At.String(), Then: then.digest(f.key), Now: now.digest(f.key),
		})
	}
	if len(findings) == 0 {
		return
	}
	causes, _ := comparison.Causes(c.ctx) // Without any, otherCauses says what it can.
	ranThen, ranNow := then.texts(), now.texts()
	for i, found := range causes {
		f := findings[i]
		// The defaults of a cookbook that came with the resource are not why it came.
		found = keep(found, func(cause event.Cause) bool {
			file, declaredIn := now.relative(strings.Split(cause.At, ":")[0]), now.relative(now.byKey[f.key].At.File)
			return cause.Kind != event.CauseAttribute || ranThen[declaredIn] != "" || then.active(f.key) != nil || ranThen[file] != "" || ranNow[file] == ""
		})
		if f.change.Causes = found; now == f.to {
			continue
		}
		for j := range found {
			cause := &found[j]
			cause.From, cause.To = cause.To, cause.From
			if at := then.compilation.SetAt(strings.Split(cause.Name, ".")).String(); cause.Kind == event.CauseAttribute && at != "" {
				cause.At = at
			}
		}
	}
}

// otherCauses is for a finding that no input explains.
func (f *finding) otherCauses() []event.Cause {
	switch {
	case f.from.options == nil:
		return []event.Cause{{Kind: event.CauseNew}}
	case f.to.options == nil:
		return []event.Cause{{Kind: event.CausePrune}}
	}
	outermost := f.request()
	for outermost.Owner != nil {
		outermost = outermost.Owner
	}
	causes := runListCauses(f.pair)
	// Of several recipes that came or went, that of its own cookbook is the one.
	own := keep(causes, func(cause event.Cause) bool {
		cookbook, recipe, _ := strings.Cut(strings.Trim(string(cause.From)+string(cause.To), `"`), "::")
		return strings.HasSuffix(outermost.At.File, cookbook+"/recipes/"+recipe+".tengo")
	})
	if len(own) > 0 {
		return own
	} else if len(causes) > 0 {
		return causes
	}
	cause := event.Cause{Kind: event.CauseRecipe, Name: outermost.At.File, At: outermost.At.String()}
	if name := f.to.relative(cause.Name); f.from.texts()[name] == f.to.texts()[name] {
		cause.Certain = new(false)
	}
	return []event.Cause{cause}
}

// runListCauses names each recipe that the run list has gained or lost, or else its new order.
func runListCauses(p pair) (causes []event.Cause) {
	if p.from.compilation == nil || p.to.compilation == nil {
		return nil
	}
	encode := func(v any) json.RawMessage {
		text, _ := json.Marshal(v) // It is a name or a list of names.
		return text
	}
	var before, after []string
	had, has := maps.Collect(p.from.compilation.Recipes), maps.Collect(p.to.compilation.Recipes)
	for name, at := range p.to.compilation.Recipes {
		if _, kept := had[name]; !kept {
			causes = append(causes, event.Cause{Kind: event.CauseRunList, Name: "run_list", To: encode(name), At: at.String()})
		}
		after = append(after, name)
	}
	for name, at := range p.from.compilation.Recipes {
		if _, kept := has[name]; !kept {
			causes = append(causes, event.Cause{Kind: event.CauseRunList, Name: "run_list", From: encode(name), At: at.String()})
		}
		before = append(before, name)
	}
	for i := 0; len(causes) == 0 && i < len(after); i++ {
		if before[i] != after[i] {
			causes = append(causes, event.Cause{Kind: event.CauseRunList, Name: "run_list", From: encode(before), To: encode(after), At: has[after[i]].String()})
		}
	}
	return causes
}

func (c *comparison) showCause(f *finding, cause *event.Cause) {
	plain := func(text string) string { return f.from.plain(f.to.plain(text)) }
	if cause.Kind == event.CauseFact && cause.At == "" && f.to.repo != nil {
		cause.At = f.to.repo.SavedFactAt(f.to.options.NodeName, strings.Split(cause.Name, ".")).String()
	}
	cause.Name, cause.At = plain(cause.Name), plain(cause.At)
	for _, side := range []*json.RawMessage{&cause.From, &cause.To} {
		if cause.Kind != event.CauseRunList && (f.isSensitive() || f.isSecret() && cause.Kind == event.CauseData) {
			*side = nil
		} else if *side != nil {
			*side = json.RawMessage(plain(string(*side)))
		}
	}
}
