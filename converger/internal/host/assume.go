package host

import (
	"strings"

	"agentd/converger/internal/system"
)

// Assumes reports whether this is a pretend host that takes for granted what packages and commands would bring.
// It is never true of a real machine.
func (h *Host) Assumes() bool { return h.assumer != nil }

// Assume has such a host make something that is missing, and reports whether it did.
func (h *Host) Assume(kind system.Assumable, name string) bool {
	if !h.Assumes() || !h.assumer.Assume(kind, name) {
		return false
	}
	if kind == system.AssumedUser || kind == system.AssumedGroup {
		h.forgetAccounts()
	}
	return true
}

// IsPlaceholder reports whether content only stands for what such a host cannot know.
func (h *Host) IsPlaceholder(content Content) bool {
	if !h.Assumes() {
		return false
	}
	const longest = 64 << 10
	text, _, _ := content.Load(longest) // what cannot be read is none
	return strings.HasPrefix(text, system.PlaceholderStart)
}

// Assume makes the account exist on a host that Assumes, and reports whether it was missing.
func (a *Accounts) Assume(nameOrNumber string) bool { return a.host.Assume(a.kind, nameOrNumber) }

// Retract takes back an account that was only assumed, so that a resource which declares it creates it.
func (a *Accounts) Retract(name string) {
	if a.host.Assumes() {
		a.host.assumer.Retract(a.kind, name)
		a.host.forgetAccounts()
	}
}

// UnlessGuessed returns the error of work, unless that rests on the made-up result of a command which had no answer.
func (h *Host) UnlessGuessed(work func() error) error {
	if !h.Assumes() {
		return work()
	}
	guesses := h.assumer.Guesses()
	if err := work(); h.assumer.Guesses() == guesses {
		return err
	}
	return nil
}

// Check is UnlessGuessed for what approves of a change. A shell call in it counts as a command.Check.
func (h *Host) Check(approve func() error) error {
	defer func(was bool) { h.checking = was }(h.checking)
	h.checking = true
	return h.UnlessGuessed(approve)
}
