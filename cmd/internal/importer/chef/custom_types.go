package chef

import (
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// customType is what a file in resources/ says of its type, with the partials that it uses.
type customType struct {
	file       *file
	names      []string
	properties map[string]*customProperty
	// aliases maps a property's old name to its present one.
	aliases map[string]string
	actions []string
	unified bool
}

// customProperty is a property or attribute, and what the repo does with it.
type customProperty struct {
	name string
	// options has the type under "type".
	options map[string]syntax.Node
	// givenSymbol and givenUnknown say whether a declaration gives it a symbol, or a value that may be nil.
	givenSymbol, givenUnknown bool
	// symbols lists those that it is given, and told means that the resource tells them from strings.
	symbols []string
	told    bool
	// asked means that property_is_set? names it.
	asked bool
	// inherits means that it is declared again without a type, and keeps its earlier options.
	inherits bool
}

// folder names the folder of the cookbook that holds the file.
func (f *file) folder() string {
	folder, _, _ := strings.Cut(strings.TrimPrefix(f.dest, "cookbooks/"+f.cookbook+"/"), "/")
	return folder
}

func (f *file) base() string { return strings.TrimSuffix(path.Base(f.dest), ".rb") }

func (f *file) isPartial() bool { return f.folder() == "resources" && strings.HasPrefix(f.base(), "_") }

// sibling finds a file of the source by its path in the result.
func (f *file) sibling(dest string) *file {
	if i := slices.IndexFunc(f.files, func(other *file) bool { return other.dest == dest }); i >= 0 {
		return f.files[i]
	}
	return nil
}

// partial finds the file that a call of use names.
func (f *file) partial(use *syntax.Call) *file {
	name, _ := firstLiteral(use)
	folder, base := path.Split(path.Join(path.Dir(f.dest), name))
	return f.sibling(folder + "_" + strings.TrimPrefix(strings.TrimSuffix(base, ".rb"), "_") + ".rb")
}

func firstLiteral(call *syntax.Call) (string, bool) {
	if len(call.Args) == 0 {
		return "", false
	}
	return syntax.Literal(call.Args[0])
}

// literalNames reads strings and symbols, alone or in lists.
func literalNames(nodes ...syntax.Node) (names []string, ok bool) {
	for _, n := range nodes {
		name, literal := syntax.Literal(n)
		more := []string{name}
		if list, isList := n.(*syntax.Array); isList {
			more, literal = literalNames(list.Items...)
		}
		if !literal {
			return nil, false
		}
		names = append(names, more...)
	}
	return names, true
}

func isWord(n syntax.Node, name string) bool {
	word, ok := n.(*syntax.Word)
	return ok && word.Name == name
}

// eachCall visits the calls in some nodes, at any depth.
func eachCall(nodes []syntax.Node, visit func(*syntax.Call)) {
	syntax.Walk(&syntax.Sequence{Body: nodes}, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.Call); ok {
			visit(call)
		}
		return true
	})
}

// customTypes gives the repo's types by name.
func (r *repo) customTypes() map[string]*customType {
	if r.types != nil {
		return r.types
	}
	// A loop of properties may walk a library's constant.
	if r.libraries(); r.types != nil {
		return r.types
	}
	r.types = map[string]*customType{}
	for _, f := range r.files {
		if f.folder() != "resources" || f.ruby == nil {
			continue
		}
		f.typ = &customType{file: f, properties: map[string]*customProperty{}, aliases: map[string]string{}}
		if f.typ.read(f, nil); f.isPartial() {
			continue
		}
		// Chef always gives a type the name of its file too. Here it has that only if it is used.
		for _, name := range append(f.typ.names, f.defaultTypeName()) {
			r.types[name] = f.typ
		}
	}
	for _, f := range r.files {
		if f.ruby != nil {
			eachCall(f.ruby.Body, func(call *syntax.Call) { r.noteUse(f, call) })
		}
	}
	for _, f := range r.files {
		f.noteSymbolTests()
	}
	return r.types
}

func (f *file) defaultTypeName() string {
	return strings.ReplaceAll(strings.TrimSuffix(f.cookbook+"_"+f.base(), "_default"), "-", "_")
}

func (c *customType) addName(name string) {
	if !slices.Contains(c.names, name) {
		c.names = append(c.names, name)
	}
}

func (c *customType) read(f *file, using []*file) {
	f.unrollProperties()
	for _, n := range f.ruby.Body {
		if names, _, _ := actionsOf(n); names != nil {
			c.actions = append(c.actions, names...)
		}
		call := syntax.Bare(n)
		if call == nil {
			continue
		}
		name, named := firstLiteral(call)
		switch {
		case call.Name == "unified_mode":
			c.unified = len(call.Args) == 1 && isWord(call.Args[0], "true")
		case call.Name == "actions" || call.Name == "allowed_actions":
			names, _ := literalNames(call.Args...)
			c.actions = append(c.actions, names...)
		case !named:
		case call.Name == "provides" || call.Name == "resource_name":
			c.addName(name)
		case call.Name == "property" || call.Name == "attribute":
			c.readProperty(name, call)
		case call.Name == "deprecated_property_alias" && len(call.Args) > 1:
			c.aliases[name], _ = syntax.Literal(call.Args[1])
		case call.Name == "use":
			if partial := f.partial(call); partial != nil && !slices.Contains(using, partial) {
				c.read(partial, append(using, partial))
			}
		}
	}
}

