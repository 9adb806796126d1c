package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

const (
	sysctlApply  = "apply"
	sysctlRemove = "remove"
)

var sysctlType = resource.Define[sysctl](resource.Type{
	Name:        "sysctl",
	Description: "A kernel parameter, now and at boot.",
	Example:     `sysctl("net.ipv4.ip_forward", {value: 1})`,
	Actions: []resource.Action{
		{Name: sysctlApply, Description: "Set the parameter, and then write the file that sets it at boot."},
		{Name: sysctlRemove, Description: "Delete that file. The kernel keeps the value until it restarts."},
	},
})

type sysctl struct {
	Key         nonEmpty     `prop:"key,name" doc:"The parameter. Write it with slashes if a part of it, such as an interface, holds a dot."`
	Value       []configLine `prop:"value" doc:"The value, in any form that the kernel takes; true is 1 and false is 0. A list is joined by spaces, or by commas for a list of ports."`
	IgnoreError bool         `prop:"ignore_error" default:"false" doc:"If this kernel lacks the parameter, only write the file."`
	Comment     []string     `prop:"comment" doc:"Comments for the file."`
	ConfDir     nonEmpty     `prop:"conf_dir,trim" default:"/etc/sysctl.d" doc:"The folder of the file, which is named 99-agentd-KEY.conf."`
	adoption
}

// sysctlPath follows sysctl.d(5): if the first separator is a dot, dots and slashes change places.
func sysctlPath(key string) string {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return key
}

func (s *sysctl) procPath() string { return sysctlPath(string(s.Key)) }

func (s *sysctl) Validate() error {
	if !isPlainWord(string(s.Key), "-_./:@+") || s.Key[0] == '-' || !fs.ValidPath(s.procPath()) {
		return fmt.Errorf(`%q cannot name a kernel parameter; give one such as "vm.swappiness"`, s.Key)
	}
	return nil
}

func (s *sysctl) value() string { return spellSysctl(s.procPath(), joinConfig(s.Value, " ")) }

// canonical is the value as the kernel will show it.
func (s *sysctl) canonical() string { return canonicalSysctl(s.procPath(), s.value()) }

func (s *sysctl) file() *file {
	line := string(s.Key) + " = " + s.value() + "\n"
	if s.IgnoreError {
		line = "-" + line
	}
	return systemFile(s.path("agentd"), configHeader(s.Comment...)+line)
}

// path names the file in which writer, which is "agentd" or "chef", keeps this parameter.
func (s *sysctl) path(writer string) string {
	return string(s.ConfDir) + "/99-" + writer + "-" + strings.ReplaceAll(string(s.Key), "/", ".") + ".conf"
}

func (s *sysctl) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == sysctlRemove {
		return systemFileWants(ctx, s.file(), actionDelete)
	} else if len(s.Value) == 0 {
		return nil, errors.New("the action apply needs a value")
	}
	wants, err := systemFileWants(ctx, s.file(), actionCreate)
	return append(wants, resource.Want{Property: "value", Value: s.canonical()}), err
}

func (s *sysctl) read(h *host.Host) (string, error) {
	text, err := h.System.ReadFile("/proc/sys/" + s.procPath())
	if errors.Is(err, fs.ErrNotExist) {
		err = host.Missing(fmt.Sprintf("this kernel has no parameter %s; check the name, load its module first, or set ignore_error: true", s.Key))
	} else if errors.Is(err, unix.EIO) {
		// This is how the kernel says that stable_secret has no value yet.
		return "", nil
	}
	found := canonicalSysctl(s.procPath(), string(text))
	if sysctlHolds(s.procPath(), found, s.canonical(), h.System.ClockTick()) {
		found = s.canonical()
	}
	return found, err
}

// Plan ends by deleting Chef's file for the parameter, which is read after ours and would win at boot.
func (s *sysctl) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == sysctlApply && s.isChefsFileRight(ctx) {
		return s.planNow(ctx, false)
	}
	steps, err := s.planOwn(ctx, action)
	if err != nil {
		return nil, err
	}
	leftover, err := systemFile(s.path("chef"), "").Plan(ctx, actionDelete)
	for i := range leftover {
		leftover[i].Changes = []event.Change{{Property: "file left by Chef", From: s.path("chef")}}
	}
	return append(steps, leftover...), err
}

