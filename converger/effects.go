package converger

import (
	"slices"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

type (
	// Image is what stands at a path. Outside the engine, its Digest is a keyed fingerprint.
	Image = host.Image
	// Effect is one change to one path.
	Effect = host.Effect
	// Author is the resource that made a change.
	Author = host.Author
)

// The kinds of Image that can be made again.
const (
	Absent    = host.Absent
	File      = host.File
	Directory = host.Directory
	Symlink   = host.Symlink
)

// Deed is the record of one applied action: what it did to the host, as far as rollback and pruning need to know.
// It holds no secret.
type Deed struct {
	Author
	// Action is empty if the deed only adds notifications to an earlier change by its Author.
	Action   string   `json:"action"`
	Effects  []Effect `json:"effects,omitempty"`
	Notifies []Sent   `json:"notifies,omitempty"`
	// Irreversible means that it did something other than change paths.
	Irreversible bool `json:"irreversible,omitempty"`
	// Whole means that it wrote a file's whole content, and did not edit what was there.
	Whole bool `json:"-"`
	// Reversal marks a rollback or a prune.
	Reversal bool `json:"-"`
	// GoesBack and Stays are set for an account in a provisional run. The first means that it is among the
	// AccountReversals, and the second says what those do not undo.
	GoesBack bool     `json:"-"`
	Stays    []string `json:"-"`
	// inFull is for InFull.
	inFull []Effect
	// Cancels marks a reversal of the last change that its Author made to the path, in this same run.
	Cancels bool `json:"-"`
}

// Sent is a notification that a change caused.
type Sent struct {
	Target    string `json:"target"`
	TargetKey string `json:"target_key"`
	// Owner is the key of the custom resource around the target, if any.
	Owner  string `json:"owner,omitempty"`
	Action string `json:"action"`
	Before bool   `json:"before,omitempty"`
}

// Inherit filters deeds in place, and keeps those that changed paths. Each one gains the notifications of the
// custom resources around it, and those of its own that became known only after the change.
func Inherit(deeds []Deed) []Deed {
	changed := deeds[:0]
	sent := map[string][]Sent{}
	for _, deed := range deeds {
		if len(deed.Notifies) > 0 && len(deed.Effects) == 0 {
			sent[deed.Key] = append(sent[deed.Key], deed.Notifies...)
		}
	}
	for _, deed := range deeds {
		if len(deed.Effects) == 0 {
			continue
		}
		if len(sent) > 0 {
			for _, key := range append([]string{deed.Key}, Owners(deed.Key)...) {
				deed.Notifies = slices.Concat(deed.Notifies, sent[key])
			}
			deed.Notifies = distinct(deed.Notifies)
		}
		changed = append(changed, deed)
	}
	return changed
}

// distinct drops repeats in place, and keeps the order.
func distinct(list []Sent) []Sent {
	seen := make(map[Sent]bool, len(list))
	return slices.DeleteFunc(list, func(s Sent) bool {
		repeat := seen[s]
		seen[s] = true
		return repeat
	})
}

// reportEffects tells Options.Did what an action did, once it has ended.
func (e *Engine) reportEffects(ex *execution) {
	e.noteReload(ex)
	e.noteAccount(ex)
	if e.Did == nil || e.DryRun || !ex.applied && len(ex.effects) == 0 {
		return
	}
	deed := Deed{Author: ex.author(), Action: ex.action, Effects: ex.effects, Reversal: ex.reversal != nil}
	deed.Irreversible = ex.isIrreversible()
	deed.Whole = slices.ContainsFunc(ex.observed.Wants, resource.Want.IsContent)
	if e.Provisional {
		deed.inFull, deed.Stays, deed.GoesBack = e.effectsInFull(ex), ex.stays, ex.wayBack != nil
	}
	for i := range deed.Effects {
		e.hideSecrets(ex, &deed.Effects[i])
	}
	deed.Notifies = ex.sent()
	// The run may be killed before the custom resources around it have deeds of their own.
	for owner := ex.scope.owner; owner != nil && len(deed.Effects) > 0; owner = owner.scope.owner {
		deed.Notifies = append(deed.Notifies, owner.sent()...)
	}
	e.reportOrHold(deed)
}

func (ex *execution) isIrreversible() bool {
	return ex.ranCommand || len(ex.effects) == 0 && ex.Type.Body == nil && !ex.harmless
}

// sent lists the notifications of an action that has changed something.
func (ex *execution) sent() (list []Sent) {
	for _, l := range ex.links() {
		if l.Timing == resource.Before && l.targetFrom(ex.item) != nil {
			list = append(list, l.addressFrom(ex.item).sent(l.Action, true))
		}
	}
	for _, d := range ex.deliveries {
		list = append(list, d.sent())
	}
	return list
}

// noteLateLink adds a notification to a change that was reported already. It does so with a Deed without effects.
func (e *Engine) noteLateLink(from *item, sent Sent) {
	if e.Did != nil && !e.DryRun {
		e.Did(Deed{Author: from.author(), Notifies: []Sent{sent}})
	}
}

// reportOrHold holds a Deed back until the transaction around it has succeeded.
func (e *Engine) reportOrHold(deed Deed) {
	if e.transaction != nil {
		e.transaction.applied = append(e.transaction.applied, deed)
	} else {
		e.Did(deed)
	}
}

func (e *Engine) hideSecrets(ex *execution, effect *Effect) {
	if effect.Before.Digest != "" {
		e.Secrets.Recall(effect.Old)
		if ex.observed.Sensitive || ex.observed.Secret || e.Secrets.Holds(effect.Old) || e.Ledger.HeldSecret(effect.Path) || e.Ledger.HeldSecret(ex.result.Path) {
			effect.Old, effect.Lost = "", "secret content is never backed up"
		}
	}
	e.hideNames(effect)
}

// hideNames replaces an effect's digests by fingerprints, and blanks it if its name or target is secret.
func (e *Engine) hideNames(effect *Effect) {
	effect.Before.Digest, effect.After.Digest = e.fingerprint(effect.Before.Digest), e.fingerprint(effect.After.Digest)
	if targets := effect.Before.Target + effect.After.Target; e.Secrets.Contains(effect.Path+targets) || e.Secrets.Holds(targets) {
		*effect = Effect{Path: e.Secrets.Text(effect.Path), Lost: "its name or target is secret"}
	}
}

func (e *Engine) fingerprint(digest string) string {
	if digest == "" {
		return ""
	}
	return e.Secrets.Fingerprint(digest)
}

// Digest is the Digest of an Image of a file that holds text.
func (e *Engine) Digest(text string) string { return e.fingerprint(host.Text(text).Digest) }

// Look returns what is at a path, in the terms of like: a file is read only if like has a digest.
func (e *Engine) Look(path string, like Image) (Image, error) {
	image, err := e.host.Look(path, like.Digest != "")
	image.Digest = e.fingerprint(image.Digest)
	return image, err
}

// noteIdle tells of a resource that is declared, but whose actions were not planned.
func (e *Engine) noteIdle(it *item) {
	if e.Idle != nil {
		e.Idle(it.key, e.Secrets.Text(e.absolute(it.PlainPath())))
	}
}
