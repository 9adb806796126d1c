package agent

import (
	"errors"
	"slices"

	"agentd/compiler"
	"agentd/converger/event"
	"agentd/state"
)

// scheduledNote is the run list of the daemon or the timer, which may have it from a flag that a run by hand cannot see.
const scheduledNote state.Note[[]string] = "run-list.json"

// noteOneOff marks a run that someone started with another run list than the host's own, and points it
// to the last run of the host's own. That run goes on deciding the host's status, so that debugging
// cannot clear an alert. loadErr is from loading this run's run list.
func (r *run) noteOneOff(loadErr error) {
	s := r.settings
	if s.DryRun {
		return
	} else if s.Unattended || s.DaemonReports {
		r.noteScheduled(loadErr)
		return
	}
	own := s.ownRunLists()
	// If its own run list does not load, an attribute file alone does not make the run another one.
	if len(own) == 0 || loadErr != nil && len(s.Files)+len(s.Override) == 0 {
		return
	}
	r.record.OneOff = !slices.ContainsFunc(own, func(list []string) bool { return len(list) > 0 && slices.Equal(list, r.record.RunList) })
	if !r.record.OneOff {
		return
	}
	last, err := lastOwnRun(r.store)
	// The run is about to meet the same error, and will report it.
	if err == nil && last != nil && (len(last.RunList) == 0 || !slices.Equal(last.RunList, r.record.RunList)) {
		r.record.OwnRun = last.Run
	}
}

// ownRunLists returns the run lists of the schedule and of the settings. One that does not load is
// empty. It returns none if the host has none, or if nothing was given that could replace them.
func (s Settings) ownRunLists() (lists [][]string) {
	if scheduled, _ := scheduledNote.Read(s.StateDir); scheduled != nil { // the next scheduled run replaces a damaged one
		lists = append(lists, *scheduled)
		if isPush := s.Home != ""; isPush {
			// A push brings the operator's settings, which say nothing of what the schedule runs.
			return lists
		}
	}
	usual := s
	usual.Files, usual.Override, usual.Pushed.JSON = nil, nil, nil
	usual.JSON = slices.DeleteFunc(slices.Clone(s.JSON), func(file string) bool { return slices.Contains(s.Named, file) })
	if len(s.Files)+len(s.Override)+len(s.Pushed.JSON) == 0 && len(usual.JSON) == len(s.JSON) {
		return nil
	}
	if program, err := compiler.Load(usual.compilerOptions()); err == nil {
		lists = append(lists, program.RunList())
	} else if !errors.Is(err, compiler.ErrNoRunList) {
		lists = append(lists, nil)
	}
	return lists
}

func (r *run) noteScheduled(loadErr error) {
	dir := r.settings.StateDir
	noted, _ := scheduledNote.Read(dir) // a damaged one is replaced
	var err error
	switch {
	case errors.Is(loadErr, compiler.ErrNoRunList):
		err = scheduledNote.Remove(dir)
	case noted == nil || loadErr == nil && !slices.Equal(*noted, r.record.RunList):
		err = scheduledNote.Write(dir, &r.record.RunList)
	}
	if err != nil {
		r.warn("a run by hand may hide how the scheduled runs stand: " + err.Error())
	}
}

// lastOwnRun returns the last converge of the host's own run list, or nil.
func lastOwnRun(store *state.Store) (*event.RunFinished, error) {
	var s Status
	err := s.readRuns(store)
	if s.LastRun != nil && !s.LastRun.OneOff {
		return s.LastRun, err
	}
	return s.OwnRun, err
}
