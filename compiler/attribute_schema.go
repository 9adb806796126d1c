package compiler

import (
	"slices"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/schema"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// attributeSchemas holds the schemas of the loaded cookbooks, and what has been said of them.
type attributeSchemas struct {
	*schema.Set
	// checked is the count of writes, schemas and schemas in use at the last check.
	checked int
	warned  map[string]bool
}

// definedType does not run a type's file for the sake of a check, which would add to the run's inputs.
func (c *Compilation) definedType(_ *repo.Cookbook, name string) (*resource.Type, bool) {
	return c.types.Defined(name), true
}

// runAttributesOf runs a cookbook's attribute files, and applies the defaults and secrecy of its schema.
// Those come first so that the files can rely on them, and again last, since a file may replace a whole map.
func (c *Compilation) runAttributesOf(b *cookbook.Cookbook) error {
	own, err := c.schemas.Add(b.Cookbook)
	if err != nil {
		return err
	}
	if err := c.applySchema(own); err != nil {
		return err
	}
	if err := c.books.RunScripts(b, "attributes"); err != nil {
		return err
	}
	return c.applySchema(own)
}

func (c *Compilation) applySchema(s *schema.Schema) (err error) {
	if s == nil {
		return nil
	}
	level, _ := c.attributes.Writer("default")
	hasSecrets := false
	s.WalkInOrder(func(below []string, shape *schema.Shape) {
		hasSecrets = hasSecrets || shape.Sensitive
		if path := append([]string{s.Name}, below...); err == nil && shape.Default != nil && c.lacksDefault(path) {
			err = level.Write(path, shape.Node.Fields["default"])
		}
	})
	if hasSecrets {
		c.tree.EachWrite(func(path []string, n *document.Node) { c.hideSensitive(s, path, n) })
	}
	return err
}

// lacksDefault reports whether the default level has nothing at path, and nothing but maps on the way there.
func (c *Compilation) lacksDefault(path []string) bool {
	for depth := range path {
		v, found := c.tree.GetLevel(attrs.Default, path[:depth+1])
		if _, isMap := v.(map[string]any); !isMap {
			return !found
		}
	}
	return false
}

func (c *Compilation) hideSensitive(s *schema.Schema, path []string, n *document.Node) {
	if written := schema.TopLevel(path, n)[s.Name]; written != nil {
		s.Secrets(written, c.secrets.Add)
	}
}

// warnOfMisfits warns, once each, of the attributes that do not fit the schema of a loaded cookbook.
func (c *Compilation) warnOfMisfits() {
	s := &c.schemas
	// A cookbook that is loaded only as a dependency requires nothing of the nodes that never use it.
	inUse := slices.DeleteFunc(slices.Clone(s.Schemas), func(each *schema.Schema) bool {
		return !each.Requires() || c.options.Tasks == nil && !c.collector.HasRecipeOf(each.Cookbook.Name) && !s.WasRead(each.Name)
	})
	count := c.tree.Writes() + len(s.Schemas) + len(inUse)
	if len(s.Schemas) == 0 || count == s.checked {
		return
	}
	s.checked = count
	var misfits []*diag.Error
	c.tree.EachWrite(func(path []string, n *document.Node) {
		for _, each := range s.Schemas {
			c.hideSensitive(each, path, n)
		}
		misfits = append(misfits, s.Misfits(path, n)...)
	})
	for _, each := range inUse {
		// Only a fact of that name could give an error, and whatever reads it reports that.
		v, found, _ := c.tree.Get([]string{each.Name})
		if !found {
			v = map[string]any{}
		}
		misfits = append(misfits, each.Missing([]string{each.Name}, v, c.SetAt)...)
	}
	for _, misfit := range misfits {
		if text := misfit.Error(); !s.warned[text] {
			if s.warned == nil {
				s.warned = map[string]bool{}
			}
			s.warned[text] = true
			c.warn(misfit.Pos, misfit.Err.Error())
			if run := c.options.Test; run != nil {
				run.misfits = append(run.misfits, diag.Errorf(misfit.Pos, "%s", c.secrets.Message(misfit.Err.Error())))
			}
		}
	}
}
