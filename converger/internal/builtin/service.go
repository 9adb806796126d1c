package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

var serviceType = resource.Define[service](resource.Type{
	Name:        "service",
	Description: "A service, controlled through systemd or by commands of its own. As in Chef, it does nothing unless it is given an action or is notified.",
	Example:     `service("nginx", {action: ["enable", "start"]})`,
	Actions:     unitActions,
})

type service struct {
	Name           nonEmpty       `prop:"service_name,name" doc:"The unit. Without a suffix such as .timer, .service is meant."`
	User           account        `prop:"user" doc:"Control a unit of this user's own service manager. The resource's own commands run as this user."`
	Timeout        time.Duration  `prop:"timeout" default:"900" doc:"How long each command may take."`
	StartCommand   nonEmpty       `prop:"start_command" doc:"A line for /bin/sh that starts it, in place of systemctl."`
	StopCommand    nonEmpty       `prop:"stop_command" doc:"A line that stops it."`
	RestartCommand nonEmpty       `prop:"restart_command" doc:"A line that restarts it. Without it, stop_command and start_command are used if both are given."`
	ReloadCommand  nonEmpty       `prop:"reload_command" doc:"A line that reloads it."`
	StatusCommand  nonEmpty       `prop:"status_command" doc:"A line that exits with 0 if it is running. It must change nothing, because dry runs use it too."`
	InitCommand    nonEmpty       `prop:"init_command" doc:"An init script. Followed by start, stop, restart, reload or status, it stands in for each command that is not given."`
	Pattern        nonEmpty       `prop:"pattern" doc:"A regular expression. Without status_command, the service is running if the command line of a process matches. Not used for a service that systemd starts."`
	Supports       features       `prop:"supports" doc:"With restart: false or status: false, init_command is not called with that argument. Under systemd it has no effect."`
	Priority       any            `prop:"priority" doc:"Accepted for recipes that come from Chef, where only SysV init uses it."`
	RunLevels      any            `prop:"run_levels" doc:"Accepted for recipes that come from Chef, where only SysV init uses it."`
	Parameters     map[string]any `prop:"parameters" doc:"Accepted for recipes that come from Chef, where only Upstart uses it."`
	Options        words          `prop:"options" doc:"Accepted for recipes that come from Chef, where only Solaris uses it."`
	health
}

func (s *service) unitName() string {
	if systemd.HasSuffix(string(s.Name)) {
		return string(s.Name)
	}
	return string(s.Name) + ".service"
}

func (s *service) Validate() error {
	if s.Timeout == 0 {
		return errors.New(`timeout is zero; give the longest time that a command may take, such as "15m"`)
	}
	if _, err := regexp.Compile(string(s.Pattern)); err != nil {
		return fmt.Errorf("pattern must be a regular expression: %w", err)
	}
	if s.hasCommands() {
		return nil
	}
	return systemd.CheckName(s.unitName())
}

func (s *service) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	return unitWants(s.unitName(), s.User, action), nil
}

func (s *service) units(ctx *resource.Context) units { return unitsOf(ctx, s.User, s.Timeout) }

func (s *service) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	remedy := "only systemd can " + action + " a service"
	if property := unitGoal(action).Property; property == "state" || property == "run" {
		if len(s.commandsFor(action)) > 0 || s.StatusCommand != "" {
			return s.planCommands(ctx, action)
		}
		remedy = "give the service its own " + action + "_command, and a status_command or pattern"
	}
	if err := s.needUnit(ctx, remedy); err != nil {
		return nil, err
	}
	return s.units(ctx).plan(s.unitName(), action)
}

func (s *service) needUnit(ctx *resource.Context, remedy string) error {
	if err := s.units(ctx).needBooted(remedy); err != nil {
		return err
	}
	return systemd.CheckName(s.unitName())
}
