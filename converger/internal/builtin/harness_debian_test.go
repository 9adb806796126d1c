package builtin

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// installDebianTools gives a machine the stand-ins for accounts, cron, sudo, mounts and the kernel.
func installDebianTools(m *pretend.Machine, modules ...string) {
	m.WithAccounts()
	m.WithCron()
	m.WithSudo()
	m.WithMounts()
	m.WithKernel(modules...)
	m.WithTimeZones("Asia/Tokyo")
}

// debianAfter returns a machine with those stand-ins, on which a script has run.
func debianAfter(t *testing.T, script string) *pretend.Machine {
	t.Helper()
	m := pretend.New()
	installDebianTools(m, "loop")
	runScript(t, m, script)
	return m
}

// onBothHosts gives each case without a pretend of its own the stand-ins, and has its setup run on them too.
func onBothHosts(cases map[string][]conformance) map[string][]conformance {
	for _, list := range cases {
		for i, c := range list {
			if c.pretend == nil {
				list[i].pretend = func(t *testing.T, m *pretend.Machine) {
					installDebianTools(m)
					runScript(t, m, c.setup)
				}
			}
		}
	}
	return cases
}

// runScript runs commands, with "; " between them, that must all succeed.
func runScript(t *testing.T, m *pretend.Machine, script string) {
	t.Helper()
	for line := range strings.SplitSeq(script, "; ") {
		if result := runLine(t, m, line); result.Status != 0 {
			t.Fatalf("%s: %s", line, result.Stderr)
		}
	}
}

var scriptWord = regexp.MustCompile(`'[^']*'|\S+`)

// runLine understands just enough of sh that one line can serve a real host and a pretend one: words in
// single quotes, mkdir -p FOLDER, rm -r PATH, chmod 200 FILE, and printf TEXT followed by > FILE or by | TOOL.
func runLine(t *testing.T, m *pretend.Machine, line string) (result command.Result) {
	t.Helper()
	words, input := scriptWord.FindAllString(line, -1), ""
	for i, word := range words {
		words[i] = strings.Trim(word, "'")
	}
	if len(words) > 3 && words[0] == "printf" {
		input, words = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\\`, `\`, "%%", "%").Replace(words[1]), words[2:]
	}
	var err error
	switch {
	case len(words) == 0:
	case words[0] == ">":
		err = m.Put(words[1], input, 0o644)
	case words[0] == "mkdir":
		err = m.MkdirAll(words[2], 0o755)
	case words[0] == "rm":
		err = m.RemoveAll(words[2])
	case words[0] == "chmod" && words[1] == "200":
		setOwnerAndMode(t, m, words[2], 0, 0, 0o200)
	default:
		tool := host.Tool(slices.DeleteFunc(words, func(word string) bool { return word == "|" })...)
		tool.Input = input
		result, err = m.Run(t.Context(), system.Process{Command: tool})
	}
	must(t, err)
	return result
}

// fileMatches is a pretendCheck. In the pattern, ^ and $ match at each line.
func fileMatches(path, pattern string) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) {
		t.Helper()
		if text, err := m.ReadFile(path); err != nil || !regexp.MustCompile("(?m)"+pattern).Match(text) {
			t.Errorf("%s does not match %s: %v\n%s", path, pattern, err, text)
		}
	}
}

// pathIsGone is a pretendCheck.
func pathIsGone(path string) func(*testing.T, *pretend.Machine) {
	return func(t *testing.T, m *pretend.Machine) {
		t.Helper()
		if _, err := m.Lstat(path); err == nil {
			t.Errorf("%s exists", path)
		}
	}
}
