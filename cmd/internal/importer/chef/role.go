package chef

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/data"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// dataFile is the Dialect of the files that become data. It gives their calls and settings to own.
type dataFile struct {
	translate.Plain
	constants *data.Constants
	own       func(*data.Constants, syntax.Node)
	// concerns, if set, picks the statements that matter.
	concerns func(syntax.Node) bool
}

// Statement implements translate.Dialect.
func (d dataFile) Statement(t *translate.Translator, n syntax.Node) bool {
	if d.constants.Translator = t; d.concerns == nil || d.concerns(n) {
		d.constants.Run(n, func(inner syntax.Node) { d.own(d.constants, inner) })
	}
	return true
}

func (f *file) readData(d dataFile) ([]target.Stmt, []translate.Unported) {
	if f.ruby.Error != nil {
		return translate.Failed(translate.Unported{Line: f.ruby.Error.Line, Reason: f.ruby.Error.Message})
	}
	d.constants = &data.Constants{Name: f.name, ReadFile: f.Read}
	return translate.File(f.ruby, translate.Options{Dialect: d})
}

// roleKeys has the calls of each kind of file that give a key of the same name.
var roleKeys = map[project.Kind][]string{
	project.Role:        {"name", "description", "run_list", "env_run_lists", "default_attributes", "override_attributes"},
	project.Environment: {"name", "description", "cookbook_versions", "default_attributes", "override_attributes"},
}

// readRole works out a role, an environment or a Policyfile, whose attributes rank as a role's do.
func (f *file) readRole() (*target.Map, []translate.Unported) {
	statements, unported := f.readData(dataFile{own: f.roleStatement})
	role := &target.Map{}
	for _, s := range statements {
		item := &target.Item{Layout: *s.Notes()}
		var keys *target.List
		switch s := s.(type) {
		case *target.Set:
			item.Value = s.Value
			keys, _ = s.Place.(*target.List)
		case *target.Do:
			item.Value = s.Value
		}
		if keys != nil {
			setAt(role, keys.Items, item)
			continue
		}
		if _, failed := item.Value.(*target.Call); failed {
			item.Key = fmt.Sprint("line_", item.Line)
		} else {
			item.Value = nil
		}
		role.Items = append(role.Items, item)
	}
	return role, unported
}

// setAt puts item at the end of a path, and makes the maps on the way.
func setAt(m *target.Map, keys []*target.Item, item *target.Item) {
	key, _ := target.TextOf(keys[0].Value)
	if item.Key = key; len(keys) == 1 {
		data.Put(m, item)
		return
	}
	inner := &target.Map{}
	if i := slices.IndexFunc(m.Items, func(other *target.Item) bool { return other.Key == key }); i < 0 {
		m.Items = append(m.Items, &target.Item{Key: key, Value: inner})
	} else {
		if before, ok := m.Items[i].Value.(*target.Map); ok {
			inner.Items = slices.Clone(before.Items)
		}
		m.Items[i] = &target.Item{Layout: m.Items[i].Layout, Key: key, Value: inner}
	}
	setAt(inner, keys[1:], item)
}

// roleStatement emits each setting as a Set whose Place is the list of its keys.
func (f *file) roleStatement(c *data.Constants, n syntax.Node) {
	set := func(value target.Expr, keys ...string) { c.Emit(&target.Set{Place: texts(keys...), Value: value}) }
	call, policy := syntax.Bare(n), f.isPolicyfile()
	if assignment, ok := n.(*syntax.Assign); ok && policy && assignment.Operator == "" {
		root, keys := indexes(assignment.Target)
		if level := syntax.Bare(root); level != nil && keys != nil && (level.Name == "default" || level.Name == "override") {
			names := []string{level.Name + "_attributes"}
			for _, key := range keys {
				names = append(names, c.Text(key))
			}
			set(c.Of(assignment.Value), names...)
			return
		}
	}
	switch {
	case call == nil || call.Block != nil || len(call.Args) == 0:
		c.Refuse(n, "a data file cannot hold this statement; write its result out")
	case policy && (call.Name == "default_source" || call.Name == "cookbook" || call.Name == "metadata"):
	case f.kind == project.Environment && call.Name == "cookbook" && len(call.Args) == 2:
		set(c.Of(call.Args[1]), "cookbook_versions", c.Text(call.Args[0]))
	case f.kind == project.Role && (call.Name == "run_list" || call.Name == "recipes"):
		set(runList(c, call), "run_list")
	case len(call.Args) != 1 || !slices.Contains(roleKeys[f.kind], call.Name):
		c.Refuse(n, "%s has no counterpart in a role or environment; leave it out, or make another role", call.Name)
	default:
		value := c.Of(call.Args[0])
		// Chef keeps the run list as that of the environment _default.
		if lists, ok := value.(*target.Map); ok && call.Name == "env_run_lists" {
			if i := slices.IndexFunc(lists.Items, func(item *target.Item) bool { return item.Key == "_default" }); i >= 0 {
				set(lists.Items[i].Value, "run_list")
				value = &target.Map{Items: slices.Delete(slices.Clone(lists.Items), i, i+1)}
			}
		}
		set(value, call.Name)
	}
}

func runList(c *data.Constants, call *syntax.Call) *target.List {
	given := &syntax.Array{Span: call.Span}
	for _, arg := range call.Args {
		if splat, ok := arg.(*syntax.Splat); ok {
			arg = splat.Value
		}
		given.Items = append(given.Items, arg)
	}
	flat := &target.List{Tall: true}
	for _, item := range c.Of(given).(*target.List).Items {
		if inner, ok := item.Value.(*target.List); ok {
			flat.Items = append(flat.Items, inner.Items...)
		} else {
			flat.Items = append(flat.Items, item)
		}
	}
	return flat
}

func texts(all ...string) *target.List {
	list := &target.List{}
	for _, text := range all {
		list.Items = append(list.Items, &target.Item{Value: target.Text(text)})
	}
	return list
}

func importRole(f *file) []translate.Unported {
	role, unported := f.readRole()
	to := strings.TrimSuffix(f.dest, ".rb") + ".yaml"
	if i := slices.IndexFunc(role.Items, func(item *target.Item) bool { return item.Key == "name" }); i >= 0 {
		name, _ := target.TextOf(role.Items[i].Value)
		switch named := path.Join(path.Dir(f.name), name); {
		case name != path.Base(name):
		case f.isPolicyfile():
			to = "roles/" + name + ".yaml"
			f.Note(f.name, 1, "the policy is now "+to+"; give its nodes that role as their run list")
		case !f.has(named+".rb") && !f.has(named+".json"):
			// A Chef server knows it by the name inside, and the agent by its file.
			to = named + ".yaml"
			f.Note(f.name, role.Items[i].Line, "the name inside differs from the file's, so the result is "+to)
		}
	}
	f.Write(to, data.YAML(role))
	return unported
}
