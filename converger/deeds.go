package converger

import (
	"slices"

	"agentd/converger/event"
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

// Deed is what one action did to the host, as far as undoing it needs to know. It holds no secret.
type Deed struct {
	Author
	// Action is empty if the deed only adds notifications to an earlier change by its Author.
	Action   string   `json:"action"`
	Effects  []Effect `json:"effects,omitempty"`
	Notifies []Sent   `json:"notifies,omitempty"`
	// Irreversible means that it did something other than change paths.
	Irreversible bool `json:"irreversible,omitempty"`
	// Whole means that the content which it wrote owes nothing to what was there.
	Whole bool `json:"-"`
	// Reversal marks a rollback or a prune.
	Reversal bool `json:"-"`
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

// Inherit keeps, in place, the deeds that changed paths. Each gets the notifications of the custom
// resources around it too, and those of its resource that came to be known only after the change.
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

// noteDeed is called once a turn has ended.
func (e *Engine) noteDeed(t *turn) {
	if e.Did == nil || e.DryRun || !t.applied && len(t.effects) == 0 {
		return
	}
	deed := Deed{Author: t.author(), Action: t.action, Effects: t.effects, Reversal: t.reversal != nil}
	deed.Irreversible = t.ranCommand || len(t.effects) == 0 && t.Type.Body == nil && !t.harmless
	for _, want := range t.seen.Wants {
		deed.Whole = deed.Whole || want.IsContent()
	}
	for i := range deed.Effects {
		e.conceal(t, &deed.Effects[i])
	}
	deed.Notifies = t.sent()
	// The run may be killed before the custom resources around it have deeds of their own.
	for owner := t.scope.owner; owner != nil && len(deed.Effects) > 0; owner = owner.scope.owner {
		deed.Notifies = append(deed.Notifies, owner.sent()...)
	}
	e.tellDeed(deed)
}

// sent lists the notifications of a turn that has changed something.
func (t *turn) sent() (list []Sent) {
	for _, l := range t.links() {
		if l.Timing == resource.Before && l.targetFrom(t.item) != nil {
			list = append(list, l.addressFrom(t.item).sent(l.Action, true))
		}
	}
	for _, d := range t.deliveries {
		list = append(list, d.sent())
	}
	return list
}

// noteLateLink adds a notification to a change whose deed was told already, as a deed without effects.
func (e *Engine) noteLateLink(from *item, sent Sent) {
	if e.Did != nil && !e.DryRun {
		e.Did(Deed{Author: from.author(), Notifies: []Sent{sent}})
	}
}

// tellDeed holds a deed back until the transaction around it has succeeded.
func (e *Engine) tellDeed(deed Deed) {
	if e.transaction != nil {
		e.transaction.deeds = append(e.transaction.deeds, deed)
	} else {
		e.Did(deed)
	}
}

func (e *Engine) conceal(t *turn, effect *Effect) {
	if effect.Before.Digest != "" {
		e.Secrets.Recall(effect.Old)
		if t.seen.Sensitive || t.seen.Secret || e.Secrets.Holds(effect.Old) || e.Ledger.HeldSecret(effect.Path) || e.Ledger.HeldSecret(t.result.Path) {
			effect.Old, effect.Lost = "", "secret content is never backed up"
		}
	}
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

func (e *Engine) newResult(by Author, action string) event.Result {
	return event.Result{Run: e.Run, Time: e.now(), Resource: by.Resource, Key: by.Key, Action: action, DeclaredAt: by.At}
}
