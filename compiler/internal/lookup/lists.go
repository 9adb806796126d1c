package lookup

import (
	"slices"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// maxItems bounds the lookups that multiply their terms.
const maxItems = 1_000_000

// onTerms makes a lookup without options that only rearranges its terms.
func onTerms(arrange func(terms []any) ([]any, error)) func(*Call) ([]any, error) {
	return func(c *Call) ([]any, error) {
		if _, err := decode[struct{}](c.Options); err != nil {
			return nil, err
		}
		return arrange(c.Terms)
	}
}

func list(terms []any) ([]any, error)  { return append([]any{}, terms...), nil }
func items(terms []any) ([]any, error) { return spread(terms), nil }

// spread flattens one level.
func spread(terms []any) []any {
	flat := []any{}
	for _, term := range terms {
		if inner, isList := term.([]any); isList {
			flat = append(flat, inner...)
		} else {
			flat = append(flat, term)
		}
	}
	return flat
}

// flattened follows Ansible, which trims strings in its search for lists and ends a list at "None" or "null".
func flattened(terms []any) ([]any, error) {
	flat := []any{}
	for _, term := range terms {
		inner, isList := term.([]any)
		for isList && len(inner) == 1 {
			term = inner[0]
			inner, isList = term.([]any)
		}
		if term == "None" || term == "null" {
			break
		}
		if text, isText := term.(string); isText && text != strings.TrimSpace(text) {
			inner, isList = []any{strings.TrimSpace(text)}, true
		}
		if !isList {
			flat = append(flat, term)
			continue
		}
		inner, err := flattened(inner)
		if err != nil {
			return nil, err
		}
		flat = append(flat, inner...)
	}
	return flat, nil
}

func listsOf(terms []any) ([][]any, error) {
	if len(terms) == 0 {
		return nil, misuse("give at least one list")
	}
	lists := make([][]any, len(terms))
	for i, term := range terms {
		var isList bool
		if lists[i], isList = term.([]any); !isList {
			return nil, misuse("a term %w", resource.Mismatch("a list", term))
		}
	}
	return lists, nil
}

func nested(terms []any) ([]any, error) {
	lists, err := listsOf(terms)
	if err != nil {
		return nil, err
	}
	if len(lists) == 1 {
		return nil, misuse("give at least two lists")
	}
	rows := lists[0]
	for _, next := range lists[1:] {
		if len(rows)*len(next)*len(lists) > maxItems {
			return nil, misuse("the result would hold more than %d items; give shorter lists", maxItems)
		}
		longer := []any{}
		for _, row := range rows {
			for _, item := range next {
				longer = append(longer, spread([]any{row, item}))
			}
		}
		rows = longer
	}
	for i, row := range rows {
		rows[i] = spread(row.([]any))
	}
	return rows, nil
}

func together(terms []any) ([]any, error) {
	lists, err := listsOf(terms)
	if err != nil {
		return nil, err
	}
	rows := make([]any, len(slices.MaxFunc(lists, func(a, b []any) int { return len(a) - len(b) })))
	if len(rows)*len(lists) > maxItems {
		return nil, misuse("the result would hold more than %d items; give shorter lists", maxItems)
	}
	for i := range rows {
		row := make([]any, len(lists))
		for j, column := range lists {
			if i < len(column) {
				row[j] = column[i]
			}
		}
		rows[i] = spread(row)
	}
	return rows, nil
}

// subelements pairs each map, less the key, with each item of the list under that key.
func subelements(terms []any) ([]any, error) {
	usage := misuse("give a list of maps, a key without dots and perhaps {skip_missing: true}; the filter subelements takes more")
	if len(terms) < 2 || len(terms) > 3 {
		return nil, usage
	}
	elements, isList := terms[0].([]any)
	key, isText := value.String(terms[1])
	flags, hasFlags := terms[len(terms)-1].(map[string]any)
	if !isList || !isText || strings.Contains(key, ".") || hasFlags != (len(terms) == 3) {
		return nil, usage
	}
	o, err := decode[struct {
		SkipMissing toggle `prop:"skip_missing"`
	}](flags)
	pairs := []any{}
	for _, element := range elements {
		fields, isMap := element.(map[string]any)
		under, found := fields[key]
		if skipped, has := fields["skipped"]; has && skipped != false || isMap && !found && bool(o.SkipMissing) {
			continue
		}
		inner, isList := under.([]any)
		if !isList {
			return nil, misuse("each item must be a map with a list under %q; if some have none, add the term {skip_missing: true}", key)
		}
		rest := without(fields, key)
		for _, item := range inner {
			pairs = append(pairs, []any{rest, item})
		}
	}
	return pairs, err
}

func without(fields map[string]any, unwanted string) map[string]any {
	keys := slices.DeleteFunc(slices.Clone(value.OrderedKeys(fields)), func(key string) bool { return key == unwanted })
	rest := make(map[string]any, len(keys))
	for _, key := range keys {
		rest[key] = fields[key]
	}
	return value.WithOrder(rest, keys)
}