func (s *sysctl) planOwn(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == sysctlRemove {
		return s.file().Plan(ctx, actionDelete)
	}
	atBoot, err := planWithFolder(ctx, s.file(), actionCreate)
	if err != nil {
		return nil, err
	}
	now, err := s.planNow(ctx, len(atBoot) > 0)
	if err != nil {
		return nil, err
	}
	return slices.Concat(now, atBoot), nil
}

func (s *sysctl) planNow(ctx *resource.Context, fileChanges bool) ([]resource.Step, error) {
	noteValue(ctx, "the value of /proc/sys/"+s.procPath(), s.canonical())
	now, err := s.planLive(ctx, fileChanges)
	if s.IgnoreError && errors.Is(err, fs.ErrNotExist) {
		ctx.Log(event.Debug, "this kernel has no parameter "+string(s.Key))
	} else if err != nil {
		return nil, err
	}
	s.warnOfRivals(ctx)
	return now, nil
}

func (s *sysctl) planLive(ctx *resource.Context, fileChanges bool) ([]resource.Step, error) {
	file := "/proc/sys/" + s.procPath()
	ctx.Host.Assume(system.AssumedEmptyFile, file)
	set := func() error { return ctx.Host.Do(ctx, host.Tool("sysctl", "-w", "--", string(s.Key)+"="+s.value())) }
	if info, err := ctx.Host.System.Stat(file); err != nil || info.Mode()&0o444 != 0 {
		return liveSetting{subject: file, property: "value", read: s.read}.plan(ctx.Host, s.canonical(), set)
	} else if !fileChanges {
		return nil, nil
	}
	// A write-only parameter, such as net.ipv4.route.flush, has nothing to compare. It is set when its file changes.
	return []resource.Step{{Changes: []event.Change{{Property: "value", To: s.canonical()}}, Apply: set, Pretend: func() {}}}, nil
}

// parseSysctl gives each key as a path. A line "-KEY" withdraws the key, and has the scope "-".
func parseSysctl(lines []fragmentLine) (settings []fragmentSetting) {
	for _, line := range lines {
		key, value, assigns := strings.Cut(line.text, "=")
		setting := fragmentSetting{fragmentLine: line, key: strings.Trim(sysctlPath(strings.Trim(key, "- \t")), "/"), value: value}
		if !assigns {
			setting.scope = "-"
		}
		if assigns || strings.HasPrefix(key, "-") {
			settings = append(settings, setting)
		}
	}
	return settings
}

// warnOfRivals follows sysctl.d(5): the last file that names the key wins, and a pattern never does.
func (s *sysctl) warnOfRivals(ctx *resource.Context) {
	defer ctx.Host.IgnoreDoubts()()
	own, key := s.path("agentd"), s.procPath()
	set := fragmentSet{folders: systemFolders("sysctl.d"), reads: hasExtension(".conf"), parse: parseSysctl}
	// systemd reads this file only through a link in sysctl.d, which Debian 13 no longer has.
	if booted, _ := systemd.Booted(ctx.Host); !booted {
		set.last = []string{"/etc/sysctl.conf"}
	}
	rivals := set.others(ctx.Host, own, func(o fragmentSetting) bool {
		matches := o.key == key
		if strings.ContainsAny(o.key, "*?[") {
			matches, _ = path.Match(strings.ReplaceAll(o.key, "[!", "[^"), key)
		}
		return matches && o.path != path.Clean(s.path("chef"))
	})
	agrees := func(o fragmentSetting) bool { return o.scope == "" && canonicalSysctl(key, o.value) == s.canonical() }
	winner := -1
	for i, rival := range rivals {
		if rival.key == key && set.isAfter(rival, own) {
			winner = i
		}
	}
	if winner >= 0 && !agrees(rivals[winner]) {
		warnOfRival(ctx, own+" at boot", string(s.Key), rivals[winner], true)
		return
	}
	for _, rival := range rivals {
		if rival.scope == "" && !agrees(rival) && (rival.key != key || !set.isAfter(rival, own)) {
			warnOfRival(ctx, own, string(s.Key), rival, false)
		}
	}
}
