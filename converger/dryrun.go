package converger

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// dryRunState tracks what a dry run has left undone, and so cannot know. In a real run nothing is pending.
//
// The host knows how far each pending change reaches, and raises a doubt when a look goes there. The engine takes
// that doubt after each stage of an action. Changes and doubts are both given as a resource's "type[name]".
type dryRunState struct {
	host *host.Host
	// latest is the last change that was not made. unforeseen is the last whose effects could not all be
	// pretended, latestCommand the last that may do anything, and block the last that may set variables.
	latest, unforeseen, latestCommand, block string
	// unsureSenders holds the keys of the resources that may or may not notify.
	unsureSenders map[string]bool
}

// certainty is what a dry run has learned about one action.
type certainty struct {
	// mayDiffer means that a real run may do something other than the steps that were planned.
	mayDiffer bool
	// surelyChanges and unsureInner are for a custom action. The latter is its first resource that is unknown.
	surelyChanges bool
	unsureInner   string
	// hangsOn is the pending change on which the action depends, and with it all that it declares.
	hangsOn string
	// unknownByOwner means that a real run may declare it otherwise, or not at all.
	unknownByOwner bool
	// awaitsOnlyIf means that an only_if guard holds it back as things are.
	awaitsOnlyIf bool
}

// change names what later resources hang on if they look where this action acts: the first change in the chain.
func (ex *execution) change() string { return cmp.Or(ex.hangsOn, ex.ID()) }

// isCovered reports whether an action has nothing to say beyond that the custom action around it is unknown.
func (ex *execution) isCovered() bool {
	return ex.unknownByOwner && !ex.applied && !ex.mayDiffer && len(ex.links()) == 0
}

func (r *dryRunState) noteSender(ex *execution) {
	if ex.result.Outcome == event.Unknown {
		r.unsureSenders[ex.key] = true
	}
}

// sendUnsure shows the handlers of a resource that a real run may change after all.
func (e *Engine) sendUnsure(ex *execution) error {
	for _, l := range ex.links() {
		if l.Timing == resource.Before {
			// The sender's result has been shown already, so the nearest place for the handler is right after it.
			l.Timing = resource.Immediately
		}
		if err := e.sendLate(ex.item, l); err != nil {
			return err
		}
	}
	return nil
}

// mayNotBeNotified reports whether this action was notified only by resources that may not change. An earlier
// run's notification is certain.
func (r *dryRunState) mayNotBeNotified(ex *execution) bool {
	isSure := func(s event.Sender) bool { return s.Run != ex.result.Run || !r.unsureSenders[s.Key] }
	return len(ex.observed.Senders) > 0 && !slices.ContainsFunc(ex.observed.Senders, isSure)
}

func (r *dryRunState) pretend(ex *execution, step *resource.Step) {
	defer r.host.IgnoreDoubts()()
	r.host.Pretending(ex.change(), ex.result.Outcome == event.Unknown)
	if step.Pretend != nil {
		step.Pretend()
	}
	if len(step.Changes) == 0 {
		return
	}
	if r.latest = ex.change(); step.Pretend == nil || step.Partial {
		r.unforeseen = r.latest
	}
	if step.Pretend == nil {
		r.pretendCommand(step.Command)
		r.pretendPrograms(step.Command)
	}
	if ex.Type.Replayed {
		r.block = ex.ID()
	}
}

// markIfUnsure marks an action whose guards or lazy values may answer otherwise in a real run.
func (r *dryRunState) markIfUnsure(ex *execution) {
	switch doubt, owner := r.host.TakeDoubt(), ex.scope.owner; {
	case r.latest == "" || ex.isAdvisory():
	case doubt != "":
		ex.mayDiffer, ex.hangsOn = true, doubt
		ex.unsure("it looks at the host, where " + mayChange(doubt))
	case r.block != "" && ex.IsLate():
		ex.mayDiffer, ex.hangsOn = true, r.block
		ex.unsure("an earlier block may set what it reads (" + r.block + ")")
	case owner != nil && owner.hangsOn != "":
		ex.hangsOn, ex.unknownByOwner = owner.hangsOn, true
		ex.unsure("what " + owner.ID() + " declares depends on " + owner.hangsOn)
	case ex.result.Outcome != event.Skipped && r.mayNotBeNotified(ex):
		ex.hangsOn = ex.observed.Senders[0].Resource
		ex.unsure("it runs only if " + ex.hangsOn + " changes")
	}
}

func mayChange(change string) string { return change + " may change what it finds" }

// markPlanIfUnsure marks an action whose type may find something else in a real run.
func (r *dryRunState) markPlanIfUnsure(ex *execution, values []resource.Given) {
	if r.latest == "" {
		return
	}
	if ex.result.Path == "" && !ex.Type.Imperative {
		for _, name := range ex.names(values) {
			r.host.NoteSubject(host.Subject{Type: ex.Type.Name, Name: name})
			r.host.NoteSubject(host.Subject{Name: name})
		}
	}
	if doubt := r.host.TakeDoubt(); doubt != "" && ex.result.Outcome != event.Unknown && !ex.isAdvisory() {
		ex.hangsOn = doubt
		ex.unsure(mayChange(doubt))
	}
}

