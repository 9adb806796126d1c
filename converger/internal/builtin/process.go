package builtin

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// process is embedded by every type that runs a user's command.
type process struct {
	User          account                  `prop:"user,guard" doc:"Run as this user, with their groups, HOME, USER and LOGNAME. Guards inherit it."`
	Group         account                  `prop:"group,guard" doc:"Run with this primary group. Guards inherit it."`
	Cwd           nonEmpty                 `prop:"cwd,guard,trim" doc:"The working folder. Guards inherit it."`
	Environment   map[string]resource.Text `prop:"environment,guard,alias=env" doc:"Variables to add to the agent's own. Also spelled env. Guards inherit it."`
	Umask         *resource.Mode           `prop:"umask,guard" doc:"The umask, as a string such as \"027\". Guards inherit it."`
	Timeout       time.Duration            `prop:"timeout,guard" default:"3600" doc:"After this long, the command and its process group are ended. Guards inherit it."`
	Input         string                   `prop:"input" doc:"Text for standard input, which is otherwise empty."`
	Returns       []int                    `prop:"returns" default:"0" doc:"The exit statuses that mean success."`
	Creates       nonEmpty                 `prop:"creates,trim" doc:"Do nothing if this path exists. A relative one starts from cwd."`
	Login         bool                     `prop:"login,guard" default:"true" doc:"With false, user changes only the user ID, as in Chef. The groups, HOME, USER and LOGNAME stay the agent's."`
	StartInHome   bool                     `prop:"start_in_home,guard" default:"false" doc:"Start in the home of user, if that exists, as itamae does. A relative cwd starts from there."`
	GuardsInherit bool                     `prop:"guards_inherit,guard" default:"true" doc:"With false, guards inherit nothing, like those of Chef's script and bash."`
}

func (p *process) validate() error {
	switch {
	case p.Timeout == 0:
		return errors.New(`timeout is zero; give the longest time that the command may take, such as "24h"`)
	case len(p.Returns) == 0:
		return errors.New("returns is an empty list, so the command could never succeed; list the statuses that mean success")
	case p.StartInHome && p.Creates != "" && p.Creates[0] != '/':
		return errors.New("creates is relative, but start_in_home leaves open where it starts; give the whole path")
	}
	return nil
}

// GuardCommand implements resource.Guarded.
func (p *process) GuardCommand(line string) command.Command {
	if !p.GuardsInherit {
		return command.Command{Line: line}
	}
	return p.command(line)
}

func (p *process) command(line string) command.Command {
	c := command.Command{
		Line: line, User: string(p.User), Group: string(p.Group), Dir: string(p.Cwd),
		Umask: p.Umask.Umask(), Timeout: p.Timeout, NoLogin: !p.Login, InHome: p.StartInHome,
	}
	if len(p.Environment) > 0 {
		c.Env = make(map[string]string, len(p.Environment))
	}
	for name, text := range p.Environment {
		c.Env[name] = string(text)
	}
	return c
}

// plan runs a line, or else args, which are given the script if there is one.
func (p *process) plan(ctx *resource.Context, what words, script string) ([]resource.Step, error) {
	// Quoting may hide a secret from the redactor, so the engine sees the plain words too.
	step := resource.Step{Changes: []event.Change{{Property: "run", To: what.line + showWords(what.list)}}, Text: what.list}
	if p.Creates != "" {
		if exists, err := ctx.Host.Exists(p.command("").Path(string(p.Creates))); exists || err != nil {
			return nil, err
		}
		step.Guard = "creates"
	}
	c := p.command(what.line)
	c.Args, c.Script, c.Input, c.Purpose = what.list, script, p.Input, command.Action
	step.Command = c
	step.Command.Args = append(slices.Clip(c.Args), string(p.Creates))
	run := func() error {
		result, err := ctx.Host.Run(ctx, c)
		if err != nil || slices.Contains(p.Returns, result.Status) {
			return err
		}
		return &command.Error{Reason: p.explain(result.Status), Output: result.Output()}
	}
	step.Apply = func() error { return ctx.Host.UnlessGuessed(run) }
	return []resource.Step{step}, nil
}

func (p *process) explain(status int) string {
	reason := fmt.Sprintf("the command exited with status %d", status)
	if !slices.Equal(p.Returns, []int{0}) {
		reason += fmt.Sprintf(", and returns allows only %v", p.Returns)
	}
	return reason
}
