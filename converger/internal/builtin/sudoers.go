package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// These are pieces of the grammar in sudoers(5).
const (
	sudoRunas   = `(?:[\pL\w.@$%+!:, -]|#\d|\\[ \\]|"[\pL\w.@$%+:\\ -]+")+`
	sudoOption  = `(?:CWD|CHROOT|TIMEOUT|NOTBEFORE|NOTAFTER|ROLE|TYPE|APPARMOR_PROFILE)=[\w/~*.+-]+ +`
	sudoTag     = `(?:(?:NO)?(?:PASSWD|EXEC|SETENV|FOLLOW|LOG_INPUT|LOG_OUTPUT|MAIL|INTERCEPT)) *: *`
	sudoDigest  = `sha(?:224|256|384|512):[\w+/=]+`
	sudoDigests = sudoDigest + `(?: *, *` + sudoDigest + `)* +`
	sudoSetting = `!*[a-z_]+(?: *[+-]?= *(?:"(?:[^"\\]|\\.)*"|(?:[^\s",\\#]|\\.)+))?`
)

// sudoForm is what a piece of a recipe's text must look like, so that it cannot spill into another part of a rule.
type sudoForm struct {
	noun    string
	pattern func() *regexp.Regexp
}

var (
	sudoNameForm     = sudoForm{"a user or group", lazyPattern(`^(%:?|\+)?(#\d+|[\pL\d_][\pL\d_.@$\\ -]*)$`)}
	sudoHostForm     = sudoForm{"a host", lazyPattern(`^[\w.*/+!:, -]+$`)}
	sudoRunasForm    = sudoForm{"a runas", lazyPattern(`^` + sudoRunas + `$`)}
	sudoAliasForm    = sudoForm{"an alias", lazyPattern(`^[A-Z][A-Z\d_]*$`)}
	sudoVariableForm = sudoForm{"a variable", lazyPattern(`^[\w*%=()/.: -]+$`)}
	sudoSettingForm  = sudoForm{"a setting", lazyPattern(`^` + sudoSetting + `(?: *, *` + sudoSetting + `)*$`)}
	sudoCommandForm  = sudoForm{"a command", lazyPattern(`^!? *([A-Z][A-Z\d_]* *|list|sudoedit|(/|\^/|sudoedit )([^\\]|\\.)*)$`)}

	// sudoPrefix captures the runas, options, tags and digests in front of a command.
	sudoPrefix = lazyPattern(`^ *(?:\((` + sudoRunas + `)\) *)?((?:` + sudoOption + `)*)((?:` + sudoTag + `)*)(` + sudoDigests + `)?`)
	// sudoCommandStart matches the start of a command that has no prefix.
	sudoCommandStart = lazyPattern(`^!? *(/|sudoedit |[A-Z][A-Z\d_]* *(,|$))`)
	// sudoRegexPart matches what a backslash would break in a regular expression: {1,3} and [:digit:].
	sudoRegexPart = lazyPattern(`\{\d*\\,\d*\}|\[\\:[a-z]+\\:\]`)
)

// sudoers builds the text of a file. err is the first fault in what it was given.
type sudoers struct {
	strings.Builder
	err error
	// ambiguous lists the commands in which a comma was taken for part of an argument, though a path follows it.
	ambiguous []string
}

func (w *sudoers) fail(err error) { w.err = cmp.Or(w.err, err) }

// checked returns text as it is, and notes an error if it does not have the form.
func (w *sudoers) checked(form sudoForm, text string) string {
	if !form.pattern().MatchString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		w.fail(fmt.Errorf("%q is not %s that sudoers can hold; give one an item, and commands by their full path, or write the file with template", text, form.noun))
	}
	return text
}

// unwrap takes away the quotes or brackets around a text, if it has them.
func unwrap(text, left, right string) string {
	if inner, found := strings.CutPrefix(text, left); found && strings.HasSuffix(inner, right) {
		return strings.TrimSuffix(inner, right)
	}
	return text
}

// sudoCommand is a command, with what sudoers allows in front of it. All but runas end in their separator.
type sudoCommand struct{ runas, options, tags, digests, line string }

func (c sudoCommand) hasSettings() bool { return c.runas+c.options+c.tags != "" }

func (c sudoCommand) String() string {
	if c.runas != "" {
		c.runas = "(" + c.runas + ") "
	}
	return c.runas + c.options + c.tags + c.digests + c.line
}

func cutSudoPrefix(text string) (c sudoCommand, rest string) {
	found := sudoPrefix().FindStringSubmatch(text)
	return sudoCommand{runas: found[1], options: found[2], tags: found[3], digests: found[4]}, text[len(found[0]):]
}

