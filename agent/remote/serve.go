package remote

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

// Handler carries out one kind of Order on the host. Its result goes back as JSON. stop ends when the
// controller asks for that, or is lost.
type Handler func(stop context.Context, call *Call) (result any, err error)

// Call is an Order as it arrives.
type Call struct {
	// Settings are the host's own, with the repo and the choices that were pushed.
	Settings agent.Settings
	Args     json.RawMessage
	Sink     event.Sink
	server   *server
}

// Ask waits for the order's Answer to a question. It fails if the controller is lost.
func (c *Call) Ask(question, answer any) error {
	text, err := event.Marshal(question)
	if err != nil {
		return err
	}
	return c.server.ask(fromHost{Question: text}, answer)
}

type server struct {
	greeting
	// lost ends with the connection.
	lost     context.Context
	lose     context.CancelCauseFunc
	incoming chan incoming
	outgoing chan []byte
	asking   sync.Mutex
}

type incoming struct {
	toHost
	// stop is set with an order.
	stop context.Context
}

var errLost = errors.New("the connection to the machine that pushed was lost")

// Serve is the host's end of a Session. hello is the argument after Command, and load gives the host's own settings.
func Serve(signalled context.Context, hello string, in io.Reader, out io.Writer, load func() (agent.Settings, error), handlers map[string]Handler) error {
	s := &server{incoming: make(chan incoming), outgoing: make(chan []byte)}
	if err := event.Unmarshal([]byte(hello), &s.greeting); err != nil || s.Timeout < time.Millisecond {
		return fmt.Errorf("%s is for the use of `agent push`", Command)
	} else if s.Protocol != protocol {
		return errors.New("the binary is of another version than the agent that sent it; build both from one source")
	}
	s.lost, s.lose = context.WithCancelCause(context.Background())
	defer s.lose(nil)
	go s.write(out)
	go sendHeartbeats(s.Timeout, s.lost.Done(), func() { s.send(fromHost{}) })
	// The writer takes this only when it has written all before it.
	defer s.queue(nil)

	login := takeLogin()
	settings, err := load()
	settings.Login = login
	if err == nil && s.Repo != "" {
		var release func()
		settings.Home, release, err = s.lock(signalled, settings.StateDir)
		defer release()
	}
	// Only now, since the controller is silent while it waits for the lock.
	go s.read(signalled, in)
	if err == nil && s.Repo != "" {
		settings.Repo, err = s.fetchRepo(settings.Home)
	}
	if s.send(fromHost{Done: newReply(nil, err)}); err == nil {
		pruneBinaries()
		s.serveOrders(signalled, settings, handlers)
	}
	return nil
}

func (s *server) serveOrders(signalled context.Context, host agent.Settings, handlers map[string]Handler) {
	for {
		m, err := s.next(signalled)
		if err != nil {
			return
		} else if m.Order == nil {
			continue
		}
		var result any
		if handle := handlers[m.Order.Kind]; handle == nil {
			err = fmt.Errorf("the binary on the host knows no %s; build it from the same source as this agent", m.Order.Kind)
		} else {
			sink := func(e event.Event) { s.send(eventMessage(e)) }
			result, err = handle(m.stop, &Call{Settings: s.settings(host, m.Order.Choices), Args: m.Order.Args, Sink: sink, server: s})
		}
		s.send(fromHost{Done: newReply(result, err)})
	}
}

// settings takes what to run from the controller, and all other settings from the host.
func (s *server) settings(host agent.Settings, c choices) agent.Settings {
	host.Files, host.JSON, host.LookupPath, host.Source = nil, nil, nil, agent.Source{}
	host.Override, host.RunList, host.Environment, host.Pushed = c.Override, c.RunList, c.Environment, c.Pushed
	host.NodeName, host.RunTimeout = cmp.Or(c.NodeName, host.NodeName), cmp.Or(c.RunTimeout, host.RunTimeout)
	host.DryRun, host.Prune, host.LockTimeout = s.DryRun || host.DryRun, c.Prune, s.LockTimeout
	host.By = c.By
	for _, name := range c.LookupPath {
		host.LookupPath = append(host.LookupPath, filepath.Join(host.Repo, name))
	}
	host.Secret = func(name string) (plain []byte, err error) {
		err = s.ask(fromHost{Secret: &name}, &plain)
		return plain, err
	}
	return host
}

