package converger

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/value"
)

// This file judges from its text how far a command that a dry run leaves out may reach.

var (
	// commandWord matches what may be a path or a name in a command or script.
	commandWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[^\\s'\"`;&|<>(){}=,:]+") })
	quotedText  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|"[^"]*"`) })
	// joinedOption matches the option in a word such as -o/etc/motd.
	joinedOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[A-Za-z]+/`) })
	// rootArgument matches the root folder as a word of its own, and not the slash in "$DIR"/.
	rootArgument = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:[\s=]|-C)['"]?/\.?['"]?(?:[\s;&]|$)`) })
	// inert matches what neither starts a program nor, like these three commands, brings a file that a recipe manages.
	inert = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^\s*#.*|\\\n|[<>]&[\d-]|&>|\$\{\w+\}|\bsystemctl +(?:daemon-)?reload\b[^;&|\n]*|\bapt(?:-get)? +update\b[^;&|\n]*`)
	})
	commandEnd = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[;&|\n(){}`]") })
)

var (
	shells        = []string{"sh", "bash", "dash"}
	shellKeywords = []string{"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "exec"}
	// plainPrograms change only the paths that they are given, and their working folder.
	plainPrograms = strings.Fields(`: [ [[ cat cd chgrp chmod chown cp curl cut date echo exit export false for grep head install kill ln
		logger ls mkdir mv printf rm rmdir rsync sed set sleep sort tail tar tee test touch tr true umask unzip wc wget`)
	treeCopiers     = []string{"cp", "rsync", "tar", "unzip"}
	packageManagers = []string{"apt", "apt-get", "dnf", "dpkg", "gdebi", "rpm", "yum"}
)

// pretendCommand notes what a command that was not run may change. Recipe code can be sure of nothing after it.
// The resource types are taken to find what they would have, except for the paths and names that it spells out.
func (r *dryRunState) pretendCommand(c command.Command) {
	r.latestCommand = r.latest
	r.host.PretendReach(host.Reach{Path: "/", Extent: host.Replaces, RecipesOnly: true})
	if c.Dir = r.host.FolderOf(c); c.Dir != "" && filepath.Clean(c.Dir) != "/" {
		r.host.PretendReach(host.Reach{Path: c.Dir, Extent: host.Replaces})
	}
	for _, word := range r.wordsOf(c) {
		r.host.PretendUnsure(host.Subject{Name: strings.TrimSuffix(word, ".service")})
		if wildcard := strings.IndexAny(word, "*?[$"); wildcard >= 0 {
			word, _ = filepath.Split(word[:wildcard])
		}
		if word != "" && filepath.Clean(word) != "/" {
			r.host.PretendReach(host.Reach{Path: c.Path(word), Extent: host.Replaces})
		}
	}
}

func textOf(c command.Command) string {
	return strings.Join(append([]string{c.Line, c.Script}, c.Args...), " ")
}

// wordsOf lists what may be paths or names in a command, as they are written and as the shell would expand them.
func (r *dryRunState) wordsOf(c command.Command) []string {
	text := textOf(c)
	expanded := os.Expand(text, func(name string) string {
		if given, isGiven := c.Env[name]; isGiven {
			return given
		} else if name == "HOME" {
			return r.homeOf(c, "")
		}
		return "$" + name
	})
	if expanded != text {
		text += " " + expanded
	}
	words := append(commandWord().FindAllString(text, -1), c.Args...)
	for _, quoted := range quotedText().FindAllString(text, -1) {
		if quoted[1] == '/' {
			words = append(words, quoted[1:len(quoted)-1])
		}
	}
	for i, word := range words {
		if rest, hasTilde := strings.CutPrefix(word, "~"); hasTilde {
			user, below, _ := strings.Cut(rest, "/")
			if home := r.homeOf(c, user); home != "" {
				words[i] = home + "/" + below
			}
		} else {
			words[i] = joinedOption().ReplaceAllLiteralString(word, "/")
		}
	}
	return words
}

// homeOf returns a user's home, or for "" the HOME that a command would get. Without one it returns "".
func (r *dryRunState) homeOf(c command.Command, user string) string {
	defer r.host.IgnoreDoubts()()
	switch given, isGiven := c.Env["HOME"]; {
	case user != "":
	case isGiven:
		return given
	case c.User == "":
		return system.Getenv(r.host.System, "HOME")
	default:
		user = c.User
	}
	if account, _ := r.host.Users.Find(user); account != nil { // the command itself would report a failure
		return account.Home
	}
	return ""
}

// pretendPrograms notes what the programs of a command may do beyond what its text names. One that is not known,
// such as make or an install script, may bring whatever a new package may, also in a home.
func (r *dryRunState) pretendPrograms(c command.Command) {
	programs := programsOf(c)
	runsAny := func(names []string) bool {
		return slices.ContainsFunc(programs, func(program string) bool { return slices.Contains(names, program) })
	}
	if runsAny(treeCopiers) && (c.Dir == "/" || rootArgument().MatchString(textOf(c))) {
		r.host.PretendReach(host.Reach{Path: "/", Extent: host.Replaces})
	}
	if runsAny(packageManagers) {
		r.host.PretendUnsure(host.Subject{Type: "package", Name: host.AnyName})
	}
	if slices.ContainsFunc(programs, func(program string) bool { return !slices.Contains(plainPrograms, program) }) {
		r.host.PretendInstallation(host.Adds)
		r.host.PretendReach(host.Reach{Path: "/home", Extent: host.Adds}, host.Reach{Path: "/root", Extent: host.Adds})
	}
}

// programsOf lists the first word of each simple command. It may list more, such as the lines of a here-document.
func programsOf(c command.Command) (programs []string) {
	text := c.Line
	if text == "" && len(c.Args) > 0 {
		if program := programName(c.Args[0]); c.Script == "" || !slices.Contains(shells, program) {
			return []string{program}
		}
		text = c.Script
	}
	text = quotedText().ReplaceAllStringFunc(inert().ReplaceAllLiteralString(text, " "), func(quoted string) string {
		if quoted[0] == '"' && (strings.Contains(quoted, "$(") || strings.Contains(quoted, "`")) {
			return quoted
		}
		return "quoted"
	})
	for _, simple := range commandEnd().Split(text, -1) {
		for word := range strings.FieldsSeq(simple) {
			if !slices.Contains(shellKeywords, word) && !strings.Contains(word, "=") {
				programs = append(programs, programName(word))
				break
			}
		}
	}
	return programs
}

