package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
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
	Value       []configLine `prop:"value" doc:"The value, spelled as the kernel reads it back. A list is joined by spaces."`
	IgnoreError bool         `prop:"ignore_error" default:"false" doc:"If this kernel lacks the parameter, only write the file."`
	Comment     []string     `prop:"comment" doc:"Comments for the file."`
	ConfDir     nonEmpty     `prop:"conf_dir,trim" default:"/etc/sysctl.d" doc:"The folder of the file, which is named 99-agentd-KEY.conf."`
}

// procPath follows sysctl.d(5): if the first separator is a dot, dots and slashes change places.
func (s *sysctl) procPath() string {
	key := string(s.Key)
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return key
}

func (s *sysctl) Validate() error {
	if !isPlainWord(string(s.Key), "-_./:@+") || s.Key[0] == '-' || !fs.ValidPath(s.procPath()) {
		return fmt.Errorf(`%q cannot name a kernel parameter; give one such as "vm.swappiness"`, s.Key)
	}
	return nil
}

func singleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func (s *sysctl) value() string { return singleSpaced(joinConfig(s.Value, " ")) }

func (s *sysctl) file() *file {
	line := string(s.Key) + " = " + s.value() + "\n"
	if s.IgnoreError {
		line = "-" + line
	}
	return systemFile(s.path("agentd"), configHeader(s.Comment...)+line)
}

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
	return append(wants, resource.Want{Property: "value", Value: s.value()}), err
}

func (s *sysctl) read() (string, error) {
	text, err := os.ReadFile("/proc/sys/" + s.procPath())
	if errors.Is(err, fs.ErrNotExist) {
		err = host.Missing(fmt.Sprintf("this kernel has no parameter %s; check the name, load its module first, or set ignore_error: true", s.Key))
	}
	return singleSpaced(string(text)), err
}

// Plan ends by deleting Chef's file for the parameter, which is read after ours and would win at boot.
func (s *sysctl) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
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
	noteEdit(ctx, "the value of /proc/sys/"+s.procPath(), s.value(), func(string) (string, error) { return s.value(), nil })
	setting := liveSetting{subject: "/proc/sys/" + s.procPath(), property: "value", read: s.read}
	now, err := setting.plan(ctx.Host, s.value(), func() error {
		return ctx.Host.Do(ctx, host.Tool("sysctl", "-w", "--", string(s.Key)+"="+s.value()))
	})
	if s.IgnoreError && errors.Is(err, fs.ErrNotExist) {
		ctx.Log(event.Debug, "this kernel has no parameter "+string(s.Key))
	} else if err != nil {
		return nil, err
	}
	atBoot, err := planWithFolder(ctx, s.file(), string(s.ConfDir))
	return slices.Concat(now, atBoot), err
}