// split reads a command or a list of them. A comma among arguments stays an argument, because a second
// command would grant more than was meant. It separates commands where there are no arguments, and in
// text that is in sudoers' syntax, as is plain when it begins with a runas, tag or digest.
func (w *sudoers) split(item string, isSudoers bool) (list []sudoCommand) {
	c, rest := cutSudoPrefix(item)
	if c == (sudoCommand{}) {
		rest = item
	} else {
		isSudoers = true
	}
	for i := 0; i < len(rest); i++ {
		if rest[i] == '\\' {
			i++
			continue
		} else if rest[i] != ',' {
			continue
		}
		line := strings.TrimRight(rest[:i], " ")
		next, after := cutSudoPrefix(rest[i+1:])
		switch hasArguments := strings.Contains(strings.TrimLeft(line, "! "), " "); {
		case !sudoCommandStart().MatchString(after):
		case isSudoers || !hasArguments:
			c.line = w.command(line)
			list, c, rest, i = append(list, c), next, after, -1
		case rest[i+1] == ' ' && !slices.Contains(w.ambiguous, item):
			w.ambiguous = append(w.ambiguous, item)
		}
	}
	c.line = w.command(rest)
	return append(list, c)
}

// command escapes what would end a command, unless the recipe has done so.
func (w *sudoers) command(line string) string {
	escape := strings.NewReplacer(`\\`, `\\`, `\,`, `\,`, `\:`, `\:`, `\=`, `\=`, `\#`, `\#`, `,`, `\,`, `:`, `\:`, `=`, `\=`, `#`, `\#`)
	line = escape.Replace(w.checked(sudoCommandForm, line))
	if _, arguments, _ := strings.Cut(line, " "); strings.HasPrefix(arguments, "^") && strings.Index(arguments, "$") == len(arguments)-1 {
		return sudoRegexPart().ReplaceAllStringFunc(line, func(part string) string { return strings.ReplaceAll(part, `\`, "") })
	}
	return line
}

// commandLists groups items into the lists of as few rules as it can. In sudoers a runas or tag holds
// for the commands after it too, so an item that has one gets a rule of its own.
func (w *sudoers) commandLists(items []string) (lists [][]sudoCommand) {
	isOpen := false
	for _, item := range items {
		// To sudo a tab is a space, and lines copied from sudoers often have one.
		commands := w.split(strings.ReplaceAll(item, "\t", " "), false)
		isPlain := !slices.ContainsFunc(commands, sudoCommand.hasSettings)
		if !isOpen || !isPlain {
			lists = append(lists, nil)
		}
		lists[len(lists)-1], isOpen = append(lists[len(lists)-1], commands...), isPlain
	}
	return lists
}

func joinSudoCommands(list []sudoCommand) string {
	texts := make([]string, len(list))
	for i, c := range list {
		texts[i] = c.String()
	}
	return strings.Join(texts, ", ")
}

func (w *sudoers) alias(alias sudoAlias) {
	commands := slices.Concat(w.commandLists(alias.commands.list)...)
	if slices.ContainsFunc(commands, sudoCommand.hasSettings) {
		w.fail(fmt.Errorf("the alias %s has a runas or tag, which sudoers allows only in a rule; put it in front of the alias in commands", alias.name))
	}
	fmt.Fprintf(w, "Cmnd_Alias %s = %s\n", w.checked(sudoAliasForm, alias.name), joinSudoCommands(commands))
}

func (w *sudoers) envKeep(operator string, variables []string) {
	for _, name := range variables {
		fmt.Fprintf(w, "Defaults env_keep %s \"%s\"\n", operator, w.checked(sudoVariableForm, unwrap(name, `"`, `"`)))
	}
}

// names spells users, or with the prefix % groups. Each may be quoted or escaped already.
func (w *sudoers) names(list []string, prefix string) (names []string) {
	escape := strings.NewReplacer(`\\`, `\\`, `\ `, `\ `, `\x20`, `\ `, `\`, `\\`, " ", `\ `)
	for _, item := range list {
		for name := range strings.SplitSeq(item, ",") {
			name, isExcluded := strings.CutPrefix(strings.Trim(name, " "), "!")
			name, isGroup := strings.CutPrefix(strings.TrimLeft(name, " "), "%")
			if name = unwrap(name, `"`, `"`); isGroup {
				name = "%" + name
			}
			name = escape.Replace(w.checked(sudoNameForm, prefix+strings.TrimPrefix(name, prefix)))
			if isExcluded {
				name = "!" + name
			}
			names = append(names, name)
		}
	}
	return names
}

// subjects gives each name rules of its own, unless some are excluded with !. An exclusion only holds
// against the names before it in one list.
func (w *sudoers) subjects(users, groups []string) []string {
	var included, excluded []string
	for _, name := range append(w.names(users, ""), w.names(groups, "%")...) {
		if strings.HasPrefix(name, "!") {
			excluded = append(excluded, name)
		} else {
			included = append(included, name)
		}
	}
	if excluded == nil {
		return included
	} else if included == nil {
		w.fail(errors.New(`users and groups only exclude, so the rules apply to nobody; add whom they are for, as in "ALL, !guest"`))
	}
	return []string{strings.Join(append(included, excluded...), ",")}
}