// programName keeps the folder of a program that is not the system's, since ./install is not install.
func programName(word string) string {
	return strings.TrimPrefix(strings.TrimPrefix(word, "/usr/bin/"), "/bin/")
}

// plainProgram is what a resource that was not planned would run, as far as that is known without running anything.
func (ex *execution) plainProgram() command.Command {
	const unknown = "unknown"
	c := command.Command{Dir: ex.plainCommand().Dir}
	switch ex.Type.Name {
	case "execute":
		c.Line = ex.Name
	case "bash", "script":
		c.Line = unknown
	default:
		return c
	}
	for _, given := range ex.Given {
		if name := given.Property.Name; name == "command" || name == "code" && ex.Type.Name == "bash" {
			c.Line = unknown
			if text, isText := given.Value.(string); isText {
				c.Line = text
			}
		}
	}
	return c
}

// plainCommand is the text of the properties that are known without running anything, in which a resource that was
// not planned names what it would touch.
func (ex *execution) plainCommand() (c command.Command) {
	if !ex.Type.Imperative && ex.Type.Body == nil {
		return c
	}
	c.Line = ex.Name
	for _, given := range ex.Given {
		for _, item := range value.List(given.Value) {
			switch text, _ := value.String(item); given.Property.Name {
			case "cwd":
				c.Dir = text
			case "user", "group", "input":
			default:
				c.Line += " " + text
			}
		}
	}
	return c
}
