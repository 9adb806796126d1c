package facts

import (
	"maps"
	"slices"

	"agentd/converger/value"
)

// namedGatherers are the keys of node.facts that only a read by name finds. A script that walks or prints
// node or node.facts neither gets them nor waits for them.
func namedGatherers() map[string]func(*probe) any {
	return map[string]func(*probe) any{
		"base_platform":   (*probe).basePlatform,
		"block_device":    (*probe).blockDevices,
		"root_group":      (*probe).rootGroup,
		"shells":          (*probe).shells,
		"static_hostname": (*probe).staticHostname,
		"dmi":             (*probe).dmi,
		"etc":             (*probe).etc,
		"ip6address":      (*probe).ip6address,
		"keys":            (*probe).keys,
		"macaddress":      (*probe).macaddress,
		"packages":        (*probe).packages,
	}
}

// isSaved reports whether saved facts hold a key of Named. The others, such as etc, which names people,
// come from the System even when the rest is given.
func isSaved(key string) bool {
	return slices.Contains([]string{"dmi", "ip6address", "keys", "macaddress", "packages"}, key)
}

// NamedKeys lists the keys that Named knows, in order.
func NamedKeys() []string { return value.Keys(namedGatherers()) }

// Named returns node.facts.KEY, for a key that Get leaves out of node.facts.
func (f *Facts) Named(key string) (v any, found bool, err error) {
	f.Asked("facts")
	if v, found = f.givenNamed[key]; found || f.given != nil && isSaved(key) {
		return v, found, nil
	} else if f.given != nil && key == "base_platform" {
		platform, _, _ := f.Get("platform") // given facts cannot fail
		family, _, _ := f.Get("platform_family")
		v = basePlatform(platform, family)
		return v, v != nil, nil
	}
	return f.once("facts."+key, func() func(*probe) any { return namedGatherers()[key] })
}

// withoutNamed takes the keys of Named out of given facts, so that scripts see those as they see a real host's.
func withoutNamed(given map[string]any) (rest, named map[string]any) {
	if given == nil {
		return nil, nil
	}
	// Every host has these three, though they may be empty.
	named = map[string]any{"dmi": map[string]any{}, "keys": map[string]any{"ssh": map[string]any{}}, "packages": map[string]any{}}
	rest, extra := maps.Clone(given), maps.Clone(section(given, "facts"))
	for key := range namedGatherers() {
		if v := extra[key]; v != nil {
			named[key] = v
			delete(extra, key)
			rest["facts"] = extra
		}
	}
	return rest, named
}
