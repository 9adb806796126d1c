package varsfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Render gives the value of a string with tags, which starts at the given place.
type Render func(text string, at diag.Pos) (any, error)

// Decode makes a template's value of the default. Keys are never rendered.
func (d *Default) Decode(render Render) (any, error) {
	v, err := d.decode(d.Value, render)
	return v, diag.At(d.At, err)
}

func keepText(text string, _ diag.Pos) (any, error) { return text, nil }

func (d *Default) decode(v any, render Render) (any, error) {
	switch v := v.(type) {
	case string:
		if syntax.HasTags(v) {
			return render(v, cmp.Or(d.places[v], d.At))
		}
	case []any:
		items, err := py.Map(v, func(item any) (any, error) { return d.decode(item, render) })
		return py.NewList(items), err
	case map[string]any:
		var pairs []any
		for _, key := range value.OrderedKeys(v) {
			switch text, _ := v[key].(string); key {
			case tagUnsafe:
				return text, nil
			case tagPlain:
				return decodePlain(text)
			case tagRefused:
				return nil, errors.New(text)
			case tagPairs:
				pairs, _ = v[key].([]any)
			default:
				pairs = append(pairs, []any{key, v[key]})
			}
		}
		return d.dict(pairs, render)
	}
	return v, nil
}

func (d *Default) dict(pairs []any, render Render) (any, error) {
	// Repeated keys are settled first, so that a value that is replaced is not rendered.
	dict := &py.Dict{}
	for _, item := range pairs {
		if p, _ := item.([]any); len(p) == 2 {
			key, err := d.decode(p[0], keepText)
			if err = cmp.Or(err, dict.Set(key, p[1])); err != nil {
				return nil, err
			}
		}
	}
	for i := 0; ; i++ {
		entry, found := dict.EntryAt(i)
		if !found {
			return dict, nil
		}
		v, err := d.decode(entry.Value, render)
		if err = cmp.Or(err, dict.Set(entry.Key, v)); err != nil {
			return nil, err
		}
	}
}

var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+)-(\d+)-(\d+)(?:[Tt \t]+(\d+):(\d+):(\d+)(?:\.(\d*))?[ \t]*(?:(Z)|([-+])(\d+)(?::(\d+))?)?)?$`)
})

func decodePlain(text string) (any, error) {
	v, special, err := filters.PlainYAML(text)
	if !special {
		return v, err
	}
	invalid := fmt.Errorf("%s has a meaning in YAML 1.1, but is not a valid value; quote it", text)
	match := timestamp().FindStringSubmatch(text)
	if match == nil {
		return nil, invalid
	}
	match[7] = (match[7] + "000000")[:6]
	n := make([]int, len(match))
	for i, digits := range match {
		n[i], _ = strconv.Atoi(digits) // what is left out is zero
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], 0, time.UTC)
	if int(t.Month()) != n[2] || t.Day() != n[3] || t.Minute() != n[5] || t.Second() != n[6] {
		return nil, invalid
	}
	if match[4] == "" {
		return date{t.Format(time.DateOnly), fmt.Sprintf("datetime.date(%d, %d, %d)", n[1], n[2], n[3])}, nil
	}
	d := date{str: t.Format(time.DateTime)}
	if n[7] != 0 {
		d.str += "." + match[7]
	}
	if match[8]+match[9] != "" {
		d.str += fmt.Sprintf("%s%02d:%02d", cmp.Or(match[9], "+"), n[10], n[11])
	}
	d.str = strings.Replace(d.str, "-00:00", "+00:00", 1)
	return d, nil
}

// date is a date or a time that YAML wrote without quotes. It can only be printed, and a time only by itself.
type date struct{ str, repr string }

func (date) Kind() string   { return "an unquoted date" }
func (d date) Str() string  { return d.str }
func (d date) Repr() string { return d.repr }

func (date) AttributeNames() []string { return nil }

func (date) Attribute(name string) (any, bool, error) {
	return nil, false, fmt.Errorf("the attribute %s of a date is not supported; quote the date, and use it as text", name)
}
