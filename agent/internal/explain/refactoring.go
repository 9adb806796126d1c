package explain

import (
	"slices"

	"agentd/converger/event"
)

// A refactoring is several changes that need each other: a declaration leaves one recipe and enters another, or an
// attribute gets a new name and so does its use. To put back one of them alters the resource, although together they
// altered nothing. This file keeps them from being blamed.

// mostPaired bounds the suspects that are tried two by two.
const mostPaired = 8

// isStructural reports whether a change could be part of a refactoring.
func isStructural(c *change) bool {
	return !c.withheld && (c.isFile() || c.was.Present != c.now.Present)
}

func (q *causeSearch) mayBeRefactored(r *question) bool {
	return !r.appeared && slices.ContainsFunc(q.groups, func(g *group) bool { return isStructural(g.members[0]) && g.members[0].isFile() })
}

// structureBack is the trial with all old files and the old set of attributes.
func (q *causeSearch) structureBack() *trial {
	if q.refactored == nil {
		q.refactored = q.putBack(q.structural...)
	}
	return q.refactored
}

func (q *causeSearch) isOnlyRefactored(r *question) bool {
	return len(q.structural) > 1 && q.mayBeRefactored(r) && q.structureBack().gives(r, r.now)
}

// harmlessAmong returns the suspects that are only part of a refactoring, where some other edit is real.
func (q *causeSearch) harmlessAmong(r *question, v verdict) (harmless []*change) {
	if !q.mayBeRefactored(r) {
		return nil
	}
	suspects, broken := filter(slices.Concat(v.causing, v.untested), isStructural), filter(v.untested, isStructural)
	if len(broken) > 2 && q.putBack(broken...).gives(r, r.now) {
		harmless, suspects = broken, without(suspects, broken)
	}
	switch {
	case len(suspects) > mostPaired:
	case q.structureBack().gives(r, ""):
		// It came from a recipe that has left the run list, which no trial can put back.
		arrived := filter(suspects, func(c *change) bool { return q.broughtDeclaration(r, c) })
		if others := without(v.causing, harmless, arrived); len(others) > 0 && q.restores(r, others) {
			harmless = append(harmless, arrived...)
		}
	// Changes that each showed their own pattern in the pools do not need each other.
	case len(suspects) > 1 && (len(broken) > 0 || !slices.ContainsFunc(q.groups, (*group).isPooledStructure) || !q.isPlain(r)):
		harmless = append(harmless, q.harmlessPairs(r, suspects)...)
		for _, c := range without(suspects, harmless) {
			// The recipe that it left is no suspect if its old declaration comes second.
			if q.broughtDeclaration(r, c) && q.putBack(append(without(q.editedTexts(), suspects), c)...).gives(r, r.now) {
				harmless = append(harmless, c)
			}
		}
	}
	return harmless
}

func (g *group) isPooledStructure() bool { return g.isPooled() && isStructural(g.members[0]) }

// broughtDeclaration reports whether c is a script whose old text does not declare the resource.
func (q *causeSearch) broughtDeclaration(r *question, c *change) bool {
	return c.cause.Kind == event.CauseRecipe && q.probe(c).gives(r, "")
}

func (q *causeSearch) harmlessPairs(r *question, suspects []*change) (harmless []*change) {
	for i, a := range suspects {
		for _, b := range suspects[:i] {
			wants, known := q.putBack(a, b).outcome(r)
			switch {
			case !known || wants == "":
			case wants == r.now:
				harmless = append(harmless, a, b)
			// The declaration moved and was edited, so the edit is in the script that it moved to.
			case q.broughtDeclaration(r, a) && b.isFile() && !q.broughtDeclaration(r, b):
				harmless = append(harmless, b)
			case q.broughtDeclaration(r, b) && a.isFile() && !q.broughtDeclaration(r, a):
				harmless = append(harmless, a)
			}
		}
	}
	return harmless
}
