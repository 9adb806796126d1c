package cli

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
)

func docsCommand() *cobra.Command {
	var folder string
	var cookbookOnly bool
	cmd := &cobra.Command{
		Use:   "docs [TYPE | COOKBOOK]",
		Short: "Describe a resource type or a cookbook's attributes, or list them all",
		Args:  takes(0, 1),
		RunE: withRepo(func(i inspection, args []string) error {
			c := i.Inert()
			typeNames, cookbookNames := c.TypeNames(), c.CookbooksWithSchemas()
			if cookbookOnly {
				typeNames = nil
			}
			if len(args) == 1 {
				if cookbookOnly || slices.Contains(cookbookNames, args[0]) && !slices.Contains(typeNames, args[0]) {
					typeNames, cookbookNames = nil, args
				} else {
					typeNames, cookbookNames = args, nil
				}
			}
			types, err := i.describeTypes(typeNames)
			if err != nil {
				return err
			}
			cookbooks, err := i.describeCookbooks(cookbookNames)
			switch {
			case err != nil:
				return err
			case folder != "":
				return writeReference(folder, types, cookbooks, len(args) == 0 && !cookbookOnly)
			case len(args) == 1 && len(types) == 1:
				return i.show(types[0], func(out *report.Output) { out.Type(types[0]) })
			case len(args) == 1:
				return i.show(cookbooks[0], func(out *report.Output) { out.Cookbook(cookbooks[0]) })
			case cookbookOnly:
				return i.show(cookbooks, func(out *report.Output) { out.Cookbooks(cookbooks) })
			}
			return i.show(types, func(out *report.Output) {
				out.Types(types)
				out.Say("")
				out.Cookbooks(cookbooks)
			})
		}),
	}
	cmd.Flags().StringVar(&folder, "write", "", "write Markdown pages into this `FOLDER`")
	cmd.Flags().BoolVar(&cookbookOnly, "attributes", false, "describe only cookbooks' attributes, even if a type has the same name")
	return addJSONFlag(cmd)
}

func (i inspection) describeCookbooks(names []string) ([]report.CookbookDoc, error) {
	c := i.Inert()
	cookbooks := make([]report.CookbookDoc, len(names))
	for n, name := range names {
		doc, err := c.DescribeCookbook(name)
		if err != nil {
			return nil, i.Redacted(err)
		}
		cookbooks[n] = report.DescribeCookbook(doc, i.Secrets)
	}
	return cookbooks, nil
}

func (i inspection) describeTypes(names []string) ([]report.TypeDoc, error) {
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

func writeReference(folder string, types []report.TypeDoc, cookbooks []report.CookbookDoc, withIndex bool) error {
	pages := map[string]*bytes.Buffer{}
	for _, t := range types {
		pages[filepath.Base(t.Name)+".md"] = t.Markdown()
	}
	for _, c := range cookbooks {
		pages[c.Page()] = c.Markdown()
	}
	if withIndex {
		pages["README.md"] = report.MarkdownIndex(types, cookbooks)
	}
	return writeFiles(folder, pages)
}
