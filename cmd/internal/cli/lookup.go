package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/settings"
	"agentd/compiler/document"
)

func lookupCommand() *cobra.Command {
	var cookbook string
	var options, variables []string
	cmd := &cobra.Command{
		Use:   "lookup NAME [TERM...]",
		Short: "Try a lookup, and print each thing that it finds",
		Long: `Try a lookup, and print each thing that it finds. Attribute files run first; no recipe does. No password
is made, and secrets are masked. A VALUE that is JSON, or a TERM that is a JSON object, is read as such.`,
		Example: `  agent lookup env HOME
  agent lookup ini ID --option file=/etc/os-release --option type=properties`,
		Args: takes(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			terms, termErr := lookupTerms(args[1:])
			givenOptions, optionErr := assignments("option", options)
			givenVariables, variableErr := assignments("var", variables)
			if err := cmp.Or(termErr, optionErr, variableErr); err != nil {
				return err
			}
			return withRepo(func(i inspection, _ []string) error {
				c, err := i.Attributes(false)
				if err != nil {
					return err
				}
				items, err := c.Query(cookbook, args[0], terms, givenOptions, givenVariables)
				if err != nil {
					return i.Redacted(err)
				}
				if i.asJSON {
					return i.out.JSON(i.Secrets.Value(items))
				}
				for n := 0; n < len(items) && err == nil; n++ {
					err = i.out.Value(i.Secrets.Value(items[n]), false)
				}
				return err
			})(cmd, args)
		},
	}
	cmd.Flags().StringVar(&cookbook, "cookbook", "", "look for lookups, files and templates as the cookbook `NAME` would")
	cmd.Flags().StringArrayVar(&options, "option", nil, "an option of the lookup, as `NAME=VALUE`; repeats")
	cmd.Flags().StringArrayVar(&variables, "var", nil, "a variable that the lookup sees, as `NAME=VALUE`; repeats")
	settings.AddFlags(cmd, settings.Compile)
	return addJSONFlag(cmd)
}

func lookupTerms(args []string) (terms []any, err error) {
	terms = make([]any, len(args))
	for n := 0; n < len(args) && err == nil; n++ {
		if terms[n] = args[n]; strings.HasPrefix(args[n], "{") {
			terms[n], err = jsonOrText("a term", args[n])
		}
	}
	return terms, err
}

func assignments(flag string, given []string) (values map[string]any, err error) {
	values = map[string]any{}
	for n := 0; n < len(given) && err == nil; n++ {
		name, text, found := strings.Cut(given[n], "=")
		if !found || name == "" {
			return nil, fmt.Errorf("--%s takes NAME=VALUE, not %q", flag, given[n])
		}
		values[name], err = jsonOrText("--"+flag+" "+name, text)
	}
	return values, err
}

func jsonOrText(what, text string) (any, error) {
	if !json.Valid([]byte(text)) {
		return text, nil
	}
	n, err := document.ParseJSON(what, []byte(text))
	if err != nil {
		return nil, err
	}
	return n.Plain(), nil
}
