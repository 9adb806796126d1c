package chef

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// written is one value that the repo gives to an attribute. A map is one, and so is each of its members.
type written struct {
	// path has catalog.AnyKey for a computed key.
	path []string
	kind translate.Kind
	// script is nil for a role, an environment or a node. statement is the script's assignment.
	script    *file
	statement *syntax.Assign
	// whole means that the assignment replaces all that was at path, and sure that it always runs.
	whole, sure bool
}

// survey is what the whole repo says about attributes and recipes.
type survey struct {
	// settings are by their first key.
	settings map[string][]written
	// listed and included hold the recipes that run lists and include_recipe name, as COOKBOOK::NAME.
	listed, included map[string]bool
	includesComputed bool
	// read lists the paths that scripts read from node, and indexed the parts of those reads.
	read    [][]string
	indexed map[syntax.Node]bool
	// removed lists the paths that node.rm is given.
	removed      [][]string
	dependencies map[string][]string
}

func (r *repo) surveyed() *survey {
	if r.survey != nil {
		return r.survey
	}
	s := &survey{settings: map[string][]written{}, listed: map[string]bool{}, included: map[string]bool{}, dependencies: map[string][]string{}}
	r.survey, s.indexed = s, map[syntax.Node]bool{}
	for _, f := range r.files {
		switch {
		case f.ruby == nil:
		case f.kind == project.Metadata:
			m, _ := f.readMetadata()
			for name := range m.Dependencies {
				s.dependencies[f.cookbook] = append(s.dependencies[f.cookbook], name)
			}
		default:
			for _, statement := range f.ruby.Body {
				syntax.Walk(statement, func(n syntax.Node) bool { s.visit(f, n, n == statement); return true })
			}
		}
	}
	for _, name := range r.Files {
		if folder, _, _ := strings.Cut(name, "/"); strings.HasSuffix(name, ".json") && (kindsInRepo[folder] != "" || folder == "nodes") {
			text, _ := r.Read(name) // agent check reports a file that does not load
			var fields map[string]any
			_ = json.Unmarshal(text, &fields)
			s.addDocument(fields)
		}
	}
	return s
}

func (s *survey) visit(f *file, n syntax.Node, outermost bool) {
	if assignment, ok := n.(*syntax.Assign); ok {
		if _, keys := f.levelPath(assignment.Target); keys != nil {
			made := written{path: literalKeys(keys), script: f, statement: assignment, whole: assignment.Operator == ""}
			made.sure = made.whole && outermost && f.kind == project.Attributes
			s.addSyntax(made, assignment.Value)
		}
	}
	if root, keys := indexes(n); keys != nil && isNode(root) {
		if s.indexed[n.(*syntax.Call).Receiver] = true; !s.indexed[n] {
			s.read = append(s.read, literalKeys(keys))
		}
	}
	if call, ok := n.(*syntax.Call); ok && f.removesAttribute(call) {
		s.removed = append(s.removed, literalKeys(call.Args))
	}
	call := syntax.Bare(n)
	switch {
	case call == nil || len(call.Args) == 0:
	case call.Name == "include_recipe":
		for _, arg := range call.Args {
			name, literal := syntax.Literal(arg)
			s.included[qualified(name, f.cookbook)], s.includesComputed = true, s.includesComputed || !literal
		}
	case f.cookbook != "":
	case strings.HasSuffix(call.Name, "_attributes"):
		s.addSyntax(written{}, call.Args[0])
	case strings.Contains(call.Name, "run_list"):
		syntax.Walk(call, func(inner syntax.Node) bool {
			entry, _ := syntax.Literal(inner)
			s.listed[qualified(entry, "")] = true
			return true
		})
	}
}

// qualified spells a recipe, or a run list's entry, as COOKBOOK::NAME.
func qualified(name, cookbook string) string {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "recipe["), "]")
	if strings.HasPrefix(name, "::") {
		return cookbook + name
	} else if !strings.Contains(name, "::") {
		return name + "::default"
	}
	return name
}

func literalKeys(keys []syntax.Node) (path []string) {
	for _, key := range keys {
		name, literal := syntax.Literal(key)
		if !literal {
			name = catalog.AnyKey
		}
		path = append(path, name)
	}
	return path
}

func (s *survey) add(made written) {
	if len(made.path) > 0 {
		s.settings[made.path[0]] = append(s.settings[made.path[0]], made)
	}
}

