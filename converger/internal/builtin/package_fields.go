package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

var packageActions = []resource.Action{
	{Name: packages.Install, Description: "Install what is missing, and bring what has a version to that version."},
	{Name: packages.Upgrade, Description: "As install, and upgrade what has a newer candidate."},
	{Name: packages.Remove, Description: "Remove the packages. With a version, only that version is removed."},
	{Name: packages.Purge, Description: "As remove, and delete what dpkg keeps of their configuration."},
	{Name: packages.Lock, Description: "Hold the packages at their versions."},
	{Name: packages.Unlock, Description: "Release a hold."},
}

// packageList is embedded by every type that installs packages.
type packageList struct {
	Names   []nonEmpty    `prop:"package_name,name" doc:"The package, or a list of them, which is one transaction. The resource's name may be a list too."`
	Version []versionText `prop:"version" doc:"The version, or a list with one for each package, in which \"*\" or null means any."`
	Options toolOptions   `prop:"options" doc:"More options for the package manager: a list, or a line that is split at spaces outside quotes."`
	Timeout time.Duration `prop:"timeout" default:"3600" doc:"How long to wait for the package manager's lock, and how long the manager may then take."`
}

var (
	// A name that ends in "-" would have apt-get remove the package.
	packageName    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w([\w.+:()/-]*[\w+)])?$`) })
	packageVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w*<>=!~][\w.+:~^*<>=!, -]*$`) })
)

// validate lets a name be the path of a file that ends in suffix, if there is one.
func (p *packageList) validate(suffix string, sources []nonEmpty) error {
	for _, name := range p.Names {
		if !packageName().MatchString(string(name)) && (suffix == "" || !strings.HasSuffix(string(name), suffix)) {
			return fmt.Errorf("%q is not a package's name; give several as a list, and a version in version", name)
		}
	}
	switch {
	case p.Version != nil && len(p.Version) != len(p.Names):
		return fmt.Errorf("version has %d items for %d packages; give one for each, with \"*\" for any version", len(p.Version), len(p.Names))
	case sources != nil && len(sources) != len(p.Names):
		return fmt.Errorf("source has %d items for %d packages; give one for each", len(sources), len(p.Names))
	case p.Timeout == 0:
		return errors.New(`timeout is zero; give the longest time that the package manager may take, such as "1h"`)
	}
	return nil
}

func (p *packageList) requests() []packages.Package {
	list := make([]packages.Package, len(p.Names))
	for i, name := range p.Names {
		list[i].Name = string(name)
		if p.Version != nil {
			list[i].Version = string(p.Version[i])
		}
	}
	return list
}

// job takes the packages from files, if any are given. Their paths are made absolute, so that no tool takes one for an option.
func (p *packageList) job(ctx *resource.Context, kind packages.Kind, files []nonEmpty) packages.Job {
	job := packages.Job{Call: packages.Call{Context: ctx, Options: p.Options, Timeout: p.Timeout}, Kind: kind, Requests: p.requests(), AllowDowngrade: true}
	if files != nil {
		job.Files = map[string]string{}
	}
	for i, file := range plainTexts(files) {
		if path, err := system.Abs(ctx.Host.System, file); err == nil {
			file = path
		}
		job.Files[string(p.Names[i])] = file
	}
	return job
}

// versionText is empty for any version.
type versionText string

func (*versionText) Kind() string { return "string" }

func (t *versionText) Set(v any) error {
	if v == "*" || v == nil {
		return nil
	}
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	if !packageVersion().MatchString(string(text)) {
		return fmt.Errorf(`must be a version such as "1.2-3", not %q`, text)
	}
	*t = versionText(text)
	return nil
}

// toolOptions are arguments that no shell reads.
type toolOptions []string

func (*toolOptions) Kind() string { return "string or list" }

func (o *toolOptions) Set(v any) error {
	var given words
	if err := given.Set(v); err != nil {
		return err
	}
	*o = given.list
	var word strings.Builder
	var quote rune
	for _, r := range given.line + " " {
		switch {
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 && r == quote:
			quote = 0
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
		case word.Len() > 0:
			*o = append(*o, word.String())
			word.Reset()
		}
	}
	if quote != 0 {
		return errors.New("has a quote that is not closed; close it, or give a list")
	}
	return nil
}
