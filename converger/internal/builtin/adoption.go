package builtin

import (
	"fmt"
	"slices"
	"strings"

	"agentd/converger/resource"
)

// adoption is embedded by the types that spell their settings otherwise than Chef's do.
type adoption struct {
	Adopt bool `prop:"adopt" default:"false" doc:"Leave Chef's spelling of these same settings as it is, so that a host that comes from Chef shows no change."`
}

// adoptable returns the text of a file, or "" if there is none or it is not to be adopted.
func (a adoption) adoptable(ctx *resource.Context, path nonEmpty) string {
	if !a.Adopt {
		return ""
	}
	return readFragment(ctx.Host, string(path))
}

// settingLines leaves out blank lines and comments. In sudoers, #include and #1000 are no comments.
func settingLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && line != "#" && !strings.HasPrefix(line, "# ") {
			lines = append(lines, line)
		}
	}
	return lines
}

// sameCronJob disregards comments, and the order and quotes of the variables, which come before the job's own line.
func sameCronJob(a, b string) bool {
	canonical := func(text string) []string {
		lines := settingLines(text)
		variables := lines[:max(len(lines)-1, 0)]
		for i, line := range variables {
			name, given, _ := strings.Cut(line, "=")
			variables[i] = name + "=" + unwrap(given, `"`, `"`)
		}
		slices.Sort(variables)
		return lines
	}
	return slices.Equal(canonical(a), canonical(b))
}

// isChefsFileRight holds only while there is no file of ours, which Chef's would overrule.
func (s *sysctl) isChefsFileRight(ctx *resource.Context) bool {
	found := settingLines(s.adoptable(ctx, nonEmpty(s.path("chef"))))
	return slices.Equal(found, []string{string(s.Key) + " = " + joinConfig(s.Value, " ")}) && readFragment(ctx.Host, s.path("agentd")) == ""
}

// chefLines are the settings as Chef's sudo writes them.
func (s *sudo) chefLines() (lines []string) {
	for _, alias := range s.Aliases {
		lines = append(lines, "Cmnd_Alias "+alias.name+" = "+strings.Join(alias.commands.list, ", "))
	}
	for _, name := range s.EnvKeepAdd {
		lines = append(lines, `Defaults    env_keep += "`+name+`"`)
	}
	for _, name := range s.EnvKeepSubtract {
		lines = append(lines, `Defaults    env_keep -= "`+name+`"`)
	}
	var names []string
	for i, item := range slices.Concat(s.Groups, s.Users) {
		for name := range strings.SplitSeq(item, ",") {
			if name = strings.TrimSpace(name); i < len(s.Groups) {
				name = "%" + strings.TrimPrefix(name, "%")
			}
			names = append(names, name)
		}
	}
	who := strings.Join(names, ",")
	for _, line := range s.Commands {
		if who != "" {
			lines = append(lines, fmt.Sprintf("%s %s=(%s) %s%s", who, s.Host, s.Runas, s.tags(), line))
		}
	}
	if len(s.Defaults) > 0 {
		lines = append(lines, "Defaults:"+who+" "+strings.Join(s.Defaults, ","))
	}
	return lines
}
