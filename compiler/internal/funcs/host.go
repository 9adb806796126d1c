package funcs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/command"
	"agentd/converger/resource"
	"agentd/converger/value"
)

func (f *Functions) hostFunctions() map[string]script.Builtin {
	return map[string]script.Builtin{
		"shell":     f.shell,
		"exists":    f.exists,
		"read_file": f.readFile,
		"glob":      f.glob,
	}
}

type shellOptions struct {
	Check       bool                     `prop:"check" default:"true"`
	Returns     []int                    `prop:"returns" default:"0"`
	User        resource.Text            `prop:"user"`
	Login       bool                     `prop:"login" default:"true"`
	Group       resource.Text            `prop:"group"`
	Dir         string                   `prop:"cwd"`
	Environment map[string]resource.Text `prop:"environment,alias=env"`
	Umask       *resource.Mode           `prop:"umask"`
	Input       string                   `prop:"input"`
	Timeout     time.Duration            `prop:"timeout"`
	Reads       []string                 `prop:"reads"`
	KeepOpen    string                   `prop:"keep_open"`
}

func (o *shellOptions) command(given any) (command.Command, error) {
	cmd := command.Command{
		User: string(o.User), Group: string(o.Group), Dir: o.Dir, Umask: o.Umask.Umask(), Input: o.Input,
		Timeout: o.Timeout, Env: map[string]string{}, Whole: true, NoLogin: !o.Login, Reads: o.Reads, KeepOpen: o.KeepOpen,
	}
	if o.KeepOpen != "" && !strings.Contains(o.KeepOpen, command.Mark) {
		return cmd, fmt.Errorf(`shell: keep_open has no %s; give the line of input that makes the program print it, such as "echo %[1]s"`, command.Mark)
	}
	for name, text := range o.Environment {
		cmd.Env[name] = string(text)
	}
	var ok bool
	cmd.Line, ok = value.String(given)
	words, _ := given.([]any)
	for _, word := range words {
		var text string
		if text, ok = value.Scalar(word); !ok {
			break
		}
		cmd.Args = append(cmd.Args, text)
	}
	if !ok {
		return cmd, fmt.Errorf("shell: the command must be a string or a list of words, not %s", value.Show(given))
	}
	return cmd, nil
}

func (f *Functions) shell(call *script.Call) (any, error) {
	if err := errors.Join(call.Expect(1, 2, "command, {options}"), call.Charge(world.StepsPerCommand)); err != nil {
		return nil, err
	}
	given, err := call.Map(1)
	if err != nil {
		return nil, err
	}
	options, err := resource.DecodeOptions[shellOptions]("shell", given)
	if err != nil {
		return nil, err
	}
	args, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	cmd, err := options.command(args[0])
	if err != nil {
		return nil, err
	}
	f.Secrets.Use(args)
	return f.World.Look(world.CallText("shell", args...), call.At, func(m world.Machine) (any, error) {
		result, err := m.Shell(cmd)
		if err == nil && options.Check && !slices.Contains(options.Returns, result.Status) {
			err = m.CommandFailed(result, "; give {check: false} to look at .status instead")
		}
		return map[string]any{"stdout": result.Stdout, "stderr": result.Stderr, "status": int64(result.Status)}, err
	})
}

func pathArgument(call *script.Call, usage string) (string, error) {
	if err := errors.Join(call.Expect(1, 1, usage), call.Charge(world.StepsPerLook)); err != nil {
		return "", err
	}
	return call.String(0)
}

// exists and glob follow anyone's links, since they read no content. Whatever opens their paths judges the links.
func (f *Functions) exists(call *script.Call) (any, error) {
	path, err := pathArgument(call, "path")
	if err != nil {
		return nil, err
	}
	return f.World.Look(world.CallText(call.Name, path), call.At, func(m world.Machine) (any, error) {
		_, err := m.System.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return false, nil
		}
		return true, err
	})
}

func (f *Functions) readFile(call *script.Call) (any, error) {
	path, err := pathArgument(call, "path")
	if err != nil {
		return nil, err
	}
	return f.World.Look(world.CallText(call.Name, path), call.At, func(m world.Machine) (any, error) {
		text, err := ReadHostFile(m.System, path)
		if f.Compiling() && errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w; if a resource makes it, read it at converge: func() { return read_file(…) }; "+
				"a compile_time resource has made it only in a real run", err)
		}
		return text, err
	})
}

// ReadHostFile gives the text of a file on the machine.
func ReadHostFile(system resource.System, path string) (string, error) {
	file, err := hostfs.Open(system, cmp.Or(strings.TrimRight(path, "/"), path))
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	if _, err := io.Copy(&text, io.LimitReader(file, value.MaxText+1)); err != nil {
		return "", err
	}
	if text.Len() > value.MaxText {
		return "", fmt.Errorf("%s is larger than %d MB, the most that a string holds", path, value.MaxText>>20)
	}
	return text.String(), nil
}

func (f *Functions) glob(call *script.Call) (any, error) {
	pattern, err := pathArgument(call, "pattern")
	if err != nil {
		return nil, err
	}
	if strings.Contains(pattern, "**") {
		return nil, errors.New("glob: ** is not supported; give a * for each level of folders")
	}
	return f.World.Look(world.CallText(call.Name, pattern), call.At, func(m world.Machine) (any, error) {
		matches, err := hostfs.Glob(m.System, pattern)
		return script.ListOf(matches), err
	})
}
