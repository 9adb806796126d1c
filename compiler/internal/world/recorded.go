package world

import (
	"context"
	"errors"
	"time"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// ErrNotRecorded is the answer of a Recorded world to a call that its log lacks.
var ErrNotRecorded = errors.New("neither run made this call, and a replay runs nothing")

// ErrFailedThen stands for a failure that was excused in the recorded run, which kept no message.
var ErrFailedThen = errors.New("the lookup failed in the run that is replayed")

// Recording is what a Recorded world serves. Its zero value holds nothing, so every call fails.
type Recording struct {
	// Recall returns the value for a key of Log.Inputs. A file that it lacks is read from the repo.
	Recall func(key string) (any, bool)
	// Of is the Log of the run that is replayed, if there is one.
	Of *Log
	// Early is given each compile_time resource.
	Early func(*resource.Collection, *resource.Declaration) error
}

type recorded struct {
	Recording
	now     func() time.Time
	log     *Log
	secrets *redact.Redactor
	// uses holds, for each repeated call, the numbers of the real run's uses that are still to come at each place.
	uses map[string]map[diag.Pos][]int
}

// Recorded returns the World that answers from a recording. It runs no command, reads nothing of the
// machine and never sleeps. No run records the time, so that comes from now.
func Recorded(recording Recording, now func() time.Time, secrets *redact.Redactor) World {
	if recording.Recall == nil {
		recording.Recall = func(string) (any, bool) { return nil, false }
	}
	return &recorded{Recording: recording, now: now, log: newLog(), secrets: secrets, uses: map[string]map[diag.Pos][]int{}}
}

func (w *recorded) Log() *Log { return w.log }

func (w *recorded) File(kind event.CauseKind, name string, read func() (any, error)) (any, error) {
	if key := inputKey(kind, name); w.log.Inputs[key] == nil {
		if v, found := w.Recall(key); found {
			return v, nil
		}
	}
	return w.log.file(kind, name, read)
}

// count is Log.count, but gives a use the number that the real run's use at the same place had. A replay runs no
// guards, and takes notified resources in another order, so its own count would get the result of another use.
func (w *recorded) count(call string, at diag.Pos) (first string, n int) {
	first, n = w.log.count(call)
	if w.Of == nil {
		return first, n
	}
	input := w.Of.Inputs[first]
	if input == nil || len(input.Repeats) == 0 {
		return first, n
	}
	if n == 1 {
		w.uses[first] = map[diag.Pos][]int{input.At: {1}}
		for i, place := range input.Repeats {
			w.uses[first][place] = append(w.uses[first][place], i+2)
		}
	}
	if numbers := w.uses[first][at]; len(numbers) > 0 {
		n, w.uses[first][at] = numbers[0], numbers[1:]
	}
	return first, n
}

func (w *recorded) Data(call string, at diag.Pos, _ func() (any, error)) (any, error) {
	first, n := w.count(call, at)
	if n > 1 {
		if v, found := w.Recall(RepeatKey(first, n)); found {
			return v, nil
		}
	}
	if v, found := w.Recall(first); found {
		return v, nil
	}
	return nil, ErrNotRecorded
}

func (w *recorded) Look(call string, at diag.Pos, _ func(Machine) (any, error)) (any, error) {
	w.secrets.Learn(call)
	return hostError(w.Data(call, at, nil))
}

func (w *recorded) Attempt(call string, at diag.Pos, run func() ([]any, error)) ([]any, error) {
	if failed, _ := w.Data(failureOf+call, at, nil); failed == true {
		return nil, ErrFailedThen
	}
	return run()
}

func (w *recorded) Early(collection *resource.Collection, d *resource.Declaration) error {
	return w.Recording.Early(collection, d)
}

func (w *recorded) Now() time.Time                           { return w.now() }
func (*recorded) Sleep(context.Context, time.Duration) error { return nil }
func (*recorded) NoteRead([]string) bool                     { return false }
