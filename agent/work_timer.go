package agent

import (
	"context"
	"time"
)

// workTimer holds a host in a roll to the run timeout, but counts only the time that it works. Otherwise
// a long wait for other hosts would leave it unable to begin, or to go back.
type workTimer struct {
	timer *time.Timer
	left  time.Duration
	since time.Time
}

// start returns a context that ends, with cause, once the time is used up.
func (w *workTimer) start(ctx context.Context, left time.Duration, cause error) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	w.timer, w.left, w.since = time.AfterFunc(left, func() { cancel(cause) }), left, time.Now()
	return ctx, func() {
		w.timer.Stop()
		cancel(nil)
	}
}

// pause and resume do nothing unless the timer was started.
func (w *workTimer) pause() {
	if w != nil && w.timer != nil {
		w.timer.Stop()
		w.left -= time.Since(w.since)
	}
}

func (w *workTimer) resume() {
	if w != nil && w.timer != nil {
		w.since = time.Now()
		w.timer.Reset(w.left)
	}
}
