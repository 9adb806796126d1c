package chef

import (
	"maps"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// resourceFile is a custom resource, one of its partials, or the provider of an old-style one.
type resourceFile struct {
	*unit
	// plain holds the statements that run when the type is defined, and parts those that make its export.
	plain, parts []syntax.Node
	defs         []*syntax.Def
}

// export collects the keys of a type.
type export struct {
	keys, properties, actions *target.Map
	partials                  []target.Expr
}

// idle holds the calls that customType has read, or that mean nothing here.
var idle = strings.Fields("unified_mode actions allowed_actions require require_relative use_inline_resources introduced examples " +
	"deprecated_property_alias deprecated private public protected state_attrs identity_attr")

// typeDefaults are the properties of every resource whose default a type may set.
var typeDefaults = []string{"compile_time", "sensitive"}

func importResource(f *file) []translate.Unported {
	if f.folder() == "definitions" {
		return importDefinitions(f)
	}
	r := &resourceFile{unit: newUnit(f)}
	if other := f.counterpart("resources"); other != nil {
		f.typ = other.typ
	} else if f.typ == nil {
		return []translate.Unported{{Line: 1, Reason: "the provider has no resource of its name; move its actions into the resource's file"}}
	}
	f.ownMethods = map[string]*method{}
	r.nameCookbooks()
	r.sort(f.ruby.Body, f.folder() == "resources")
	for _, n := range r.parts {
		_, _, block := actionsOf(n)
		if block == nil {
			continue
		}
		if actAtOnce(block); !f.typ.unified {
			r.checkOrder(block)
		}
	}
	if f.isPartial() || f.folder() == "providers" {
		return r.write(r.libraryScript(), f.ruby.Body, false, r.emit)
	}
	return r.write(f.script(), f.ruby.Body, false, r.emit)
}

// counterpart finds the file of the same name in another folder of the cookbook.
func (f *file) counterpart(folder string) *file {
	if f.folder() == folder {
		return nil
	}
	return f.sibling("cookbooks/" + f.cookbook + "/" + folder + "/" + f.base() + ".rb")
}

func (r *resourceFile) sort(nodes []syntax.Node, onResource bool) {
	for _, n := range nodes {
		call, _ := n.(*syntax.Call)
		def, isDef := n.(*syntax.Def)
		names, _, _ := actionsOf(n)
		if call != nil && call.Block != nil && (call.Name == "action_class" || call.Name == "class_eval" && isCallOf(call.Receiver, "action_class")) {
			r.sort(call.Block.Body, false)
			continue
		}
		switch r.place(n); {
		case isDef && def.Name == "whyrun_supported?":
		case isDef && (def.Name == "after_created" && onResource):
			r.parts = append(r.parts, n)
		case isDef && (slices.Contains(strings.Fields("initialize load_current_resource load_after_resource define_resource_requirements run_action to_s"), def.Name) ||
			onResource && r.typ.properties[def.Name] != nil || r.otherAction(&syntax.Call{Name: def.Name}) != "" || r.isPartial()):
			r.plain, r.refused[n] = append(r.plain, n), "Chef itself or another file calls the method "+def.Name+"; say it with a default, load_current or an action"
		case isDef:
			r.defs, r.ownMethods[def.Name] = append(r.defs, def), &method{def: def, file: r.file, onResource: onResource}
			r.library.methods[def] = r.ownMethods[def.Name]
		case syntax.Bare(n) != nil && slices.Contains(idle, call.Name), r.mixesIn(nil, n):
		case names != nil && r.isPartial():
			r.plain, r.refused[n] = append(r.plain, n), "a partial has an action; move it into each resource that uses it"
		case names != nil, syntax.Bare(n) != nil && r.isKey(call):
			r.parts = append(r.parts, n)
		default:
			r.plain = append(r.plain, n)
		}
	}
}

// isKey reports whether a call at the top of the file becomes part of the export.
func (r *resourceFile) isKey(call *syntax.Call) bool {
	_, named := firstLiteral(call)
	switch call.Name {
	case "property", "attribute":
		return named
	case "use":
		return r.partial(call) != nil
	case "provides", "resource_name":
		if !named || call.Block != nil || len(call.Args) > 1 && !isForLinux(call.Args[1]) {
			r.refused[call] = "a type cannot depend on the platform here; give each its own name, or choose in the action"
		}
		return r.refused[call] == ""
	}
	return !r.isPartial() && (call.Name == "load_current_value" && call.Block != nil || (call.Name == "default_action" || call.Name == "description") && len(call.Args) == 1)
}

func isForLinux(filter syntax.Node) bool {
	hash, ok := filter.(*syntax.Hash)
	return ok && !slices.ContainsFunc(hash.Pairs, func(pair *syntax.Pair) bool {
		key, _ := syntax.Literal(pair.Key)
		value, _ := syntax.Literal(pair.Value)
		return key != "override" && key != "target_mode" && (key != "os" || value != "linux")
	})
}

func (r *resourceFile) emit(t *translate.Translator) {
	for _, n := range r.plain {
		r.statement(t, r.body(0), n)
	}
	r.define(t, r.defs)
	e := &export{keys: &target.Map{Tall: true}, properties: &target.Map{Tall: true}, actions: &target.Map{Tall: true}}
	if names := r.typ.names; names != nil && !slices.Equal(names, []string{r.defaultTypeName()}) {
		put(e.keys, "provides", oneOrList(names))
	}
	t.With(r.body(0), func() {
		for _, n := range r.parts {
			r.part(t, e, n)
		}
	})
	var properties target.Expr = e.properties
	if e.partials != nil {
		properties = target.Builtin("merge", append(e.partials, properties)...)
	}
	var exported target.Expr = e.keys
	switch provider := r.counterpart("providers"); {
	case r.isPartial():
		exported = properties
	case r.folder() == "providers":
		exported = e.actions
	case provider != nil:
		r.finish(e, properties, provider.module())
	default:
		r.finish(e, properties, e.actions)
	}
	layout := target.Layout{}
	if len(r.plain)+len(r.defs) > 0 {
		layout.Above = []string{""}
	}
	t.Emit(&target.Return{Layout: layout, Value: exported, Export: true})
}

func (r *resourceFile) finish(e *export, properties, actions target.Expr) {
	named := slices.ContainsFunc(e.keys.Items, func(item *target.Item) bool { return item.Key == "default_action" })
	if all := r.typ.actions; !named && len(all) > 1 && all[0] != "create" {
		put(e.keys, "default_action", target.Text(all[0]))
	}
	for _, name := range typeDefaults {
		if p := r.typ.properties[name]; p != nil && p.is("default") {
			put(e.keys, name, &target.Literal{Value: true})
		}
	}
	if r.chainsDefaults() {
		put(e.keys, "chain_defaults", &target.Literal{Value: true})
	}
	// The functions come last.
	i := slices.IndexFunc(e.keys.Items, func(item *target.Item) bool { return item.Key == "load_current" })
	var load []*target.Item
	if i >= 0 {
		load = append(load, e.keys.Items[i])
		e.keys.Items = slices.Delete(e.keys.Items, i, i+1)
	}
	put(e.keys, "properties", properties)
	e.keys.Items = append(e.keys.Items, load...)
	put(e.keys, "actions", actions)
}

// chainsDefaults reports whether one lazy default may read another that depends on the resource.
func (r *resourceFile) chainsDefaults() bool {
	count := 0
	for _, p := range r.typ.properties {
		if lazy := lazyOf(p.options["default"]); lazy != nil && r.readsResource(lazy) {
			count++
		}
	}
	return count > 1
}

// set gives a map a key, in place of an earlier one, and makes its value alone unported if need be.
func set(t *translate.Translator, m *target.Map, layout target.Layout, key string, n syntax.Node, value func() target.Expr) {
	item := &target.Item{Layout: layout, Key: key, Value: t.Contained(n, func() translate.Value { return translate.Value{Expr: value()} }).Expr}
	m.Items = append(slices.DeleteFunc(m.Items, func(other *target.Item) bool { return other.Key == key }), item)
}

func (r *resourceFile) part(t *translate.Translator, e *export, n syntax.Node) {
	layout := r.layout(t, n)
	if def, ok := n.(*syntax.Def); ok {
		r.links(t, e, layout, def)
		return
	}
	names, variable, block := actionsOf(n)
	for _, name := range names {
		set(t, e.actions, layout, name, n, func() target.Expr { return r.action(t, name, variable, block) })
		layout = target.Layout{}
	}
	call := syntax.Bare(n)
	if names != nil {
		return
	}
	switch name, _ := firstLiteral(call); call.Name {
	case "use":
		e.partials = append(e.partials, r.partial(call).module())
	case "property", "attribute":
		p := r.typ.properties[name]
		if fallback := p.options["default"]; slices.Contains(typeDefaults, name) && (fallback == nil || kindOf(fallback) == translate.Bool) {
			return
		}
		set(t, e.properties, layout, name, n, func() target.Expr { return r.property(t, call, p) })
	case "load_current_value":
		set(t, e.keys, layout, "load_current", n, func() target.Expr { return r.loadCurrent(t, call.Block) })
	case "default_action", "description":
		layout.Above = slices.DeleteFunc(layout.Above, func(line string) bool { return line == "" })
		set(t, e.keys, layout, call.Name, n, func() target.Expr { return t.Read(call.Args[0]).Expr })
	}
}

func (r *resourceFile) action(t *translate.Translator, name, variable string, block *syntax.Block) (function *target.Func) {
	in := r.body(needsResource | needsThis)
	in.bound = map[string]translate.Value{variable: {Expr: target.Text(name), Type: translate.Of(translate.Symbol)}}
	t.With(in, func() {
		function, _ = t.Function(block, translate.Closure{Discard: true}.AsMethod())
		usesThis := false
		target.Walk(function.Body, func(e target.Expr) { usesThis = usesThis || e == target.Expr(r.this) })
		if function.Params = []*target.Var{r.r}; usesThis {
			function.Params, function.Body = append(function.Params, r.this), append(r.offerCallbacks(t), function.Body...)
		}
	})
	return function
}

func (r *resourceFile) loadCurrent(t *translate.Translator, block *syntax.Block) target.Expr {
	eachCall(block.Body, func(outer *syntax.Call) {
		if outer.Block == nil {
			return
		}
		eachCall(outer.Block.Body, func(call *syntax.Call) {
			if call.Name == "current_value_does_not_exist!" {
				r.refused[call] = "current_value_does_not_exist! is called inside a block; call it after the block"
			}
		})
	})
	current, start := t.NewVar("current"), &target.Map{}
	for _, name := range slices.Sorted(maps.Keys(r.typ.properties)) {
		if p := r.typ.properties[name]; p.is("identity") && !p.isName() {
			put(start, name, target.Field(r.r, name))
		}
	}
	function := r.ofResourceBlock(t, block, true, current, translate.Closure{Discard: true, After: func() { t.Emit(&target.Return{Value: current}) }})
	function.Body = slices.Insert(function.Body, 0, target.Stmt(&target.Set{Place: current, Value: start, Declare: true}))
	return function
}
