package converger

import (
	"strings"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// address says how a stored notification finds its target in a later run.
type address struct {
	// id is the target's redacted "type[name]".
	id string
	// key is built from the name as declared, so unlike an item's key it may hold a relative path.
	key string
	// owner is the key of the custom resource around the target. It is empty at the top level, and in
	// all that older builds stored.
	owner string
}

func addressOf(o event.Owed) address { return address{o.Target, o.TargetKey, o.Owner} }

func (s Sent) address() address { return address{s.Target, s.TargetKey, s.Owner} }

func (a address) sent(action string, before bool) Sent {
	return Sent{Target: a.id, TargetKey: a.key, Owner: a.owner, Action: action, Before: before}
}

// home identifies the scope in which an address's target is declared, by the key of that scope's owner.
type home struct {
	owner string
	// former means that owner is a FormerKey.
	former bool
}

func (a address) home() home {
	if a.owner != "" {
		return home{owner: a.owner}
	}
	return home{formerOwner(a.key, a.id), true}
}

// homes lists the two ways in which an address can name this scope.
func (s *scope) homes() [2]home {
	return [2]home{{FormerKey(s.ownerKey()), true}, {owner: s.ownerKey()}}
}

// address is that of the last declaration of id in this scope.
func (s *scope) address(id string) address {
	secrets := s.engine.Secrets
	return address{secrets.Text(id), joinKey(s.ownerKey(), keyPart(id, secrets)), s.ownerKey()}
}

// exactAddress is that of one declaration, however many of its name follow.
func (it *item) exactAddress() address {
	a := it.scope.address(it.ID())
	a.key = numbered(a.key, it.Declaration)
	return a
}

// addressFrom is where a link's notification is stored.
func (l link) addressFrom(from *item) address {
	if l.stored.key != "" {
		return l.stored
	}
	target := l.targetFrom(from)
	switch {
	case target == nil:
		return from.scope.address(l.Other)
	case l.subscriber == nil:
	case target.scope.Collection.Find(l.Other) != target.Declaration, target.scope.owner != nil && target.Occurrence > 0:
		// The plain name would find a later declaration, or may once the action has gone on.
		return target.exactAddress()
	}
	return target.scope.address(l.Other)
}

// resolve finds the target of a stored notification, or nil if this scope has none.
func (s *scope) resolve(a address, action string) *item {
	if homes := s.homes(); a.home() != homes[0] && a.home() != homes[1] {
		return nil
	}
	found := s.Collection.Find(a.id)
	if found == nil || !strings.HasSuffix(a.key, a.id) || strings.Contains(a.id, "\ufffd") {
		// The stored name is masked, escaped or altered, or is not the last of its kind.
		s.indexTargets()
		if found = s.byTargetKey[a.key]; found == nil && a.owner == "" {
			found = s.byFormerKey[a.key]
		}
	}
	if found == nil || found.Type.CheckAction(action, found.At) != nil {
		return nil
	}
	return s.item(found)
}

// targetKeys lists the keys under which notifications to it are stored.
func (it *item) targetKeys() []string {
	key := it.scope.address(it.ID()).key
	return []string{it.key, key, numbered(key, it.Declaration)}
}

func (s *scope) indexTargets() {
	if s.byTargetKey == nil {
		s.byTargetKey, s.byFormerKey = map[string]*resource.Declaration{}, map[string]*resource.Declaration{}
	}
	for ; s.indexed < len(s.Items); s.indexed++ {
		d := s.Items[s.indexed]
		for i, key := range s.item(d).targetKeys() {
			// An item's own key must not hide another resource that was declared under that name.
			if i > 0 || s.byTargetKey[key] == nil {
				s.byTargetKey[key] = d
			}
			if former := FormerKey(key); former != key {
				s.byFormerKey[former], s.byFormerKey[unescapeKey(key)] = d, d
			}
		}
	}
}
