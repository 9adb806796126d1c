package compiler

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/schema"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// CookbookDoc describes a cookbook's attributes.
type CookbookDoc struct {
	Name, Description string
	// Attributes are named by their paths, in which * stands for any key or item.
	Attributes []*resource.Property
	// Stopped says why the attribute files did not run to their end, so that defaults may be missing.
	Stopped error
}

// CookbooksWithSchemas lists the cookbooks whose metadata has an attribute_schema.
func (c *Compilation) CookbooksWithSchemas() (names []string) {
	for _, b := range c.books.All() {
		if b.AttributeSchema != nil {
			names = append(names, b.Name)
		}
	}
	slices.Sort(names)
	return names
}

// DescribeCookbook reads a cookbook's schema. For the defaults it runs the attribute files, cut off from the host.
func (c *Compilation) DescribeCookbook(name string) (CookbookDoc, error) {
	b, err := c.repo.Cookbook(name)
	if err != nil {
		return CookbookDoc{}, err
	}
	doc := CookbookDoc{Name: name, Description: b.Description}
	if b.AttributeSchema == nil {
		return doc, fmt.Errorf("%s does not describe its attributes; add an attribute_schema to its metadata", b.Display)
	}
	own, err := schema.Read(b)
	if err != nil {
		return doc, err
	}
	options := c.options
	if b.Embedded {
		// The reference pages must not depend on where they are made.
		options.Facts = map[string]any{"platform_family": "debian"}
	}
	w := withSettings{world.Recorded(world.Recording{}, options.System.Now, c.secrets)}
	run := Open(options).assemble(c.lookups.Context, w, nil, c.secrets, func(event.Event) {})
	doc.Stopped = run.books.Load(name)
	own.Walk(func(below []string, shape *schema.Shape) {
		path := append([]string{own.Name}, below...)
		p := *shape.Property
		p.Name = strings.Join(path, ".")
		if shape.Resource != "" {
			p.Description = strings.TrimSpace(p.Description + " Takes the properties of " + shape.Resource + ".")
		}
		// The defaults of a map with known keys are shown with those keys.
		if stored := run.Stored(path); stored.Present && shape.Keys == nil {
			shape.Secrets(document.FromValue(stored.Value, diag.Pos{}), c.secrets.Add)
			p.Default = stored.Value
		}
		doc.Attributes = append(doc.Attributes, &p)
	})
	return doc, nil
}

// withSettings lets scripts read this_run in a World that otherwise answers nothing.
type withSettings struct{ world.World }

func (w withSettings) Data(call string, at diag.Pos, do func() (any, error)) (any, error) {
	if strings.HasPrefix(call, "this_run.") {
		return do()
	}
	return w.World.Data(call, at, do)
}
