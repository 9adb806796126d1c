package pretend

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// WithSudo adds /etc/sudoers, its folder, and visudo --check. That follows includes, and finds lines of no
// known shape and aliases of commands that are defined twice or never. It does not parse a rule's parts,
// so it accepts some files that the real one refuses.
func (m *Machine) WithSudo() {
	_ = m.MkdirAll("/etc/sudoers.d", 0o755) // a resource reports a folder that is missing
	if !m.hasPath("/etc/sudoers") {
		_ = m.Put("/etc/sudoers", "root ALL=(ALL:ALL) ALL\n%sudo ALL=(ALL:ALL) ALL\n@includedir /etc/sudoers.d\n", 0o440) // and visudo, a file
	}
	m.Install("visudo", func(m *Machine, p system.Process) command.Result {
		call, err := parseInvocation(p, []string{"--check", "--file="}, 0)
		if err != nil || !call.has("--check") {
			return command.Result{Status: notModelledStatus, Stderr: "visudo: " + notModelled("anything but --check and --file").Error() + "\n"}
		}
		return m.checkSudoers(cmp.Or(call.options["--file"], "/etc/sudoers"))
	})
	// The type sudo verifies a new file with this line for the shell.
	m.lines[`/usr/sbin/visudo --check --file "${VERIFY_PATH}"`] = func(m *Machine, p system.Process) command.Result {
		return m.checkSudoers(p.Env["VERIFY_PATH"])
	}
}

var sudoersGrammar = sync.OnceValue(func() (g struct{ include, ignored, alias, rule, aliasUse *regexp.Regexp }) {
	g.include = regexp.MustCompile(`^[@#]include(dir)?\s+(/\S+)$`)
	g.ignored = regexp.MustCompile(`^(#(\D.*)?|Defaults\S*\s+\S.*|(User|Host|Runas)_Alias\s.*=.*)?$`)
	g.alias = regexp.MustCompile(`^Cmn?d_Alias\s+([A-Z][A-Z\d_]*)\s*(=.+)$`)
	g.rule = regexp.MustCompile(`^\S+\s[^=]*[^=\s]\s*(=.+)$`)
	g.aliasUse = regexp.MustCompile(`^(?:=\s*)?(?:\(.*\)\s*)?(?:[A-Z_]+\s*:\s*)*!?\s*([A-Z][A-Z\d_]*)$`)
	return g
})

// sudoersCheck is what visudo has found so far.
type sudoersCheck struct {
	m *Machine
	// parsed lists the files, and faults the messages that make the check fail.
	parsed, faults []string
	defined        map[string]bool
	// uses pairs each alias in a list of commands with its place.
	uses [][2]string
}

func (m *Machine) checkSudoers(path string) (result command.Result) {
	check := sudoersCheck{m: m, defined: map[string]bool{"ALL": true}}
	if check.readFile(path); check.faults != nil {
		return command.Result{Status: 1, Stderr: strings.Join(check.faults, "\n") + "\n"}
	}
	for _, use := range check.uses {
		if !check.defined[use[0]] {
			result.Stderr += fmt.Sprintf("%s: Cmnd_Alias %q referenced but not defined\n", use[1], use[0])
		}
	}
	result.Stdout = strings.Join(check.parsed, ": parsed OK\n") + ": parsed OK\n"
	return result
}

func (s *sudoersCheck) readFile(path string) {
	if !s.m.hasPath(path) || slices.Contains(s.parsed, path) {
		s.faults = append(s.faults, "visudo: unable to open "+path)
		return
	}
	s.parsed = append(s.parsed, path)
	line := ""
	for i, part := range strings.Split(s.m.fileText(path), "\n") {
		start, isContinued := strings.CutSuffix(part, `\`)
		if line += start; !isContinued {
			s.readLine(strings.TrimSpace(line), fmt.Sprintf("%s:%d:%d", path, i+1, len(part)+1))
			line = ""
		}
	}
}

func (s *sudoersCheck) readLine(line, place string) {
	grammar := sudoersGrammar()
	include, alias, rule := grammar.include.FindStringSubmatch(line), grammar.alias.FindStringSubmatch(line), grammar.rule.FindStringSubmatch(line)
	switch {
	case include != nil && include[1] == "":
		s.readFile(include[2])
	case include != nil:
		entries, _ := s.m.ReadDir(include[2]) // sudo passes over a folder that is missing
		for _, entry := range entries {
			if name := entry.Name(); !strings.Contains(name, ".") && !strings.HasSuffix(name, "~") {
				s.readFile(include[2] + "/" + name)
			}
		}
	case grammar.ignored.MatchString(line):
	case alias != nil && s.defined[alias[1]]:
		s.faults = append(s.faults, fmt.Sprintf("%s: Alias %q already defined", place, alias[1]))
	case alias != nil:
		s.defined[alias[1]] = true
		s.noteUses(alias[2], place)
	case rule != nil:
		s.noteUses(rule[1], place)
	default:
		s.faults = append(s.faults, place+": syntax error")
	}
}

func (s *sudoersCheck) noteUses(commands, place string) {
	for item := range strings.SplitSeq(strings.ReplaceAll(commands, `\,`, ""), ",") {
		if use := sudoersGrammar().aliasUse.FindStringSubmatch(strings.TrimSpace(item)); use != nil {
			s.uses = append(s.uses, [2]string{use[1], place})
		}
	}
}
