package builtin

import (
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// features is a map of bools, in which null says nothing, or a list of the names that are true.
type features map[string]bool

func (*features) Kind() string { return "map or list" }

func (f *features) Set(v any) (err error) {
	*f = features{}
	if given, isMap := v.(map[string]any); isMap {
		for _, name := range value.Keys(given) {
			if given[name] != nil && err == nil {
				(*f)[name], err = resource.Bool(given[name])
			}
		}
		return err
	}
	for _, item := range value.List(v) {
		name, ok := value.String(item)
		if !ok {
			return resource.Mismatch("a map of bools or a list of names", item)
		}
		(*f)[name] = true
	}
	return nil
}

// memberNames is a list, or one string with commas between the names. An item of a list is one name.
type memberNames []accountName

func (*memberNames) Kind() string { return "string or list" }

func (m *memberNames) Set(v any) error {
	items := value.List(v)
	if line, ok := value.String(v); ok {
		items = nil
		for name := range strings.SplitSeq(line, ",") {
			items = append(items, strings.TrimSpace(name))
		}
	}
	*m = make(memberNames, len(items))
	for i, item := range items {
		if err := (*m)[i].Set(item); err != nil {
			return err
		}
	}
	return nil
}

// fstabNumber takes false for 0.
type fstabNumber resource.Count

func (*fstabNumber) Kind() string { return "int or false" }

func (n *fstabNumber) Set(v any) error {
	if v == false {
		v = int64(0)
	}
	return (*resource.Count)(n).Set(v)
}
