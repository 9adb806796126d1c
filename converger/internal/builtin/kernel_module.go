package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

const (
	moduleInstall   = "install"
	moduleUninstall = "uninstall"
	moduleBlacklist = "blacklist"
	moduleDisable   = "disable"
	moduleEnable    = "enable"
	moduleLoad      = "load"

	moduleLoaded   = "loaded"
	moduleUnloaded = "unloaded"
)

var kernelModuleType = resource.Define[kernelModule](resource.Type{
	Name:        "kernel_module",
	Description: "A kernel module, now and at boot. When one of its files changes, the initramfs is rebuilt.",
	Example:     `kernel_module("br_netfilter")`,
	Actions: []resource.Action{
		{Name: moduleInstall, Description: "Write its options, load it, and have it loaded at boot."},
		{Name: moduleUninstall, Description: "Delete the files of install and blacklist, and unload it."},
		{Name: moduleBlacklist, Description: "Keep it from being loaded automatically, and unload it."},
		{Name: moduleDisable, Description: "Keep modprobe from loading it at all, and unload it."},
		{Name: moduleEnable, Description: "Undo disable."},
		{Name: moduleLoad, Description: "Load it."},
		{Name: "unload", Description: "Unload it."},
	},
})

type kernelModule struct {
	Name      nonEmpty     `prop:"modname,name" doc:"The module's own name, not an alias."`
	Options   []configLine `prop:"options" doc:"Parameters such as \"max_loop=8\". They take effect when it is next loaded."`
	LoadDir   nonEmpty     `prop:"load_dir,trim" default:"/etc/modules-load.d" doc:"The folder that lists the modules to load at boot."`
	UnloadDir nonEmpty     `prop:"unload_dir,trim" default:"/etc/modprobe.d" doc:"The folder of modprobe's settings."`
}

