package report

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// TypeDoc is a resource type's reference page.
type TypeDoc struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Example     string `json:"example,omitempty"`
	// Actions lists the default first.
	Actions    []ActionDoc   `json:"actions"`
	Properties []PropertyDoc `json:"properties"`
	// DefaultActions is set if there are several.
	DefaultActions []string `json:"default_actions,omitempty"`
	CompileTime    bool     `json:"compile_time,omitempty"`
}

// ActionDoc describes an action.
type ActionDoc struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// PropertyDoc describes a property.
type PropertyDoc struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description"`
	Default     any      `json:"default,omitempty"`
	OneOf       []any    `json:"one_of,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Sensitive   bool     `json:"sensitive,omitempty"`
	IsName      bool     `json:"name_property,omitempty"`
	RequiredBy  []string `json:"required_by,omitempty"`
}

// DescribeType reads a type's schema.
func DescribeType(t *resource.Type) TypeDoc {
	doc := TypeDoc{Name: t.Name, Description: t.Description, Example: t.Example, Properties: []PropertyDoc{}}
	doc.DefaultActions, doc.CompileTime = t.DefaultActions, t.CompileTime
	for _, a := range t.Actions {
		doc.Actions = append(doc.Actions, ActionDoc{a.Name, a.Description})
	}
	for _, p := range t.Properties() {
		doc.Properties = append(doc.Properties, describeProperty(p))
	}
	return doc
}

func describeProperty(p *resource.Property) PropertyDoc {
	fallback := value.Plain(p.Default)
	if p.Sensitive && fallback != nil {
		fallback = redact.Mask
	}
	return PropertyDoc{p.Name, p.Kind, p.Description, fallback, p.OneOf, p.Pattern, p.Required, p.Sensitive, p.IsName, p.RequiredBy}
}

func (t TypeDoc) summary() string {
	if first, _, more := strings.Cut(t.Description, ". "); more {
		return first + "."
	}
	return t.Description
}

func (p PropertyDoc) kind() string {
	kind := p.Type
	if len(p.OneOf) > 0 {
		kind = "one of " + strings.Trim(value.Show(p.OneOf), "[]")
	}
	if p.Pattern != "" {
		kind += " that matches " + p.Pattern
	}
	if p.Sensitive {
		kind += ", sensitive"
	}
	return kind
}

func (p PropertyDoc) fallback() string {
	switch {
	case p.IsName:
		return "the name"
	case p.Default == "<function>":
		return "computed"
	case p.Default != nil:
		return value.Show(p.Default)
	case p.Required:
		return "required"
	case p.RequiredBy != nil:
		return "required by " + strings.Join(p.RequiredBy, ", ")
	}
	return ""
}

func (t TypeDoc) label(i int) string {
	a := t.Actions[i]
	if i == 0 || slices.Contains(t.DefaultActions, a.Name) {
		return a.Name + " (default)"
	}
	return a.Name
}

// Types lists types, one a line.
func (o *Output) Types(types []TypeDoc) {
	for _, t := range types {
		o.line(0, span{bold, fmt.Sprintf("%-20s ", t.Name)}, span{plain, t.summary()})
	}
}

// Type writes a reference page for the terminal.
func (o *Output) Type(t TypeDoc) {
	o.line(0, span{bold, t.Name})
	o.lines(1, plain, "", t.Description)
	if t.CompileTime {
		o.lines(1, plain, "", compileTimeNote)
	}
	if t.Example != "" {
		o.line(0)
		o.lines(2, cyan, "", t.Example)
	}
	o.line(0)
	o.line(0, span{bold, "Actions"})
	for i, a := range t.Actions {
		o.line(1, span{green, t.label(i)})
		o.lines(3, plain, "", a.Description)
	}
	o.line(0)
	o.line(0, span{bold, "Properties"})
	o.properties(t.Properties)
	o.line(0)
	o.line(0, span{faint, "Every resource also takes " + strings.Join(resource.CommonProperties(), ", ") + "."})
}

func (o *Output) properties(properties []PropertyDoc) {
	for _, p := range properties {
		notes := p.kind()
		if fallback := p.fallback(); strings.HasPrefix(fallback, "required") {
			notes += ", " + fallback
		} else if fallback != "" {
			notes += ", default: " + fallback
		}
		o.line(1, span{green, p.Name}, span{faint, "  " + notes})
		o.lines(3, plain, "", p.Description)
	}
}

func markdownText(text string) string {
	return strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", "&lt;", "[", `\[`, "`", "\\`", "\n", " ").Replace(text)
}

const compileTimeNote = "It converges as it is declared, unless compile_time is false."

const generatedNote = "<!-- Made by `agent docs --write`. Edit the type, not this page. -->\n"

// Markdown is the type's page.
func (t TypeDoc) Markdown() *bytes.Buffer {
	b := bytes.NewBufferString(generatedNote)
	fmt.Fprintf(b, "# %s\n\n%s\n\n", markdownText(t.Name), markdownText(t.Description))
	if t.CompileTime {
		b.WriteString(compileTimeNote + "\n\n")
	}
	if t.Example != "" {
		fmt.Fprintf(b, "    %s\n\n", strings.ReplaceAll(t.Example, "\n", "\n    "))
	}
	b.WriteString("| Action | Does |\n|---|---|\n")
	for i, a := range t.Actions {
		fmt.Fprintf(b, "| %s | %s |\n", markdownText(t.label(i)), markdownText(a.Description))
	}
	propertyTable(b, "Property", t.Properties)
	return b
}

func propertyTable(b *bytes.Buffer, heading string, properties []PropertyDoc) {
	if len(properties) > 0 {
		fmt.Fprintf(b, "\n| %s | Type | Default | Meaning |\n|---|---|---|---|\n", heading)
	}
	for _, p := range properties {
		fmt.Fprintf(b, "| %s | %s | %s | %s |\n", markdownText(p.Name), markdownText(p.kind()), markdownText(p.fallback()), markdownText(p.Description))
	}
}

// MarkdownIndex links to the page of each type and cookbook.
func MarkdownIndex(types []TypeDoc, cookbooks []CookbookDoc) *bytes.Buffer {
	b := bytes.NewBufferString(generatedNote)
	fmt.Fprintf(b, "# Resource types\n\nEach also takes %s.\n\n| Type | Manages |\n|---|---|\n", strings.Join(resource.CommonProperties(), ", "))
	for _, t := range types {
		fmt.Fprintf(b, "| [%s](%s.md) | %s |\n", markdownText(t.Name), t.Name, markdownText(t.summary()))
	}
	b.WriteString("\n## Attributes of cookbooks\n\n| Cookbook | Manages |\n|---|---|\n")
	for _, c := range cookbooks {
		fmt.Fprintf(b, "| [%s](%s) | %s |\n", markdownText(c.Name), c.Page(), markdownText(c.Description))
	}
	return b
}
