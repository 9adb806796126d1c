package inventory

import (
	"agentd/agent/internal/paths"
	"agentd/converger"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// upgrade corrects the keys and paths that an older build stored in another form. It changes nothing
// for an ordinary name.
func (c *catalog) upgrade(sys resource.System, seen []convergedAction) {
	for _, m := range c.Resources {
		m.Path = paths.Real(sys, m.Path)
	}
	renamed := map[string]string{}
	for i := range seen {
		key := seen[i].Key
		if c.Resources[key] != nil {
			continue
		}
		former := converger.FormerKey(key)
		if m := c.Resources[former]; m != nil && m.Path == seen[i].Path {
			delete(c.Resources, former)
			c.Resources[key], renamed[former] = m, key
		}
	}
	for _, stored := range value.Keys(c.Made) {
		m, path := c.Made[stored], paths.Real(sys, stored)
		if c.Made[path] == nil {
			delete(c.Made, stored)
			c.Made[path] = m
		}
		m.Target = paths.RealTarget(sys, path, m.Target)
		for i, key := range m.Keys {
			if renamed[key] != "" {
				m.Keys[i] = renamed[key]
			}
		}
	}
}
