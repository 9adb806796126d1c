// Package importer turns a repo that is written in Ruby into one of ours.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/chef"
	"agentd/cmd/internal/importer/itamae"
	"agentd/cmd/internal/importer/project"
)

// tools holds, for each tool, what fills a project from its source.
var tools = map[string]func(context.Context, *project.Project) error{
	"chef":   chef.Import,
	"itamae": itamae.Import,
}

// Tools names what can be imported from.
func Tools() []string { return slices.Sorted(maps.Keys(tools)) }

// Import translates source into dest, which must be new or empty. It writes nothing until every file is translated.
func Import(ctx context.Context, tool, source, dest string) ([]project.Result, error) {
	fill, known := tools[tool]
	if !known {
		return nil, fmt.Errorf("cannot import from %q; give %s", tool, strings.Join(Tools(), " or "))
	}
	if entries, err := os.ReadDir(dest); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not an empty folder; give a new or empty one, so that nothing is overwritten", dest)
	}
	p, err := project.Open(source)
	if err != nil {
		return nil, err
	}
	if p.Holds(dest) {
		return nil, fmt.Errorf("%s is inside %s, which the import never changes; give a folder outside it", dest, source)
	}
	if err := fill(ctx, p); err != nil {
		return nil, err
	}
	return p.Results(), p.Save(dest)
}
