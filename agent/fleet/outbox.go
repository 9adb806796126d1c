package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

const cursorNote state.Note[cursor] = "outbox.json"

// cursor marks how much of history has been sent: the runs after Run have not. It may lag behind the server,
// since readers count a run once however often it arrives.
type cursor struct {
	Run uint64 `json:"run"`
	// Time tells that run from one of the same number in a history that has started afresh.
	Time time.Time `json:"time,omitzero"`
	// Status shows whether its record was amended after it was sent.
	Status event.Status `json:"status,omitempty"`
	Next   progress     `json:"next,omitzero"`
	Lost   uint64       `json:"lost,omitempty"`
}

func (c *cursor) advance(run *event.RunFinished) {
	*c = cursor{Run: run.Run, Time: run.Time, Status: run.Status, Lost: c.Lost}
}

// OpenOutbox must be called before a run begins. Runs from before the first call are not sent.
func OpenOutbox(stateDir string) error {
	if at, err := cursorNote.Read(stateDir); at != nil || err != nil {
		return nil //nolint:nilerr // Deliver mends a damaged one
	}
	var at cursor
	// The run that follows deals with a history that cannot be read.
	if runs, _ := state.Open(stateDir, nil).Runs(1); len(runs) > 0 {
		at.advance(runs[0])
	}
	return cursorNote.Write(stateDir, &at)
}

// Courier takes a node's status, unsent runs and changed facts to the server.
type Courier struct {
	StateDir string
	// Patience bounds the wait for the first answer, connecting included, and then for each other.
	Patience time.Duration
	Connect  func(context.Context) (*Client, error)
	// Status is asked while no other courier is at work, so that an older one never arrives last.
	Status func() Status
	Warn   func(string)
}

// Deliver sends until nothing is left or ctx ends. The next call goes on from there.
func (c Courier) Deliver(ctx context.Context) (err error) {
	first, cancel := context.WithTimeout(ctx, c.Patience)
	defer cancel()
	release, err := state.LockOutbox(first, c.StateDir)
	if err != nil {
		return err
	}
	defer release()
	box := &outbox{Courier: c, history: state.Open(c.StateDir, nil)}
	defer func() { err = errors.Join(err, box.save()) }()
	// Lost runs get their warning even when the server is down. An unreadable history is reported in the status.
	var run *event.RunFinished
	open, unreadable := box.load()
	if open {
		run, unreadable = box.next()
	}
	client, err := c.Connect(first)
	if err != nil {
		return err
	}
	status := c.Status()
	status.Lost = box.at.Lost
	sequence, err := client.sendStatus(first, c.Patience, status)
	if err != nil {
		return err
	}
	for ; run != nil && unreadable == nil; run, unreadable = box.next() {
		if err := box.send(ctx, client, run); err != nil {
			return err
		}
	}
	return errors.Join(unreadable, c.sendFacts(ctx, client, sequence))
}

type outbox struct {
	Courier
	history   *state.Store
	at, saved cursor
}

// load says whether any run has opened the outbox.
func (o *outbox) load() (bool, error) {
	at, damage := cursorNote.Read(o.StateDir)
	if at != nil {
		o.at, o.saved = *at, *at
	}
	if damage == nil {
		return at != nil, nil
	}
	o.Warn("all runs in history will be sent to the fleet server again: " + damage.Error())
	runs, err := o.history.RunsFrom(0, 1)
	if err != nil {
		return false, err
	} else if len(runs) > 0 {
		o.at.Run = runs[0].Run - 1
	}
	return true, cursorNote.Write(o.StateDir, &o.at)
}

func (o *outbox) save() error {
	if o.at == o.saved {
		return nil
	}
	return cursorNote.Write(o.StateDir, &o.at)
}

// next returns the oldest run that has ended and is unsent, or nil.
func (o *outbox) next() (*event.RunFinished, error) {
	runs, err := o.history.RunsFrom(o.at.Run, 2)
	if err != nil {
		return nil, err
	}
	known := len(runs) > 0 && runs[0].Run == o.at.Run
	switch {
	case len(runs) == 0 && o.at.Run > 0, known && !runs[0].Time.Equal(o.at.Time):
		o.at = cursor{Lost: o.at.Lost}
		return o.next()
	case known && runs[0].Status == o.at.Status:
		runs = runs[1:]
	}
	if len(runs) == 0 || runs[0].Status == event.Running {
		return nil, nil
	}
	if run := runs[0].Run; run > o.at.Run+1 {
		o.Warn(fmt.Sprintf("runs %d to %d left history before the fleet server got them; "+
			"raise history_size or history_age to outlast such an outage", o.at.Run+1, run-1))
		o.at = cursor{Run: run - 1, Lost: o.at.Lost + run - 1 - o.at.Run}
	}
	return runs[0], nil
}

func (o *outbox) send(ctx context.Context, client *Client, run *event.RunFinished) error {
	report := Report{RunFinished: run, Results: []*event.Result{}}
	stored, results, err := o.history.Run(run.Run)
	if _, damaged := errors.AsType[*state.DamagedError](err); damaged {
		// Otherwise it would hold up all later runs.
		o.Warn(fmt.Sprintf("the fleet server gets run %d without its results: %v", run.Run, err))
		results = nil
	} else if err != nil || stored == nil {
		return err
	}
	for _, result := range results {
		report.Results = append(report.Results, result.Result)
	}
	if err := client.sendReport(ctx, o.Patience, report, &o.at.Next); err != nil {
		return err
	}
	o.at.advance(run)
	return nil
}
