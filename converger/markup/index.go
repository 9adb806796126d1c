package markup

import (
	"iter"
	"slices"
	"strings"

	"agentd/converger/diag"
)

// A block that sets each of many children or attributes must not search them all each time, so a large
// element gets an index. That only narrows a search: it may list too much, and never too little.

// mostSearched is the number of pieces or attributes that an element searches without an index.
const mostSearched = 16

// lookups is what an element keeps only to be quick.
type lookups struct {
	attributesByName map[string]int
	index            *index
	// watchers are the indexes of its parent and of its grandparent, which must hear of its changes.
	watchers [2]watcher
	work     int
}

// index lists the positions of an element's children by their traits, in rising order.
type index struct {
	positions map[trait][]int
	// abandoned is set if it met an element that is in several places, and so cannot hear of every change.
	abandoned bool
}

// trait is a fact about a child, or about a child of that: a name, and perhaps an attribute or the text.
type trait struct{ child, grandchild, attribute, value string }

// textTrait stands for the text where an attribute's name would, and cannot be one.
const textTrait = "="

type watcher struct {
	index *index
	// parent holds the watched element, and at is the position of the child that is it or holds it.
	parent *Element
	at     int
}

// TakeWork tells how many parts the edits of e have visited since the last call.
func (e *Element) TakeWork() (work int) {
	work, e.work = e.work, 0
	return work
}

func (e *Element) attributeAt(name string) (at int, found bool) {
	if len(e.attributes) <= mostSearched {
		at = slices.IndexFunc(e.attributes, func(a attribute) bool { return a.name == name })
		return at, at >= 0
	}
	if e.attributesByName == nil {
		e.attributesByName = make(map[string]int, len(e.attributes))
		for i, a := range e.attributes {
			e.attributesByName[a.name] = i
		}
	}
	at, found = e.attributesByName[name]
	return at, found
}

func (e *Element) addAttribute(a attribute) {
	if e.attributesByName != nil {
		e.attributesByName[a.name] = len(e.attributes)
	}
	e.attributes = append(e.attributes, a)
}

// with leaves white space and invisible characters out of the value, so that a search also finds what only looks alike.
func (t trait) with(attribute, value string) trait {
	seen, _ := diag.Visible(value)
	t.attribute, t.value = attribute, strings.Join(strings.Fields(seen), "")
	return t
}

// traits adds to the names in base what e itself holds.
func (e *Element) traits(base trait) []trait {
	traits := []trait{base}
	for _, a := range e.attributes {
		if a.name != "" {
			traits = append(traits, base.with(a.name, a.value))
		}
	}
	if text := base.with(textTrait, e.Text()); text.value != "" {
		traits = append(traits, text)
	}
	return traits
}

func (x *index) add(t trait, at int) {
	if i, listed := slices.BinarySearch(x.positions[t], at); !listed {
		x.positions[t] = slices.Insert(x.positions[t], i, at)
	}
}

// watch lists e as a child, at level 0, or as a grandchild, at level 1. It returns the work that this took.
func (w watcher) watch(e *Element, level int) (work int) {
	if w.index == nil || w.index.abandoned {
		return 0
	} else if other := e.watchers[level].index; other != nil && !other.abandoned {
		w.index.abandoned = true
		return 0
	}
	e.watchers[level] = w
	for _, t := range e.traits(e.names(level)) {
		w.index.add(t, w.at)
	}
	if level == 0 {
		for _, child := range e.Children() {
			work += watcher{w.index, e, w.at}.watch(child, 1)
		}
	}
	return work + 1 + len(e.attributes) + len(e.content)
}

func (e *Element) names(level int) trait {
	if level == 0 {
		return trait{child: e.name}
	}
	return trait{child: e.watchers[level].parent.name, grandchild: e.name}
}

// announce tells the indexes above e of a new value.
func (e *Element) announce(attribute, value string) {
	for level, w := range e.watchers {
		if w.index != nil {
			w.index.add(e.names(level).with(attribute, value), w.at)
		}
	}
}

// watchNew lists a new child in the indexes of e and of its parent.
func (e *Element) watchNew(child *Element, at int) {
	above := e.watchers[0]
	e.work += watcher{e.index, e, at}.watch(child, 0) + watcher{above.index, e, above.at}.watch(child, 1)
}

// unwatch frees a child that leaves e, so that it can be listed in its next place.
func (e *Element) unwatch(child *Element) {
	if child.watchers[0].parent == e {
		e.work += len(child.content)
		for _, inner := range child.Children() {
			if inner.watchers[1].parent == child {
				inner.watchers[1] = watcher{}
			}
		}
	}
	for level, w := range child.watchers {
		if w.parent == e {
			child.watchers[level] = watcher{}
		}
	}
}

// indexed builds the index if it is due, and reports whether there is one to use.
func (e *Element) indexed() bool {
	if e.index == nil && len(e.content) > mostSearched {
		e.index = &index{positions: map[trait][]int{}}
		for at, child := range e.allChildren {
			e.work += watcher{e.index, e, at}.watch(child, 0)
		}
	}
	return e.index != nil && !e.index.abandoned
}

func (e *Element) allChildren(yield func(int, *Element) bool) {
	for at, p := range e.content {
		if e.work++; p.element != nil && !yield(at, p.element) {
			return
		}
	}
}

// placesOf lists the positions at which e holds that very child.
func (e *Element) placesOf(child *Element) (places []int) {
	if !e.indexed() {
		for at, other := range e.allChildren {
			if other == child {
				places = append(places, at)
			}
		}
	} else if w := child.watchers[0]; w.index == e.index {
		places = []int{w.at}
	}
	return places
}

// candidates gives in order, with their positions, at least the children that are like pattern or look so.
func (e *Element) candidates(pattern *Element) iter.Seq2[int, *Element] {
	if !e.indexed() {
		return e.allChildren
	}
	traits, positions := pattern.traits(trait{child: pattern.name}), e.index.positions
	for _, inner := range pattern.Children() {
		traits = append(traits, inner.traits(trait{child: pattern.name, grandchild: inner.name})...)
	}
	rarest := slices.MinFunc(traits, func(a, b trait) int { return len(positions[a]) - len(positions[b]) })
	isChild := func(at int) bool { return at < len(e.content) && e.content[at].element != nil }
	for len(positions[rarest]) > 0 && !isChild(positions[rarest][0]) {
		positions[rarest] = positions[rarest][1:]
	}
	return func(yield func(int, *Element) bool) {
		for _, at := range positions[rarest] {
			if e.work++; isChild(at) && !yield(at, e.content[at].element) {
				return
			}
		}
	}
}
