package daemon

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"agentd/agent"
	"agentd/converger/event"
)

const (
	// settleTime lets a program finish writing. A run starts only once the repo has not changed for that long.
	settleTime = 150 * time.Millisecond
	// A path may start freeRuns in quick succession. Then it waits ever longer, until it has been left alone for quietPeriod.
	freeRuns               = 5
	firstHold, longestHold = 2 * time.Second, 10 * time.Minute
	quietPeriod            = 10 * time.Second
)

// watcher decides when changed files call for a run. It compares each path with how the last run
// left it, so the agent's own writes start no run, and another program's write during a run is not missed.
type watcher struct {
	wakeups chan struct{}
	// due is when to compare next, or zero.
	due      time.Time
	listener *listener
	// problem says why there is no listener though one is wanted.
	problem string

	managed map[string]fingerprint
	// inputs is the repo as it was when the last run began, and lastSeen as it was last seen.
	inputs, lastSeen map[string]fingerprint
	backoff          map[string]*backoff
	// triggers holds the changed paths that are the reason for the coming or current run.
	triggers []string
	// touched holds the paths that changed during the last run, after their resources.
	touched map[string]bool
}

// backoff is the record of a path that has started runs lately.
type backoff struct {
	runs, mended int
	holdUntil    time.Time
	hold         time.Duration
}

func (u *backoff) over(now time.Time) bool { return now.After(u.holdUntil.Add(quietPeriod + u.hold)) }

func newWatcher() *watcher {
	return &watcher{wakeups: make(chan struct{}, 1), managed: map[string]fingerprint{}, backoff: map[string]*backoff{}}
}

func (w *watcher) active() bool { return w.listener != nil }

func (w *watcher) close() {
	if w.active() {
		w.listener.inotify.Close()
	}
	w.listener, w.due, w.problem = nil, time.Time{}, ""
	clear(w.backoff)
}

func (w *watcher) noteEvent(now time.Time) { w.checkBy(now.Add(settleTime)) }

func (w *watcher) checkBy(t time.Time) {
	if w.active() && (w.due.IsZero() || t.Before(w.due)) {
		w.due = t
	}
}

func (w *watcher) settingsChanged(s agent.Settings) bool {
	return w.active() && fingerprintOf(settingsFile(s)) != w.inputs[settingsFile(s)]
}

// begin takes all fingerprints before a run, since one that fails will not report on every path.
func (w *watcher) begin(c Config) {
	w.acceptManaged()
	w.inputs = fingerprintInputs(c.Settings)
	w.lastSeen = w.inputs
}

func (w *watcher) acceptManaged() {
	for path := range w.managed {
		w.managed[path] = fingerprintOf(path)
	}
}

// end takes in what a run learnt, and listens from then on if that is wanted.
func (w *watcher) end(end runResult, c Config, wanted bool, now time.Time) {
	if !wanted {
		w.close()
		w.managed, w.inputs, w.lastSeen, w.triggers = map[string]fingerprint{}, nil, nil, nil
		return
	}
	if end.NoRunList || end.Run != nil && end.Run.Status == event.Success {
		clear(w.managed)
	}
	// A run that died reported no paths, so its own writes would pass for drift. The retry mends any that is real.
	if end.Died {
		w.acceptManaged()
	}
	touched := map[string]bool{}
	for path, after := range end.Paths {
		w.managed[path] = after.Fingerprint
		if current := fingerprintOf(path); current != after.Fingerprint {
			// If it happens again, and did no harm the first time, it is one of the run's own commands.
			if touched[path] = true; w.touched[path] && !after.Mended && end.Run != nil && end.Run.Changed > 0 && slices.Contains(w.triggers, path) {
				w.managed[path], touched[path] = current, false
			}
		}
	}
	w.countRun(end.Paths, c, now)
	w.touched, w.triggers = touched, nil

	if !w.active() {
		var err error
		if w.listener, err = newListener(w.wakeups); err != nil {
			w.giveUp(err, c)
		}
	}
	w.checkBy(now)
}

func (w *watcher) countRun(paths pathsAfterRun, c Config, now time.Time) {
	for _, path := range w.triggers {
		if w.backoff[path] == nil {
			w.backoff[path] = &backoff{}
		}
		u := w.backoff[path]
		if u.runs++; u.runs >= freeRuns {
			u.hold = doubled(firstHold, u.runs-freeRuns, longestHold)
		}
		if u.holdUntil = now.Add(u.hold); paths[path].Mended {
			if u.mended++; u.mended >= freeRuns {
				c.Log.Warn("another program keeps changing a managed path; backing off", "path", path, "mended", u.mended, "wait", u.hold.String())
			}
		}
	}
}

// giveUp frees all watches, which other programs need too. The next run tries again.
func (w *watcher) giveUp(err error, c Config) {
	problem := "cannot watch files, so only the schedule starts runs: " + err.Error()
	if problem != w.problem {
		c.Log.Warn("cannot watch files, so only the schedule starts runs", "error", err)
	}
	w.close()
	w.problem = problem
}

// check returns the reason for a run, if there is one.
func (w *watcher) check(now time.Time, c Config) (why string) {
	maps.DeleteFunc(w.backoff, func(_ string, u *backoff) bool { return u.over(now) })
	if w.due.IsZero() || now.Before(w.due) {
		return ""
	}
	w.due = time.Time{}
	// Listening comes before comparing, so that nothing falls between them.
	if err := w.listener.watch(w.watchList(fingerprintInputs(c.Settings))); err != nil {
		w.giveUp(err, c)
		return ""
	}
	w.problem = ""
	inputs := fingerprintInputs(c.Settings)
	foreign := func(paths []string) []string {
		return slices.DeleteFunc(paths, func(path string) bool { _, managed := w.managed[path]; return managed })
	}
	moving := len(foreign(differing(inputs, w.lastSeen))) > 0
	if w.lastSeen = inputs; moving {
		w.noteEvent(now)
		return ""
	}
	changed := foreign(differing(inputs, w.inputs))
	for path, left := range w.managed {
		if fingerprintOf(path) != left {
			changed = append(changed, path)
		}
	}
	w.triggers = slices.DeleteFunc(changed, func(path string) bool {
		u := w.backoff[path]
		if u == nil || !now.Before(u.holdUntil) {
			return false
		}
		w.checkBy(u.holdUntil)
		return true
	})
	if len(w.triggers) == 0 {
		return ""
	}
	return slices.Min(w.triggers) + " changed"
}

func (w *watcher) watchList(inputs map[string]fingerprint) *watchList {
	i := &watchList{folders: map[string]bool{}, names: map[string]bool{}, whole: map[string]bool{}}
	for path := range w.managed {
		i.add(path)
	}
	for path, s := range inputs {
		if i.add(path); s.is(unix.S_IFDIR) {
			i.folders[path], i.whole[path] = true, true
		}
	}
	return i
}

func (w *watcher) report() (watched int, warnings []string) {
	if w.problem != "" {
		return 0, []string{w.problem}
	}
	for _, path := range slices.Sorted(maps.Keys(w.backoff)) {
		if u := w.backoff[path]; u.mended >= freeRuns && len(warnings) < 20 {
			warnings = append(warnings, fmt.Sprintf("another program keeps changing %s: mended %d times, and now at most every %s", path, u.mended, u.hold))
		}
	}
	if w.active() {
		watched = len(w.managed)
	}
	return watched, warnings
}
