package agent

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"agentd/agent/internal/inventory"
	"agentd/compiler"
	"agentd/converger/event"
	"agentd/state"
)

// Health sums up a Status.
type Health string

// A host is Idle when nothing is wrong, but nothing keeps it converged either.
const (
	Healthy Health = "healthy"
	Paused  Health = "paused"
	Idle    Health = "idle"
	Failed  Health = "failed"
	Overdue Health = "overdue"
	Stale   Health = "stale"
)

// NeedsAttention is true of what a monitor should report.
func (h Health) NeedsAttention() bool { return h == Failed || h == Overdue || h == Stale }

// DaemonNote is where the daemon leaves its state, for when it cannot be asked.
const DaemonNote state.Note[DaemonState] = "daemon.json"

// DaemonState is what the daemon knows and history does not.
type DaemonState struct {
	// Up is true only in an answer from the daemon itself.
	Up       bool      `json:"up"`
	PID      int       `json:"pid"`
	Started  time.Time `json:"started"`
	Schedule string    `json:"schedule"`
	NextRun  time.Time `json:"next_run"`
	// Retry says that NextRun is ahead of the schedule, because the last run failed or found the lock busy.
	Retry bool `json:"retry,omitempty"`
	// OverdueAt is when something is wrong if this state has not been replaced.
	OverdueAt time.Time `json:"overdue_at"`
	// IntervalSeconds is the time from the next slot to the one after it.
	IntervalSeconds float64 `json:"interval_seconds"`
	NoRunList       bool    `json:"no_run_list,omitempty"`
	// HadRunList tells a host that has lost its run list from a fresh one.
	HadRunList bool `json:"had_run_list,omitempty"`
	// Error is a failure, at ErrorAt, that history could not record.
	Error   string    `json:"error,omitempty"`
	ErrorAt time.Time `json:"error_at,omitzero"`
	// Watched counts the managed paths that --watch covers.
	Watched  int      `json:"watched,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Status is how a host stands.
type Status struct {
	Health Health `json:"health"`
	// Reason says why Health is not Healthy.
	Reason    string `json:"reason,omitempty"`
	NoRunList bool   `json:"no_run_list"`
	// LastRun is the last converge that ended. Rollback is the last one since then.
	LastRun *event.RunFinished `json:"last_run"`
	// OwnRun is the last run of the host's own run list, if LastRun was a one-off run of another.
	OwnRun     *event.RunFinished `json:"own_run,omitempty"`
	Rollback   *event.RunFinished `json:"rollback,omitempty"`
	Running    *event.RunFinished `json:"running,omitempty"`
	Pause      *Pause             `json:"pause"`
	Daemon     *DaemonState       `json:"daemon"`
	Owed       []event.Owed       `json:"owed"`
	Flapping   []string           `json:"flapping"`
	Undeclared []Undeclared       `json:"undeclared"`
}

// ReadStatus takes no lock and writes nothing. live is the daemon's own answer, or nil to go by what
// it last stored. Whatever cannot be read makes the status Failed.
func ReadStatus(settings Settings, live *DaemonState) *Status {
	s := &Status{Daemon: live, Flapping: []string{}}
	store := state.Open(settings.StateDir, nil)
	var pauseErr, daemonErr error
	s.Pause, pauseErr = ReadPause(settings.StateDir)
	if live == nil {
		s.Daemon, daemonErr = DaemonNote.Read(settings.StateDir)
	}
	if err := s.readHistory(store); err != nil || pauseErr != nil || daemonErr != nil {
		s.Health, s.Reason = Failed, errors.Join(err, pauseErr, daemonErr).Error()
		return s
	}
	// The daemon may have been given its run list by a flag.
	if d := s.Daemon; d != nil && (d.Up || d.HadRunList) {
		// The daemon hears of a host's first run list only when that run ends.
		s.NoRunList = d.NoRunList && (d.HadRunList || s.Running == nil)
	} else if settings, err := Pulled(settings, func(event.Event) {}); err == nil {
		_, err := compiler.Load(settings.compilerOptions())
		s.NoRunList = errors.Is(err, compiler.ErrNoRunList)
	}
	s.Health, s.Reason = s.judge(time.Now())
	return s
}

func (s *Status) readHistory(store *state.Store) error {
	s.Owed, s.Undeclared = []event.Owed{}, []Undeclared{}
	if err := s.readRuns(store); err != nil {
		return err
	}
	if run := s.usualRun(); run != nil {
		s.Flapping = append(s.Flapping, run.Flapping...)
	}
	owed, err := store.Owed()
	if err != nil {
		return err
	}
	undeclared, err := inventory.Undeclared(store)
	s.Owed, s.Undeclared = append(s.Owed, owed...), append(s.Undeclared, undeclared...)
	return err
}

// readRuns reads little more of history than it has to.
func (s *Status) readRuns(store *state.Store) (err error) {
	for limit, more := 4, true; more && s.LastRun == nil; limit *= 8 {
		runs, err := store.Runs(limit)
		if err != nil {
			return err
		}
		s.pickRuns(runs)
		more = len(runs) == limit
	}
	if s.LastRun != nil && s.LastRun.OwnRun != 0 {
		s.OwnRun, _, err = store.Run(s.LastRun.OwnRun)
	}
	return err
}

// usualRun is the last converge, passing over one-off runs.
func (s *Status) usualRun() *event.RunFinished { return cmp.Or(s.OwnRun, s.LastRun) }

func (s *Status) pickRuns(newestFirst []*event.RunFinished) {
	for _, run := range newestFirst {
		switch {
		case run.Status == event.Running:
			s.Running = run
		case len(run.Tasks) > 0:
		case run.RollbackOf == 0:
			s.LastRun = run
			return
		case s.Rollback == nil:
			s.Rollback = run
		}
	}
}

func (s *Status) judge(now time.Time) (Health, string) {
	d, last := s.Daemon, s.usualRun()
	if d == nil {
		d = &DaemonState{}
	}
	// Runs by hand stand in for those of a daemon that is down.
	covered := last != nil && !d.Up && now.Sub(last.Time).Seconds() < d.IntervalSeconds
	late := !d.OverdueAt.IsZero() && now.After(d.OverdueAt) && !covered && !s.NoRunList
	switch {
	case s.Pause != nil:
		return Paused, s.Pause.Error()
	case d.Error != "" && (last == nil || last.Time.Before(d.ErrorAt)):
		return Failed, d.Error
	case s.NoRunList && d.HadRunList:
		return Failed, "this host used to have a run list, but " + compiler.ErrNoRunList.Error()
	case last != nil && s.LastRun.Status != event.Success:
		return Failed, fmt.Sprintf("run %d did not succeed: %s", s.LastRun.Run, s.LastRun.Error)
	case last != nil && last.Status != event.Success:
		return Failed, fmt.Sprintf("run %d, the last of this host's own run list, did not succeed: %s", last.Run, last.Error)
	case s.Rollback != nil && s.Rollback.Status != event.Success:
		return Failed, fmt.Sprintf("run %d, a rollback, did not succeed: %s", s.Rollback.Run, s.Rollback.Error)
	case late && d.Up:
		return Overdue, "the daemon is up, but has not been able to run; see its log"
	case late:
		return Overdue, "the daemon is down, and has missed a run; start it"
	case last != nil && last.Stale != "":
		noun, id := last.Version()
		return Stale, fmt.Sprintf("run %d used the last good %s, %.12s: %s", last.Run, noun, id, last.Stale)
	case s.NoRunList && (last == nil || d.Up):
		return Idle, compiler.ErrNoRunList.Error()
	case last == nil:
		return Idle, "no run has ended yet"
	}
	return Healthy, ""
}

// Demand makes the status Overdue unless a run began within maxAge, or there is a pause.
func (s *Status) Demand(maxAge time.Duration) {
	if (s.Health == Healthy || s.Health == Idle) && (s.LastRun == nil || time.Since(s.usualRun().Time) > maxAge) {
		s.Health, s.Reason = Overdue, fmt.Sprintf("there has been no run in the last %s", maxAge)
		if s.OwnRun != nil {
			s.Reason += " of this host's own run list"
		}
	}
}
