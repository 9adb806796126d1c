package ruby

import "strings"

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
