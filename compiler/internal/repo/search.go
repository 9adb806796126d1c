package repo

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
	"agentd/converger/value"
)

// longestQuery bounds memory, since each term with a wildcard is compiled.
const longestQuery = 1 << 20

// record is one thing that a search can find.
type record struct {
	name   string
	result map[string]any
	// fields holds the texts that each field name matches.
	fields map[string][]string
	// hasFacts is set for a node with a facts file, and withFacts is fields with those, once a query has needed them.
	hasFacts  bool
	withFacts map[string][]string
}

// indexFolders holds the indexes that are no data bag.
var indexFolders = map[string]string{"node": nodesFolder, "role": rolesFolder, "environment": environmentsFolder}

func isBag(index string) bool { return indexFolders[index] == "" }

// matching returns the nodes, roles, environments or items of a data bag that match a query, sorted by name.
// A query sees the files in facts/, but only Results adds them to what it finds.
func (r *Repo) matching(name, text string) ([]*record, error) {
	if len(text) > longestQuery {
		return nil, fmt.Errorf("the search query is longer than %d MiB; search for less, and filter the results", longestQuery>>20)
	}
	q, err := parseQuery(text)
	if err != nil {
		return nil, fmt.Errorf("in the search query %q, %w", text, err)
	}
	x, err := cached(r.indexes, name, func() (*index, error) {
		records, err := r.buildIndex(name)
		return newIndex(r, records), err
	})
	if err != nil {
		return nil, err
	}
	// The nodes of a plan ask the same queries, and not every query can be narrowed.
	const mostKept, longestKept = 4096, 1024
	matched, known := x.matched[text]
	if !known {
		if matched, err = x.match(q); err == nil && len(x.matched) < mostKept && len(text) <= longestKept {
			x.matched[text] = matched
		}
	}
	return matched, err
}

// named returns a record of an index that has been built, or nil.
func (r *Repo) named(index, name string) *record {
	records := r.indexes[index].records
	i, found := slices.BinarySearchFunc(records, name, func(rec record, name string) int { return strings.Compare(rec.name, name) })
	if !found {
		return nil
	}
	return &records[i]
}

// fieldsOf gives a query the fields of a record, and keeps the first error in failure.
func (r *Repo) fieldsOf(rec *record, failure *error) fieldSource {
	if rec.hasFacts {
		return r.fieldsWithFacts(rec, failure)
	}
	return func(_, _ *pattern) map[string][]string { return rec.fields }
}

func (r *Repo) buildIndex(index string) ([]record, error) {
	switch index {
	case "node":
		return r.records(nodesFolder, r.nodeRecord)
	case "role":
		return r.records(rolesFolder, func(name string) (record, error) {
			ro, err := r.role(name)
			if err != nil {
				return record{}, err
			}
			return namedRecord(ro.root, "name", name), nil
		})
	case "environment":
		return r.records(environmentsFolder, func(name string) (record, error) {
			env, err := r.environment(name)
			if err != nil {
				return record{}, err
			}
			return namedRecord(env.root, "name", name), nil
		})
	}
	folder, err := r.bagFolder(index)
	if err != nil {
		return nil, fmt.Errorf(`search reads "node", "role", "environment" or a data bag, and %w`, err)
	}
	return r.records(folder, func(id string) (record, error) {
		item, err := r.DataBagItem(index, id)
		if err != nil {
			return record{}, err
		}
		return namedRecord(item, "id", id), nil
	})
}

func (r *Repo) records(folder string, load func(name string) (record, error)) ([]record, error) {
	names, err := r.names(folder)
	if folder == nodesFolder {
		names, err = r.searchedNodes()
	}
	records := make([]record, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		records[i], err = load(names[i])
		records[i].name = names[i]
	}
	return records, err
}

func newRecord(result map[string]any) record {
	rec := record{result: result, fields: map[string][]string{}}
	for key, field := range result {
		rec.flatten(key, key, field)
	}
	return rec
}

