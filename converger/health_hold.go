package converger

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const tryByHand = "`agent run --once` or `agent trigger` tries it again"

// hold keeps unattended runs from repeating a change that has failed a health check.
type hold struct {
	Handler Author `json:"handler"`
	Run     uint64 `json:"run"`
	// Properties is a fingerprint of the handler's declaration.
	Properties string `json:"properties"`
	Reason     string `json:"reason"`
	// Ignored means that the handler has ignore_failure.
	Ignored bool `json:"ignored,omitempty"`
	// Requests is empty if no file went back.
	Requests []request `json:"requests,omitempty"`

	// skipped names the resources that this run has held back, and reached holds the actions that it has planned.
	skipped []string
	reached map[Action]bool
	// outdated means that an input has changed. lookedAhead is set once the top level has been searched for one.
	outdated, lookedAhead bool
}

// request is what one action asked for, as fingerprints.
type request struct {
	Key    string `json:"key"`
	Action string `json:"action"`
	Wants  string `json:"wants"`
	// Planned covers what only planning tells: a download's content, or an edit's result.
	Planned string `json:"planned"`
	// Notified means that it acted on a notification, so not every run gets to it.
	Notified bool `json:"notified,omitempty"`
}

func (e *Engine) requestOf(ex *execution) request {
	r := request{Key: ex.key, Action: ex.action, Wants: e.fingerprintWants(ex.observed.Wants)}
	planned := fmt.Sprintf("%q", ex.observed.Upstream)
	if ex.observed.Rewrite != nil {
		planned += ex.observed.Rewrite.After
	}
	r.Planned = e.Secrets.Fingerprint(planned)
	for around := ex; around != nil; around = around.scope.owner {
		r.Notified = r.Notified || len(around.observed.Senders) > 0 || around.reversal != nil
	}
	return r
}

func (e *Engine) fingerprintWants(wants []resource.Want) string {
	return e.Secrets.Fingerprint(fmt.Sprintf("%q", wants))
}

func (e *Engine) fingerprintProperties(d *resource.Declaration) string {
	var text strings.Builder
	for _, given := range d.Given {
		if f, ok := given.Value.(value.Sourced); ok {
			text.WriteString(f.Source())
		} else if !given.Late {
			text.WriteString(given.Property.Name + value.Show(given.Value))
		}
	}
	return e.Secrets.Fingerprint(text.String())
}

func (e *Engine) newHold(ex *execution, failure error, changes []*keptChange) *hold {
	h := &hold{
		Handler: ex.author(), Run: e.Run, Properties: e.fingerprintProperties(ex.Declaration),
		Reason: e.Secrets.Message(ex.reason(failure)), Ignored: ex.options != nil && ex.options.IgnoreFailure,
	}
	var requests []request
	// An immediate handler may fail more than once in a run, or on more files while some are held back.
	if earlier := e.holdOf(ex.key); earlier != nil && !earlier.outdated && (earlier.Run == e.Run || e.Unattended) {
		requests, h.skipped, h.reached = earlier.Requests, earlier.skipped, earlier.reached
	}
	for _, c := range changes {
		requests = append(requests, c.Asked)
	}
	seen := map[Action]bool{}
	for _, r := range slices.Backward(requests) {
		if id := (Action{r.Key, r.Action}); !seen[id] {
			seen[id], h.Requests = true, append(h.Requests, r)
		}
	}
	return h
}

func (e *Engine) holdOf(handlerKey string) *hold {
	if i := slices.IndexFunc(e.health.holds, func(h *hold) bool { return h.Handler.Key == handlerKey }); i >= 0 {
		return e.health.holds[i]
	}
	return nil
}

// holdsOffHandler reports whether a notification is one that stayed owed after its check failed with no file to put back.
func (e *Engine) holdsOffHandler(h *handling) bool {
	held := e.holdOf(h.By.Key)
	return e.Unattended && held != nil && len(held.Requests) == 0 && held.Properties == e.fingerprintProperties(h.target.Declaration) &&
		!slices.ContainsFunc(h.Senders, func(s event.Sender) bool { return s.Run > held.Run })
}

