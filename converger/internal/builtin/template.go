package builtin

import (
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var templateType = resource.Define[template](resource.Type{
	Name:        "template",
	Peek:        resource.PeekAtContent,
	Description: "A file rendered from a Jinja2 template in a cookbook's templates/ folder. It renders at converge, and sees its variables and node.",
	Example:     `template("app.conf", {source: "app.conf.j2", variables: {port: 8080}, mode: "0640"})`,
	Actions:     fileActions,
})

type template struct {
	managedFile
	Source    sourceNames    `prop:"source" doc:"The template, or a list of which the first that exists is used. The default is the path's last component and .j2."`
	Cookbook  nonEmpty       `prop:"cookbook" doc:"The cookbook that holds the template, if not the declaring one."`
	Variables map[string]any `prop:"variables" doc:"The names that the template sees beside node."`
	Dialect   string         `prop:"dialect" oneof:"jinja2|ansible" doc:"With ansible, the template renders as it does in Ansible. The default is what the cookbook's metadata says, or jinja2."`
	VarsFiles []string       `prop:"vars_files" doc:"YAML files of the cookbook, such as a role's defaults/main.yml, whose values are rendered when read. Later files outrank earlier ones and the metadata's, and variables outranks them all."`
}

func (t *template) load(ctx *resource.Context) (*host.Content, error) {
	return t.Source.first(t.Path, ".j2", func(name string) (host.Content, error) {
		text, err := resource.RenderAs(ctx.Sources, resource.TemplateOptions{Dialect: t.Dialect, VarsFiles: t.VarsFiles}, string(t.Cookbook), name, t.Variables)
		return host.Text(text), err
	})
}

func (t *template) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	return t.wants(ctx, action, t)
}

func (t *template) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	return t.plan(ctx, action, t)
}
