package explain

import (
	"strings"

	"agentd/compiler"
	"agentd/compiler/document"
	"agentd/converger/event"
	"agentd/converger/value"
)

// findUnread lists the changed attributes that this run did not read. A trial may read them: an old file knows one by
// a name that is gone, and a || b comes to b once a is put back.
func (q *causeSearch) findUnread() []*change {
	if q.then == nil || q.Compilation == nil {
		return nil
	}
	attributes, err := document.ParseJSON("snapshot", []byte(q.then.Attributes))
	if err != nil {
		return nil
	}
	wasRead := q.Compilation.WasRead()
	d := &differ{Tracker: q.Tracker, wasRead: func(path []string) bool { return !wasRead(path) }, listed: map[string]bool{}, ordered: q.then.Ordered}
	d.tree(event.CauseAttribute, nil, present(attributes.Plain()), present(q.Compilation.Attributes()), nil)
	for _, c := range d.changes {
		if c.withheld && !c.now.Present {
			c.was.Value = value.MapText(c.was.Value, func(text string) string { return q.movedSecret(d, text) })
			c.withheld = hasWithheld(c.was.Value)
		}
	}
	unread := filter(d.changes, func(c *change) bool { return !c.withheld && !c.reordered && !value.IsLate(c.now.Value) })
	q.number(unread)
	return unread
}

// movedSecret returns the secret that a withheld text stands for, if a new attribute holds it, and else the text.
// So a secret that only got another name does not count as changed.
func (q *causeSearch) movedSecret(d *differ, text string) string {
	fingerprint, isWithheld := strings.CutPrefix(text, withheldMark)
	if !isWithheld {
		return text
	}
	for _, c := range filter(q.changes, func(c *change) bool { return c.path != nil && !c.was.Present }) {
		value.MapText(c.now.Value, func(candidate string) string {
			if equal, _ := d.compare(fingerprint, candidate); equal {
				text = candidate
			}
			return candidate
		})
	}
	return text
}

// unreadPins puts back the unread attributes that a trial names, and with an old file all that this may need.
func (q *causeSearch) unreadPins(values inputs, oldFile bool) (pins []compiler.Pin) {
	for _, c := range q.unread() {
		if _, set := values[c]; (set || oldFile && c.was.Present) && (!oldFile || !c.isRenamed) {
			pins = append(pins, compiler.Pin{Path: c.path, Then: c.was, Always: true})
		}
	}
	return pins
}
