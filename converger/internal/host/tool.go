package host

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"agentd/converger/command"
)

// Ask runs one of the system's tools to look, not to change. Its output is in English, and is
// kept whole. A non-zero status is no error.
func (h *Host) Ask(ctx context.Context, c command.Command) (command.Result, error) {
	c.Whole = true
	return h.timed(ctx, h.AsTool(c))
}

// Query is Ask for a tool that must succeed. It returns stdout.
func (h *Host) Query(ctx context.Context, c command.Command) (string, error) {
	result, err := h.Ask(ctx, c)
	if err == nil {
		err = Succeeded(c, result)
	}
	return result.Stdout, err
}

// Do runs one of the system's tools to change the machine. It must succeed.
func (h *Host) Do(ctx context.Context, c command.Command) error {
	result, err := h.Run(ctx, h.AsTool(c))
	if err != nil {
		return err
	}
	return Succeeded(c, result)
}

// Tool is the command for a program and its arguments, which no shell reads.
func Tool(args ...string) command.Command { return command.Command{Args: args} }

// Succeeded turns a tool's non-zero status into an error that carries its output.
func Succeeded(c command.Command, result command.Result) error {
	if result.Status == 0 {
		return nil
	}
	return &command.Error{Reason: fmt.Sprintf("%s exited with status %d", strings.Join(c.Args, " "), result.Status), Output: result.Output()}
}

// HasTool reports whether Ask and Do would find a program.
func (h *Host) HasTool(name string) bool {
	_, found := h.System.FindProgram(name, h.System.ToolPath())
	return found
}

// AsTool has a tool speak English, and lets it and the tools that it starts be found whatever the
// agent's PATH. A shell line is the user's own, so it keeps the agent's PATH.
func (h *Host) AsTool(c command.Command) command.Command {
	env := map[string]string{"LC_ALL": "C.UTF-8", "LANGUAGE": ""}
	if len(c.Args) > 0 {
		env["PATH"] = h.System.ToolPath()
	}
	maps.Copy(env, c.Env)
	c.Env = env
	return c
}

// Commands counts the commands that may have changed the machine: all but those given to Ask and
// Query. A cached answer is good for as long as the count stays the same.
func (h *Host) Commands() int { return h.commands }

// CommandsExceptVerify is Commands without those that only checked a file's new content.
func (h *Host) CommandsExceptVerify() int { return h.commands - h.verifyCommands }

// AllCommands also counts the commands given to Ask and Query, since a recipe may have written one of them.
func (h *Host) AllCommands() int { return h.allCommands }

// CountAsCommand notes a change that the agent made with a system call. Like a command's change, it
// is in no file, so a rollback has to say that it stays.
func (h *Host) CountAsCommand() { h.commands++ }

// Kept returns the run's one value of type T, which starts as the zero value. A family of resource
// types uses it to cache tools' answers, and to remember what a dry run would have changed.
func Kept[T any](h *Host) *T {
	kept, found := h.kept[reflect.TypeFor[T]()].(*T)
	if !found {
		kept = new(T)
		h.kept[reflect.TypeFor[T]()] = kept
	}
	return kept
}

// Answers returns the run's one map of this type, for caching what tools have said. It is empty
// again after each command that may have changed the machine.
func Answers[K comparable, V any](h *Host) map[K]V {
	cache := Kept[struct {
		answers  map[K]V
		commands int
	}](h)
	if cache.answers == nil || cache.commands != h.commands {
		cache.answers, cache.commands = map[K]V{}, h.commands
	}
	return cache.answers
}
