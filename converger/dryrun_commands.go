package converger

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/converger/command"
)

// noteCommand raises a doubt if a guard's or a recipe's command may answer otherwise in a real run.
func (r *dryRunState) noteCommand(c command.Command, failed bool) {
	if r.latest == "" {
		return
	}
	paths, known := c.Reads, c.Reads != nil && !failed
	if c.Reads == nil && c.User == "" && c.Group == "" && len(c.Env) == 0 {
		paths, known = readBy(c)
	}
	for _, path := range paths {
		r.host.NoteCommandReads(c.Path(path))
	}
	if known {
		r.host.Doubt(r.latestCommand)
	} else {
		r.host.Doubt(r.latest)
	}
}

var (
	// plainLine matches words that the shell takes as they are, in quotes or not.
	plainLine = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^ *(?:(?:[\w./:=@%+,!-]+|[\[\]]|'[^']*'|"[^"$\\` + "`" + `]*")(?: +|$))+$`)
	})
	plainWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`) })
	fileTest  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[defhLsx]$`) })
	grepFlags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-[EFiqsvwx]+$`) })
)

// readBy lists all that one of the commonest guards reads. For any other command, known is false.
func readBy(c command.Command) (paths []string, known bool) {
	words := c.Args
	if words == nil && plainLine().MatchString(c.Line) {
		for _, word := range plainWord().FindAllString(c.Line, -1) {
			if word[0] == '\'' || word[0] == '"' {
				word = word[1 : len(word)-1]
			}
			words = append(words, word)
		}
	}
	isNot := func(word string) bool { return word == "!" }
	if words = slices.DeleteFunc(slices.Clone(words), isNot); len(words) == 0 {
		return nil, false
	}
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
	switch program, rest := words[0], words[1:]; program {
	case "true", "false":
		return nil, true
	case "test", "[":
		if program == "[" && len(rest) > 0 {
			rest = rest[:len(rest)-1]
		}
		if len(rest) == 2 && fileTest().MatchString(rest[0]) {
			return rest[1:], true
		}
	case "cat":
		return rest, !slices.ContainsFunc(rest, isOption)
	case "grep":
		for len(rest) > 0 && grepFlags().MatchString(rest[0]) {
			rest = rest[1:]
		}
		if len(rest) > 1 && !slices.ContainsFunc(rest, isOption) {
			return rest[1:], true
		}
	case "id":
		return []string{"/etc/passwd", "/etc/group", "/etc/nsswitch.conf"}, true
	case "getent":
		if len(rest) > 0 && (rest[0] == "passwd" || rest[0] == "group") {
			return []string{"/etc/" + rest[0], "/etc/nsswitch.conf"}, true
		}
	}
	return nil, false
}
