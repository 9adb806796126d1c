package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/agent/remote"
	"agentd/converger/event"
)

// retry repeats a login until it succeeds or ctx ends, which it should after window.
func retry(ctx context.Context, window time.Duration, login func(context.Context) error) (failure error) {
	for pause := window / 100; ; pause = min(2*pause, window/10) {
		// A login that hangs, as while a firewall reloads, must leave time for another.
		try, cancel := context.WithTimeout(ctx, max(window/2, 10*time.Second))
		err := login(try)
		if cancel(); err == nil {
			return nil
		}
		if !errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
			failure = err
		}
		wait := pause
		if countsAgainstUs(err) {
			// More than a few of these get this machine banned by fail2ban, or by sshd's own penalties.
			wait = window * 2 / 5
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return cmp.Or(failure, errors.New("the host did not answer in time"))
		}
	}
}

// countsAgainstUs reports whether sshd answered and then the login failed. It does not always say why: for an
// expired account it just closes the connection.
func countsAgainstUs(login error) bool {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(login.Error(), phrase) })
	}
	return says("Permission denied", "Host key verification failed", "Received disconnect") ||
		says("Connection closed by", "Connection reset by") && !says("_exchange_identification", "Connection refused")
}

// logsIn tries a new login, and gives an sshd that is restarting a moment.
func logsIn(dialer *remote.Dialer, host remote.Host, port string) (err error) {
	for _, pause := range []time.Duration{0, min(dialer.Timeout()/15, 2*time.Second)} {
		time.Sleep(pause)
		var session *remote.Session
		if session, err = dialer.OpenAnew(context.Background(), host, port); err == nil {
			session.Close()
			return nil
		}
	}
	return err
}

// warnOfLockOut is for a push that nothing will take back.
func (r *Rollout) warnOfLockOut(stop context.Context, host remote.Host, end *HostFinished) {
	if end.Run == nil || end.Run.DryRun || end.Run.Changed == 0 || !r.Dialer.UsesSSH(host) || stop.Err() != nil {
		return
	}
	if err := logsIn(r.Dialer, host, host.ConfirmPort); err != nil {
		end.LoginError = err.Error()
		r.Events(end.Host)(&event.Message{Level: event.Error, Text: fmt.Sprintf("YOU MAY BE LOCKED OUT: after run %d, a new login fails: %v\n"+
			"Unless the host is rebooting or its port has moved, keep any open session, and run `agent rollback %[1]d` there.\n"+
			"With --confirm, a host takes such a run back by itself.", end.Run.Run, err)})
	}
}
