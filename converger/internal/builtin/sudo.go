package builtin

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var sudoType = resource.Define[sudo](resource.Type{
	Name:        "sudo",
	Description: "A file in sudoers.d, which visudo checks before it takes effect.",
	Example:     `sudo("deploy", {users: "deploy", commands: "/usr/bin/systemctl restart app", nopasswd: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Write the file, for root alone and with mode 0440."},
		{Name: actionDelete, Description: "Delete the file."},
	},
})

type sudo struct {
	Filename        nonEmpty       `prop:"filename,name" doc:"The file's name. Each . and ~ becomes __, since sudo passes over such files."`
	Users           []string       `prop:"users,alias=user" doc:"Who may run the commands: a list, or names with commas between. Also spelled user."`
	Groups          []string       `prop:"groups,alias=group" doc:"Groups that may, with or without a leading %. Also spelled group."`
	Commands        []string       `prop:"commands" default:"ALL" doc:"Each is ALL, an alias, or a full path with arguments; ! in front forbids it. Wildcards keep their meaning, and other punctuation is escaped for you."`
	Host            string         `prop:"host" default:"ALL" doc:"The hosts on which the rules hold."`
	Runas           string         `prop:"runas" default:"ALL" doc:"Whom the commands may run as: USER or USER:GROUP."`
	NoPassword      bool           `prop:"nopasswd" default:"false" doc:"Ask for no password."`
	NoExec          bool           `prop:"noexec" default:"false" doc:"Keep the commands from starting others."`
	SetEnv          bool           `prop:"setenv" default:"false" doc:"Let the caller keep or set environment variables."`
	Defaults        []string       `prop:"defaults" doc:"Settings for these users and groups, one an item, such as \"!requiretty\"."`
	Aliases         []sudoAlias    `prop:"command_aliases" doc:"Names for lists of commands, each as {name, command_list}."`
	EnvKeepAdd      []string       `prop:"env_keep_add" doc:"Variables to add to env_keep, for every user."`
	EnvKeepSubtract []string       `prop:"env_keep_subtract" doc:"Variables to take out of env_keep, for every user."`
	Template        nonEmpty       `prop:"template" doc:"A template that gives the whole file instead."`
	Variables       map[string]any `prop:"variables" doc:"The template's variables."`
	ConfigPrefix    nonEmpty       `prop:"config_prefix,trim" default:"/etc" doc:"The folder that holds sudoers.d."`
	Visudo          nonEmpty       `prop:"visudo_binary,trim" default:"/usr/sbin/visudo" doc:"The program that checks the file."`

	file *managedFile
}

type sudoAlias struct {
	name     string
	commands words
}

func (*sudoAlias) Kind() string { return "map" }

func (a *sudoAlias) Set(v any) error {
	fields, _ := v.(map[string]any)
	var name nonEmpty
	if len(fields) != 2 || name.Set(fields["name"]) != nil || a.commands.Set(value.List(fields["command_list"])) != nil {
		return errors.New(`must list maps such as {name: "WEB", command_list: ["/usr/sbin/nginx"]}`)
	}
	a.name = strings.ToUpper(string(name))
	return nil
}

// sudoForms is what each piece of text must look like to stay one item of the file.
var sudoForms = sync.OnceValue(func() map[string]*regexp.Regexp {
	return map[string]*regexp.Regexp{
		"a user or group": regexp.MustCompile(`^[%+]?(#\d+|[\pL\d_][\pL\d_.@$\\ -]*)$`),
		"a host":          regexp.MustCompile(`^[\w.*/+!, -]+$`),
		"a runas":         regexp.MustCompile(`^([\pL\w.@$%+!:, -]|#\d)+$`),
		"an alias":        regexp.MustCompile(`^[A-Z][A-Z\d_]*$`),
		"a variable":      regexp.MustCompile(`^[\w* ]+$`),
		"a setting":       regexp.MustCompile(`^!*[a-z_]+( *[+-]?= *("[^"\\]*"|[^\s",\\#]+))?$`),
		"a command":       regexp.MustCompile(`^!? *([A-Z][A-Z\d_]*|(/|sudoedit )([^\\]|\\.)*)$`),
	}
})

// sudoers builds a file, and keeps the first piece of text that does not fit.
type sudoers struct {
	strings.Builder
	err error
}

func (w *sudoers) fit(form, text string) string {
	if w.err == nil && (!sudoForms()[form].MatchString(text) || strings.ContainsFunc(text, unicode.IsControl)) {
		w.err = fmt.Errorf("%q is not %s that sudoers can hold; give one an item, and commands by their full path, or write the file with template", text, form)
	}
	return text
}

