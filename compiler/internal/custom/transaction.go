package custom

import (
	"errors"
	"strings"

	"agentd/converger/resource"
	"agentd/converger/value"
)

// transactionType is here because its body is recipe code. The engine does the rest.
func (ts *Types) transactionType() *resource.Type {
	body := &resource.Property{
		Name: "body", Kind: "function", Required: true, IsFunction: true,
		Description: "The function that declares the resources. It may also be given as a bare argument.",
		Check: func(v any) error {
			if _, ok := v.(value.Func); !ok {
				return resource.Mismatch("a function", v)
			}
			return nil
		},
	}
	verify := &resource.Property{
		Name: "verify", Kind: "command or list", Check: checkCommands,
		Description: "Checks that must succeed once the resources have changed anything.",
	}
	return resource.Custom(resource.Type{
		Name: "transaction",
		Description: "Resources whose files change together or not at all. On any failure the files go back as they were, " +
			"and the notifications are withdrawn. Commands and packages are not undone.",
		Example: `transaction("config", {verify: "test -s main.conf"}, func() {
  file("main.conf", {content: "include extra.conf\n"})
  file("extra.conf", {content: "port = 80\n"})
})`,
		Actions:    []resource.Action{{Name: "run", Description: "Converge the resources, then verify."}},
		Positional: body.Name,
		Atomic:     true,
		Body: func(d *resource.Declaration, _ string, values []resource.Given, into resource.Declarer) error {
			for _, given := range values {
				if f, ok := given.Value.(value.Func); ok {
					return ts.scope.RunAction(d, into, f)
				}
			}
			return nil
		},
	}, []*resource.Property{body, verify})
}

func checkCommands(v any) error {
	for _, item := range value.List(v) {
		if line, ok := value.String(item); !ok {
			return resource.Mismatch("a command or a list of commands", item)
		} else if strings.TrimSpace(line) == "" {
			return errors.New("is an empty command, which would accept anything; give a command, or null")
		}
	}
	return nil
}
