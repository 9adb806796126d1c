// Package system is the one way to the machine: its files, programs, environment, clock and network.
//
// A System only carries out what it is asked. The rules about dry runs, transactions and other users'
// links are in package host, on top of it, so they hold on every kind of System. Local is this machine.
// Package pretend has one that exists only in memory.
package system

import (
	"context"
	"io/fs"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/web"
	"agentd/converger/redact"
)

// System is a machine that recipes run against.
type System interface {
	Files
	Programs
	Kernel

	// Self describes the agent's own process.
	Self() Self
	// LookupEnv reads the environment that the agent's commands inherit.
	LookupEnv(name string) (value string, set bool)
	// Environ lists that environment, as "name=value".
	Environ() []string
	Now() time.Time
	// Sleep returns early, with the cause, if ctx ends.
	Sleep(ctx context.Context, span time.Duration) error
	HTTP(options web.Options) web.Client
}

// Self is the identity with which the agent works.
type Self struct {
	PID int
	// UID and GID are the effective ones.
	UID, GID, Umask uint32
}

// Programs starts other programs.
type Programs interface {
	// Run waits for a process to end. A status other than zero is no error.
	Run(ctx context.Context, p Process) (command.Result, error)
	// FindProgram looks for a program in the absolute folders of searchPath.
	// If there is none it returns the name, so that an attempt to start it gives the usual error.
	FindProgram(name, searchPath string) (path string, found bool)
	// ToolPath is the PATH for the programs that the agent itself chooses to run: its own PATH, followed
	// by the system's folders that are missing from it, as the sbin folders are under cron.
	ToolPath() string
	// SSHOptions returns the options with which the ssh in ToolPath runs a command over clean pipes.
	// There are none for a program that is not OpenSSH.
	SSHOptions() []string
}

// Process is a command whose user and group have been looked up.
type Process struct {
	command.Command
	// Login is nil if the command runs as the agent does.
	Login *Login
	// Secrets says where long output must not be cut, since half of a secret would escape redaction.
	Secrets *redact.Redactor
}

// Login is whom a process runs as.
type Login struct {
	UID, GID uint32
	// Groups replaces the agent's supplementary groups, unless KeepsGroups is set.
	Groups      []uint32
	KeepsGroups bool
	// Name and Home are empty if only the group changes.
	Name, Home string
}

// Kernel is what only a system call can tell or change.
type Kernel interface {
	Uname() (Uname, error)
	SetHostname(name string) error
	// LockHolder finds the process that has an fcntl(2) lock on a file. A missing file is not locked.
	LockHolder(path string) (pid int, locked bool, err error)
	// ClockTick is the unit to which the kernel rounds the times in its parameters, or 0 if that is unknown.
	ClockTick() time.Duration
	// Interfaces and Addresses describe the network devices, and send nothing on any network.
	Interfaces() ([]net.Interface, error)
	Addresses(device net.Interface) ([]net.Addr, error)
	// Statfs measures the file system that holds path.
	Statfs(path string) (unix.Statfs_t, error)
}

// Uname names the machine and its kernel, as uname(2) does.
type Uname struct {
	Name, Hostname, Release, Version, Machine string
}

// Getenv returns "" for a variable that is not set.
func Getenv(s System, name string) string {
	value, _ := s.LookupEnv(name)
	return value
}

// Missing is the error for something that an earlier resource might have made. It wraps fs.ErrNotExist.
type Missing string

func (m Missing) Error() string { return string(m) }
func (Missing) Unwrap() error   { return fs.ErrNotExist }

// Failure says what could not be done to path, in place of the temporary or relative name that err may hold.
func Failure(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context worth keeping
		err = inner.Err
	}
	return &fs.PathError{Op: "cannot " + verb, Path: path, Err: err}
}
