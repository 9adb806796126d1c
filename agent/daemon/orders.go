package daemon

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"agentd/agent"
	"agentd/agent/fleet"
	"agentd/converger/event"
	"agentd/state"
)

// longestStatusWait is well within the time that an operator waits for an answer.
const longestStatusWait = 2 * time.Second

// takeOrder starts an unattended run: a pause on one host outranks a trigger that is sent to many.
func (d *Daemon) takeOrder(order fleet.Order) error {
	pause, err := agent.ReadPause(d.published.Load().config.Settings.StateDir)
	if err != nil {
		return err
	} else if pause != nil {
		return pause
	}
	by := cmp.Or(order.Operator, &event.Operator{User: order.By})
	time.AfterFunc(order.Delay, func() { d.trigger("fleet trigger by "+order.By, false, by) })
	return nil
}

// takePause does what `agent pause` or `agent resume` does on the host.
func (l *fleetLink) takePause(order fleet.PauseOrder) (note string, err error) {
	config := l.published.Load().config
	dir := config.Settings.StateDir
	var pause *agent.Pause
	if !order.Resume {
		pause = &agent.Pause{By: order.By, Reason: order.Reason, Since: time.Now().UTC()}
		if order.For != 0 {
			pause.Until = pause.Since.Add(order.For)
		}
	}
	earlier, _ := agent.ReadPause(dir) // a damaged one is replaced
	if err := agent.SetPause(dir, pause); err != nil {
		return "", err
	}
	var notes []string
	if order.Resume {
		config.Log.Info("resumed from the fleet", "by", order.By)
	} else if runs, _ := state.Open(dir, nil).Runs(1); len(runs) > 0 && runs[0].Status == event.Running {
		notes = append(notes, fmt.Sprintf("run %d is in progress, and will finish", runs[0].Run))
	}
	// Operators need to hear of it when they replace or lift someone else's pause.
	if earlier != nil && earlier.By != order.By {
		notes = append(notes, "it was "+earlier.Error())
	}
	l.awaitStatus()
	wake(l.pauseChanged)
	return strings.Join(notes, "; "), nil
}

// awaitStatus has the link send the host's status, so that the operator's next command shows what the order did.
func (l *fleetLink) awaitStatus() {
	sent, late := make(chan struct{}), time.After(longestStatusWait)
	select {
	case l.statusWanted <- sent:
	case <-late:
		return
	}
	select {
	case <-sent:
	case <-late:
	}
}
