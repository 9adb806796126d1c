package erb

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/target"
)

const extension = ".erb"

// Name is what a template is called in the result: x.erb becomes x.j2, and any other name stays.
func Name(name string) string {
	if stem, ok := strings.CutSuffix(name, extension); ok {
		return stem + ".j2"
	}
	return name
}

// Source applies Name to an expression that gives a template's name, or a list of them.
func Source(e target.Expr) target.Expr {
	switch e := e.(type) {
	case *target.Literal:
		if name, ok := target.TextOf(e); ok {
			return target.Text(Name(name))
		}
		return e
	case *target.List:
		renamed := &target.List{Tall: e.Tall}
		for _, item := range e.Items {
			renamed.Items = append(renamed.Items, &target.Item{Layout: item.Layout, Value: Source(item.Value)})
		}
		return renamed
	case *target.Choice:
		return &target.Choice{Condition: e.Condition, Then: Source(e.Then), Else: Source(e.Else)}
	case *target.Format:
		last := len(e.Parts) - 1
		if end, _ := target.TextOf(e.Parts[last]); len(end) >= len(extension) {
			return &target.Format{Parts: append(slices.Clone(e.Parts[:last]), target.Text(Name(end)))}
		}
	}
	return target.Ruby("template_name", e)
}
