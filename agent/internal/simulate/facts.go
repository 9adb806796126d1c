package simulate

import (
	"cmp"
	"maps"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// facts lays the saved facts and the changes over the stock ones.
func (o *Options) facts() (map[string]any, error) {
	chosen, err := findPlatform(cmp.Or(o.Platform, DefaultPlatform))
	if err != nil {
		return nil, err
	}
	given := merged(o.SavedFacts, o.FactChanges)
	stock, err := mostLike(given, chosen).facts()
	if err != nil {
		return nil, err
	}
	facts := merged(stock, namesOf(cmp.Or(textAt(given, "fqdn"), textAt(given, "hostname"), o.Compiler.NodeName, stockHostname)))
	extra, _ := facts["facts"].(map[string]any)
	maps.Copy(facts, o.SavedFacts)
	// node.facts is a second top level, whose keys have nothing to do with one another. An export from Chef gives only some.
	if saved, isMap := o.SavedFacts["facts"].(map[string]any); isMap {
		maps.Copy(extra, saved)
		facts["facts"] = extra
	}
	return merged(facts, o.FactChanges), nil
}

// namesOf gives the facts that follow from a host's name.
func namesOf(name string) map[string]any {
	short, domain, _ := strings.Cut(name, ".")
	extra := map[string]any{"machinename": name}
	if domain != "" {
		extra["domain"] = domain
	}
	return map[string]any{"hostname": short, "fqdn": name, "facts": extra}
}

// osRelease spells the facts as /etc/os-release, in which apt_repository looks up the codename.
func osRelease(facts map[string]any) string {
	extra, _ := facts["facts"].(map[string]any)
	fields, _ := extra["os_release"].(map[string]any)
	if codename := textAt(facts, "lsb", "codename"); codename != "" {
		fields = merged(fields, map[string]any{"version_codename": codename})
	}
	var text strings.Builder
	for _, key := range value.Keys(fields) {
		text.WriteString(strings.ToUpper(key) + "=" + strconv.Quote(textAt(fields, key)) + "\n")
	}
	return text.String()
}

// merged returns a new map. Neither argument is changed, since many runs share them.
func merged(under, over map[string]any) map[string]any {
	result := make(map[string]any, len(under))
	maps.Copy(result, under)
	keys := value.OrderedKeys(under)
	for _, key := range value.OrderedKeys(over) {
		v := over[key]
		if _, has := under[key]; !has {
			keys = append(keys, key)
		}
		old, wasMap := result[key].(map[string]any)
		if changes, isMap := v.(map[string]any); isMap && wasMap {
			v = merged(old, changes)
		}
		result[key] = v
	}
	return value.WithOrder(result, keys)
}

// textAt gives "" for a fact that is missing or is no string.
func textAt(facts map[string]any, path ...string) string {
	for _, key := range path[:len(path)-1] {
		facts, _ = facts[key].(map[string]any)
	}
	text, _ := facts[path[len(path)-1]].(string)
	return text
}
