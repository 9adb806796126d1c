package systemd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
)

func verb(action string) string { return strings.ReplaceAll(action, "_", "-") }

// RunJob implements initsys.Manager.
func (m Manager) RunJob(ctx context.Context, action, id string) error {
	err := m.changeUnit(ctx, id, verb(action))
	if err == nil && action == initsys.Stop {
		err = m.checkStopped(ctx, id)
	} else if err == nil {
		err = m.checkStarted(ctx, id)
	}
	if err != nil {
		return m.withJournal(ctx, id, err)
	}
	return nil
}

// ForgetFailures implements initsys.StartLimiter.
func (m Manager) ForgetFailures(ctx context.Context, name string) error {
	return m.change(ctx, "reset-failed", "--", name)
}

// QueueJob implements initsys.Manager.
func (m Manager) QueueJob(ctx context.Context, action, id string) error {
	// A restart would cancel a stop that is under way, and adds nothing to a restart.
	if unit, err := m.read(ctx, id); err == nil && unit.Active == initsys.Deactivating && action != initsys.Stop {
		return nil
	}
	c, err := m.systemctl("--no-block", verb(action), "--", id)
	if err != nil {
		return err
	}
	return RunFatal(ctx, m.Host, c)
}

func (m Manager) checkStopped(ctx context.Context, id string) error {
	unit, err := m.Unit(ctx, id)
	if err != nil || unit.Stopped() {
		return err
	}
	return fmt.Errorf("%s is %s again after it was stopped; stop the socket, timer or path that starts it first", unit.ID, unit.Active)
}

// checkStarted fails unless a unit that was just started is up, or has run to its end as it should.
func (m Manager) checkStarted(ctx context.Context, id string) error {
	ask := func() (map[string]string, error) {
		return m.show(ctx, id, "ActiveState", "SubState", "Type", "Result", "ConditionResult")
	}
	found, err := ask()
	if err == nil && slices.Contains([]string{"simple", "exec", "idle"}, found["Type"]) {
		// These count as started before their program has read its configuration.
		if err = m.Host.System.Sleep(ctx, 100*time.Millisecond); err == nil {
			found, err = ask()
		}
	}
	switch state := found["ActiveState"]; {
	case err != nil || initsys.Unit{Active: state}.Running():
		return err
	case state == initsys.Inactive && found["Type"] == "oneshot" && found["Result"] == "success":
		return nil
	case state == initsys.Inactive && found["ConditionResult"] == "no":
		return fmt.Errorf("%s is not running after its start: it ended at once, or a Condition of its unit is not met", id)
	default:
		return fmt.Errorf("%s did not stay up: it is %s (%s)", id, state, found["SubState"])
	}
}

// withJournal adds a unit's last journal lines to a failure.
func (m Manager) withJournal(ctx context.Context, id string, failure error) error {
	if ctx.Err() != nil {
		return failure
	}
	explained := &command.Error{Reason: failure.Error()}
	if failed, ok := errors.AsType[*command.Error](failure); ok {
		explained.Output = failed.Output
	}
	c := host.Tool("journalctl", "--no-pager", "--quiet", "--boot", "--lines=15", "--unit="+id)
	if m.User != "" {
		c.Args[len(c.Args)-1], c.User = "--user-unit="+id, m.User
	}
	// Without this the last words may still be on their way to the journal.
	_, _ = m.Host.Ask(ctx, command.Command{Args: []string{"journalctl", "--sync"}, Timeout: 5 * time.Second})
	if lines, err := m.Host.Query(ctx, c); err == nil && lines != "" {
		explained.Output = strings.TrimSpace(explained.Output + "\nthe journal of " + id + " ends:\n" + lines)
	}
	return explained
}
