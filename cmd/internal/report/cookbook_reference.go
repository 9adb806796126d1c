package report

import (
	"bytes"
	"fmt"

	"agentd/compiler"
	"agentd/converger/redact"
)

// CookbookDoc is the reference page of a cookbook's attributes.
type CookbookDoc struct {
	Name        string        `json:"name"`
	Description string        `json:"description"`
	Attributes  []PropertyDoc `json:"attributes"`
	// Incomplete says why some defaults may be missing.
	Incomplete string `json:"incomplete,omitempty"`
}

// DescribeCookbook masks the secrets in a cookbook's defaults.
func DescribeCookbook(from compiler.CookbookDoc, secrets *redact.Redactor) CookbookDoc {
	doc := CookbookDoc{Name: from.Name, Description: from.Description, Attributes: []PropertyDoc{}}
	for _, attribute := range from.Attributes {
		p := describeProperty(attribute)
		p.Default = secrets.Value(p.Default)
		doc.Attributes = append(doc.Attributes, p)
	}
	if from.Stopped != nil {
		doc.Incomplete = "Some defaults may be missing, since the attribute files need a host or have a mistake. See them with: agent attrs -o " + from.Name
	}
	return doc
}

// Cookbooks lists cookbooks, one a line.
func (o *Output) Cookbooks(cookbooks []CookbookDoc) {
	o.line(0, span{faint, "These cookbooks describe their attributes:"})
	for _, c := range cookbooks {
		o.line(0, span{bold, fmt.Sprintf("%-20s ", c.Name)}, span{plain, c.Description})
	}
}

// Cookbook writes a reference page for the terminal.
func (o *Output) Cookbook(c CookbookDoc) {
	o.line(0, span{bold, c.Name})
	o.lines(1, plain, "", c.Description)
	o.line(0)
	o.line(0, span{bold, "Attributes"})
	o.properties(c.Attributes)
	if c.Incomplete != "" {
		o.line(0)
		o.line(0, span{yellow, c.Incomplete})
	}
}

// Page is the name of the cookbook's Markdown file, which a type of the same name does not share.
func (c CookbookDoc) Page() string { return "cookbook-" + c.Name + ".md" }

// Markdown is the cookbook's page.
func (c CookbookDoc) Markdown() *bytes.Buffer {
	b := bytes.NewBufferString("<!-- Made by `agent docs --write`. Edit the cookbook's metadata, not this page. -->\n")
	fmt.Fprintf(b, "# %s\n\n%s\n", markdownText(c.Name), markdownText(c.Description))
	propertyTable(b, "Attribute", c.Attributes)
	if c.Incomplete != "" {
		fmt.Fprintf(b, "\n%s\n", markdownText(c.Incomplete))
	}
	return b
}
