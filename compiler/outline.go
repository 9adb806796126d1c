package compiler

import (
	"context"
	"slices"

	"agentd/compiler/internal/declare"
	"agentd/compiler/internal/script"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Outline is what a compile did beyond making its collection. Runs do not pay for one.
type Outline struct {
	// Recipes lists the recipes in the order in which they began.
	Recipes []*Recipe
	// Reads lists, by property, the attributes that a value was made from, or that its closure names.
	// Those of the resource's name are under "name".
	Reads map[*resource.Declaration]map[string][]string
}

// Recipe is one recipe's part in a compile.
type Recipe struct {
	Name     string
	Includes []string
	Declared []*resource.Declaration
}

// Outline compiles as Compile does, and notes where each part of the collection came from.
func (p *Program) Outline(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) (*Compilation, *Outline, error) {
	c := p.live(ctx, host, secrets, sink)
	outline := &Outline{Reads: map[*resource.Declaration]map[string][]string{}}
	c.collector.Listener = &outliner{Outline: outline}
	c.books.Scripts.Trace()
	return c, outline, c.compile()
}

// outliner is the declare.Listener that fills in an Outline.
type outliner struct {
	*Outline
	// current is the recipe that is running, or nil.
	current *Recipe
}

func (o *outliner) Included(name string) {
	if r := o.current; r != nil && !slices.Contains(r.Includes, name) {
		r.Includes = append(r.Includes, name)
	}
}

func (o *outliner) Entered(name string) (leave func()) {
	outer := o.current
	o.current = &Recipe{Name: name}
	o.Recipes = append(o.Recipes, o.current)
	return func() { o.current = outer }
}

func (o *outliner) Declared(d *resource.Declaration, call *script.Call, args declare.Arguments) {
	r := o.current
	if r == nil {
		return
	}
	if o.Reads[d] == nil {
		r.Declared = append(r.Declared, d)
		o.Reads[d] = map[string][]string{"name": call.Reads(args.NameAt, "")}
	}
	for key := range args.Properties {
		o.Reads[d][key] = call.Reads(args.At, key)
	}
	if args.FunctionAt > 0 {
		o.Reads[d][d.Type.Positional] = call.Reads(args.FunctionAt, "")
	}
}