func (s *survey) addSyntax(made written, value syntax.Node) {
	made.kind = literalKind(value)
	s.add(made)
	if hash, ok := value.(*syntax.Hash); ok {
		for _, pair := range hash.Pairs {
			member := made
			member.path, member.whole = slices.Concat(made.path, literalKeys([]syntax.Node{pair.Key})), false
			s.addSyntax(member, pair.Value)
		}
	}
}

// textKind expects nothing of a number, even in quotes: -j may give 2.0 in its place, which f would print as 2.
func textKind(text string) translate.Kind {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return translate.Any
	}
	return translate.String
}

func literalKind(n syntax.Node) translate.Kind {
	switch n := n.(type) {
	case *syntax.String:
		if text, _ := n.Constant(); n.Quote != syntax.Regexp {
			return textKind(text)
		}
	case *syntax.Hash:
		return translate.Map
	case *syntax.Word:
		if n.Name == "true" || n.Name == "false" {
			return translate.Bool
		}
	}
	return translate.Any
}

func (s *survey) addDocument(fields map[string]any) {
	for key, v := range fields {
		switch key {
		case "default_attributes", "override_attributes", "default", "normal", "override":
			s.addJSON(nil, v)
		case "run_list":
			entries, _ := v.([]any)
			for _, entry := range entries {
				name, _ := entry.(string)
				s.listed[qualified(name, "")] = true
			}
		case "automatic", "name", "description", "chef_environment":
		default:
			s.addJSON([]string{key}, v)
		}
	}
}

func (s *survey) addJSON(path []string, v any) {
	made := written{path: path, kind: translate.Any}
	switch v := v.(type) {
	case string:
		made.kind = textKind(v)
	case bool:
		made.kind = translate.Bool
	case map[string]any:
		made.kind = translate.Map
		for key, member := range v {
			s.addJSON(append(slices.Clip(path), key), member)
		}
	}
	s.add(made)
}

// overlaps reports whether one path may be the start of the other.
func overlaps(a, b []string) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] && a[i] != catalog.AnyKey && b[i] != catalog.AnyKey {
			return false
		}
	}
	return true
}

// setters says who sets a path, or something below it.
func (s *survey) setters(path []string) (scripts, data bool) {
	for _, made := range s.settings[path[0]] {
		if len(made.path) >= len(path) && overlaps(made.path, path) {
			scripts, data = scripts || made.script != nil, data || made.script == nil
		}
	}
	return scripts, data
}

// mayBeNil reports whether the repo gives a path, or what holds it, a value that is not plainly a map, a string or a bool.
func (s *survey) mayBeNil(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(s.settings[path[0]], func(made written) bool {
		return len(made.path) <= len(path) && overlaps(made.path, path) && made.kind == translate.Any
	})
}

// expect gives the kinds that the repo gives to a path, and whether it surely has a value when f reads it at n.
func (s *survey) expect(f *file, n syntax.Node, path []string) (kind translate.Kind, present bool) {
	if slices.Contains(path, catalog.AnyKey) || slices.ContainsFunc(s.removed, func(gone []string) bool { return overlaps(gone, path) }) {
		return translate.Any, false
	}
	replacers := map[*syntax.Assign]*file{}
	for _, made := range s.settings[path[0]] {
		switch {
		case !overlaps(made.path, path):
		case len(made.path) < len(path):
			if made.kind != translate.Map {
				return translate.Any, false
			} else if made.whole {
				replacers[made.statement] = made.script
			}
		case len(made.path) > len(path):
			kind |= translate.Map
		default:
			kind |= made.kind
		}
		if len(made.path) >= len(path) && slices.Equal(made.path[:len(path)], path) {
			delete(replacers, made.statement)
			if made.sure && s.runsBefore(made, f, n) {
				present = true
				// A map that the same file set earlier has not taken the value away.
				maps.DeleteFunc(replacers, func(_ *syntax.Assign, script *file) bool { return script == made.script })
			}
		}
	}
	return kind, present && len(replacers) == 0
}

func (s *survey) runsBefore(made written, f *file, n syntax.Node) bool {
	if made.script.cookbook != f.cookbook {
		return s.dependsOn(f.cookbook, made.script.cookbook, map[string]bool{})
	}
	return f.kind != project.Attributes || made.script == f && made.statement.End <= n.At().Start
}

func (s *survey) dependsOn(cookbook, other string, seen map[string]bool) bool {
	seen[cookbook] = true
	return slices.ContainsFunc(s.dependencies[cookbook], func(name string) bool { return name == other || !seen[name] && s.dependsOn(name, other, seen) })
}
