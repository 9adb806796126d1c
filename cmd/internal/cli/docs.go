package cli

import (
	"bytes"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
)

func docsCommand() *cobra.Command {
	var folder string
	cmd := &cobra.Command{
		Use:   "docs [TYPE]",
		Short: "Describe a resource type, built in or custom, or list them all",
		Args:  takes(0, 1),
		RunE: withRepo(func(i inspection, args []string) error {
			types, err := i.describeTypes(args)
			switch {
			case err != nil:
				return err
			case folder != "":
				return writeReference(folder, types, len(args) == 0)
			case len(args) == 1:
				return i.show(types[0], func(out *report.Output) { out.Type(types[0]) })
			}
			return i.show(types, func(out *report.Output) { out.Types(types) })
		}),
	}
	cmd.Flags().StringVar(&folder, "write", "", "write Markdown pages into this `FOLDER`")
	return addJSONFlag(cmd)
}

func (i inspection) describeTypes(names []string) ([]report.TypeDoc, error) {
	if len(names) == 0 {
		names = i.Inert().TypeNames()
	}
	c := i.Inert()
	types := make([]report.TypeDoc, len(names))
	for n, name := range names {
		t, err := c.Type(name)
		if err != nil {
			return nil, i.Redacted(err)
		}
		types[n] = report.DescribeType(t)
	}
	return types, nil
}

func writeReference(folder string, types []report.TypeDoc, withIndex bool) error {
	pages := map[string]*bytes.Buffer{}
	for _, t := range types {
		pages[filepath.Base(t.Name)+".md"] = t.Markdown()
	}
	if withIndex {
		pages["README.md"] = report.MarkdownIndex(types)
	}
	return writeFiles(folder, pages)
}
