package repo

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/value"
)

// factsFileKey is the key under which a node's search result names its file in facts/.
const factsFileKey = "facts_file"

// ownFields describe the node itself, so no attribute or fact is found under these names.
var ownFields = []string{"name", "chef_environment", "run_list", "roles", "role", "recipes", "recipe", "tags"}

// splitPath reads "a.b", in which \. is a dot within a key.
func splitPath(dotted string) []string {
	keys := strings.Split(strings.ReplaceAll(dotted, `\.`, "\x00"), ".")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, "\x00", ".")
	}
	return keys
}

// factsAt returns a node's saved facts at paths or, with none, all but the bulky ones.
func (r *Repo) factsAt(name string, paths [][]string) (map[string]any, error) {
	if len(paths) == 0 {
		return r.briefFacts(name)
	}
	read := r.briefFacts
	if slices.ContainsFunc(paths, func(keys []string) bool { return mayBeBulky(strings.Join(keys, "_")) }) {
		read = r.wholeFacts
	}
	facts, err := read(name)
	return pick(facts, paths), err
}

// wholeFacts is not cached, since a fleet's lists of packages would fill the memory.
func (r *Repo) wholeFacts(name string) (map[string]any, error) {
	return searchable(r.factsFile(name))
}

func searchable(saved *document.Node, err error) (map[string]any, error) {
	if saved == nil {
		return nil, err
	}
	facts := saved.Plain().(map[string]any)
	maps.DeleteFunc(facts, func(key string, _ any) bool { return key == factsFileKey || slices.Contains(ownFields, key) })
	return facts, nil
}

// briefFacts leaves out the bulky facts. They are most of a file, so they are cut out before it is parsed.
func (r *Repo) briefFacts(name string) (map[string]any, error) {
	return cached(r.facts, name, func() (map[string]any, error) {
		file := r.factsPath(name)
		text, err := readText(r.files.Open, file, file)
		if err != nil {
			return nil, err
		}
		if brief, err := withoutBulk(text); err == nil {
			if saved, err := document.Parse(file, brief); err == nil && saved.Fields != nil {
				return searchable(saved, nil)
			}
		}
		// Parsing it whole gives the mistake its line.
		return r.wholeFacts(name)
	})
}

// withoutBulk takes packages, file systems, kernel modules, and processors and their flags out of a facts file.
func withoutBulk(text []byte) (_ []byte, err error) {
	var all map[string]json.RawMessage
	if err := json.Unmarshal(text, &all); err != nil || all == nil {
		return text, err
	}
	delete(all, "filesystem")
	for name, bulky := range map[string]string{"facts": "packages", "kernel": "modules", "cpu": "flags"} {
		var fields map[string]json.RawMessage
		if json.Unmarshal(all[name], &fields) != nil {
			continue // it is missing, or no map
		}
		maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool {
			return key == bulky || name == "cpu" && strings.Trim(key, "0123456789") == ""
		})
		if all[name], err = json.Marshal(fields); err != nil {
			return nil, err
		}
	}
	return json.Marshal(all)
}

// mayBeBulky reports whether a field or path, joined with _, leads to or into what briefFacts leaves out.
func mayBeBulky(field string) bool {
	return slices.Contains([]string{"facts", "kernel", "packages"}, field) ||
		slices.ContainsFunc([]string{"filesystem", "facts_packages", "kernel_modules", "cpu"}, func(start string) bool { return strings.HasPrefix(field, start) })
}

// fieldsWithFacts gives a query the fields of a node that has a facts file. It reads that file only for a
// term that needs it, and keeps the first error in failure.
func (r *Repo) fieldsWithFacts(rec *record, failure *error) fieldSource {
	merged := func(read func(string) (map[string]any, error)) map[string][]string {
		facts, err := read(rec.result["name"].(string))
		if *failure == nil {
			*failure = err
		}
		fields := newRecord(overlay(rec.result, facts)).fields
		for _, key := range ownFields {
			fields[key] = rec.fields[key]
		}
		return fields
	}
	var whole map[string][]string
	return func(field, wanted *pattern) map[string][]string {
		switch {
		case slices.Contains(ownFields, field.text), field.text == "*" && wanted.text == "*" && field.wildcard != nil && wanted.wildcard != nil:
			return rec.fields
		case field.wildcard != nil || mayBeBulky(field.text):
			if whole == nil {
				whole = merged(r.wholeFacts)
			}
			return whole
		case rec.withFacts == nil:
			fields := merged(r.briefFacts)
			if *failure != nil {
				return fields
			}
			rec.withFacts = fields
		}
		return rec.withFacts
	}
}

// overlay returns lower with upper merged into it, and changes neither.
func overlay(lower, upper map[string]any) map[string]any {
	merged := make(map[string]any, len(lower)+len(upper))
	maps.Copy(merged, lower)
	keys := value.OrderedKeys(lower)
	for _, key := range value.OrderedKeys(upper) {
		field := upper[key]
		if _, has := lower[key]; !has {
			keys = append(keys, key)
		}
		below, _ := merged[key].(map[string]any)
		if above, isMap := field.(map[string]any); isMap && below != nil {
			field = overlay(below, above)
		}
		merged[key] = field
	}
	return value.WithOrder(merged, keys)
}

// pick returns the parts of fields at paths, nested as they are there. It skips a path that fields lacks.
func pick(fields map[string]any, paths [][]string) map[string]any {
	picked := map[string]any{}
	for _, keys := range paths {
		v, found := fields[keys[0]]
		if found && len(keys) > 1 {
			inner, _ := v.(map[string]any)
			inner = pick(inner, [][]string{keys[1:]})
			v, found = inner, len(inner) > 0
		}
		if found {
			picked = overlay(picked, map[string]any{keys[0]: v})
		}
	}
	return picked
}