// flatten files a value as Chef does: under its whole path joined with _, and under its own key.
// A map counts as the list of its keys.
func (rec record) flatten(path, key string, v any) {
	switch v := v.(type) {
	case map[string]any:
		for childKey, child := range v {
			rec.flatten(path, key, childKey)
			rec.flatten(path+"_"+childKey, childKey, child)
		}
	case []any:
		for _, item := range v {
			rec.flatten(path, key, item)
		}
	default:
		if text, ok := value.Scalar(v); ok {
			rec.fields[path] = append(rec.fields[path], text)
			if key != path {
				rec.fields[key] = append(rec.fields[key], text)
			}
		}
	}
}

func namedRecord(root *document.Node, key, name string) record {
	rec := newRecord(root.Plain().(map[string]any))
	rec.result[key], rec.fields[key] = name, []string{name}
	return rec
}

func (r *Repo) nodeRecord(name string) (record, error) {
	source, err := r.nodeFile(name)
	factsFile := r.factsPath(name)
	if factsFile != "" && !r.has(nodesFolder, name) {
		source = &nodeFile{}
	} else if err != nil {
		return record{}, err
	}
	node, err := r.expand(name, source)
	if err != nil {
		return record{}, err
	}
	tree := attrs.New(nil, nil)
	for _, layer := range append(node.Layers, r.savedLayer(name, source)...) {
		if err := tree.Merge(layer.Level, layer.Data); err != nil {
			return record{}, err
		}
	}
	merged, _, err := tree.Get(nil)
	if err != nil {
		return record{}, err
	}
	// The tree ends here, so its map is free to change.
	rec := newRecord(merged.(map[string]any))
	rec.describe(node, source.runList)
	if rec.hasFacts = factsFile != ""; rec.hasFacts {
		rec.result[factsFileKey] = factsFile
	}
	return rec, nil
}

// savedLayer holds the facts in a node's own file, unless it has one in facts/.
func (r *Repo) savedLayer(name string, source *nodeFile) []Layer {
	if r.factsPath(name) != "" {
		return nil
	}
	return layers(Layer{attrs.Fact, source.automatic})
}

// describe sets the node's own fields. They replace attributes of the same name at any depth, so that
// role:host does not find virtualization.role.
func (rec record) describe(node *Node, runList []entry) {
	var roles, recipes, allRecipes []string
	for _, e := range runList {
		if e.role != "" {
			roles = append(roles, e.role)
		} else if e.cookbook != "" {
			recipes = append(recipes, spellings(e.cookbook, e.recipe)...)
		}
	}
	qualified := make([]string, len(node.Recipes))
	for i, recipe := range node.Recipes {
		qualified[i] = recipe.Cookbook + "::" + recipe.Name
		allRecipes = append(allRecipes, spellings(recipe.Cookbook, recipe.Name)...)
	}
	if rec.result["tags"] == nil {
		rec.result["tags"] = []any{}
	}
	rec.result["name"], rec.result["chef_environment"] = node.Name, node.Environment
	rec.result["run_list"], rec.result["roles"], rec.result["recipes"] = list(node.RunList), list(node.Roles), list(qualified)
	for _, key := range []string{"name", "chef_environment", "run_list", "roles", "tags"} {
		delete(rec.fields, key)
		rec.flatten(key, key, rec.result[key])
	}
	rec.fields["role"], rec.fields["recipe"], rec.fields["recipes"] = roles, recipes, allRecipes
	// Chef files a bare entry under its long form.
	for _, recipe := range recipes {
		if long := "recipe[" + recipe + "]"; !slices.Contains(rec.fields["run_list"], long) {
			rec.fields["run_list"] = append(rec.fields["run_list"], long)
		}
	}
}

func spellings(cookbook, recipe string) []string {
	if recipe == "default" {
		return []string{cookbook, cookbook + "::default"}
	}
	return []string{cookbook + "::" + recipe}
}

func list(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}
