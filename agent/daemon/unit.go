package daemon

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

const (
	// answerTimeout is what D-Bus clients give systemd by default.
	answerTimeout = 25 * time.Second
	askAgainAfter = 100 * time.Millisecond
)

// unit is the systemd service whose main process is the daemon.
type unit struct {
	name, scope string
	// sparesRun says that a stop ends no other process.
	sparesRun bool
}

// ownUnit is nil if there is none, or if systemd does not answer.
func ownUnit() *unit {
	groups, err := os.ReadFile("/proc/self/cgroup")
	if err != nil || !underSystemd() {
		return nil
	}
	// A container may be given the socket of a systemd that it cannot ask.
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return nil
	}
	name, ofUser := command.ServiceOf(string(groups))
	if name == "" || strings.HasPrefix(name, "user@") {
		return nil
	}
	u := &unit{name: name, scope: "--system"}
	if ofUser {
		u.scope = "--user"
	}
	answer, _ := u.ask("show", "--property=MainPID,KillMode", "--", u.name)
	properties := strings.Fields(answer)
	if !slices.Contains(properties, "MainPID="+strconv.Itoa(os.Getpid())) {
		return nil
	}
	u.sparesRun = slices.Contains(properties, "KillMode=process")
	return u
}

// ask tries again and again, since systemd hangs up when it executes itself anew, as at its upgrade.
func (u *unit) ask(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	local := resource.LocalSystem()
	systemctl, _ := local.FindProgram("systemctl", local.ToolPath())
	for {
		cmd := exec.CommandContext(ctx, systemctl, append([]string{u.scope}, args...)...)
		cmd.Env = childEnvironment()
		output, err := cmd.Output()
		if _, refused := errors.AsType[*exec.ExitError](err); !refused {
			return string(output), err
		}
		time.Sleep(askAgainAfter)
	}
}

// jobQueue is what systemd is doing.
type jobQueue struct {
	known bool
	// restart is of the daemon's unit.
	restart bool
	// heldUp says that other units have jobs, and that all of them wait.
	heldUp bool
}

func (u *unit) jobs() jobQueue {
	answer, err := u.ask("list-jobs", "--no-legend", "--full")
	jobs := jobQueue{known: err == nil}
	var others []string
	for line := range strings.Lines(answer) {
		// Its number, unit, type and state.
		switch job := strings.Fields(line); {
		case len(job) < 4:
		case job[1] == u.name:
			jobs.restart = job[2] == "restart"
		default:
			others = append(others, job[3])
		}
	}
	jobs.heldUp = len(others) > 0 && !slices.Contains(others, "running")
	return jobs
}
