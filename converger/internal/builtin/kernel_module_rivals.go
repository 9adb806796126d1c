package builtin

import (
	"path"
	"slices"
	"strings"

	"agentd/converger/resource"
)

// moduleName spells a module or parameter as the kernel does, for which - and _ are the same.
func moduleName(name string) string { return strings.ReplaceAll(name, "-", "_") }

// quotedWords splits text at the blanks outside double quotes, and keeps the quotes.
func quotedWords(text string) []string {
	quoted := false
	return strings.FieldsFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == ' ' || r == '\t')
	})
}

// parseModprobe gives each setting its module as scope. The key is "blacklist", "install", or "options"
// and a parameter's name.
func parseModprobe(lines []fragmentLine) (settings []fragmentSetting) {
	for _, line := range lines {
		words := quotedWords(line.text)
		if len(words) < 2 {
			continue
		} else if words[0] != "options" {
			settings = append(settings, fragmentSetting{line, moduleName(words[1]), words[0], strings.Join(words[2:], " ")})
			continue
		}
		for _, parameter := range words[2:] {
			name, value, _ := strings.Cut(parameter, "=")
			settings = append(settings, fragmentSetting{line, moduleName(words[1]), "options " + moduleName(name), value})
		}
	}
	return settings
}

func parseModulesLoad(lines []fragmentLine) (settings []fragmentSetting) {
	for _, line := range lines {
		if words := strings.Fields(line.text); len(words) > 0 {
			settings = append(settings, fragmentSetting{fragmentLine: line, scope: moduleName(words[0])})
		}
	}
	return settings
}

// disablesModule reports whether a setting has modprobe run a command that does nothing, in place of loading.
func disablesModule(setting fragmentSetting) bool {
	return setting.key == "install" && slices.Contains([]string{"false", "true"}, path.Base(setting.value))
}

// warnOfRivals tells where files other than own work against the action.
func (k *kernelModule) warnOfRivals(ctx *resource.Context, action string, own []moduleFile) {
	defer ctx.Host.IgnoreDoubts()()
	if len(own) == 0 {
		return
	}
	isOther := func(o fragmentSetting) bool {
		return o.scope == moduleName(string(k.Name)) && !slices.ContainsFunc(own, func(m moduleFile) bool { return path.Clean(m.path) == o.path })
	}
	if action == moduleUninstall {
		atBoot := fragmentSet{folders: systemFolders("modules-load.d"), reads: hasExtension(".conf"), parse: parseModulesLoad}
		for _, rival := range atBoot.others(ctx.Host, "", isOther) {
			warnf(ctx, "%s still loads %s at boot; remove it there", rival.at(), k.Name)
		}
		return
	}
	set := fragmentSet{folders: systemFolders("modprobe.d"), reads: hasExtension(".conf"), parse: parseModprobe}
	file := own[0].path
	ours := parseModprobe(fragmentLines(file, own[0].line))
	for _, rival := range set.others(ctx.Host, "", isOther) {
		differs := func(o fragmentSetting) bool { return o.key == rival.key && o.value != rival.value }
		switch {
		case action == moduleInstall && (rival.key == "blacklist" || disablesModule(rival)):
			warnf(ctx, "%s keeps %s from being loaded at boot; remove it there", rival.at(), k.Name)
		case action == moduleEnable && disablesModule(rival):
			warnf(ctx, "%s still disables %s; remove it there", rival.at(), k.Name)
		case !slices.ContainsFunc(ours, differs) || disablesModule(rival):
		case rival.key == "install":
			// modprobe takes the first install command, but the kernel the last value of a parameter.
			warnOfRival(ctx, file, "the install command of "+string(k.Name), rival, !set.isAfter(rival, file))
		default:
			warnOfRival(ctx, file, strings.Replace(rival.key, "options ", string(k.Name)+"'s parameter ", 1), rival, set.isAfter(rival, file))
		}
	}
}
