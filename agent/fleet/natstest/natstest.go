// Package natstest runs real NATS servers on loopback for tests.
package natstest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Installed says whether there is a nats-server to run.
func Installed() bool { return program() != "" }

func program() string {
	for _, name := range []string{"nats-server", "/usr/sbin/nats-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// Server keeps its address and its data from one Start to the next.
type Server struct {
	Address string
	dir     string
	stop    func()
	process *os.Process
}

// New returns a server that is not started yet, and will keep its data in dir.
func New(dir string) (*Server, error) {
	address, err := FreeAddress()
	return &Server{Address: address, dir: dir}, errors.Join(err, os.MkdirAll(dir, 0o700))
}

// FreeAddress is a loopback address that nothing listens at. Each has an IP address of its own, so
// that nobody else takes the port while a server is stopped.
func FreeAddress() (string, error) {
	n := time.Now().UnixNano()
	listener, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+n%250, n/250%250, 1+n/62500%250))
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// URL is the value for nats_url.
func (s *Server) URL() string { return "nats://" + s.Address }

// Configure writes the server's configuration, for the next Reload.
func (s *Server) Configure(config string) error {
	config = fmt.Sprintf("listen: %q\nlog_file: %q\njetstream: {store_dir: %q}\n%s\n", s.Address, filepath.Join(s.dir, "log"), s.dir, config)
	return os.WriteFile(filepath.Join(s.dir, "server.conf"), []byte(config), 0o600)
}

// Start runs the server with JetStream and the given lines of configuration, until it is ready.
func (s *Server) Start(config string) error {
	s.Stop()
	file, log := filepath.Join(s.dir, "server.conf"), filepath.Join(s.dir, "log")
	if err := errors.Join(s.Configure(config), os.WriteFile(log, nil, 0o600)); err != nil {
		return err
	}
	var complaint strings.Builder
	process := exec.Command(program(), "-c", file)
	process.Stderr, process.SysProcAttr = &complaint, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process.Process
	ended := make(chan struct{})
	go func() {
		_ = process.Wait() // it is always killed
		close(ended)
	}()
	s.stop = func() {
		_ = process.Process.Kill() // it may have ended
		<-ended
	}
	for giveUp := time.After(time.Minute); ; {
		text, _ := os.ReadFile(log)
		if strings.Contains(string(text), "Server is ready") {
			return nil
		}
		select {
		case <-time.After(5 * time.Millisecond):
			continue
		case <-ended:
		case <-giveUp:
		}
		s.Stop()
		return fmt.Errorf("nats-server did not start: %s%s", &complaint, text)
	}
}

// Reload makes the running server read its configuration again, and waits until it has.
func (s *Server) Reload() error {
	reloads := func() (int, string) {
		text, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return strings.Count(string(text), "Reloaded server configuration"), string(text)
	}
	before, log := reloads()
	if err := s.process.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	for start := time.Now(); time.Since(start) < time.Minute && !strings.Contains(log, "Failed to reload"); time.Sleep(5 * time.Millisecond) {
		var now int
		if now, log = reloads(); now > before {
			return nil
		}
	}
	return fmt.Errorf("nats-server did not reload: %s", log)
}

// Mute puts a listener that never answers in the server's place.
func (s *Server) Mute() error {
	s.Stop()
	listener, err := net.Listen("tcp", s.Address)
	if err == nil {
		s.stop = func() { listener.Close() }
	}
	return err
}

// Stop kills the server, if it runs.
func (s *Server) Stop() {
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}
