package systemd

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// madeUp is part of every instance name with which a template is checked. A complaint that holds it
// is about that name, and not about the template.
const madeUp = "54917"

// instances stand in for a word, an escaped path and a port: what most templates expect.
var instances = []string{"i" + madeUp, "-i" + madeUp, madeUp}

// Verify implements initsys.Manager, with systemd-analyze.
func (m Manager) Verify(ctx context.Context, unit, name, text string) (warnings []string, err error) {
	files := m.Host.System
	// The file must bear its real name, which a temporary one beside the target cannot.
	scratch, err := files.MkdirTemp("agentd-unit-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = files.RemoveAll(scratch) }() // the verdict holds even if this fails
	file := filepath.Join(scratch, name)
	if err := files.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return nil, err
	}
	if err := files.ReplaceFile(file, []byte(text), 0o600); err != nil {
		return nil, err
	}
	var found verdict
	for _, instance := range namesToVerify(unit) {
		if found, err = m.analyze(ctx, scratch, instance, text); err != nil {
			return nil, err
		} else if !found.wrongInstance {
			break
		}
	}
	if found.refuses() {
		return nil, &command.Error{Reason: "systemd-analyze verify refused the new content, so the file is as it was", Output: strings.Join(found.complaints, "")}
	}
	for _, line := range found.complaints {
		if strings.HasPrefix(line, Folder(m.User)+"/"+name+":") {
			warnings = append(warnings, strings.TrimSpace(line))
		}
	}
	return warnings, nil
}

func namesToVerify(unit string) (names []string) {
	if !IsTemplate(unit) {
		return []string{unit}
	}
	for _, instance := range instances {
		names = append(names, strings.Replace(unit, "@", "@"+instance, 1))
	}
	return names
}

// verdict is what systemd-analyze said of one unit.
type verdict struct {
	failed bool
	// complaints leaves out those that come from a specifier's value, which differs when the unit really runs.
	complaints []string
	// excused means that some were left out.
	excused bool
	// wrongInstance means that a setting could not be read with the instance's name in it.
	wrongInstance bool
}

var (
	missingProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Command (.*) is not executable`) })
	missingUnit    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`Failed to create \S+/start`) })
	aboutSetting   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^/\S+:\d+: `) })
)

// refuses allows for a failure that only excused complaints explain.
func (v verdict) refuses() bool {
	return v.failed && (!v.excused || slices.ContainsFunc(v.complaints, func(line string) bool {
		return missingProgram().MatchString(line) || !v.wrongInstance && missingUnit().MatchString(line)
	}))
}

func (m Manager) analyze(ctx context.Context, scratch, unit, text string) (verdict, error) {
	c := host.Tool("systemd-analyze", "verify", "--man=no")
	// The final colon keeps the usual folders, after this one.
	c.Dir, c.Env = "/", map[string]string{"SYSTEMD_UNIT_PATH": scratch + ":"}
	if m.User != "" {
		c.Args, c.Env["XDG_RUNTIME_DIR"] = append(c.Args, "--user"), scratch
	}
	c.Args = append(c.Args, "--", unit)
	result, err := m.Host.Ask(ctx, c)
	v := verdict{failed: result.Status != 0}
	template := strings.NewReplacer("@i"+madeUp, "@", "@-i"+madeUp, "@", "@"+madeUp, "@").Replace(unit)
	for line := range strings.Lines(strings.NewReplacer(scratch, Folder(m.User), unit, template).Replace(result.Output())) {
		program := missingProgram().FindStringSubmatch(line)
		switch {
		case template != unit && strings.Contains(line, madeUp):
			v.excused, v.wrongInstance = true, v.wrongInstance || aboutSetting().MatchString(line)
		case m.User != "" && program != nil && !strings.Contains(text, program[1]):
			// Specifiers such as %h stand for the agent's own account here, and not for the user's.
			v.excused = true
		default:
			v.complaints = append(v.complaints, line)
		}
	}
	return v, err
}
