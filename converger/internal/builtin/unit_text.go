package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// unitText is a unit file, given as text or as a map of sections.
type unitText struct {
	sorted, asWritten string
}

func (*unitText) Kind() string { return "string or map" }

func (u *unitText) Set(v any) error {
	text, isText := value.String(v)
	*u = unitText{text, text}
	if sections, isMap := v.(map[string]any); isMap {
		var err error
		if u.sorted, err = renderUnit(sections, false); err != nil {
			return err
		} else if u.asWritten, err = renderUnit(sections, true); err != nil {
			return err
		}
	} else if !isText {
		return resource.Mismatch("a string or a map of sections", v)
	}
	if strings.TrimSpace(u.sorted) == "" {
		return errors.New("is empty, which systemd takes for a mask; check the value that it is built from")
	}
	return nil
}

func renderUnit(sections map[string]any, asWritten bool) (string, error) {
	names, rank := value.Keys(sections), map[string]int{"Unit": -1, "Install": 1}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(rank[a], rank[b]) })
	keys := value.Keys[any]
	if asWritten {
		names, keys = value.OrderedKeys(sections), value.OrderedKeys
	}
	parts := make([]string, len(names))
	for i, name := range names {
		settings, ok := sections[name].(map[string]any)
		if !ok || !isPlainWord(name, "-_ ") {
			return "", fmt.Errorf("must map section names to maps of settings, which it does not at %q", name)
		}
		lines := []string{"[" + name + "]\n"}
		for _, key := range keys(settings) {
			if !isPlainWord(key, "-_.") {
				return "", fmt.Errorf("has %q in %s, which cannot name a setting", key, name)
			}
			if settings[key] == nil && asWritten {
				lines = append(lines, key+"=\n")
			}
			for _, item := range value.List(settings[key]) {
				if item == nil {
					continue
				}
				text, ok := value.Scalar(item)
				if !ok {
					return "", fmt.Errorf("at %s.%s %w", name, key, resource.Mismatch("a string, number, bool or list of those", item))
				} else if strings.ContainsAny(text, "\r\n\x00") || continuesLine(text) {
					return "", fmt.Errorf("at %s.%s has a line break or a final backslash, which would run into another setting; use a list to repeat one", name, key)
				}
				lines = append(lines, key+"="+text+"\n")
			}
		}
		parts[i] = strings.Join(lines, "")
	}
	return strings.Join(parts, "\n"), nil
}

// continuesLine reports whether text ends in an odd number of backslashes.
func continuesLine(text string) bool {
	text = strings.TrimRight(text, " \t")
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}
