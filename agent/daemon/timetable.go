package daemon

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
)

const (
	// A clock set back by less than this is waited out, so that no slot fires twice.
	largeClockStep = time.Hour

	firstRetry, longestRetry         = 30 * time.Second, time.Hour
	firstBusyRetry, longestBusyRetry = 2 * time.Second, time.Minute
)

// timetable knows when the next run is due.
type timetable struct {
	schedule *Schedule
	start    time.Time
	delay    time.Duration
	zone     hostZone

	slot time.Time
	// retry is zero unless the last attempt failed or found the lock busy.
	retry          time.Time
	failures, busy int
}

func (t *timetable) slotAfter(after time.Time) time.Time {
	if t.schedule.every == 0 { // "@every" keeps the monotonic clock, which a change of zone would strip
		after = t.zone.in(after)
	}
	return t.schedule.next(t.start, after.Add(-t.delay)).Add(t.delay)
}

// followZone moves the next slot if the host's time zone has changed. The change came at some time
// since the last look, so a slot of the new zone that has passed since then is still due.
func (t *timetable) followZone(now time.Time) {
	since := t.zone.checked
	if t.zone.refresh(now) && !since.IsZero() && t.schedule.zone == nil && t.schedule.every == 0 {
		t.slot = t.slotAfter(since)
	}
}

func (t *timetable) next() time.Time {
	if !t.retry.IsZero() && t.retry.Before(t.slot) {
		return t.retry
	}
	return t.slot
}

func (t *timetable) interval() time.Duration { return t.slotAfter(t.slot).Sub(t.slot) }

// take returns the reason for a run if one is due, and moves on to the next slot.
func (t *timetable) take(now time.Time) (why string) {
	t.followZone(now)
	if t.slotAfter(now.Add(largeClockStep)).Before(t.slot) {
		t.slot = t.slotAfter(now)
	}
	if !t.retry.IsZero() && !now.Before(t.retry) {
		t.retry, why = time.Time{}, "retry"
	}
	if !now.Before(t.slot) {
		t.slot, why = t.slotAfter(now), "schedule"
	}
	return why
}

func (t *timetable) note(o Outcome, now time.Time) {
	switch {
	case o.Busy:
		t.retry = now.Add(doubled(firstBusyRetry, t.busy, longestBusyRetry))
		t.busy++
	case o.failed():
		t.retry = now.Add(doubled(firstRetry, t.failures, longestRetry))
		t.failures, t.busy = t.failures+1, 0
	default:
		t.retry, t.failures, t.busy = time.Time{}, 0, 0
	}
}

// doubled is an exponential backoff: first, doubled that many times, up to most.
func doubled(first time.Duration, times int, most time.Duration) time.Duration {
	return min(first<<min(times, 16), most)
}

func splayFor(host string, splay time.Duration) time.Duration {
	if splay <= 0 {
		return 0
	}
	sum := sha256.Sum256([]byte(host))
	return time.Duration(binary.BigEndian.Uint64(sum[:]) % uint64(splay)).Truncate(time.Millisecond)
}
