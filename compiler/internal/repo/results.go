package repo

import (
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// What scripts read of data bags and search is recorded in pieces: the names that a call found are one input, each
// item is another, and so are each node's saved facts. An item is thus kept once, however many calls find it, and a
// cause can name it.

// Recorder is world.FromRepo for some World. In a replay it answers without read, so the item may be gone.
type Recorder func(call string, like world.Input, read func() (any, error)) (any, error)

func itemCall(bag, id string) string { return world.CallText("data_bag_item", bag, id) }

// RecordedBag is DataBag for a script.
func (r *Repo) RecordedBag(bag string, at diag.Pos, record Recorder) (any, error) {
	call := world.CallText("data_bag", bag)
	like := world.Input{
		Name: call, At: at,
		Locate:  func(id []string, _ int) diag.Pos { return r.locateInBag(bag, id[0], nil) },
		ItemKey: func(id string) string { return world.DataKey(itemCall(bag, id)) },
	}
	return record(call, like, func() (any, error) {
		ids, err := r.DataBag(bag)
		return list(ids), err
	})
}

// RecordedItem is DataBagItem for a script.
func (r *Repo) RecordedItem(bag, id string, record Recorder) (any, error) {
	like := world.Input{
		Name: itemCall(bag, id), At: r.fileInBag(bag, id),
		Locate: func(path []string, _ int) diag.Pos { return r.locateInBag(bag, id, path) },
	}
	return record(like.Name, like, func() (any, error) {
		item, err := r.DataBagItem(bag, id)
		if err != nil {
			return nil, err
		}
		return item.Plain(), nil
	})
}

// Request is a search whose results are to hold saved facts.
type Request struct {
	Index, Query string
	// Attributes, if set, are the dotted paths that results hold beside their name.
	Attributes []string
	// Call and At say how and where a script asked.
	Call string
	At   diag.Pos
	// Earlier, if set, is shared by the searches of one Recorder, which then build each result once.
	Earlier Found
}

// Found holds the results of searches.
type Found map[foundKey]any

type foundKey struct{ index, chosen, name string }

// search is a Request that is being answered.
type search struct {
	Request
	repo   *Repo
	record Recorder
	paths  [][]string
	// chosen tells the inputs of one list of attributes from those of another.
	chosen string
}

// Results returns what a search finds, sorted by name, with each node's saved facts.
func (r *Repo) Results(request Request, record Recorder) ([]any, error) {
	s := &search{Request: request, repo: r, record: record}
	var spelled []string
	for _, dotted := range s.Attributes {
		s.paths = append(s.paths, splitPath(dotted))
		// A key with a comma must not read as two.
		spelled = append(spelled, strings.ReplaceAll(dotted, ",", ",,"))
	}
	if len(s.paths) > 0 {
		s.chosen = " (" + strings.Join(spelled, ", ") + ")"
	}
	like := world.Input{
		Name: s.Call, At: s.At, Expanded: s.expanded,
		Locate:  func(name []string, _ int) diag.Pos { return r.locateMatch(s.Index, s.Query, name[0]) },
		ItemKey: func(name string) string { return world.DataKey(s.itemName(name) + s.chosen) },
	}
	found, err := record(s.Call, like, func() (any, error) {
		matches, err := r.matching(s.Index, s.Query)
		names := make([]any, len(matches))
		for i, rec := range matches {
			names[i] = rec.name
		}
		return names, err
	})
	names, _ := found.([]any)
	results := slices.Clone(names)
	for i := 0; i < len(results) && err == nil; i++ {
		results[i], err = s.result(results[i])
	}
	return results, err
}

// result takes the name of a match or, from an older snapshot, the item itself.
func (s *search) result(match any) (v any, err error) {
	name, isName := match.(string)
	key := foundKey{s.Index, s.chosen, name}
	if known := s.Earlier[key]; known != nil {
		return known, nil
	}
	if v = match; isName {
		v, err = s.item(name)
	}
	if item, _ := v.(map[string]any); err == nil && s.Index == "node" {
		v, err = s.withFacts(item)
	}
	if err == nil && isName && s.Earlier != nil {
		s.Earlier[key] = v
	}
	return v, err
}

func (s *search) itemName(name string) string {
	if isBag(s.Index) {
		return itemCall(s.Index, name)
	}
	return s.Index + "[" + name + "]"
}

func (s *search) item(name string) (any, error) {
	if isBag(s.Index) && len(s.paths) == 0 {
		v, err := s.repo.RecordedItem(s.Index, name, s.record)
		// In a search, an item's id is the name of its file.
		if item, _ := v.(map[string]any); item != nil && item["id"] != name {
			item = value.Clone(item)
			item["id"] = name
			return item, nil
		}
		return v, err
	}
	like := world.Input{
		Name: s.itemName(name), At: s.repo.fileOfRecord(s.Index, name),
		Locate: func(path []string, _ int) diag.Pos { return s.repo.locateInRecord(s.Index, name, path) },
	}
	return s.record(like.Name+s.chosen, like, func() (any, error) { return s.picked(s.repo.named(s.Index, name)), nil })
}

// picked is what the search asks for of a record.
func (s *search) picked(rec *record) map[string]any {
	switch {
	case len(s.paths) == 0:
		return rec.result
	case isBag(s.Index):
		return pick(rec.result, slices.Concat([][]string{{"id"}}, s.paths))
	}
	return pick(rec.result, slices.Concat([][]string{{"name"}, {factsFileKey}}, s.paths))
}

func (s *search) expanded() any {
	matches, _ := s.repo.matching(s.Index, s.Query) // It has succeeded before.
	items := make([]any, len(matches))
	for i, rec := range matches {
		items[i] = s.picked(rec)
	}
	return items
}

func (s *search) withFacts(result map[string]any) (map[string]any, error) {
	name, _ := result["name"].(string)
	file, _ := result[factsFileKey].(string)
	if strings.TrimSuffix(file, path.Ext(file)) != factsFolder+"/"+name {
		return result, nil
	}
	like := world.Input{
		Name: file, At: diag.Pos{File: file},
		Locate: func(path []string, _ int) diag.Pos { return s.repo.locateFact(name, path) },
	}
	saved, err := s.record(file+s.chosen, like, func() (any, error) { return s.repo.factsAt(name, s.paths) })
	facts, _ := saved.(map[string]any)
	if result = overlay(result, facts); len(s.paths) > 0 && !slices.Contains(s.Attributes, factsFileKey) {
		delete(result, factsFileKey)
	}
	return result, err
}