// readProperty replaces an earlier property of that name, as Chef does if the new one has a type.
func (c *customType) readProperty(name string, call *syntax.Call) {
	options := map[string]syntax.Node{}
	p := &customProperty{name: name, options: options}
	for _, arg := range call.Args[1:] {
		hash, ok := arg.(*syntax.Hash)
		if !ok {
			options["type"] = arg
			continue
		}
		for _, pair := range hash.Pairs {
			key, _ := syntax.Literal(pair.Key)
			options[key] = pair.Value
		}
	}
	p.noteSymbol(options["default"])
	p.inherits, c.properties[name] = c.properties[name] != nil && options["type"] == nil, p
}

// actionsOf reads one action, or a loop that defines one for each name in a list. variable is that loop's.
func actionsOf(n syntax.Node) (names []string, variable string, body *syntax.Block) {
	call, ok := n.(*syntax.Call)
	if !ok || call.Block == nil {
		return nil, "", nil
	}
	if name, named := firstLiteral(call); named && call.Receiver == nil && call.Name == "action" {
		return []string{name}, "", call.Block
	}
	names, ok = literalNames(call.Receiver)
	if !ok || call.Name != "each" || len(call.Block.Params) != 1 || len(call.Block.Body) != 1 {
		return nil, "", nil
	}
	inner := syntax.Bare(call.Block.Body[0])
	if inner == nil || inner.Block == nil || len(inner.Args) == 0 {
		return nil, "", nil
	}
	sent, _ := firstLiteral(inner)
	v, ok := inner.Args[len(inner.Args)-1].(*syntax.Variable)
	if !ok || v.Name != call.Block.Params[0].Name || inner.Name != "action" && (inner.Name != "send" || sent != "action") {
		return nil, "", nil
	}
	return names, v.Name, inner.Block
}

// noteUse records what a call tells of properties, since the resource's file must know what its callers give.
func (r *repo) noteUse(f *file, call *syntax.Call) {
	name, _ := firstLiteral(call)
	if call.Name == "property_is_set?" {
		for _, other := range r.files {
			if other.typ != nil && other.typ.properties[name] != nil && (other == f || other.cookbook == f.cookbook && (f.typ == nil || other.isPartial())) {
				other.typ.properties[name].asked = true
			}
		}
	}
	if call.Name != "declare_resource" && call.Name != "edit_resource" {
		name = call.Name
	}
	if r.types[name] == nil {
		return
	}
	r.types[name].addName(name)
	if r.types[name].fillName(call); call.Block == nil {
		return
	}
	eachCall(call.Block.Body, func(set *syntax.Call) {
		p := r.types[name].properties[set.Name]
		if p == nil || set.Receiver != nil || len(set.Args) != 1 {
			return
		}
		switch v := set.Args[0].(type) {
		case *syntax.String:
			p.noteSymbol(v)
			p.givenSymbol = p.givenSymbol || v.Quote == syntax.Symbol
		case *syntax.Int, *syntax.Float, *syntax.Array, *syntax.Hash:
		default:
			p.givenUnknown = p.givenUnknown || !isWord(v, "true") && !isWord(v, "false")
		}
	})
}

// resourceType finds a type of the repo's, or else a built-in one.
func (f *file) resourceType(name string) (*catalog.Type, bool) {
	c := f.customTypes()[name]
	if c == nil && name == certificateType {
		return f.certificate(), true
	}
	if builtin, ok := catalog.Resource(catalog.Chef, name); c == nil || ok && c.file == f {
		return builtin, ok
	}
	properties := map[string]string{}
	symbols := map[string][]string{}
	for theirs, p := range c.properties {
		if properties[theirs] = theirs; p.told {
			symbols[theirs] = p.symbols
		}
	}
	for theirs, ours := range c.aliases {
		properties[theirs] = ours
	}
	typ := catalog.Custom(catalog.Chef, name, properties, c.actions)
	typ.Symbols = symbols
	return typ, true
}

var kindOfClass = map[string]translate.Kind{
	"String": translate.String, "Symbol": translate.Symbol, "Integer": translate.Int, "Fixnum": translate.Int, "Float": translate.Float,
	"Numeric": translate.Number, "Array": translate.List, "Hash": translate.Map, "Mash": translate.Map, "TrueClass": translate.Bool,
	"FalseClass": translate.Bool, "NilClass": translate.Nil, "Proc": translate.Proc, "Object": translate.Any,
}
