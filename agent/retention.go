package agent

import (
	"context"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/undo"
	"agentd/state"
)

// retain keeps history within its limits. It is for after the run's record is stored.
func (r *run) retain(stop context.Context) {
	if !r.store.Outgrown(r.settings.History) {
		return
	}
	covered, err := explain.Covered(r.store)
	if err == nil {
		err = r.store.Compact(stop, state.Compaction{
			Limits: r.settings.History, MemosAfter: covered,
			Dropping: func(firstKept uint64) error { return undo.DropBefore(r.sys, r.settings.StateDir, firstKept) },
		})
	}
	if err != nil && stop.Err() == nil {
		r.warn("history stays over its limits for now: " + err.Error())
	}
}
