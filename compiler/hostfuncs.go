package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/script"
	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Looking at the host is slow, so it counts for many of a script's steps.
const (
	stepsPerCommand = 3000
	stepsPerLook    = 60
)

// look records a call that reads the host.
func (c *Compilation) look(call string, at diag.Pos, do func() (any, error)) (any, error) {
	c.host.NoteHostRead()
	c.secrets.Learn(call)
	v, err := c.journal.data(call, at, do)
	if err != nil {
		return nil, &resource.HostError{Err: err}
	}
	return v, nil
}

type shellOptions struct {
	Check       bool                     `prop:"check" default:"true"`
	Returns     []int                    `prop:"returns" default:"0"`
	User        resource.Text            `prop:"user"`
	Group       resource.Text            `prop:"group"`
	Dir         string                   `prop:"cwd"`
	Environment map[string]resource.Text `prop:"environment,alias=env"`
	Umask       *resource.Mode           `prop:"umask"`
	Input       string                   `prop:"input"`
	Timeout     time.Duration            `prop:"timeout"`
}

func (o *shellOptions) command(given any) (command.Command, error) {
	cmd := command.Command{
		User: string(o.User), Group: string(o.Group), Dir: o.Dir, Umask: o.Umask.Umask(), Input: o.Input,
		Timeout: o.Timeout, Env: map[string]string{}, Whole: true,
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

func (c *Compilation) shell(call *script.Call) (any, error) {
	if err := errors.Join(call.Expect(1, 2, "command, {options}"), call.Charge(stepsPerCommand)); err != nil {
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
	c.secrets.Use(args)
	return c.look(callText("shell", args...), call.At, func() (any, error) {
		result, err := c.host.Shell(cmd)
		if err == nil && options.Check && !slices.Contains(options.Returns, result.Status) {
			err = c.commandFailed(result, "; give {check: false} to look at .status instead")
		}
		return map[string]any{"stdout": result.Stdout, "stderr": result.Stderr, "status": int64(result.Status)}, err
	})
}

// commandFailed quotes the end of what a command printed.
func (c *Compilation) commandFailed(result command.Result, hint string) error {
	const longest = 4000
	output := result.Output()
	_, cut := c.secrets.Around(output, max(0, len(output)-longest))
	failed := &command.Error{Output: c.secrets.Message(output[cut:])}
	failed.Reason = fmt.Sprintf("the command exited with status %d%s", result.Status, hint)
	return failed
}

func pathArgument(call *script.Call, usage string) (string, error) {
	if err := errors.Join(call.Expect(1, 1, usage), call.Charge(stepsPerLook)); err != nil {
		return "", err
	}
	return call.String(0)
}

// exists and glob follow anyone's links, since they read no content. Whatever opens their paths judges the links.
func (c *Compilation) exists(call *script.Call) (any, error) {
	path, err := pathArgument(call, "path")
	if err != nil {
		return nil, err
	}
	return c.look(callText(call.Name, path), call.At, func() (any, error) {
		_, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return false, nil
		}
		return true, err
	})
}

func (c *Compilation) readFile(call *script.Call) (any, error) {
	path, err := pathArgument(call, "path")
	if err != nil {
		return nil, err
	}
	return c.look(callText(call.Name, path), call.At, func() (any, error) {
		text, err := readHostFile(path)
		if _, compiling := c.into.(topLevel); compiling && errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w; if a resource makes it, read it at converge: func() { return read_file(…) }; "+
				"a compile_time resource has made it only in a real run", err)
		}
		return text, err
	})
}

func readHostFile(path string) (string, error) {
	file, err := hostfs.Open(cmp.Or(strings.TrimRight(path, "/"), path))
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

func (c *Compilation) glob(call *script.Call) (any, error) {
	pattern, err := pathArgument(call, "pattern")
	if err != nil {
		return nil, err
	}
	if strings.Contains(pattern, "**") {
		return nil, errors.New("glob: ** is not supported; give a * for each level of folders")
	}
	return c.look(callText(call.Name, pattern), call.At, func() (any, error) {
		matches, err := globPaths(pattern)
		return toList(matches), err
	})
}

// globPaths is filepath.Glob, except that, as in a shell, a final slash matches only folders and stays on each match.
func globPaths(pattern string) (folders []string, err error) {
	trimmed := strings.TrimRight(pattern, "/")
	if trimmed == pattern || trimmed == "" {
		return filepath.Glob(pattern)
	}
	matches, err := filepath.Glob(trimmed)
	for _, match := range matches {
		if info, err := os.Stat(match); err == nil && info.IsDir() {
			folders = append(folders, match+"/")
		}
	}
	return folders, err
}

// isPlatform is platform and platform_family: the fact itself, or whether it is among the arguments.
func (c *Compilation) isPlatform(call *script.Call) (any, error) {
	fact, err := nodeReader{c}.Read([]string{call.Name}, call.At)
	if err != nil || call.Len() == 0 {
		return fact, err
	}
	names, err := call.Values(0)
	if err != nil {
		return nil, err
	}
	if list, ok := names[0].([]any); ok {
		names = slices.Concat(list, names[1:])
	}
	return slices.ContainsFunc(names, func(name any) bool { return value.Equal(name, fact) }), nil
}
