package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/structured"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var configFileType = resource.Define[configFile](resource.Type{
	Name: "config_file",
	Description: "An XML, JSON, YAML, TOML or INI file, shaped by configure blocks. It starts from source, from content or " +
		"else from the file that is there, and is left alone if it already means the same.",
	Example: `config_file("daemon.json", {configure: func(doc) { doc["log-driver"] = "journald" }})`,
	Actions: fileActions[:3:3],
})

type configFile struct {
	managedFile
	Format    string         `prop:"format" oneof:"xml|json|yaml|toml|ini" doc:"The default is the path's extension."`
	Source    sourceNames    `prop:"source" doc:"A template to start from, or a list of which the first that exists is used."`
	Cookbook  nonEmpty       `prop:"cookbook" doc:"The cookbook that holds the template, if not the declaring one."`
	Variables map[string]any `prop:"variables" doc:"The names that the template sees beside node."`
	Content   *string        `prop:"content" doc:"The text to start from."`
	Configure editors        `prop:"configure" doc:"Functions that change the document that they are given. They run before those of configure()."`

	blocks func() []value.Func
	// built is the result, if the base is source or content.
	built *structured.Document
}

type editors []value.Func

func (*editors) Kind() string    { return "function or list" }
func (*editors) TakesFunctions() {}

func (e *editors) Set(v any) error {
	for _, item := range value.List(v) {
		edit, ok := item.(value.Func)
		if !ok {
			return resource.Mismatch("a function that takes the document", item)
		}
		*e = append(*e, edit)
	}
	return nil
}

func (c *configFile) SetBlocks(blocks func() []value.Func) { c.blocks = blocks }

func (c *configFile) Validate() error {
	extension := strings.TrimPrefix(strings.ToLower(filepath.Ext(string(c.Path))), ".")
	if extension == "yml" {
		extension = "yaml"
	}
	switch c.Format = cmp.Or(c.Format, extension); {
	case !slices.Contains([]string{"xml", "json", "yaml", "toml", "ini"}, c.Format):
		return errors.New(`the path does not tell the format; set format to "xml", "json", "yaml", "toml" or "ini"`)
	case c.Source != nil && c.Content != nil:
		return errors.New("it can start from source or from content; give one")
	case c.Source == nil && (c.Variables != nil || c.Cookbook != ""):
		return errors.New("variables and cookbook are for a template; name one with source")
	}
	return nil
}

// edits reports whether the base is the file that is there.
func (c *configFile) edits(action string) bool {
	return action == actionCreate && c.Source == nil && c.Content == nil
}

func (c *configFile) build(base, what string) (*structured.Document, error) {
	document, err := structured.Parse(c.Format, base)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read as %s: %w", what, strings.ToUpper(c.Format), err)
	}
	edits := c.Configure
	if c.blocks != nil {
		edits = slices.Concat(edits, c.blocks())
	}
	blocks := make([]value.Editor, len(edits))
	for i, edit := range edits {
		var ok bool
		if blocks[i], ok = edit.(value.Editor); !ok {
			return nil, errors.New("configure must be a recipe's own func(doc) { … }")
		}
	}
	return document.Edit(blocks...)
}

func (c *configFile) load(ctx *resource.Context) (_ *host.Content, err error) {
	base, what := "", string(c.Path)
	if c.Content != nil {
		base, what = *c.Content, "content"
	} else if c.Source != nil {
		_, err = c.Source.first(c.Path, "", func(name string) (_ host.Content, err error) {
			what = "what " + name + " renders"
			base, err = ctx.Sources.Render(string(c.Cookbook), name, c.Variables)
			return host.Content{}, err
		})
	}
	if err == nil {
		c.built, err = c.build(base, what)
	}
	if err != nil {
		return nil, err
	}
	return new(host.Text(c.built.Text())), nil
}

func meaningDigest(d *structured.Document) string { return host.Text(d.Meaning()).Digest }

func (c *configFile) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if c.edits(action) {
		return c.appendWants(ctx.Host, []resource.Want{resource.Unstated}), nil
	}
	wants, err := c.wants(ctx, action, c)
	for i, want := range wants {
		if want.Property == "content" {
			wants[i] = resource.Want{Property: resource.Document, Value: meaningDigest(c.built)}
		}
	}
	return wants, err
}

func (c *configFile) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if c.edits(action) {
		edit := settling(c, action, unsettledConfigure)
		return c.planEdit(ctx, true, func(text string) (string, []event.Change, error) {
			if text == "" && c.Format == "xml" && ctx.Host.Assumes() {
				// A package may bring the file, and XML has no empty document.
				text = "<unknown/>\n"
			}
			return edit(text)
		})
	} else if action != actionCreate {
		return c.plan(ctx, action, c)
	}
	if err := c.loadOnce(ctx, c); err != nil {
		return nil, err
	}
	entry, matches, err := c.inspect(ctx)
	if err != nil {
		return nil, err
	}
	if matches || entry.Kind != host.File {
		return c.planCreate(ctx, action, entry, matches)
	}
	text, err := readForEditing(ctx.Host, entry)
	if err != nil {
		return nil, err
	}
	change := event.Change{Property: resource.Document, From: "unreadable", To: meaningDigest(c.built)}
	if found, err := structured.Parse(c.Format, text); err == nil && text != "" {
		change.From = meaningDigest(found)
	}
	steps, err := c.planCreate(ctx, action, entry, change.From == change.To)
	if len(steps) > 0 && change.From != change.To {
		steps[0].Changes = append(steps[0].Changes, change)
	}
	return steps, err
}

const unsettledConfigure = "the configure blocks change their own result again, so the file would never settle; " +
	"have them look before they append, or start from source or content"

func (c *configFile) Rewrite(_, text string) (string, error) {
	document, err := c.build(text, string(c.Path))
	if err != nil {
		return "", err
	}
	return document.Text(), nil
}
