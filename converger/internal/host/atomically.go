package host

import (
	"errors"
	"fmt"
)

// Atomically runs work in a transaction of the current resource. If work fails, the paths that it
// changed go back and leave no effects. If the run is killed, the next run puts them back.
func (h *Host) Atomically(work func() error) error {
	journalPath, header := h.UndoJournal()
	mark, effects := h.Begin(journalPath, header, func() Author { return header.Author }), len(h.effects)
	err := work()
	if err == nil {
		err = h.Seal()
	}
	if err == nil {
		return h.Commit()
	}
	if _, failed := h.Abort(mark); failed != nil {
		return errors.Join(err, fmt.Errorf("not all of its files could be put back: %w", failed))
	}
	h.effects = h.effects[:effects]
	return err
}
