package push

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"agentd/agent/remote"
	"agentd/converger/event"
)

// confirmation is the controller's side of one host's provisional run.
type confirmation struct {
	dialer  *remote.Dialer
	host    remote.Host
	timeout time.Duration
	ticket  ticket
	// runEnded is set once the host is known to wait. Only a login that begins later proves anything.
	runEnded bool
	// last is what a new login last heard from the host, and refusal why the last one that was to confirm failed.
	last    standing
	refusal error
}

// runProvisionally is runOnHost for a push that must be confirmed.
func (r *Rollout) runProvisionally(stop context.Context, host remote.Host, end *HostFinished) {
	c := &confirmation{dialer: r.Dialer, host: host, timeout: r.Dialer.Timeout(), ticket: ticket{Token: rand.Text()}}
	sink := r.Events(end.Host)
	session, err := r.Dialer.Open(stop, host)
	if err != nil {
		end.conclude(stop, false, err)
		return
	}
	defer session.Close()

	// A run that Ctrl-C has stopped needs confirming as any other does.
	trying, giveUp := context.WithCancel(context.WithoutCancel(stop))
	defer giveUp()
	waits, silent, lost := make(chan ticket, 1), make(chan struct{}, 1), make(chan struct{})
	var s standing
	order := remote.Order{
		Kind: ProvisionalOrder, Args: terms{c.ticket, c.timeout, r.Dialer.UsesSSH(host)}, Sink: sink,
		Silent: func() { offer(silent, struct{}{}) },
		Answer: func(question json.RawMessage) (any, error) {
			var t ticket
			err := event.Unmarshal(question, &t)
			sink(&event.Message{Level: event.Info, Text: fmt.Sprintf("confirming with a new login; without one the host goes back in %s", c.timeout)})
			offer(waits, t)
			return nil, err
		},
	}
	var logins sync.WaitGroup
	logins.Go(func() { c.watch(trying, waits, silent, lost) })
	err = session.Do(stop, order, &s)
	if _, answered := errors.AsType[*remote.Error](err); err == nil || answered {
		giveUp()
		logins.Wait()
	} else {
		sink(&event.Message{Level: event.Warn, Text: "the connection was lost; asking the host over a new one"})
		close(lost)
		logins.Wait()
		s = c.last
	}
	c.conclude(stop, s, err, end)
	for _, text := range end.notUndone() {
		sink(&event.Message{Level: event.Warn, Text: "cannot undo " + text})
	}
}

func offer[T any](to chan<- T, news T) {
	select {
	case to <- news:
	default:
	}
}

// watch makes the new logins, as news of the first connection calls for them. It does not wait for a silent one to
// time out, because the host may have noticed the loss at once and be counting already.
func (c *confirmation) watch(ctx context.Context, waits <-chan ticket, silent, lost <-chan struct{}) {
	for {
		select {
		case c.ticket = <-waits:
			c.runEnded = true
			c.confirm(ctx)
		case <-silent:
			c.followUp(ctx)
		case <-lost:
			c.followUp(ctx)
			return
		case <-ctx.Done():
			return
		}
	}
}

// ask makes one new login.
func (c *confirmation) ask(ctx context.Context, port string, confirms bool) error {
	session, err := c.dialer.OpenAnew(ctx, c.host, port)
	if err != nil {
		return err
	}
	defer session.Close()
	defer context.AfterFunc(ctx, session.Close)()
	var s standing
	if err = session.Do(ctx, remote.Order{Kind: ConfirmOrder, Args: inquiry{c.ticket, confirms}}, &s); err == nil {
		c.last = s
	}
	return err
}

// confirm logs in until the ticket is settled, or the host's time is up.
func (c *confirmation) confirm(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	c.refusal = retry(ctx, c.timeout, func(ctx context.Context) error { return c.ask(ctx, c.host.ConfirmPort, true) })
}

// followUp takes the place of a first connection that was lost. It follows the run to its end, confirms it if it
// still can, and otherwise waits to hear of the rollback.
func (c *confirmation) followUp(ctx context.Context) {
	for ctx.Err() == nil {
		switch s := c.last; {
		case s.Phase == confirmed, s.Phase == unneeded, s.Phase == expired && s.Ended, s.Died && s.Phase != waiting:
			return
		case s.Phase == waiting && !c.runEnded:
			c.runEnded = true
			c.confirm(ctx)
			continue
		case s.Died:
			return
		case s.Phase != "":
			time.Sleep(min(c.timeout/10, time.Second))
		}
		// A host that has shut this machine out lets it in again once it has gone back.
		patience, cancel := context.WithTimeout(ctx, 2*c.timeout)
		err := retry(patience, 2*c.timeout, func(ctx context.Context) error {
			if c.host.ConfirmPort != "" && c.ask(ctx, c.host.ConfirmPort, false) == nil {
				return nil
			}
			err := c.ask(ctx, "", false)
			if ctx.Err() == nil {
				c.refusal = cmp.Or(c.refusal, err)
			}
			return err
		})
		if cancel(); err != nil {
			c.refusal = cmp.Or(c.refusal, err)
			return
		}
	}
}

// conclude notes how the host ended. err is that of the first connection.
func (c *confirmation) conclude(stop context.Context, s standing, err error, end *HostFinished) {
	end.Run, end.Rollback, end.Confirmed = s.Run, s.TakenBack, s.Phase == confirmed
	_, answered := errors.AsType[*remote.Error](err)
	why := "no new login confirmed the run"
	if c.refusal != nil {
		why += " (" + c.refusal.Error() + ")"
	}
	switch back := s.TakenBack; {
	case back != nil && back.Error == "":
		end.Status, end.Error = RolledBack, fmt.Sprintf("run %d took back run %d: %s", back.Run.Run, s.Run.Run, why)
		if n := len(back.NotUndone); n > 0 {
			end.Error += fmt.Sprintf("; %d of its changes cannot be undone", n)
		}
	case back != nil:
		end.Status, end.Error = Unconfirmed, fmt.Sprintf("%s, and the rollback of run %d fell short: %s", why, s.Run.Run, back.Error)
	case s.Run != nil && !answered && (s.Phase == confirmed || s.Phase == unneeded):
		end.conclude(stop, true, nil)
	case err == nil || answered || s.Phase == unneeded:
		end.conclude(stop, true, err)
	case s.Died:
		end.Status, end.Error = Unconfirmed, "the agent on the host was killed, so the run is neither confirmed nor taken back; `agent runs --host` shows how far it came"
	default:
		end.Status, end.Error = Unconfirmed, why+", and the host cannot be asked; unless a confirmation reached it, it goes back by itself"
	}
	if end.Rollback != nil && err == nil {
		if refusal := logsIn(c.dialer, c.host, ""); refusal != nil {
			end.Error += "\nA new login STILL FAILS: " + refusal.Error()
			// What stayed may be what keeps the operator out, so the host cannot be said to have gone back.
			if len(end.notUndone()) > 0 {
				end.Status = Unconfirmed
			}
		} else {
			end.Error += "\nA new login works again."
		}
	}
}

func (end *HostFinished) notUndone() []string {
	if end.Rollback == nil {
		return nil
	}
	return end.Rollback.NotUndone
}
