package catalog

import "strings"

// Custom returns a type that the repo itself defines. properties maps the source's names to ours.
func Custom(dialect Dialect, name string, properties map[string]string, actions []string) *Type {
	t := &Type{Name: name, dialect: dialect, source: name, actions: strings.Join(actions, " ")}
	for theirs, ours := range properties {
		t.same += theirs + ">" + ours + " "
	}
	return t
}
