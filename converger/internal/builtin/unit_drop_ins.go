package builtin

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/converger/command"
	"agentd/converger/resource"
)

// unitLists matches the settings to which each line adds, until an empty one clears them.
var unitLists = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(Exec(Start|Stop|Reload|Condition).*|(Condition|Assert|Listen|Path).*|.*Credential.*|BindsTo|` +
		`On(Calendar|.*Sec|Failure|Success)|.*(Paths|Environment|Capabilities|ExitStatus|MountsFor|BandwidthMax|IOPSMax)|` +
		`(Runtime|State|Cache|Logs|Configuration)Directory|(Wanted|Required|Upheld)By|Restrict(AddressFamilies|FileSystems|Namespaces|NetworkInterfaces)|` +
		`After|Before|Wants|Requires|Requisite|Upholds|PartOf|Conflicts|Documentation|Alias|Also|EnvironmentFile|SupplementaryGroups|` +
		`CapabilityBoundingSet|SystemCall(Filter|Architectures|Log)|DeviceAllow|IPAddress(Allow|Deny)|TemporaryFileSystem|Sockets|CPUAffinity)$`)
})

// parseUnit gives each setting its section as scope. Each variable of Environment is a setting of its own.
func parseUnit(lines []fragmentLine) (settings []fragmentSetting) {
	section := ""
	for _, line := range lines {
		key, value, assigns := strings.Cut(line.text, "=")
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		switch {
		case strings.HasPrefix(key, "["):
			section = key
		case key == "Environment" && value != "":
			for _, word := range quotedWords(value) {
				name, value, _ := strings.Cut(strings.ReplaceAll(word, `"`, ""), "=")
				settings = append(settings, fragmentSetting{line, section, key + " " + name, value})
			}
		case assigns:
			settings = append(settings, fragmentSetting{line, section, key, value})
		}
	}
	return settings
}

// dropInFolders follows systemd.unit(5): a-b@c.service also takes the drop-ins of a-b@.service, of
// a-.service and of all services.
func dropInFolders(manager, unit string) (folders []string) {
	suffix := path.Ext(unit)
	names := []string{unit}
	prefix, instance, _ := strings.Cut(strings.TrimSuffix(unit, suffix), "@")
	if instance != "" {
		names = append(names, prefix+"@"+suffix)
	}
	for end := strings.LastIndex(prefix, "-"); end > 0; end = strings.LastIndex(prefix[:end], "-") {
		names = append(names, prefix[:end+1]+suffix)
	}
	// `systemctl set-property` writes to the first two.
	roots := append([]string{"/etc/systemd/" + manager + ".control", "/run/systemd/" + manager + ".control"}, systemFolders("systemd/"+manager)...)
	for _, name := range append(names, suffix[1:]) {
		for _, root := range roots {
			folders = append(folders, root+"/"+name+".d")
		}
	}
	return folders
}

// unitSettingReplaces reports whether a later setting undoes an earlier one.
func unitSettingReplaces(later, earlier fragmentSetting) bool {
	if later.value == "" && earlier.value != "" {
		key, _, _ := strings.Cut(earlier.key, " ")
		return later.key == key
	}
	return later.key == earlier.key && later.value != earlier.value && !unitLists().MatchString(later.key)
}

// warnOfRivals tells where a drop-in and another one disagree. To override a unit's own file is what
// drop-ins are for, so that is only mentioned when the file changes, and its new value has no effect.
func (u *systemdUnit) warnOfRivals(ctx *resource.Context, changes bool) {
	defer ctx.Host.IgnoreDoubts()()
	if u.DropIn == "" && !changes {
		return
	}
	folder := u.folder()
	own := folder + "/" + u.fileName()
	set := fragmentSet{folders: dropInFolders(path.Base(folder), string(u.Name)), reads: hasExtension(".conf"), parse: parseUnit}
	ours, theirs := parseUnit(fragmentLines(own, u.text())), set.others(ctx.Host, own, func(fragmentSetting) bool { return true })
	var told []string
	for _, setting := range ours {
		for _, rival := range theirs {
			rivalWins := u.DropIn == "" || set.isAfter(rival, own)
			earlier, later, laterFile := setting, rival, theirs
			if !rivalWins {
				earlier, later, laterFile = rival, setting, ours
			}
			isRepeated := func(o fragmentSetting) bool {
				return o.path == later.path && o.key == earlier.key && o.value == earlier.value
			}
			if rival.scope == setting.scope && unitSettingReplaces(later, earlier) && !slices.ContainsFunc(laterFile, isRepeated) && !slices.Contains(told, rival.path+earlier.key) {
				told = append(told, rival.path+earlier.key)
				warnOfRival(ctx, own, earlier.key, rival, rivalWins)
			}
		}
	}
}

// isOldFault reports, with a warning, whether systemd refuses the unit in the same words without this
// drop-in. A failure would then keep a later resource from mending the file that is at fault.
func (v unitVerifier) isOldFault(refusal error) bool {
	u := v.unit
	with, isRefused := errors.AsType[*command.Error](refusal)
	if !isRefused || u.DropIn == "" || strings.Contains(with.Output, "not found") {
		return false
	}
	_, err := u.verify(v.ctx, "[Unit]\n")
	if without, isRefused := errors.AsType[*command.Error](err); !isRefused || without.Output != with.Output {
		return false
	}
	warnf(v.ctx, "systemd-analyze reports a fault of %s that is not this drop-in's: %s", u.Name, strings.TrimSpace(with.Output))
	return true
}
