package repo

import (
	"slices"
	"strconv"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// These functions say where a part of an item is written, for a cause. A path has keys, and the places of a list's
// items as numbers. A place has no line if no line is sure to be the one, and no file if the item is gone.

func (r *Repo) fileOf(folder, name string) diag.Pos {
	l, _ := r.list(folder) // Whoever reads the item reports this.
	if files := l.data[name]; len(files) > 0 {
		return diag.Pos{File: files[0]}
	}
	return diag.Pos{}
}

func (r *Repo) fileInBag(bag, id string) diag.Pos {
	if checkName("data bag", bag) != nil {
		return diag.Pos{}
	}
	return r.fileOf(dataBagsFolder+"/"+bag, id)
}

func (r *Repo) fileOfRecord(index, name string) diag.Pos {
	if isBag(index) {
		return r.fileInBag(index, name)
	}
	at := r.fileOf(indexFolders[index], name)
	if at.File == "" && index == "node" {
		at.File = r.factsPath(name)
	}
	return at
}

// placeIn follows path in n, and in v, to which n has contributed. It goes as far as n has it, and counts the steps.
func placeIn(n *document.Node, v any, path []string) (at diag.Pos, steps int) {
	for _, key := range path {
		next := n.Fields[key]
		if items, isList := v.([]any); isList {
			i, _ := strconv.Atoi(key)
			if i >= len(items) {
				break
			}
			v = items[i]
			// A merged list has its items in other places than each of its sources.
			isSame := func(item *document.Node) bool { return value.Equal(item.Plain(), v) }
			if i >= len(n.Items) || !isSame(n.Items[i]) {
				i = slices.IndexFunc(n.Items, isSame)
			}
			if i >= 0 {
				next = n.Items[i]
			}
		} else {
			fields, _ := v.(map[string]any)
			v = fields[key]
		}
		if next == nil {
			break
		}
		n, steps = next, steps+1
	}
	return n.At, steps
}

func (r *Repo) locateInBag(bag, id string, path []string) diag.Pos {
	file := r.fileInBag(bag, id)
	if file.File == "" {
		return file
	}
	item, err := r.DataBagItem(bag, id)
	if err != nil {
		return file
	}
	return placeInFile(item, path)
}

// placeInFile is placeIn for a value that comes from n alone.
func placeInFile(n *document.Node, path []string) diag.Pos {
	for _, key := range path {
		next := n.Fields[key]
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(n.Items) {
			next = n.Items[i]
		}
		if next == nil {
			break
		}
		n = next
	}
	return n.At
}

// locateFact keeps only the last file that it read, since they are large.
func (r *Repo) locateFact(node string, path []string) diag.Pos {
	if r.locatedFacts == nil || r.locatedFacts.At.File != r.factsPath(node) {
		if r.locatedFacts, _ = r.factsFile(node); r.locatedFacts == nil {
			return diag.Pos{File: r.factsPath(node)}
		}
	}
	return placeInFile(r.locatedFacts, path)
}

// locateInRecord is for a record of an index that has been built.
func (r *Repo) locateInRecord(index, name string, path []string) diag.Pos {
	switch index {
	case "node":
		return r.locateInNode(name, path)
	case "role":
		return placeInFile(r.roles[name].root, path)
	case "environment":
		return placeInFile(r.environments[name].root, path)
	}
	return r.locateInBag(index, name, path)
}

// locateInNode finds the file that wins: the node's own, a role or the environment.
func (r *Repo) locateInNode(name string, path []string) diag.Pos {
	at := r.fileOfRecord("node", name)
	source, err := r.nodeFile(name)
	switch {
	case len(path) > 0 && path[0] == factsFileKey && r.factsPath(name) != "":
		return r.locateFact(name, nil)
	case err != nil, len(path) > 0 && (path[0] == "roles" || path[0] == "recipes"):
		// Any of its roles may have brought another role or recipe.
		return at
	case len(path) == 0:
		return source.root.At
	}
	sources := []*document.Node{source.root}
	if node, err := r.expand(name, source); err == nil && path[0] != "run_list" && path[0] != "chef_environment" {
		sources = nil
		for _, layer := range append(node.Layers, r.savedLayer(name, source)...) {
			sources = append(sources, layer.Data)
		}
	}
	most := 0
	for _, n := range slices.Backward(sources) {
		if place, steps := placeIn(n, r.named("node", name).result, path); steps > most {
			at, most = place, steps
		}
	}
	return at
}

// locateMatch finds the line that makes an item match a query, or fail to.
func (r *Repo) locateMatch(index, text, name string) diag.Pos {
	rec, file := r.named(index, name), r.fileOfRecord(index, name)
	q, err := parseQuery(text)
	if rec == nil || err != nil {
		return file
	}
	fields := r.fieldsOf(rec, &err)
	var places []diag.Pos
	for _, term := range q.deciding(fields) {
		places = append(places, r.locateTerm(index, rec, term, term.matches(fields)))
	}
	if places = slices.Compact(places); len(places) == 1 && places[0].File != "" {
		return places[0]
	}
	return file
}

// locateTerm finds the value that a term matches or, if it matches none, the only value that it could.
func (r *Repo) locateTerm(index string, rec *record, term *query, matches bool) diag.Pos {
	field, wanted := term.field.text, term.wanted.matches
	switch {
	case field == "*" && term.wanted.text == "*", field == "id" && isBag(index), field == "name" && !isBag(index):
		return r.locateInRecord(index, rec.name, nil)
	case field == "role" && index == "node":
		field = "run_list"
		wanted = func(entry string) bool {
			role, isRole := strings.CutPrefix(entry, "role[")
			return isRole && term.wanted.matches(strings.TrimSuffix(role, "]"))
		}
	}
	only := func(fields map[string]any) []string {
		found := leavesOf(fields, field)
		if matches {
			found = slices.DeleteFunc(found, func(l leaf) bool { return !wanted(l.text) })
		}
		if len(found) != 1 || !matches && found[0].inList {
			return nil
		}
		return found[0].path
	}
	if rec.hasFacts && !slices.Contains(ownFields, field) {
		facts, _ := r.briefFacts(rec.name) // Without them, it has no line.
		if path := only(facts); path != nil {
			return r.locateFact(rec.name, path)
		}
	}
	if path := only(rec.result); path != nil {
		return r.locateInRecord(index, rec.name, path)
	}
	return diag.Pos{}
}

// leaf is a scalar of an item.
type leaf struct {
	path   []string
	text   string
	inList bool
}

// leavesOf finds the scalars that record.flatten files under a field.
func leavesOf(fields map[string]any, field string) (found []leaf) {
	var walk func(at leaf, joined, key string, v any)
	walk = func(at leaf, joined, key string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for name, child := range v {
				walk(leaf{path: append(slices.Clip(at.path), name), inList: at.inList}, joined+"_"+name, name, child)
			}
		case []any:
			for i, item := range v {
				walk(leaf{path: append(slices.Clip(at.path), strconv.Itoa(i)), inList: true}, joined, key, item)
			}
		default:
			if text, ok := value.Scalar(v); ok && (joined == field || key == field) {
				found = append(found, leaf{at.path, text, at.inList})
			}
		}
	}
	for key, v := range fields {
		walk(leaf{path: []string{key}}, key, key, v)
	}
	return found
}
