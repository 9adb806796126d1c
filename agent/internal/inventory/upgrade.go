package inventory

import (
	"agentd/agent/internal/paths"
	"agentd/converger"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// upgrade corrects the keys and paths that an older build stored in another form. It changes nothing
// for an ordinary name.
func (k *stock) upgrade(sys resource.System, seen []sighting) {
	for _, m := range k.Resources {
		m.Path = paths.Real(sys, m.Path)
	}
	renamed := map[string]string{}
	for i := range seen {
		key := seen[i].Key
		if k.Resources[key] != nil {
			continue
		}
		former := converger.FormerKey(key)
		if m := k.Resources[former]; m != nil && m.Path == seen[i].Path {
			delete(k.Resources, former)
			k.Resources[key], renamed[former] = m, key
		}
	}
	for _, stored := range value.Keys(k.Made) {
		m, path := k.Made[stored], paths.Real(sys, stored)
		if k.Made[path] == nil {
			delete(k.Made, stored)
			k.Made[path] = m
		}
		m.Target = paths.RealTarget(sys, path, m.Target)
		for i, key := range m.Keys {
			if renamed[key] != "" {
				m.Keys[i] = renamed[key]
			}
		}
	}
}