func (k *kernelModule) Validate() error {
	if !isPlainWord(string(k.Name), "-_") || k.Name[0] == '-' {
		return fmt.Errorf("%q cannot name a kernel module; use letters, digits, - and _", k.Name)
	} else if strings.HasSuffix(joinConfig(k.Options, " "), `\`) {
		return errors.New("options end in a backslash, which modprobe takes for an unfinished line; remove it")
	}
	return nil
}

// moduleFile is one of a module's files. Without a line, it is to be deleted.
type moduleFile struct{ label, path, line string }

func (m moduleFile) file() (f *file, action string) {
	if action = actionCreate; m.line == "" {
		action = actionDelete
	}
	return systemFile(m.path, configHeader()+m.line+"\n"), action
}

// goal says what an action does, in order: the files to write or delete first, whether the module is
// then loaded or unloaded ("" for neither), and the files to write once that has worked.
func (k *kernelModule) goal(action string) (before []moduleFile, state string, after []moduleFile) {
	name := string(k.Name)
	setting := func(label, line string) moduleFile {
		return moduleFile{label, string(k.UnloadDir) + "/" + label + "_" + name + ".conf", line}
	}
	boot := moduleFile{"boot", string(k.LoadDir) + "/" + name + ".conf", ""}
	switch action {
	case moduleInstall:
		if boot.line = name; len(k.Options) > 0 {
			before = []moduleFile{setting("options", "options "+name+" "+joinConfig(k.Options, " "))}
		} else if k.Options != nil {
			before = []moduleFile{setting("options", "")}
		}
		return before, moduleLoaded, []moduleFile{boot}
	case moduleUninstall:
		return []moduleFile{boot, setting(moduleBlacklist, ""), setting("options", "")}, moduleUnloaded, nil
	case moduleBlacklist:
		return []moduleFile{setting(action, "blacklist "+name)}, moduleUnloaded, nil
	case moduleDisable:
		return []moduleFile{setting(action, "install "+name+" /bin/false")}, moduleUnloaded, nil
	case moduleEnable:
		return []moduleFile{setting(moduleDisable, "")}, "", nil
	case moduleLoad:
		return nil, moduleLoaded, nil
	}
	return nil, moduleUnloaded, nil
}

func (k *kernelModule) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	before, state, after := k.goal(action)
	wants := []resource.Want{{Property: "=module", Value: string(k.Name)}, {Property: "state", Value: state}}
	for _, m := range slices.Concat(before, after) {
		f, action := m.file()
		own, err := f.Wants(ctx, action)
		if err != nil {
			return nil, err
		}
		for _, want := range own {
			wants = append(wants, resource.Want{Property: m.label + " " + want.Property, Value: want.Value})
		}
	}
	return wants, nil
}

// state counts a module that is built into the kernel as loaded.
func (k *kernelModule) state(h *host.Host) (string, error) {
	name := moduleName(string(k.Name))
	if _, err := h.System.Stat("/sys/module/" + name); !errors.Is(err, fs.ErrNotExist) {
		return moduleLoaded, err
	}
	kernel, err := h.System.Uname()
	if err != nil {
		return "", err
	}
	builtIn, err := h.System.ReadFile("/lib/modules/" + kernel.Release + "/modules.builtin")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	} else if strings.Contains(strings.ReplaceAll(string(builtIn), "-", "_"), "/"+name+".ko\n") {
		return moduleLoaded, nil
	}
	return moduleUnloaded, nil
}

func (k *kernelModule) planState(ctx *resource.Context, state string) ([]resource.Step, error) {
	if state == "" {
		return nil, nil
	}
	args := []string{"modprobe", "--remove", "--", string(k.Name)}
	if state == moduleLoaded {
		args = []string{"modprobe", "--", string(k.Name)}
		for _, option := range k.Options {
			// modprobe would take "a=1 b=2" in one argument for a single value of a.
			args = append(args, quotedWords(string(option))...)
		}
	}
	setting := liveSetting{subject: "the module " + string(k.Name), property: "state", read: k.state}
	return setting.plan(ctx.Host, state, func() error { return ctx.Host.Do(ctx, host.Tool(args...)) })
}

func planModuleFiles(ctx *resource.Context, files []moduleFile) (all []resource.Step, err error) {
	for _, m := range files {
		f, action := m.file()
		steps, err := planWithFolder(ctx, f, action)
		if err != nil {
			return nil, err
		}
		for _, step := range steps {
			for i := range step.Changes {
				step.Changes[i].Property = m.label + " " + step.Changes[i].Property
			}
		}
		all = append(all, steps...)
	}
	return all, nil
}

// rebuildInitramfs does nothing on a host that has no tool for it.
func rebuildInitramfs(ctx *resource.Context) error {
	for _, args := range [][]string{{"update-initramfs", "-u"}, {"dracut", "--force"}} {
		if err := ctx.Host.Do(ctx, host.Tool(args...)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (k *kernelModule) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	before, state, after := k.goal(action)
	first, err1 := planModuleFiles(ctx, before)
	now, err2 := k.planState(ctx, state)
	last, err3 := planModuleFiles(ctx, after)
	rebuild := followUp{
		file:  string(k.UnloadDir) + "/" + string(k.Name),
		step:  resource.Step{Apply: func() error { return rebuildInitramfs(ctx) }, Pretend: func() { ctx.Host.PretendToolFiles("/boot") }},
		retry: event.Change{Property: "initramfs", To: "rebuilt"},
	}
	// The rebuild does not wait for the module's state: one that is in use cannot be unloaded, and the
	// reboot that ends that needs the new initramfs.
	var err4, err5 error
	if len(first) > 0 || len(last) == 0 {
		first, err4 = rebuild.after(ctx, first)
	}
	if len(last) > 0 {
		last, err5 = rebuild.after(ctx, last)
	}
	k.warnOfRivals(ctx, action, slices.Concat(before, after))
	if len(now) > 0 && state == moduleLoaded {
		// A module brings parameters and devices that a dry run cannot foresee.
		now[0].Partial = true
	}
	return slices.Concat(first, now, last), errors.Join(err1, err2, err3, err4, err5)
}
