package explain

import (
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
	unread := filter(d.changes, func(c *change) bool { return !c.withheld && !c.reordered && !value.IsLate(c.now.Value) })
	q.number(unread)
	return unread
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
