package lookup

import (
	"regexp"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/value"
)

type iniOptions struct {
	File          string `prop:"file" default:"ansible.ini"`
	Type          string `prop:"type" default:"ini"`
	Section       string `prop:"section" default:"global"`
	Encoding      string `prop:"encoding"`
	IsPattern     toggle `prop:"re"`
	CaseSensitive toggle `prop:"case_sensitive"`
	AllowNoValue  toggle `prop:"allow_no_value,alias=allow_none"`
	Interpolation toggle `prop:"interpolation" default:"true"`
}

func (o iniOptions) fold(key string) string {
	if o.CaseSensitive {
		return key
	}
	return strings.ToLower(key)
}

func ini(c *Call) ([]any, error) { return eachInlineTerm(c, iniValues) }

func iniValues(c *Call, key string, o iniOptions) (found []any, err error) {
	if o.Type != "ini" && o.Type != "properties" {
		return nil, misuse("the option type must be ini or properties, not %q", o.Type)
	}
	wanted := func(name string) bool { return name == o.fold(key) }
	if o.IsPattern {
		pattern, err := regexp.Compile("^(?:" + key + ")")
		if err != nil {
			return nil, Misuse{err}
		}
		wanted = pattern.MatchString
	}
	file, text, err := c.readText(o.File, o.Encoding)
	if err != nil {
		return nil, err
	}
	section, err := readSection(file, text, o)
	if err != nil {
		return nil, err
	}
	known := false
	for _, name := range section.order {
		entry := section.entries[name]
		if !wanted(name) {
			continue
		}
		if known = true; entry.lines == nil {
			continue
		}
		text := entry.text()
		if o.Interpolation {
			if text, err = (&interpolation{section: section, options: o}).expand(entry, 0); err != nil {
				return nil, err
			}
		}
		found = append(found, text)
	}
	if known || bool(o.IsPattern) {
		return found, nil
	}
	for _, name := range section.order {
		if looksLike(name, o.fold(key)) {
			return nil, diag.At(section.entries[name].at, lookalikeError("key", name, key))
		}
	}
	if fallback, given := c.Options["default"]; given {
		return []any{fallback}, nil
	}
	return []any{""}, nil
}

// interpolation replaces %% and %(key)s in one value.
type interpolation struct {
	section *iniSection
	options iniOptions
	// work counts bytes and references, since each level can multiply both.
	work int
}

func (in *interpolation) expand(entry *iniEntry, depth int) (string, error) {
	const deepest, workPerReference = 10, 1000
	var out strings.Builder
	rest := entry.text()
	if in.work += len(rest) + workPerReference; depth > deepest || depth > 0 && in.work > value.MaxText {
		return "", diag.Errorf(entry.at, "values refer to one another more than %d deep, or too often; look for a loop", deepest)
	}
	for {
		before, after, found := strings.Cut(rest, "%")
		if out.WriteString(before); !found {
			return out.String(), nil
		}
		if rest, found = strings.CutPrefix(after, "%"); found {
			out.WriteByte('%')
			continue
		}
		var name string
		name, rest, found = strings.Cut(after, ")s")
		other := in.section.entries[in.options.fold(strings.TrimPrefix(name, "("))]
		if !found || !strings.HasPrefix(name, "(") || other == nil {
			return "", diag.Errorf(entry.at, "a %% must start %%%% or %%(key)s with a key of this section; to take it as it is, set the option interpolation to false")
		}
		text, err := in.expand(other, depth+1)
		if err != nil {
			return "", err
		}
		out.WriteString(text)
	}
}
