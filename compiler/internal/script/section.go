package script

import (
	"fmt"
	"slices"

	"github.com/d5/tengo/v2"

	"agentd/converger/value"
)

// section is the two views that a configure block has of an INI section. The script holds one of
// them, and gets the other wherever only that one makes sense: doc.Peer[0] or doc.global.workgroup.
type section struct {
	given value.Section
	// merged has the keys of all the records. If there is one record, it is that one.
	merged  *dict
	records *list
}

// sections follows the sections of an INI document through one configure block.
type sections struct {
	rt     *Runtime
	byName map[string]*section
	// lines has the header's line for each record that the block was given.
	lines map[*dict]int
}

// openSections puts the sections of doc into root, which fromValue has made of doc.
func (rt *Runtime) openSections(doc any, root object) sections {
	all := sections{rt, map[string]*section{}, map[*dict]int{}}
	fields, _ := doc.(map[string]any)
	top, _ := root.(*dict)
	for name, v := range fields {
		if given, isSection := v.(value.Section); isSection {
			top.fields[name] = all.open(name, given)
		}
	}
	return all
}

func (all sections) open(name string, given value.Section) object {
	if given.Fields == nil {
		return &list{}
	}
	s := &section{given: given}
	s.merged, _ = all.rt.fromValue(given.Fields).(*dict)
	s.records = &list{}
	s.merged.section, all.byName[name] = s, s
	if given.Records == nil {
		s.records.items, all.lines[s.merged] = []object{s.merged}, given.Line
		return s.merged
	}
	for _, record := range given.Records {
		d, _ := all.rt.fromValue(record.Fields).(*dict)
		s.records.items, all.lines[d] = append(s.records.items, d), record.Line
	}
	if !given.Separate {
		return s.merged
	}
	s.records.section = s
	return s.records
}

// asList returns the records of a section, and any other object as it is.
func asList(o object) object {
	if d, ok := o.(*dict); ok && d.section != nil && !d.frozen {
		return d.section.records
	}
	return o
}

// asMap returns the merged keys of a section, and any other object as it is.
func asMap(o object) object {
	if l, ok := o.(*list); ok && l.section != nil && !l.frozen {
		return l.section.merged
	}
	return o
}

// viewFor returns the view of a section that key is meant for, and any other object as it is.
// An int picks a record, except where it could be a key, as in a section with numbered keys.
func viewFor(o, key object) object {
	if _, isInt := key.(*tengo.Int); !isInt {
		return asMap(o)
	}
	d, ok := o.(*dict)
	if !ok || d.section == nil || d.fields[key.String()] != nil {
		return o
	}
	if given := d.section.given; given.Separate || given.Records != nil {
		return asList(o)
	}
	return o
}

// close replaces each section in doc, which toValue has made of root, with the view that the block used.
func (all sections) close(doc any, root object) error {
	fields, _ := doc.(map[string]any)
	top, _ := root.(*dict)
	for _, name := range value.Keys(all.byName) {
		o, kept := top.fields[name]
		if !kept {
			continue
		}
		o, err := all.usedView(name, o)
		if err == nil {
			fields[name], err = all.rt.toValue(o)
		}
		if err != nil {
			return err
		}
		items, _ := fields[name].([]any)
		if l, ok := o.(*list); ok {
			for i, item := range l.items {
				d, _ := item.(*dict)
				if record, isMap := items[i].(map[string]any); isMap {
					items[i] = value.Section{Fields: record, Line: all.lines[d]}
				}
			}
		}
	}
	return nil
}

// usedView returns the map or list that says what is to become of a section, where doc holds o for it.
func (all sections) usedView(name string, o object) (object, error) {
	s := all.byName[name]
	byKey, byRecord := false, len(s.records.items) != 1 || s.records.items[0] != s.merged
	if s.given.Records != nil {
		byKey = all.differs(s.merged, s.given.Fields)
		byRecord = !slices.EqualFunc(s.records.items, s.given.Records, func(item object, given value.Section) bool {
			d, _ := item.(*dict)
			return all.lines[d] == given.Line && !all.differs(item, given.Fields)
		})
	}
	d, isMap := o.(*dict)
	_, isRecord := all.lines[d]
	switch {
	case o != s.merged && o != s.records:
		if isRecord {
			o, isMap = &list{items: []object{d}}, false
		}
	case byRecord:
		o, isMap = s.records, false
	default:
		o, isMap = s.merged, true
	}
	if s.given.Records != nil && (isMap && byRecord || !isMap && byKey) {
		return nil, fmt.Errorf("has changes to the repeated section [%s] both by key and by record; make them all in one way, "+
			"or in two configure blocks", name)
	}
	return o, nil
}

func (all sections) differs(o object, given map[string]any) bool {
	v, err := all.rt.toValue(o)
	return err != nil || !value.Equal(v, given)
}