// commands escapes what would end a command, unless the recipe has done so.
func (w *sudoers) commands(list []string) string {
	escape := strings.NewReplacer(`\\`, `\\`, `\,`, `\,`, `\:`, `\:`, `\=`, `\=`, `\#`, `\#`, `,`, `\,`, `:`, `\:`, `=`, `\=`, `#`, `\#`)
	escaped := make([]string, len(list))
	for i, line := range list {
		escaped[i] = escape.Replace(w.fit("a command", line))
	}
	return strings.Join(escaped, ", ")
}

func (w *sudoers) names(list []string, prefix string) (names []string) {
	for _, item := range list {
		for name := range strings.SplitSeq(item, ",") {
			name = w.fit("a user or group", prefix+strings.TrimPrefix(strings.Trim(name, " "), prefix))
			names = append(names, strings.NewReplacer(`\`, `\\`, " ", `\ `).Replace(name))
		}
	}
	return names
}

func (s *sudo) rules() (string, error) {
	var w sudoers
	w.WriteString("# Managed by agentd. Changes here are overwritten.\n")
	for _, alias := range s.Aliases {
		fmt.Fprintf(&w, "Cmnd_Alias %s = %s\n", w.fit("an alias", alias.name), w.commands(alias.commands.list))
	}
	for _, name := range s.EnvKeepAdd {
		fmt.Fprintf(&w, "Defaults env_keep += \"%s\"\n", w.fit("a variable", name))
	}
	for _, name := range s.EnvKeepSubtract {
		fmt.Fprintf(&w, "Defaults env_keep -= \"%s\"\n", w.fit("a variable", name))
	}
	tags := ""
	for i, isSet := range []bool{s.NoExec, s.NoPassword, s.SetEnv} {
		if isSet {
			tags += []string{"NOEXEC:", "NOPASSWD:", "SETENV:"}[i]
		}
	}
	for _, name := range append(w.names(s.Users, ""), w.names(s.Groups, "%")...) {
		for _, setting := range s.Defaults {
			fmt.Fprintf(&w, "Defaults:%s %s\n", name, w.fit("a setting", setting))
		}
		if len(s.Commands) > 0 {
			fmt.Fprintf(&w, "%s %s=(%s) %s%s\n", name, w.fit("a host", s.Host), w.fit("a runas", s.Runas), tags, w.commands(s.Commands))
		}
	}
	return w.String(), w.err
}

func (s *sudo) Validate() error {
	if strings.ContainsFunc(string(s.Filename), func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
		return fmt.Errorf("filename must be a name in sudoers.d, not %q; config_prefix chooses the folder", s.Filename)
	}
	if s.Template != "" && len(s.Users)+len(s.Groups)+len(s.Defaults)+len(s.Aliases)+len(s.EnvKeepAdd)+len(s.EnvKeepSubtract) > 0 {
		return errors.New("template gives the whole file, so the other rules would be lost; pass them in variables")
	}
	_, err := s.rules()
	return err
}

func (s *sudo) load(ctx *resource.Context) (*host.Content, error) {
	text, err := s.rules()
	if s.Template != "" {
		text, err = ctx.Sources.Render("", string(s.Template), s.Variables)
	} else if len(s.Users)+len(s.Groups) == 0 && (len(s.Defaults) > 0 || len(s.Aliases)+len(s.EnvKeepAdd)+len(s.EnvKeepSubtract) == 0) {
		err = errors.New("it applies to nobody; give users, groups or template")
	}
	return new(host.Text(text)), err
}

func (s *sudo) managed() *managedFile {
	if s.file == nil {
		name := strings.NewReplacer(".", "__", "~", "__").Replace(string(s.Filename))
		s.file = &managedFile{
			Path:         nonEmpty(filepath.Join(string(s.ConfigPrefix), "sudoers.d", name)),
			permissions:  permissions{ownership{Owner: "0", Group: "0"}, new(resource.Mode(0o440))},
			Verify:       verifiers{{line: showWords([]string{string(s.Visudo)}) + " --check --file %{path}"}},
			AtomicUpdate: true,
		}
	}
	return s.file
}

func (s *sudo) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	return s.managed().wants(ctx, action, s)
}

func (s *sudo) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == actionCreate {
		folder := filepath.Dir(string(s.managed().Path))
		if exists, err := ctx.Host.Exists(folder); err != nil {
			return nil, err
		} else if !exists {
			return nil, host.Missing(folder + ` does not exist; install sudo first, with package("sudo")`)
		}
	}
	return s.managed().plan(ctx, action, s)
}
