package compiler

import (
	"context"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// WithAttributes runs the attribute files of the run list's cookbooks, and no recipe.
func (p *Program) WithAttributes(ctx context.Context, host Host, secrets *redact.Redactor, sink event.Sink) (*Compilation, error) {
	c := p.live(ctx, host, secrets, sink)
	defer c.warnOfMisfits()
	return c, c.loadAttributes()
}

// Attribute reads node at path, with derived attributes evaluated. At the top it leaves out facts.
func (c *Compilation) Attribute(path []string) (v any, err error) {
	if v = any(c.Attributes()); len(path) > 0 {
		if v, err = c.attributes.Read(path, diag.Pos{}); err != nil {
			return nil, err
		}
	}
	return value.Resolve(v)
}

// Setting is one write to an attribute.
type Setting struct {
	Level string `json:"level"`
	Value any    `json:"value"`
	// At is empty for a fact that was gathered from the host.
	At  string `json:"at,omitempty"`
	Won bool   `json:"won"`
}

// Explain lists every write to path or below it, lowest first.
func (c *Compilation) Explain(path []string) []Setting {
	var settings []Setting
	for _, s := range c.tree.Explain(path) {
		settings = append(settings, Setting{Level: s.Level.String(), Value: s.Value, At: s.At.String(), Won: s.Won})
	}
	return settings
}

// Type finds a built-in or custom resource type.
func (c *Compilation) Type(name string) (*resource.Type, error) { return c.types.Find(name, nil) }

// TypeNames lists the built-in types and those of every cookbook.
func (c *Compilation) TypeNames() []string { return c.types.Names() }

// Query is query, as a template of the cookbook would call it. With no cookbook, the working folder is one.
func (c *Compilation) Query(cookbookName, name string, terms []any, options, variables map[string]any) ([]any, error) {
	return c.lookups.Query(cookbookName, name, terms, options, variables)
}
