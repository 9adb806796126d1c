package builtin

import (
	"slices"
	"strconv"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var (
	sudoAliasDefinition = lazyPattern(`(?:^\w+_Alias\s|:)\s*([A-Z][A-Z\d_]*)\s*=`)
	sudoRuleLine        = lazyPattern(`^((?:\\.|, *|[^\s\\])+)\s+[^=]+=\s*(.+)$`)
	sudoIncludeLine     = lazyPattern(`(?m)^\s*[@#]include`)
	sudoTagOrAlias      = lazyPattern(sudoTag + `|\b[A-Z][A-Z\d_]*\b`)
	visudoFault         = lazyPattern(`^(visudo: |/\S*: |/.*:\d+: )`)
)

func (s *sudo) mainFile() string { return strings.TrimSuffix(string(s.ConfigPrefix), "/") + "/sudoers" }

func (s *sudo) fragments() fragmentSet {
	return fragmentSet{
		folders: []string{s.mainFile() + ".d"},
		reads:   func(name string) bool { return !strings.Contains(name, ".") && !strings.HasSuffix(name, "~") },
		parse:   parseSudoRules,
	}
}

// parseSudoRules gives a setting for each command of a rule: scope is who may run it, key is the
// command, and value says whether it is forbidden or needs a password.
func parseSudoRules(lines []fragmentLine) (settings []fragmentSetting) {
	for _, line := range lines {
		rule := sudoRuleLine().FindStringSubmatch(line.text)
		if rule == nil || strings.HasPrefix(rule[1], "Defaults") || strings.HasSuffix(rule[1], "_Alias") {
			continue
		}
		needsPassword := true
		for _, c := range new(sudoers).split(rule[2], true) {
			if strings.Contains(c.tags, "PASSWD") {
				needsPassword = !strings.HasSuffix(c.tags[:strings.LastIndex(c.tags, "PASSWD")], "NO")
			}
			name, isForbidden := strings.CutPrefix(c.line, "!")
			verdict := "forbidden"
			if !isForbidden {
				verdict = strconv.FormatBool(needsPassword)
			}
			settings = append(settings, fragmentSetting{line, rule[1], strings.TrimSpace(name), verdict})
		}
	}
	return settings
}

// hasAliases reports whether the file may define or use an alias. If not, no other file can make it
// invalid, and a run that leaves it unchanged need not start visudo.
func (s *sudo) hasAliases() bool {
	return slices.ContainsFunc(sudoTagOrAlias().FindAllString(s.text, -1), func(word string) bool {
		return word != "ALL" && !strings.Contains(word, ":")
	})
}

// whole checks all of sudoers, in which aliases are global. old is the content that is about to go.
func (s *sudo) whole(ctx *resource.Context, old string) wholeCheck {
	own := string(s.file.Path)
	mentions := []string{own + ":"}
	for _, line := range fragmentLines(own, old+"\n"+s.text) {
		if keyword, _, _ := strings.Cut(line.text, "_Alias"); !strings.ContainsAny(keyword, " \t") {
			for _, alias := range sudoAliasDefinition().FindAllStringSubmatch(line.text, -1) {
				mentions = append(mentions, `"`+alias[1]+`"`)
			}
		}
	}
	check := host.Tool(string(s.Visudo), "--check")
	if exists, _ := ctx.Host.Exists(s.mainFile()); exists {
		check.Args = append(check.Args, "--file", s.mainFile())
	}
	return wholeCheck{
		program: "visudo",
		command: check,
		faults: func(result command.Result) []string {
			return linesWhere(result, func(line string) bool {
				return visudoFault().MatchString(line) && !strings.HasSuffix(line, ": parsed OK") && !strings.Contains(line, "unable to resolve host")
			})
		},
		concerns: func(fault string) bool {
			return slices.ContainsFunc(mentions, func(mention string) bool { return strings.Contains(fault, mention) })
		},
		// A later resource may define an alias that this one uses.
		tolerates: func(fault string) bool {
			return strings.HasPrefix(fault, own+":") && strings.HasSuffix(fault, "referenced but not defined")
		},
		remedy: func() string {
			return "all files of sudoers share their aliases, so define each once, and keep it for as long as a rule uses it"
		},
	}
}

// warnIfOverruled tells when sudo does not read the file, or another file has the last word on one of its rules.
func (s *sudo) warnIfOverruled(ctx *resource.Context) {
	defer ctx.Host.IgnoreDoubts()()
	own, set := string(s.file.Path), s.fragments()
	if main := readFragment(ctx.Host, s.mainFile()); s.text != "" && main != "" && !sudoIncludeLine().MatchString(main) {
		warnf(ctx, "sudo does not read %s; add the line `@includedir %s.d` to %[2]s", own, s.mainFile())
	}
	told := map[fragmentLine]bool{}
	for _, rule := range parseSudoRules(fragmentLines(own, s.text)) {
		for _, rival := range set.others(ctx.Host, own, func(o fragmentSetting) bool { return o.scope == rule.scope && o.value != rule.value }) {
			// The last match counts. A narrow rule after a wide one is the usual way to make an exception.
			rivalWins, last := set.isAfter(rival, own), rule
			if rivalWins {
				last = rival
			}
			if (rival.key == rule.key || last.key == "ALL") && !told[rival.fragmentLine] {
				told[rival.fragmentLine] = true
				warnOfRival(ctx, own, "the rule for "+rule.scope, rival, rivalWins)
			}
		}
	}
}
