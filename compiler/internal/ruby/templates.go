package ruby

import "strings"

// templateFunctions are those that imported templates, and the recipes that name them, need.
var templateFunctions = map[string]function{
	// Jinja2's own == takes true for 1.
	"equal":         {2, 2, func(c *call) any { return c.equal(c.args[0], c.args[1], 0) }},
	"escape_xml":    {1, 1, func(c *call) any { return erubisEscapes.Replace(c.show(c.args[0])) }},
	"pairs":         {1, 1, twoOfEach},
	"template_name": {1, 1, func(c *call) any { return c.templateName(c.args[0], 0) }},
}

// erubisEscapes leaves a single quote alone, unlike Jinja2's escape.
var erubisEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")

// twoOfEach gives what each would give a block with two parameters.
func twoOfEach(c *call) any {
	all := c.items(c.args[0])
	for i, item := range all {
		two := []any{item, nil}
		if list, ok := item.(List); ok {
			clear(two)
			for j := range min(len(two), list.Len()) {
				two[j] = list.At(j)
			}
		}
		all[i] = &Array{two}
	}
	return all
}

// templateName gives the name that the import gave to a template, or to each of a list.
func (c *call) templateName(v any, depth int) any {
	switch v := v.(type) {
	case string:
		if stem, ok := strings.CutSuffix(v, ".erb"); ok {
			return stem + ".j2"
		}
	case List:
		names := c.items(v)
		for i, name := range names {
			names[i] = c.templateName(name, c.deeper(depth))
		}
		return &Array{names}
	}
	return v
}
