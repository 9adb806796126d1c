package jinja

import (
	"cmp"
	"errors"
	"math"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// loop is a running for loop, and the value of its variable "loop".
type loop struct {
	node  *syntax.For
	outer *scope
	// source is read as the loop goes, since the body may append to it.
	source *py.List
	// With a condition, accepted holds those of the first tested items that met it. They are tested
	// no sooner than needed, since the body may change the answer.
	accepted     []any
	tested       int
	index, depth int
	lastChanged  *py.List
}

func (s *scope) loop(node *syntax.For, over any, depth int) error {
	source, isList := over.(*py.List)
	if !isList {
		items, err := py.Items(over)
		if err != nil {
			return s.fail(node.Over.Offset(), err)
		}
		source = py.NewList(items)
	}
	s.watch(source)
	l := &loop{node: node, outer: s, source: source, depth: depth}
	completed, err := l.run()
	// As in Jinja2, a turn that ends in break or continue does not count.
	if err != nil || completed || node.Else == nil {
		return err
	}
	return s.child().run(node.Else)
}

func (l *loop) run() (completed bool, err error) {
	turn := l.outer.body(l.node)
	turn.bindings = append(make([]binding, 0, 4), binding{name: "loop", value: l})
	for ; ; l.index++ {
		if l.node.Condition == nil {
			turn.refreshItem(l.source, l.index)
		}
		items, err := l.items(l.index + 1)
		if err != nil || l.index >= len(items) {
			return completed, err
		}
		if err := turn.meter.Spend(1); err != nil {
			return false, turn.fail(l.node.At, err)
		}
		turn.bindings = turn.bindings[:1]
		clear(turn.copies)
		if err := turn.assign(l.node.Target, items[l.index]); err != nil {
			return false, err
		}
		switch err := turn.run(l.node.Body); {
		case err == nil:
			completed = true
		case errors.Is(err, errBreak):
			return completed, nil
		case !errors.Is(err, errContinue):
			return false, err
		}
	}
}

// items returns the loop's items from the first: at least wanted of them, if there are so many.
func (l *loop) items(wanted int) ([]any, error) {
	if l.node.Condition == nil {
		return l.source.Items, nil
	}
	trial := l.outer.child()
	for len(l.accepted) < wanted && l.tested < len(l.source.Items) {
		trial.refreshItem(l.source, l.tested)
		item := l.source.Items[l.tested]
		l.tested++
		if err := cmp.Or(trial.fail(l.node.At, trial.meter.Spend(1)), trial.assign(l.node.Target, item)); err != nil {
			return nil, err
		}
		holds, err := trial.holds(l.node.Condition)
		if err != nil {
			return nil, err
		}
		if holds {
			l.accepted = append(l.accepted, item)
		}
	}
	return l.accepted, nil
}

func (l *loop) Kind() string { return "the loop" }

func (l *loop) AttributeNames() []string {
	return []string{
		"index", "index0", "revindex", "revindex0", "first", "last", "length", "depth", "depth0", "previtem", "nextitem", "cycle", "changed",
	}
}

func (l *loop) Attribute(name string) (v any, found bool, err error) {
	var items []any
	switch name {
	case "index":
		v = int64(l.index + 1)
	case "index0":
		v = int64(l.index)
	case "first":
		v = l.index == 0
	case "depth":
		v = int64(l.depth + 1)
	case "depth0":
		v = int64(l.depth)
	case "last":
		items, err = l.items(l.index + 2)
		v = len(items) <= l.index+1
	case "length":
		items, err = l.items(math.MaxInt)
		v = int64(len(items))
	case "revindex":
		items, err = l.items(math.MaxInt)
		v = int64(len(items) - l.index)
	case "revindex0":
		items, err = l.items(math.MaxInt)
		v = int64(len(items) - l.index - 1)
	case "previtem":
		v, err = l.neighbour(l.index-1, "the first turn of a loop has no previtem; test loop.first")
	case "nextitem":
		v, err = l.neighbour(l.index+1, "the last turn of a loop has no nextitem; test loop.last")
	case "cycle":
		v = function(l.cycle)
	case "changed":
		v = function(l.changed)
	}
	return v, v != nil || name == "previtem" || name == "nextitem", err
}

func (l *loop) neighbour(index int, absent string) (any, error) {
	items, err := l.items(index + 1)
	if index < 0 || index >= len(items) {
		return py.Missing("%s", absent), err
	}
	return items[index], err
}

func (l *loop) cycle(args *py.Args) (any, error) {
	if len(args.Positional) == 0 || len(args.Keywords) > 0 {
		return nil, errors.New("loop.cycle takes the values to cycle through")
	}
	return args.Positional[l.index%len(args.Positional)], nil
}

func (l *loop) changed(args *py.Args) (any, error) {
	if len(args.Keywords) > 0 {
		return nil, errors.New("loop.changed takes the values to watch, without names")
	}
	previous := l.lastChanged
	if l.lastChanged = py.NewTuple(args.Positional...); previous == nil {
		return true, nil
	}
	same, err := args.Meter.Equal(previous, l.lastChanged)
	return !same, err
}

// Invoke runs a recursive loop over the next level.
func (l *loop) Invoke(args *py.Args) (any, error) {
	if !l.node.Recursive {
		return nil, errors.New(`only a recursive loop can be called; add "recursive" to its for tag`)
	}
	if len(args.Positional) != 1 || len(args.Keywords) > 0 {
		return nil, errors.New("loop() takes one list")
	}
	return l.outer.result(func() error { return l.outer.loop(l.node, args.Positional[0], l.depth+1) })
}
