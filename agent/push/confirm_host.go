package push

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strconv"
	"syscall"
	"time"

	"agentd/agent"
	"agentd/agent/remote"
	"agentd/converger/event"
)

// The kinds of order that ConvergeProvisionally and Confirm handle.
const (
	ProvisionalOrder = "converge provisionally"
	ConfirmOrder     = "confirm"
)

const (
	ticketPollEvery = 20 * time.Millisecond
	// afterSIGTERM is how long the host still waits once it is told to end, since SIGKILL may follow.
	afterSIGTERM = 5 * time.Second
)

// terms are the arguments of a ProvisionalOrder.
type terms struct {
	Ticket  ticket
	Timeout time.Duration
	OverSSH bool
}

// inquiry is the argument of a ConfirmOrder. Without Confirms, it only asks how the run stands.
type inquiry struct {
	Ticket   ticket
	Confirms bool
}

// ConvergeProvisionally is the host's half of a push that must be confirmed. Once the run has ended, nothing in it
// depends on the connection.
func ConvergeProvisionally(stop context.Context, call *remote.Call) (any, error) {
	var given terms
	if err := event.Unmarshal(call.Args, &given); err != nil {
		return nil, err
	}
	if call.Settings.DryRun { // as the host's own settings may say
		run, err := agent.Run(stop, call.Settings, call.Sink)
		return standing{Phase: unneeded, Ended: true, Run: run}, err
	}
	t := given.Ticket.in(call.Settings.StateDir)
	if err := t.check(); err != nil {
		return nil, err
	} else if err := t.create(); err != nil {
		return nil, err
	}
	terminated, release := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer release()
	if given.OverSSH {
		if err := leaveSession(t.Token); err != nil {
			call.Sink(&event.Message{Level: event.Debug, Text: "the agent stays in the login's session: " + err.Error()})
		}
	}

	s := standing{Phase: unneeded, PID: os.Getpid()}
	var err error
	s.Run, s.TakenBack, err = agent.RunProvisionally(stop, call.Settings, call.Sink, func(run *event.RunFinished) error {
		s.Run = run
		_ = t.note().Write(t.Folder, &s) // it only tells a later login more
		t.move(running, waiting)
		// If the connection has gone silent, both ends notice at about the same time. The wait starts only then.
		_ = call.Ask(t, nil)
		why := t.await(terminated, given.Timeout)
		if s.Phase = confirmed; why != nil {
			s.Phase = expired
		}
		return why
	})
	s.Ended = true
	_ = t.note().Write(t.Folder, &s)
	t.move(running, unneeded)
	return s, err
}

// await returns nil if the ticket is confirmed in time. After an error it never will be.
func (t ticket) await(terminated context.Context, timeout time.Duration) error {
	wait, end := context.WithTimeoutCause(context.Background(), timeout, fmt.Errorf("no new login came within %s", timeout))
	defer end()
	wait, cut := context.WithCancelCause(wait)
	defer cut(nil)
	defer context.AfterFunc(terminated, func() {
		time.AfterFunc(afterSIGTERM, func() { cut(errors.New("the agent got SIGTERM before a new login came")) })
	})()
	for wait.Err() == nil && !t.is(confirmed) {
		time.Sleep(ticketPollEvery)
	}
	if !t.move(waiting, expired) && t.is(confirmed) {
		return nil
	}
	return context.Cause(wait)
}

// Confirm is what a new login does on the host.
func Confirm(_ context.Context, call *remote.Call) (any, error) {
	var asked inquiry
	if err := event.Unmarshal(call.Args, &asked); err != nil {
		return nil, err
	}
	t := asked.Ticket.in(call.Settings.StateDir)
	if err := t.check(); err != nil {
		return nil, err
	}
	if asked.Confirms {
		t.move(waiting, confirmed)
	}
	return t.read()
}

// leaveSession moves this process to a systemd scope of its own. Otherwise logind kills it with the login's session,
// or systemd with sshd. Only root may do that.
func leaveSession(token string) error {
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it, there is no session to leave
	inSession := regexp.MustCompile(`(?m)/(session-[^/]+\.scope|(sshd?|dropbear)(@[^/]*)?\.service)$`)
	if os.Geteuid() != 0 || !inSession.Match(groups) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	unit := "agentd-push-" + token + ".scope"
	output, err := exec.CommandContext(ctx, "busctl", "call", "org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager",
		"StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "1", "PIDs", "au", "1", strconv.Itoa(os.Getpid()), "0").CombinedOutput()
	if err != nil {
		return fmt.Errorf("busctl: %w: %s", err, output)
	}
	// The move is a job, which systemd does a moment later.
	for ; inSession.Match(groups) && ctx.Err() == nil; groups, _ = os.ReadFile("/proc/self/cgroup") {
		time.Sleep(ticketPollEvery / 4)
	}
	return ctx.Err()
}
