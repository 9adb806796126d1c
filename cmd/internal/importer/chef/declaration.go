package chef

import (
	"slices"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// declaration is the Dialect inside a resource's block, where a call sets a property.
type declaration struct {
	translate.Dialect
	tool Tool
	typ  *catalog.Type
	seen catalog.Declaration
	// literal holds the properties that open the block. After any other statement, they are set in variable.
	literal  *target.Map
	variable *target.Var
}

// declare translates a call that declares a built-in resource.
func (r recipe) declare(t *translate.Translator, call *syntax.Call) bool {
	if call.Name == "template" {
		defer r.templateUses().note(t, call)
	}
	return Declare(t, Tool{Dialect: catalog.Chef, Type: r.resourceType}, call)
}

// Tool says how the declarations of Chef, or of a tool that has its syntax, are read.
type Tool struct {
	Dialect catalog.Dialect
	Type    func(name string) (*catalog.Type, bool)
	// Convert, if set, is offered each property that is kept. A later call replaces its value.
	Convert func(call *syntax.Call, property catalog.Property) (target.Expr, bool)
	// Finish, if set, may change the call, which has only the name so far, and add properties.
	Finish func(declared *target.Call, properties *target.Map, seen catalog.Declaration)
}

// Declare translates a call that declares a resource, and reports false for any other.
func Declare(t *translate.Translator, tool Tool, call *syntax.Call) bool {
	typ, ok := tool.Type(call.Name)
	if !ok || len(call.Args) != 1 {
		return false
	}
	if typ.Unported != "" {
		t.Refuse(call, "%s", typ.Unported)
	}
	d := &declaration{
		Dialect: t.Dialect(), tool: tool, typ: typ, literal: &target.Map{},
		seen: catalog.Declaration{Name: visible(t, call.Args[0]), Properties: map[string]catalog.Value{}},
	}
	declared := target.Builtin(typ.Name, t.Copied(call.Args[0]).Expr)
	if call.Pass != nil || call.Block != nil && len(call.Block.Params) > 0 {
		t.Refuse(call, "the resource's block has a parameter, or comes from elsewhere; set the properties in a plain block")
	} else if call.Block != nil {
		d.literal.Tall = call.Block.Line != call.Block.EndLine
		d.block(t, call.Block)
	}
	additions, unported := typ.Complete(d.seen)
	if unported != "" {
		t.Refuse(call, "%s", unported)
	}
	for _, addition := range additions {
		d.literal.Items = append(d.literal.Items, &target.Item{Key: addition.Property, Value: &target.Global{Name: addition.Code}})
	}
	if tool.Finish != nil {
		tool.Finish(declared, d.literal, d.seen)
	}
	if d.variable != nil {
		declared.Args = append(declared.Args, d.variable)
	} else if len(d.literal.Items) > 0 {
		declared.Args = append(declared.Args, d.literal)
	}
	t.Do(declared)
	return true
}

func (d *declaration) block(t *translate.Translator, block *syntax.Block) {
	for i, n := range block.Body {
		if call := d.property(t, n); call != nil {
			d.addToLiteral(t, call)
			continue
		}
		d.variable = t.Temporary("properties", d.literal)
		t.With(d, func() { t.Inline(block, block.Body[i:]) })
		return
	}
}

// property returns n if it sets a property.
func (d *declaration) property(t *translate.Translator, n syntax.Node) *syntax.Call {
	call := syntax.Bare(n)
	if call == nil || len(call.Args) == 0 && call.Block == nil || t.Defined(call.Name) != nil && d.typ.Property(call.Name, catalog.Value{}).Unported != "" || call.Name == "raise" {
		return nil
	}
	return call
}

func (d *declaration) addToLiteral(t *translate.Translator, call *syntax.Call) {
	item, adds := &target.Item{Layout: t.Layout(call), Key: call.Name}, false
	item.Value = t.Contained(call, func() (v translate.Value) {
		item.Key, v.Expr, adds = d.convert(t, call)
		return v
	}).Expr
	if item.Key == "" {
		return
	}
	i := slices.IndexFunc(d.literal.Items, func(other *target.Item) bool { return other.Key == item.Key })
	if i < 0 {
		d.literal.Items = append(d.literal.Items, item)
		return
	}
	earlier := d.literal.Items[i]
	if first, ok := earlier.Value.(*target.Call); ok && first.Function() == "unported" {
		return
	}
	if adds {
		list := asList(earlier.Value)
		list.Items = append(list.Items, &target.Item{Layout: item.Layout, Value: item.Value})
		item.Value = list
	}
	earlier.Value = item.Value
}

func asList(e target.Expr) *target.List {
	if list, ok := e.(*target.List); ok {
		return list
	}
	return target.ListOf(e)
}

// Statement implements translate.Dialect.
func (d *declaration) Statement(t *translate.Translator, n syntax.Node) bool {
	call := d.property(t, n)
	if call == nil {
		return false
	}
	var name string
	var value target.Expr
	var adds bool
	t.With(d.Dialect, func() { name, value, adds = d.convert(t, call) })
	if name == "" {
		return true
	}
	place := target.Field(d.variable, name)
	if adds {
		if i := slices.IndexFunc(d.literal.Items, func(item *target.Item) bool { return item.Key == name }); i < 0 {
			d.literal.Items = append(d.literal.Items, &target.Item{Key: name, Value: target.ListOf()})
		} else {
			d.literal.Items[i].Value = asList(d.literal.Items[i].Value)
		}
		value = target.Op(place, "+", target.ListOf(value))
	}
	t.Emit(&target.Set{Place: place, Value: value})
	return true
}

// visible is what the catalog may know of a value.
func visible(t *translate.Translator, n syntax.Node) catalog.Value {
	if text, ok := syntax.Literal(n); ok {
		return catalog.Literal(text)
	}
	switch n := n.(type) {
	case *syntax.Word, *syntax.Int, *syntax.Float, *syntax.Constant:
		return catalog.Literal(t.File.Source(n))
	case *syntax.String:
		if len(n.Parts) > 0 {
			if start, ok := n.Parts[0].(*syntax.Text); ok {
				return catalog.Value{Text: start.Value}
			}
		}
	}
	return catalog.Value{}
}
