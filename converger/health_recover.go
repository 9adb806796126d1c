package converger

import (
	"fmt"
	"path/filepath"

	"agentd/converger/diag"
	"agentd/converger/event"
)

// readHealth comes before a killed transaction goes back, since that may take kept changes with it.
func (e *Engine) readHealth() error {
	if e.StateDir == "" {
		return nil
	}
	j, path := &e.health.healthJournal, filepath.Join(e.StateDir, healthFile)
	if e.DryRun {
		// A user who cannot read the state folder learns nothing of it.
		if seen := (healthJournal{files: j.files}); seen.read(path) == nil && len(seen.checking) > 0 {
			e.log(event.Warn, "an earlier run was killed in a health check, whose files a real run would first put back", diag.Pos{})
		}
		return nil
	}
	if err := j.read(path); err != nil {
		return fmt.Errorf("cannot read what earlier runs kept for health checks: %w; mend that and run again, or delete %s to leave the files as they are", err, path)
	}
	for _, c := range j.kept {
		e.host.Keeper = keeper{e}
		e.health.paths.add(c.OldState)
	}
	return nil
}

// recoverHealth puts back the files of each check that an earlier run began and did not end.
func (e *Engine) recoverHealth() (err error) {
	j := &e.health.healthJournal
	if last := len(j.kept) - 1; last >= 0 && !e.host.WasMade(j.kept[last].OldState) {
		err = keeper{e}.Forget(j.kept[last].Name)
	}
	for err == nil && len(j.checking) > 0 {
		check := j.checking[len(j.checking)-1]
		e.log(event.Warn, fmt.Sprintf("run %d was killed in the health check of %s, whose files now go back", check.Run, check.By.Resource), diag.Pos{})
		_, err = e.putBack(e.planWayBack(check), nil)
	}
	e.root.inherited = e.owed.owedIn(e.root)
	if err != nil {
		return fmt.Errorf("cannot finish the health check that an earlier run left: %w; mend that and run again, or delete %s to leave the files as they are", err, j.path)
	}
	return nil
}