// lock keeps other pushes out, and returns the folder in which the host keeps the pushed repo.
func (s *server) lock(ctx context.Context, stateDir string) (home string, release func(), err error) {
	folder := filepath.Join(stateDir, "push")
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.lost, cancel)()
	held, err := state.Lock(ctx, folder, s.LockTimeout)
	if err != nil {
		return "", func() {}, err
	}
	home = filepath.Join(folder, "repo")
	removeLeftovers := func() { _ = errors.Join(os.RemoveAll(home+".next"), os.RemoveAll(home+".old")) } // what stays fails the next unpack
	removeLeftovers()
	return home, func() { removeLeftovers(); held.Release() }, nil
}

// fetchRepo returns the path of the controller's repo. A dry run leaves the one at home as it is.
func (s *server) fetchRepo(home string) (string, error) {
	has := readManifest(home)
	if _, err := os.Stat(home); err == nil && has.digest() == s.Repo {
		return home, nil
	}
	s.send(fromHost{Has: has})
	m, err := s.next(s.lost)
	if err != nil {
		return "", err
	}
	next := home + ".next"
	err = unpack(next, home, m.Repo, has, func() ([]byte, error) {
		m, err := s.next(s.lost)
		if m.File == nil {
			return nil, err
		}
		return *m.File, nil
	})
	if err == nil && !s.DryRun {
		_ = os.Rename(home, home+".old") // there is none at first
		next, err = home, os.Rename(next, home)
	}
	if err != nil {
		return "", fmt.Errorf("cannot store the repo on the host: %w", err)
	}
	return next, nil
}

func (s *server) ask(question fromHost, answer any) error {
	s.asking.Lock()
	defer s.asking.Unlock()
	s.send(question)
	for {
		if m, err := s.next(s.lost); err != nil {
			return err
		} else if m.Answer != nil {
			return m.Answer.decode(answer)
		}
	}
}

func (s *server) next(ctx context.Context) (incoming, error) {
	select {
	case m := <-s.incoming:
		return m, nil
	case <-s.lost.Done():
	case <-ctx.Done():
	}
	return incoming{}, errLost
}

// send never blocks for longer than the connection lasts, so a run always ends and frees its lock.
func (s *server) send(u fromHost) { s.queue(encode(u)) }

func (s *server) queue(line []byte) {
	select {
	case s.outgoing <- line:
	case <-s.lost.Done():
	}
}

func (s *server) write(out io.Writer) {
	for line := range s.outgoing {
		if _, err := out.Write(line); err != nil {
			s.lose(errLost)
		}
	}
}

func (s *server) read(signalled context.Context, in io.Reader) {
	lines := bufio.NewReaderSize(timeoutReader{in, s}, 64<<10)
	stopOrder := func(error) {}
	for {
		d, err := receive[toHost](lines)
		m := incoming{toHost: d}
		switch {
		case err != nil:
			s.lose(errLost)
			return
		case d.Stop:
			stopOrder(errors.New("the push was interrupted"))
			continue
		case d.Order != nil:
			stop, cancel := context.WithCancelCause(signalled)
			context.AfterFunc(s.lost, func() { cancel(errLost) })
			m.stop, stopOrder = stop, cancel
		case d.Repo == nil && d.File == nil && d.Answer == nil:
			continue
		}
		select {
		case s.incoming <- m:
		case <-s.lost.Done():
		}
	}
}

// timeoutReader takes the controller for lost when a read has waited too long.
type timeoutReader struct {
	in io.Reader
	s  *server
}

func (i timeoutReader) Read(p []byte) (int, error) {
	defer time.AfterFunc(i.s.Timeout, func() { i.s.lose(errLost) }).Stop()
	return i.in.Read(p)
}
