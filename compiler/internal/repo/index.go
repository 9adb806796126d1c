package repo

import (
	"slices"
	"sort"
	"strings"
)

// index holds all that one kind of search can find. It narrows a query to the records that have a text which the
// query needs, so that a search for each of many nodes does not cost the square of their number.
type index struct {
	repo *Repo
	// records is sorted by name.
	records  []record
	hasFacts bool
	matched  map[string][]*record
	// asked counts the terms that have named each field, and postings holds a field's texts in order.
	asked    map[string]int
	postings map[string][]posting
}

// posting says that the record at a place has a text in some field.
type posting struct {
	text  string
	place int
}

func newIndex(r *Repo, records []record) *index {
	return &index{
		repo: r, records: records, hasFacts: slices.ContainsFunc(records, func(rec record) bool { return rec.hasFacts }),
		matched: map[string][]*record{}, asked: map[string]int{}, postings: map[string][]posting{},
	}
}

func (x *index) match(q *query) (matched []*record, err error) {
	var places []int
	if candidates, narrowed := x.candidates(q); narrowed {
		for _, p := range candidates {
			places = append(places, p.place)
		}
		slices.Sort(places)
	} else {
		for place := range x.records {
			places = append(places, place)
		}
	}
	for _, place := range slices.Compact(places) {
		if rec := &x.records[place]; q.matches(x.repo.fieldsOf(rec, &err)) {
			matched = append(matched, rec)
		}
		if err != nil {
			return nil, err
		}
	}
	return matched, nil
}

// candidates includes every record that matches q. narrowed is false if any record might.
func (x *index) candidates(q *query) (found []posting, narrowed bool) {
	switch q.operator {
	case isTerm:
		return x.withText(q.field, q.wanted)
	case and:
		for _, operand := range q.operands {
			if some, ok := x.candidates(operand); ok && (!narrowed || len(some) < len(found)) {
				found, narrowed = some, true
			}
		}
	case or:
		for _, operand := range q.operands {
			some, ok := x.candidates(operand)
			if !ok || len(found) > len(x.records) {
				return nil, false
			}
			found = append(found, some...)
		}
		narrowed = true
	case not:
	}
	return found, narrowed
}

func (x *index) withText(field, wanted *pattern) (found []posting, narrowed bool) {
	if field.wildcard != nil || wanted.prefix == "" || x.hasFacts && mayBeBulky(field.text) {
		return nil, false
	}
	// Sorting a field may read every node's facts, which does not pay for one query.
	const sortedAt = 3
	if x.asked[field.text]++; x.asked[field.text] == sortedAt {
		x.sortField(field, wanted)
	}
	found, narrowed = x.postings[field.text]
	found = found[sort.Search(len(found), func(i int) bool { return found[i].text >= wanted.prefix }):]
	return found[:sort.Search(len(found), func(i int) bool {
		return found[i].text != wanted.prefix && (wanted.wildcard == nil || !strings.HasPrefix(found[i].text, wanted.prefix))
	})], narrowed
}

// sortField gives up at a facts file that cannot be read, which only a query that needs the file reports.
func (x *index) sortField(field, wanted *pattern) {
	var all []posting
	var err error
	for place := 0; place < len(x.records) && err == nil; place++ {
		for _, text := range x.repo.fieldsOf(&x.records[place], &err)(field, wanted)[field.text] {
			all = append(all, posting{text, place})
		}
	}
	if err == nil {
		slices.SortFunc(all, func(a, b posting) int { return strings.Compare(a.text, b.text) })
		x.postings[field.text] = all
	}
}
