package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var sudoType = resource.Define[sudo](resource.Type{
	Name:        "sudo",
	Description: "A file in sudoers.d, which visudo checks by itself and then with all the others.",
	Example:     `sudo("deploy", {users: "deploy", commands: "/usr/bin/systemctl restart app", nopasswd: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Write the file, for root alone and with mode 0440."},
		{Name: actionDelete, Description: "Delete the file."},
	},
})

type sudo struct {
	Filename        nonEmpty       `prop:"filename,name" doc:"The file's name. Each . and ~ becomes __, since sudo passes over such files."`
	Users           []string       `prop:"users,alias=user" doc:"Who may run the commands: a list, or names with commas between. ! in front of a name excludes it. Also spelled user."`
	Groups          []string       `prop:"groups,alias=group" doc:"Groups that may, with or without a leading %. Also spelled group."`
	Commands        []string       `prop:"commands" default:"ALL" doc:"Each is ALL, an alias, or a full path with arguments; ! in front forbids it. It may begin with a runas, tags or a digest, as in sudoers. Wildcards keep their meaning, and other punctuation is escaped for you."`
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
	adoption

	// Validate sets file, and load sets text and ambiguous.
	file      managedFile
	text      string
	ambiguous []string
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

func (s *sudo) tags() (tags string) {
	for i, isSet := range []bool{s.NoExec, s.NoPassword, s.SetEnv} {
		if isSet {
			tags += []string{"NOEXEC:", "NOPASSWD:", "SETENV:"}[i]
		}
	}
	return tags
}

func (s *sudo) rules() *sudoers {
	w := new(sudoers)
	w.WriteString("# Managed by agentd. Changes here are overwritten.\n")
	for _, alias := range s.Aliases {
		w.alias(alias)
	}
	w.envKeep("+=", s.EnvKeepAdd)
	w.envKeep("-=", s.EnvKeepSubtract)
	tags := s.tags()
	for _, name := range w.subjects(s.Users, s.Groups) {
		for _, setting := range s.Defaults {
			fmt.Fprintf(w, "Defaults:%s %s\n", name, w.checked(sudoSettingForm, setting))
		}
		for _, list := range w.commandLists(s.Commands) {
			list[0].runas, list[0].tags = cmp.Or(list[0].runas, w.checked(sudoRunasForm, unwrap(s.Runas, "(", ")"))), tags+list[0].tags
			fmt.Fprintf(w, "%s %s=%s\n", name, w.checked(sudoHostForm, s.Host), joinSudoCommands(list))
		}
	}
	return w
}

func (s *sudo) Validate() error {
	if strings.ContainsFunc(string(s.Filename), func(r rune) bool { return r == '/' || unicode.IsControl(r) }) {
		return fmt.Errorf("filename must be a name in sudoers.d, not %q; config_prefix chooses the folder", s.Filename)
	}
	if s.Template != "" && len(s.Users)+len(s.Groups)+len(s.Defaults)+len(s.Aliases)+len(s.EnvKeepAdd)+len(s.EnvKeepSubtract) > 0 {
		return errors.New("template gives the whole file, so the other rules would be lost; pass them in variables")
	}
	name := strings.NewReplacer(".", "__", "~", "__").Replace(string(s.Filename))
	s.file = managedFile{
		Path:         nonEmpty(filepath.Join(string(s.ConfigPrefix), "sudoers.d", name)),
		permissions:  permissions{ownership{Owner: "0", Group: "0"}, new(resource.Mode(0o440))},
		Verify:       verifiers{{line: showWords([]string{string(s.Visudo)}) + " --check --file %{path}"}},
		AtomicUpdate: true,
	}
	return s.rules().err
}

func (s *sudo) load(ctx *resource.Context) (*host.Content, error) {
	rules := s.rules()
	text, err := rules.String(), rules.err
	if s.Template != "" {
		text, err = ctx.Sources.Render("", string(s.Template), s.Variables)
	} else if len(s.Users)+len(s.Groups) == 0 && (len(s.Defaults) > 0 || len(s.Aliases)+len(s.EnvKeepAdd)+len(s.EnvKeepSubtract) == 0) {
		err = errors.New("it applies to nobody; give users, groups or template")
	}
	s.text, s.ambiguous = text, rules.ambiguous
	return new(host.Text(text)), err
}

func (s *sudo) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	return s.file.wants(ctx, action, s)
}

func (s *sudo) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == actionCreate {
		folder := filepath.Dir(string(s.file.Path))
		if exists, err := ctx.Host.Exists(folder); !exists && !ctx.Host.Assumes() {
			return nil, cmp.Or(err, host.Missing(folder+` does not exist; install sudo first, with package("sudo")`))
		}
	}
	if found := s.adoptable(ctx, s.file.Path); found != "" && s.Template == "" && slices.Equal(settingLines(found), s.chefLines()) {
		s.file.content = new(host.Text(found))
	}
	steps, err := s.file.plan(ctx, action, s)
	if err != nil || action == actionDelete && len(steps) == 0 {
		return nil, err
	}
	for _, item := range s.ambiguous {
		warnf(ctx, `%q is taken for one command with a comma in its arguments; give several commands as a list, or write \, if that is meant`, item)
	}
	s.warnIfOverruled(ctx)
	if len(steps) == 0 {
		if s.hasAliases() {
			s.whole(ctx, "").review(ctx, append(s.fragments().paths(), s.mainFile()))
		}
		return nil, nil
	}
	return s.whole(ctx, readFragment(ctx.Host, string(s.file.Path))).guard(ctx, steps), nil
}
