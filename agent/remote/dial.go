package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"agentd/agent"
	"agentd/agent/internal/stage"
	"agentd/compiler"
)

// Route says how to reach hosts, and to start the agent there.
type Route struct {
	// Via is a local shell command that gives a shell on the host named by $AGENTD_HOST. Empty means ssh.
	Via       string
	SSHConfig string
	Sudo      bool
	// Binaries are agents to send in place of this one, each to the hosts of its architecture.
	Binaries []string
	// StateDir and BinDir are on the hosts. Empty means their defaults.
	StateDir, BinDir string
	// Timeout is how long either end may be silent.
	Timeout time.Duration
}

// Options say what a Dialer sends.
type Options struct {
	Route
	// Settings are this machine's. Hosts get the repo, and what chooses a run: see choices.
	Settings agent.Settings
	// Stage is nil for sessions that need no repo.
	Stage *Stage
	// Include lists more of the repo to send. Secrets lists those that every host may ask for.
	Include, Secrets []string
}

// Dialer opens sessions. It is safe for concurrent use.
type Dialer struct {
	options  Options
	binaries []*binary
	pack     *pack
	greeting greeting
}

// NewDialer reads the repo and opens the binaries.
func NewDialer(o Options) (*Dialer, error) {
	if o.Timeout < 100*time.Millisecond {
		return nil, errors.New("--timeout must be 100ms or more")
	}
	for _, folder := range []string{o.StateDir, o.BinDir} {
		if folder != "" && !path.IsAbs(folder) {
			return nil, fmt.Errorf("%q is to be a folder on the hosts; give its whole path", folder)
		}
	}
	if err := stage.CheckSecretPatterns(o.Secrets); err != nil {
		return nil, fmt.Errorf("--secret: %w", err)
	}
	d := &Dialer{options: o, pack: new(pack)}
	d.greeting = greeting{Protocol: protocol, DryRun: o.Settings.DryRun, LockTimeout: o.Settings.LockTimeout, Timeout: o.Timeout}
	for _, name := range o.Binaries {
		b, err := openBinary(name, name)
		if err != nil {
			return nil, fmt.Errorf("--binary: %w", err)
		}
		d.binaries = append(d.binaries, b)
	}
	self, err := openBinary("/proc/self/exe", "this agent")
	if err != nil {
		return nil, err
	}
	d.binaries = append(d.binaries, self)
	if o.Stage != nil {
		if d.pack, err = newPack(o); err != nil {
			return nil, fmt.Errorf("cannot send the repo: %w", err)
		}
		d.greeting.Repo = d.pack.manifest.digest()
	}
	return d, nil
}

func (d *Dialer) choicesFor(h Host) choices {
	s := d.options.Settings
	c := choices{
		Override: s.Override, RunList: s.RunList, Environment: s.Environment, NodeName: h.Name, Prune: s.Prune, RunTimeout: s.RunTimeout,
		Pushed: compiler.Pushed{RunList: h.RunList, JSON: d.pack.json}, LookupPath: d.pack.lookupPath, By: s.By,
	}
	if d.options.Stage != nil {
		c.Pushed.Stage = d.options.Stage.File
	}
	return c
}

// Open starts the agent on a host, with the repo. Until Close, no other session can change that repo.
// Cancelling ctx gives up on opening, and has no effect afterwards.
func (d *Dialer) Open(ctx context.Context, h Host) (*Session, error) {
	a, err := parseAddress(h.Address)
	if err != nil {
		return nil, err
	}
	return d.open(ctx, h, d.options.command(a))
}

func (d *Dialer) open(ctx context.Context, h Host, command []string) (*Session, error) {
	l, err := startConnection(command, []string{"AGENTD_HOST=" + h.Address}, d.options.Timeout)
	if err != nil {
		return nil, err
	}
	s := &Session{Host: h, dialer: d, connection: l}
	keep := context.AfterFunc(ctx, func() { l.close(0) })
	err = s.open()
	if !keep() {
		return nil, context.Cause(ctx)
	} else if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// open follows the script's steps, and then the agent's.
func (s *Session) open() error {
	script, err := s.dialer.script()
	if err != nil {
		return err
	}
	_, _ = io.WriteString(s.connection, script) // the read below fails too, and says why
	step := ""
	for {
		u, err := receive[fromHost](s.connection.lines)
		switch {
		case err != nil:
			return s.failedAfter(step, s.connection.explainFailure(err))
		case u.Done != nil:
			go s.sendHeartbeats()
			return u.Done.decode(nil)
		case u.Has != nil:
			step, err = "repo", s.sendRepo(u.Has)
		case scriptFailure(u.Shell) != nil:
			s.Close()
			return fmt.Errorf("%w%s", scriptFailure(u.Shell), s.connection.stderr.after(": "))
		case u.Shell != "":
			if step = u.Shell; s.binaryOf(step, "send ") != nil {
				_, err = io.Copy(s.connection, s.binaryOf(step, "send ").content())
			}
		}
		// After any other failure to write, the next read brings the host's own account of it.
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return s.failedAfter(step, s.connection.explainFailure(err))
		}
	}
}

// binaryOf returns the binary that a step names, if it is that kind of step.
func (s *Session) binaryOf(step, kind string) *binary {
	number, found := strings.CutPrefix(step, kind)
	if i, err := strconv.Atoi(number); found && err == nil && i >= 0 && i < len(s.dialer.binaries) {
		return s.dialer.binaries[i]
	}
	return nil
}

func (s *Session) failedAfter(step, why string) error {
	switch b := s.binaryOf(step, "run "); {
	case step == "":
		return fmt.Errorf("cannot connect: %s", why)
	case step == "sudo":
		return fmt.Errorf("sudo did not give a root shell, which it must without a password or a terminal: %s", why)
	case b != nil && b.dynamic:
		return fmt.Errorf("the agent did not start: %s; %s is dynamically linked, so the host may lack its C library: "+
			"build one with CGO_ENABLED=0, and name it with --binary", why, b.name)
	case b != nil:
		return fmt.Errorf("the agent did not start: %s", why)
	}
	return fmt.Errorf("the connection was lost before anything ran: %s", why)
}

func (s *Session) sendRepo(has manifest) error {
	p := s.dialer.pack
	err := s.connection.send(toHost{Repo: p.manifest})
	for _, name := range p.manifest.paths() {
		if entry := p.manifest[name]; err == nil && entry != isFolder && entry != has[name] {
			content := p.content[name]
			err = s.connection.send(toHost{File: &content})
		}
	}
	return err
}
