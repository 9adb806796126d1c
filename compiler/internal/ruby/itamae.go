package ruby

import (
	"fmt"
	"slices"
	"strings"
)

// reverseMerge gives the attribute that is there, with the defaults that it lacks at any depth. Their keys come first.
func (c *call) reverseMerge(present, defaults any) any {
	over, isMap := present.(Map)
	under, bothMaps := defaults.(Map)
	if !isMap || !bothMaps {
		return present
	}
	merged := c.update(newHash(), under)
	for _, key := range over.Keys() {
		item, _ := over.Get(key)
		fallback, _ := under.Get(key)
		merged.Set(key, c.reverseMerge(item, fallback))
	}
	return merged
}

// autoSources lists the names that itamae tries for a file's source: each tail of its path, with each extension.
func autoSources(c *call) any {
	var names []string
	for tail, more := strings.TrimPrefix(c.string(0), "/"), true; more; _, tail, more = strings.Cut(tail, "/") {
		if tail == "" || tail[0] == '/' || strings.Contains("/"+tail, "/../") {
			continue
		}
		if c.has(1) {
			names = append(names, tail+c.string(1))
		}
		names = append(names, tail)
	}
	return listOf(names)
}

// replacement gives an attribute's new value, unless that is a map with which the levels would merge keys of the old one.
func (c *call) replacement(old, fresh any) any {
	before, isMap := old.(Map)
	after, bothMaps := fresh.(Map)
	if !isMap || !bothMaps {
		return fresh
	}
	for _, key := range before.Keys() {
		was, _ := before.Get(key)
		now, kept := after.Get(key)
		if !kept {
			c.fail("the attribute's new map lacks the key %q, which a lower level would keep; set the keys one by one", key)
		}
		c.replacement(was, now)
	}
	return fresh
}

// validate fails unless attributes fit a schema. At the top, where they come from get, null stands for a missing one.
func validate(c *call) any {
	if problems := c.misfits(c.args[0], c.args[1], "node"); problems != nil {
		return c.fail("%s; set the attributes so", strings.Join(problems, ", and "))
	}
	return nil
}

// misfits takes as a rule the names of classes, a list of the rule for each item, or a map of rules in which "key?" may be missing.
func (c *call) misfits(v, rule any, name string) (problems []string) {
	switch rule := rule.(type) {
	case Map:
		given, ok := v.(Map)
		if !ok {
			return []string{name + " must be a map"}
		}
		for _, written := range rule.Keys() {
			key, optional := strings.CutSuffix(written, "?")
			inner, _ := rule.Get(written)
			if item, found := given.Get(key); found && (item != nil || name != "node") {
				problems = append(problems, c.misfits(item, inner, name+"."+key)...)
			} else if !optional {
				problems = append(problems, name+"."+key+" is required")
			}
		}
	case List:
		given, ok := v.(List)
		if !ok {
			return []string{name + " must be a list"}
		}
		for i := 0; i < given.Len() && rule.Len() > 0; i++ {
			problems = append(problems, c.misfits(given.At(i), rule.At(0), fmt.Sprintf("%s[%d]", name, i))...)
		}
	default:
		classes := as[string](c, rule)
		if !slices.ContainsFunc(strings.Split(classes, " or "), func(class string) bool { return isA(v, class) }) {
			return []string{name + " must be of the class " + classes}
		}
	}
	return problems
}
