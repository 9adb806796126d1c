package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentd/agent"
	"agentd/converger/event"
)

const (
	socketName     = "control.sock"
	controlTimeout = 10 * time.Second
)

// ErrDown says that no daemon listens in the state folder.
var ErrDown = errors.New("the daemon is not running")

// controlRequest and controlReply are the one JSON line that goes each way on a connection.
type controlRequest struct {
	// Trigger gives the reason for a run, if one is wanted.
	Trigger string          `json:",omitempty"`
	By      *event.Operator `json:",omitempty"`
	Wait    bool            `json:",omitempty"`
	Nudge   bool            `json:",omitempty"`
}

type controlReply struct {
	State   agent.DaemonState
	Outcome *Outcome `json:",omitempty"`
}

// withAddress names the socket through an open descriptor of its folder, since a socket's own path is limited to 107 bytes.
func withAddress[T any](stateDir string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	folder, err := os.Open(stateDir)
	if err != nil {
		return result, err
	}
	defer folder.Close()
	return use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName)})
}

// listen needs the daemon's lock, which shows that any socket that is there is stale.
func (d *Daemon) listen(stateDir string) (closeSocket func(), err error) {
	path := filepath.Join(stateDir, socketName)
	_ = os.Remove(path) // listening fails if it stays
	listener, err := withAddress(stateDir, func(a *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", a) })
	if err == nil {
		listener.SetUnlinkOnClose(false)
		if err = os.Chmod(path, 0o600); err != nil {
			listener.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen at %s: %w; name a state folder that can hold a socket with --state-dir", path, err)
	}
	var connections sync.WaitGroup
	connections.Go(func() {
		for {
			switch conn, err := listener.AcceptUnix(); {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // out of descriptors
				time.Sleep(time.Second)
			default:
				connections.Go(func() { d.serveControl(conn) })
			}
		}
	})
	return func() {
		_ = os.Remove(path)
		listener.Close()
		connections.Wait() // those who wait for a run get its outcome
	}, nil
}

func (d *Daemon) serveControl(conn *net.UnixConn) {
	defer conn.Close()
	var q controlRequest
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	if !fromOwner(conn) || json.NewDecoder(io.LimitReader(conn, 4096)).Decode(&q) != nil {
		return
	}
	var r controlReply
	if q.Nudge {
		wake(d.pauseChanged)
	}
	if q.Trigger != "" {
		if outcome, taken := d.trigger(q.Trigger, true, q.By); q.Wait || !taken {
			r.Outcome = new(<-outcome)
		}
	}
	r.State = d.published.Load().state
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	_ = json.NewEncoder(conn).Encode(r) // the asker may have gone
}

// fromOwner checks the peer's user, since for a moment after it is made the socket has a wider mode.
func fromOwner(conn *net.UnixConn) (owner bool) {
	raw, err := conn.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		owner = err == nil && (peer.Uid == 0 || int(peer.Uid) == os.Geteuid())
	}) == nil && owner
}

func ask(stateDir string, q controlRequest) (*controlReply, error) {
	conn, err := withAddress(stateDir, func(a *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, a) })
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ECONNREFUSED):
		return nil, ErrDown
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("cannot reach the daemon of %s: %w; run as the user who owns that folder", stateDir, fs.ErrPermission)
	case err != nil:
		return nil, fmt.Errorf("cannot reach the daemon of %s: %w", stateDir, err)
	}
	defer conn.Close()
	if !q.Wait {
		_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	}
	var r controlReply
	if err = json.NewEncoder(conn).Encode(q); err == nil {
		err = json.NewDecoder(conn).Decode(&r)
	}
	if err != nil {
		return nil, fmt.Errorf("the daemon of %s does not answer (%w); see its log", stateDir, err)
	}
	return &r, nil
}

// AskState returns the state of the daemon that uses stateDir.
func AskState(stateDir string) (*agent.DaemonState, error) {
	r, err := ask(stateDir, controlRequest{})
	if err != nil {
		return nil, err
	}
	return &r.State, nil
}

// AskForRun triggers an attended run. The outcome is nil unless it waits or is refused.
func AskForRun(stateDir, why string, wait bool) (*Outcome, error) {
	return askForRun(stateDir, controlRequest{Trigger: why, Wait: wait})
}

// AskForRunAs is AskForRun for a run that records who asked for it.
func AskForRunAs(stateDir string, by *event.Operator, wait bool) (*Outcome, error) {
	return askForRun(stateDir, controlRequest{Trigger: "triggered by " + by.User, By: by, Wait: wait})
}

func askForRun(stateDir string, q controlRequest) (*Outcome, error) {
	r, err := ask(stateDir, q)
	if err != nil {
		return nil, err
	}
	return r.Outcome, nil
}

// Nudge tells the daemon, if there is one, that the pause has changed. Without it, the daemon still
// looks before each run, and once a minute.
func Nudge(stateDir string) { _, _ = ask(stateDir, controlRequest{Nudge: true}) }
