package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"agentd/agent/fleet"
	"agentd/converger/event"
	"agentd/state"
)

// longestDelivery is how many times nats_timeout a run spends on a backlog, while the server answers.
const longestDelivery = 10

const (
	// Roles are apart from the run's record, so that a node whose repo does not load keeps them.
	rolesNote state.Note[[]string] = "roles.json"
	timerNote state.Note[Timer]    = "timer.json"
	// So is the channel, so that a canary whose run is killed, or that gets a push, still counts as one.
	channelNote state.Note[string] = "channel.json"
)

// Timer is the pace at which a timer is said to start runs.
type Timer struct {
	Schedule        string    `json:"schedule"`
	OverdueAt       time.Time `json:"overdue_at"`
	IntervalSeconds float64   `json:"interval_seconds"`
}

func (s Settings) reports() bool { return s.Fleet.URL != "" && !s.DryRun }

// NoteTimer keeps a timer's pace for the reports that follow.
func NoteTimer(s Settings, timer Timer) error {
	if !s.reports() {
		return nil
	}
	return timerNote.Write(s.StateDir, &timer)
}

// TellFleet sends the host's status and unsent runs, if it has a fleet. What fails is only a warning.
func TellFleet(s Settings, warn func(string)) { tellFleet(s, nil, warn) }

// tellFleet does not wait a second time for a server that has failed this run.
func (r *run) tellFleet() {
	r.fleetFailed = r.fleetFailed || !tellFleet(r.settings, &r.record, r.warn)
}

func tellFleet(s Settings, ended *event.RunFinished, warn func(string)) (done bool) {
	if !s.reports() || s.DaemonReports {
		return true
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestDelivery*s.Fleet.Timeout)
	defer cancel()
	var client *fleet.Client
	err := fleet.Courier{
		StateDir: s.StateDir, Patience: s.Fleet.Timeout, Warn: warn,
		Connect: func(ctx context.Context) (_ *fleet.Client, err error) {
			client, err = fleet.Connect(ctx, s.Fleet, s.NodeName)
			return client, err
		},
		Status: func() fleet.Status {
			status := FleetStatus(s, nil)
			// History may not have been able to record it.
			if ended != nil && ended.Status != event.Success && len(ended.Tasks) == 0 && status.Health != fleet.Failed {
				status.Health, status.Reason = fleet.Failed, ended.Error
			}
			return status
		},
	}.Deliver(ctx)
	if client != nil {
		go client.Close() // it would wait for a dead link to take what is buffered
	}
	if err != nil {
		warn("reports to the fleet wait for the next run: " + err.Error())
	}
	return err == nil
}

// FleetStatus is what the host says of itself. live is as for ReadStatus.
func FleetStatus(settings Settings, live *DaemonState) fleet.Status {
	dir, s := settings.StateDir, &Status{Daemon: live}
	if live == nil {
		s.Daemon, _ = DaemonNote.Read(dir) // a damaged one gives no pace
	} else {
		s.NoRunList = live.NoRunList
	}
	pause, err := ReadPause(dir)
	err = errors.Join(err, s.readHistory(state.Open(dir, nil)))
	health, reason := s.judge(time.Now())
	if err != nil {
		health, reason = Failed, err.Error()
	}
	status := fleet.Status{Health: fleet.Health(health), Reason: reason, LastRun: s.LastRun, Pause: (*fleet.Pause)(pause)}
	if roles, _ := rolesNote.Read(dir); roles != nil { // the next run replaces a damaged one
		status.Roles = *roles
	}
	if channel, _ := channelNote.Read(dir); channel != nil { // likewise
		status.Channel = *channel
	}
	if s.Rollback != nil {
		status.RolledBack = s.Rollback.RollbackOf
	}
	if runs, _ := state.Open(dir, nil).Runs(1); len(runs) > 0 && (s.LastRun == nil || runs[0].Run != s.LastRun.Run) { // err has told of a failure
		if runs[0].Status != event.Running {
			status.LaterRun = &fleet.RunRef{Run: runs[0].Run, Time: runs[0].Time, By: runs[0].By}
		}
	}
	pace, _ := timerNote.Read(dir) // likewise
	if d := s.Daemon; d != nil && (d.Up || pace == nil || d.OverdueAt.After(pace.OverdueAt)) {
		pace = &Timer{d.Schedule, d.OverdueAt, d.IntervalSeconds}
	}
	if pace != nil {
		status.Schedule, status.DueSeconds = pace.Schedule, max(time.Until(pace.OverdueAt).Seconds(), 1)
		if live == nil {
			// A run by hand stands in for a scheduled one.
			status.DueSeconds = max(status.DueSeconds, pace.IntervalSeconds)
		}
	}
	return status
}

func (r *run) openOutbox() {
	if !r.settings.reports() {
		return
	}
	if err := fleet.OpenOutbox(r.settings.StateDir); err != nil {
		r.warn("this run may not be reported to the fleet: " + err.Error())
	}
}

// noteRoles does not let a one-off run list without roles take the node's away.
func (r *run) noteRoles(roles []string) {
	s := r.settings
	if !s.reports() || len(roles) == 0 && len(s.Override)+len(s.Files)+len(r.record.Tasks) > 0 {
		return
	}
	if noted, _ := rolesNote.Read(s.StateDir); noted != nil && slices.Equal(*noted, roles) { // a damaged one is replaced
		return
	}
	if err := rolesNote.Write(s.StateDir, &roles); err != nil {
		r.warn("the fleet may not learn this node's roles: " + err.Error())
	}
}

// noteChannel is for each run that pulls, so one from git takes the node off its channel.
func (r *run) noteChannel() {
	s, channel := r.settings, r.record.Channel
	if !s.reports() {
		return
	}
	if noted, err := channelNote.Read(s.StateDir); err == nil && (noted == nil && channel == "" || noted != nil && *noted == channel) {
		return
	}
	if err := channelNote.Write(s.StateDir, &channel); err != nil {
		r.warn("the fleet may not learn this node's channel: " + err.Error())
	}
}
