package builtin

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

func (s *service) hasCommands() bool {
	return cmp.Or(s.StartCommand, s.StopCommand, s.RestartCommand, s.ReloadCommand, s.InitCommand) != ""
}

// commandsFor lists the resource's own lines for an action, or for "status".
func (s *service) commandsFor(action string) []string {
	own := map[string]nonEmpty{
		initsys.Start: s.StartCommand, initsys.Stop: s.StopCommand, initsys.Restart: s.RestartCommand, initsys.Reload: s.ReloadCommand, "status": s.StatusCommand,
	}[action]
	supported, stated := s.Supports[action]
	switch {
	case own != "":
		return []string{string(own)}
	case s.InitCommand != "" && (supported || !stated || action == initsys.Reload):
		return []string{string(s.InitCommand) + " " + action}
	case action == initsys.Restart:
		if lines := append(s.commandsFor(initsys.Stop), s.commandsFor(initsys.Start)...); len(lines) == 2 {
			return lines
		}
	}
	return nil
}

func (s *service) command(line string) command.Command {
	return command.Command{Line: line, User: string(s.User), Timeout: s.Timeout}
}

// status asks the resource's own command, else the process table, else the init system.
func (s *service) status(ctx *resource.Context) (initsys.Unit, error) {
	if active := s.assumed(ctx).active; active != "" {
		return initsys.Unit{Active: active}, nil
	}
	var running bool
	var err error
	switch lines := s.commandsFor("status"); {
	case ctx.Host.Assumes():
		return s.units(ctx).read(s.unitName())
	case lines != nil:
		running, err = s.askStatus(ctx, lines[0])
	case s.Pattern != "" && s.commandsFor(initsys.Start) != nil || s.Pattern != "" && s.needUnit(ctx, "") != nil:
		running, err = processMatches(ctx.Host.System, regexp.MustCompile(string(s.Pattern)))
	default:
		if err := s.needUnit(ctx, "give the service a status_command or pattern, to tell whether it is running"); err != nil {
			return initsys.Unit{}, err
		}
		unit, err := s.units(ctx).read(s.unitName())
		if err == nil && !unit.Found && unit.Stopped() {
			err = host.Missing("there is no unit " + unit.ID + "; give the service a status_command or pattern, to tell whether it is running")
		}
		return unit, err
	}
	if running {
		return initsys.Unit{Active: initsys.Active}, err
	}
	return initsys.Unit{Active: initsys.Inactive}, err
}

func (s *service) askStatus(ctx *resource.Context, line string) (bool, error) {
	const cannotRun, notFound = 126, 127
	result, err := ctx.Host.Ask(ctx, s.command(line))
	if err == nil && (result.Status == cannotRun || result.Status == notFound) {
		err = host.Missing(fmt.Sprintf("cannot tell whether it is running, because `%s` could not be run: %s", line, strings.TrimSpace(result.Output())))
	}
	return result.Status == 0, err
}

func processMatches(sys system.System, pattern *regexp.Regexp) (bool, error) {
	entries, err := sys.ReadDir("/proc")
	for _, entry := range entries {
		if pid, notProcess := strconv.Atoi(entry.Name()); notProcess != nil || pid == sys.Self().PID {
			continue
		}
		line, _ := sys.ReadFile("/proc/" + entry.Name() + "/cmdline") // it may have ended
		if len(line) > 0 && pattern.MatchString(strings.TrimSpace(strings.ReplaceAll(string(line), "\x00", " "))) {
			return true, nil
		}
	}
	return false, err
}

func (s *service) planCommands(ctx *resource.Context, action string) ([]resource.Step, error) {
	var found initsys.Unit
	err := s.units(ctx).assumeFor(s.unitName(), action)
	if err != nil {
		return nil, err
	} else if action != initsys.Restart {
		if found, err = s.status(ctx); err != nil || !jobIsNeeded(action, found) {
			return nil, err
		}
	}
	lines := s.commandsFor(action)
	if lines == nil {
		if err := s.needUnit(ctx, "give the service its own "+action+"_command"); err != nil {
			return nil, err
		}
		return s.planOwnStatus(ctx, action, found)
	}
	return []resource.Step{{
		Changes: unitChange(action, runState(found)),
		Apply:   func() error { return s.runCommands(ctx, action, lines) },
		Pretend: func() { s.pretend(ctx, action, found) },
		Partial: true,
	}}, nil
}

// planOwnStatus has the init system act on what status_command found.
func (s *service) planOwnStatus(ctx *resource.Context, action string, found initsys.Unit) ([]resource.Step, error) {
	unit, err := s.units(ctx).read(s.unitName())
	if err != nil {
		return nil, err
	}
	unit.Active = cmp.Or(found.Active, unit.Active)
	steps, err := (&unitControl{s.units(ctx), unit}).planJob(action)
	for i := range steps {
		steps[i].Pretend = func() { s.pretend(ctx, action, unit) }
	}
	return steps, err
}

func (s *service) pretend(ctx *resource.Context, action string, found initsys.Unit) {
	s.assumed(ctx).active = activeAfter(action)
	pretendJob(ctx.Host, action, found)
}

func (s *service) assumed(ctx *resource.Context) *assumedState {
	return assumed(ctx.Host, assumedKey{service: string(s.Name)})
}

func (s *service) runCommands(ctx *resource.Context, action string, lines []string) error {
	for _, line := range lines {
		c := s.command(line)
		c.Purpose = command.Action
		result, err := ctx.Host.Run(ctx, c)
		if err != nil {
			return err
		} else if result.Status != 0 {
			return &command.Error{Reason: fmt.Sprintf("%s exited with status %d", command.Quote(line), result.Status), Output: result.Output()}
		}
	}
	if assumer, assumes := s.units(ctx).manager.(initsys.Assumer); assumes {
		return assumer.AssumeRunning(s.unitName(), action != initsys.Stop)
	}
	if action == initsys.Reload || action == initsys.Restart && s.commandsFor("status") == nil && s.Pattern == "" {
		return nil
	}
	// A daemon may take a moment to appear or go after its command has returned.
	const patience = 5 * time.Second
	clock := ctx.Host.System
	for began := clock.Now(); ; {
		found, err := s.status(ctx)
		if err != nil || found.Running() == (action != initsys.Stop) {
			return err
		} else if clock.Now().Sub(began) > min(patience, s.Timeout) {
			return fmt.Errorf("it is %s after `%s`; check that command, and status_command or pattern", runState(found), lines[len(lines)-1])
		}
		if err := clock.Sleep(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