// holdsOff reports whether a planned action is part of a change that has failed a health check, and skips it if so.
// The files of one change go together: once one is skipped, news of a changed input counts only for the next run.
func (e *Engine) holdsOff(ex *execution, changes bool) bool {
	if !e.Unattended || e.health.goingBack {
		return false
	}
	for _, h := range e.health.holds {
		i := slices.IndexFunc(h.Requests, func(r request) bool { return r.Key == ex.key && r.Action == ex.action })
		if i < 0 {
			continue
		}
		if h.reached == nil {
			h.reached = map[Action]bool{}
		}
		h.reached[Action{ex.key, ex.action}] = true
		now := e.requestOf(ex)
		h.outdated = h.outdated || now.Wants != h.Requests[i].Wants || changes && now.Planned != h.Requests[i].Planned
		if changes && !h.lookedAhead {
			h.outdated, h.lookedAhead = h.outdated || e.differsAhead(h), true
		}
		if changes && (!h.outdated || len(h.skipped) > 0) {
			h.skipped = append(h.skipped, ex.author().Resource)
			ex.result.Outcome, ex.result.Note = event.Skipped, fmt.Sprintf("held off, since %s failed on this change in run %d", h.Handler.Resource, h.Run)
			return true
		}
	}
	return false
}

// differsAhead looks for a changed input among the top-level resources of a hold, without running recipe code.
func (e *Engine) differsAhead(h *hold) bool {
	if !e.root.complete {
		return false
	}
	byKey := map[string]*item{}
	for _, d := range e.root.Items {
		byKey[e.root.item(d).key] = e.root.item(d)
	}
	if it := byKey[h.Handler.Key]; len(Owners(h.Handler.Key)) == 0 && (it == nil || !builtin.HasHealth(it.Declaration)) {
		return true
	}
	defer func(sources resource.Sources) { e.context.Sources = sources }(e.context.Sources)
	return slices.ContainsFunc(h.Requests, func(r request) bool {
		it := byKey[r.Key]
		if r.Notified || len(Owners(r.Key)) > 0 || it != nil && it.IsLate() || h.reached[Action{r.Key, r.Action}] {
			return false
		} else if it == nil {
			return true
		}
		resolved, err := it.Resolve()
		if e.context.Sources = it.Sources; err != nil {
			return false
		}
		wants, err := e.wants(it.Declaration, resolved, r.Action)
		return err == nil && e.fingerprintWants(wants) != r.Wants
	})
}

// noteHandler is told of each resource with a health check, as it becomes known.
func (e *Engine) noteHandler(it *item) {
	e.health.declared = true
	if h := e.holdOf(it.key); h != nil && h.Properties != e.fingerprintProperties(it.Declaration) {
		h.outdated = true
	}
}

// endHolds fails a run that has held a change back, and lifts the holds whose inputs have changed.
// whole means that the run got to all its resources.
func (e *Engine) endHolds(whole bool) (err error) {
	for _, h := range slices.Clone(e.health.holds) {
		if !e.Unattended || h.Run == e.Run && len(h.skipped) == 0 {
			continue
		}
		isGone := func(r request) bool { return !r.Notified && !h.reached[Action{r.Key, r.Action}] }
		lifted := h.Run != e.Run && (h.outdated || whole && (len(h.skipped) == 0 || slices.ContainsFunc(h.Requests, isGone)))
		if lifted {
			err = errors.Join(err, e.health.append(healthLine{Lifted: h.Handler.Key}))
		}
		if len(h.skipped) == 0 {
			continue
		}
		advice := "mend the recipes or attributes, or, if the cause lay elsewhere, " + tryByHand
		if lifted {
			advice = "its inputs have changed since, so the next run tries it again"
		}
		text := fmt.Sprintf("the change to %s is held off, because %s failed on it in run %d: %s; %s", someOf(h.skipped), h.Handler.Resource, h.Run, h.Reason, advice)
		if h.Ignored {
			e.Sink(&event.Message{Level: event.Warn, Text: e.Secrets.Message(text), At: h.Handler.At})
		} else {
			err = errors.Join(err, errors.New(text))
		}
	}
	return err
}
