package chef

import (
	"context"
	"path"
	"regexp"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/erb"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/translate"
)

// parseTemplates parses them all in one process.
func (r *repo) parseTemplates(ctx context.Context) (err error) {
	var names []string
	for _, f := range r.files {
		if f.kind == project.Template {
			names = append(names, f.name)
		}
	}
	if names != nil {
		r.templates, err = erb.Parse(ctx, r.Project, erb.Erubis, names)
	}
	return err
}

// templatesLast orders the files so that a template knows what its declarations give it.
func (r *repo) templatesLast() []*file {
	var scripts, templates []*file
	for _, f := range r.files {
		if f.kind == project.Template {
			templates = append(templates, f)
		} else {
			scripts = append(scripts, f)
		}
	}
	return append(scripts, templates...)
}

func importTemplate(f *file) []translate.Unported {
	text, unported := f.templates[f.name].Translate(erb.Options{Dialect: recipe{f}, Variables: f.templateUses().variablesOf(f), Problem: f.outranked()})
	f.Write(erb.Name(f.dest), text)
	return unported
}

// specificFolder matches the folders in which Chef looks for a template before it looks in default.
var specificFolder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(host-.+|(aix|almalinux|alpine|amazon|arch|centos|debian|fedora|freebsd|gentoo|linuxmint|mac_os_x|openbsd|` +
		`opensuse|opensuseleap|oracle|raspbian|redhat|rocky|scientific|smartos|solaris2|suse|ubuntu|windows)(-[\d.]+)?)$`)
})

// outranked says why this template must not be rendered where Chef would take another of its name.
func (f *file) outranked() string {
	folder := path.Join("cookbooks", f.cookbook, "templates") + "/"
	name, inDefault := strings.CutPrefix(strings.TrimPrefix(f.dest, folder), "default/")
	for _, other := range f.files {
		inner, sameCookbook := strings.CutPrefix(other.dest, folder)
		if specific, rest, _ := strings.Cut(inner, "/"); !sameCookbook || rest != name {
			continue
		} else if specificFolder().MatchString(specific) {
			return "Chef takes another template of this name for some hosts or platforms; give source a list that names that one first"
		} else if specific == "default" && !inDefault {
			return "Chef takes the template of this name in default/; remove this one"
		}
	}
	return ""
}