// names lists what a resource without a path manages, such as its user or its packages.
func (ex *execution) names(values []resource.Given) (names []string) {
	list := []any{ex.Name}
	for _, given := range values {
		if given.Property.IsName {
			list = value.List(given.Value)
		}
	}
	for _, item := range list {
		if name, ok := value.String(item); ok {
			names = append(names, strings.TrimSuffix(name, ".service"))
		}
	}
	return names
}

// markActionIfUnsure marks a custom action whose own code may declare other resources in a real run.
func (r *dryRunState) markActionIfUnsure(s *scope) {
	if doubt := r.host.TakeDoubt(); doubt != "" && !s.owner.mayDiffer {
		s.owner.mayDiffer, s.owner.hangsOn = true, doubt
		s.owner.unsure("its action looks at the host, where " + mayChange(doubt))
	}
}

// noteBlock is for a block that has run in a dry run, and may have stored what it found.
func (r *dryRunState) noteBlock(ex *execution) {
	if doubt := r.host.TakeDoubt(); ex.Type.Replayed && (doubt != "" || ex.result.Outcome == event.Unknown) {
		r.block = ex.ID()
	}
}

// conclude passes an action's uncertainty on, to the custom action around it and to later looks at what it manages.
func (r *dryRunState) conclude(ex *execution) {
	if ex.unsureInner != "" && !ex.surelyChanges && ex.result.Outcome != event.Unknown {
		ex.unsure("it changes only if " + ex.unsureInner + " does")
	}
	isUnknown := ex.result.Outcome == event.Unknown
	if owner := ex.scope.owner; owner != nil && isUnknown {
		owner.unsureInner = cmp.Or(owner.unsureInner, ex.ID())
	} else if owner != nil && ex.applied {
		owner.surelyChanges = true
	}
	if !isUnknown {
		return
	}
	r.latest = ex.change()
	r.host.Pretending(r.latest, true)
	path := cmp.Or(ex.result.Path, ex.PlainPath())
	if path != "" && ex.Type.Body == nil {
		r.host.PretendAnyChange(path, ex.Type.Name == "directory" && !slices.Contains(ex.Actions, "delete"))
		r.unforeseen = r.latest
	} else if ex.action != "reload" {
		r.pretendUnsureSubjects(ex)
	}
	// Without steps or a path, nothing says what a real run would touch.
	if (ex.mayDiffer || ex.unknownByOwner) && (ex.Type.Body != nil || !ex.applied && path == "") {
		r.unforeseen = r.latest
		r.pretendCommand(ex.plainCommand())
		// What not_if or creates holds back has been done before, and has brought what it brings.
		if ex.awaitsOnlyIf {
			r.pretendPrograms(ex.plainProgram())
		}
	}
	if ex.Type.Replayed {
		r.block = ex.ID()
	}
}

func (r *dryRunState) pretendUnsureSubjects(ex *execution) {
	for _, name := range append(ex.names(ex.Given), host.AnyName) {
		r.host.PretendUnsure(host.Subject{Type: ex.Type.Name, Name: name})
		if ex.Type.Name == "user" {
			// A user comes and goes with a group of the same name.
			r.host.PretendUnsure(host.Subject{Type: "group", Name: name})
		}
	}
}

func (ex *execution) isAdvisory() bool {
	return advises(ex.Type, ex.action)
}

func (ex *execution) unsure(why string) {
	if ex.result.Outcome == event.Skipped {
		why = "skipped for now by " + ex.result.Note + "; " + why
	}
	ex.result.Outcome, ex.result.Note = event.Unknown, why
}

type stage bool

const (
	inRecipe stage = false
	inPlan   stage = true
)

// unknownIfPending turns an error into "unknown" if a change that was not made may be the reason for it.
func (r *dryRunState) unknownIfPending(ex *execution, err error, at stage) error {
	if _, reported := errors.AsType[*Failure](err); err == nil || r.latest == "" || reported {
		return err
	}
	doubt := r.host.TakeDoubt()
	why, isUnsure := errors.AsType[resource.Unsure](err)
	if isUnsure || at == inPlan && errors.Is(err, fs.ErrNotExist) {
		doubt = cmp.Or(doubt, r.unforeseen)
	} else if at == inRecipe {
		doubt = cmp.Or(doubt, r.block)
	}
	switch {
	case isUnsure:
		ex.unsure(string(why) + " (" + cmp.Or(doubt, r.latest) + ")")
	case doubt == "" && ex.result.Outcome != event.Unknown:
		return err
	case ex.isAdvisory():
		ex.result.Outcome, ex.result.Note = event.Skipped, "earlier changes have not been made"
		return nil
	case doubt == "":
		ex.unsure(ex.result.Note + "; it would fail as things are: " + ex.errorText(err))
	default:
		ex.unsure("it would fail as things are, but an earlier change may mend that (" + doubt + "): " + ex.errorText(err))
	}
	ex.mayDiffer, ex.hangsOn = true, cmp.Or(ex.hangsOn, doubt)
	return nil
}
