package structured

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// joinRecords makes the section that has these records.
func joinRecords(name string, records []value.Section) value.Section {
	s := value.Section{Separate: slices.Contains(recordNames, name)}
	switch len(records) {
	case 0:
		return s
	case 1:
		s.Fields, s.Line = records[0].Fields, records[0].Line
		return s
	}
	s.Fields, s.Records = map[string]any{}, records
	for key, holders := range holdersOfKeys(records) {
		var items []any
		for _, i := range holders {
			items = append(items, value.List(records[i].Fields[key])...)
		}
		s.Fields[key] = oneOrList(items)
	}
	return s
}

// holdersOfKeys gives the indexes of the records that have each key.
func holdersOfKeys(records []value.Section) map[string][]int {
	holders := map[string][]int{}
	for i, record := range records {
		for key := range record.Fields {
			holders[key] = append(holders[key], i)
		}
	}
	return holders
}

func recordsOf(s value.Section) []value.Section {
	if s.Records == nil && s.Fields != nil {
		return []value.Section{s}
	}
	return s.Records
}

func (b *iniBody) root() any {
	fields := b.top.value()
	for name, sections := range b.sections {
		records := make([]value.Section, len(sections))
		for i, s := range sections {
			records[i] = value.Section{Fields: s.value(), Line: s.header.number}
		}
		fields[name] = joinRecords(name, records)
	}
	return fields
}

// merged is root with each reopened section as one map, which is all that its program sees.
// A section that may be records stays as it is, so that no difference between them is overlooked.
func (b *iniBody) merged() any {
	fields, _ := b.root().(map[string]any)
	for name, v := range fields {
		if s, isSection := v.(value.Section); isSection && b.repetitionOf(name, s) <= perhapsReopened {
			fields[name] = s.Fields
		}
	}
	return fields
}

// regroup turns the maps and lists of maps that a block made of the document before into sections again.
func (b *iniBody) regroup(before, after any) (any, error) {
	old, _ := before.(map[string]any)
	fields, _ := after.(map[string]any)
	fields = maps.Clone(fields)
	for _, name := range value.Keys(fields) {
		section, wasSection := old[name].(value.Section)
		_, existed := old[name]
		switch v := fields[name].(type) {
		case map[string]any:
			records, err := spread(name, b.repetitionOf(name, section), section, v)
			if err != nil {
				return nil, err
			}
			fields[name] = joinRecords(name, records)
		case []any:
			records := asRecords(v)
			if len(records) > 0 && len(records) < len(v) {
				return nil, fmt.Errorf("%s mixes maps and other values; give only maps for a section, or only text for a key", scriptPath(name))
			}
			if len(records) > 0 || len(v) == 0 && (wasSection || !existed) {
				fields[name] = joinRecords(name, records)
			}
		}
	}
	return fields, nil
}

func asRecords(items []any) (records []value.Section) {
	for _, item := range items {
		switch item := item.(type) {
		case value.Section:
			records = append(records, item)
		case map[string]any:
			records = append(records, value.Section{Fields: item})
		}
	}
	return records
}

// sameInINI is same for values that have yet to be turned into text.
func sameInINI(a, b any) bool {
	return slices.EqualFunc(value.List(a), value.List(b), func(a, b any) bool {
		left, leftIsText := value.Scalar(a)
		right, rightIsText := value.Scalar(b)
		return leftIsText && rightIsText && left == right || a == nil && b == nil
	})
}

// spread shares out among the records of s the changes that were made to it by key.
func spread(name string, kind repetition, s value.Section, fields map[string]any) ([]value.Section, error) {
	if s.Records == nil {
		return []value.Section{{Fields: fields, Line: s.Line}}, nil
	}
	records := make([]value.Section, len(s.Records))
	for i, old := range s.Records {
		records[i] = value.Section{Fields: maps.Clone(old.Fields), Line: old.Line}
		maps.DeleteFunc(records[i].Fields, func(key string, _ any) bool { _, kept := fields[key]; return !kept })
	}
	holders, staying := holdersOfKeys(s.Records), stayingKeys(s.Fields, fields)
	for _, key := range value.Keys(fields) {
		v, among := fields[key], holders[key]
		_, isList := v.([]any)
		differs := func(i int) bool { return !sameInINI(records[i].Fields[key], v) }
		switch twin := staying[strings.ToLower(key)]; {
		case among == nil && twin != "":
			return nil, fmt.Errorf("%s %w", pathName([]string{name, key}), caseTwin(twin))
		case among == nil && kind >= likelyRecords:
			return nil, ambiguous(name, key, s.Records)
		case among == nil:
			records[len(records)-1].Fields[key] = v
		case len(among) == 1:
			records[among[0]].Fields[key] = v
		case !isList && !slices.ContainsFunc(among, differs):
		case !isList && kind > reopened && kind < likelyRecords && agree(s.Records, among, key):
			for _, i := range among {
				records[i].Fields[key] = v
			}
		case !canDeal(kind, value.List(s.Fields[key]), value.List(v)):
			return nil, ambiguous(name, key, s.Records)
		default:
			deal(records, among, key, value.List(v))
		}
	}
	for i, record := range records {
		if kind >= likelyRecords && len(record.Fields) == 0 && len(s.Records[i].Fields) > 0 {
			return nil, fmt.Errorf("this edit would empty the [%s] on line %d; to remove or replace records, set %s to a list of maps",
				name, record.Line, scriptPath(name))
		}
	}
	return records, nil
}

// canDeal reports whether it is clear to which record each new value of a shared key belongs.
func canDeal(kind repetition, old, items []any) bool {
	appended := len(items) > len(old) && sameInINI(old, items[:len(old)]) && kind != knownRecords
	return len(items) == len(old) || appended || kind == reopened
}

// deal gives each holder of a key as many values as it had, and the last holder the rest.
func deal(records []value.Section, holders []int, key string, items []any) {
	for n, i := range holders {
		count := min(len(value.List(records[i].Fields[key])), len(items))
		if n == len(holders)-1 {
			count = len(items)
		}
		if records[i].Fields[key] = oneOrList(items[:count]); count == 0 && n > 0 {
			delete(records[i].Fields, key)
		}
		items = items[count:]
	}
}

func ambiguous(name, key string, records []value.Section) error {
	const mostLines = 10
	var lines []string
	for _, record := range records[:min(len(records), mostLines)] {
		if record.Line > 0 {
			lines = append(lines, strconv.Itoa(record.Line))
		}
	}
	where := ""
	if len(lines) > 1 {
		where = ", on lines " + strings.Join(lines, ", ")
	}
	if len(records) > mostLines {
		where += " and later"
	}
	path := scriptPath(name)
	return fmt.Errorf("%s%s is ambiguous, because [%s] occurs %d times%s; pick one, as in %s[0]%s = …, or loop over %s[:]",
		path, scriptKey(key), name, len(records), where, path, scriptKey(key), path)
}

func scriptPath(name string) string { return "doc" + scriptKey(name) }

// scriptKey spells the step to a key as a script must.
func scriptKey(key string) string {
	if isWord(key) && !strings.Contains(key, "-") && (key[0] < '0' || key[0] > '9') {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}
