// Package pretend is a machine that exists only in memory. The real compiler, engine and resource
// types run on it as root, and nothing that they do reaches this machine or the network.
//
// It has files, with owners, modes and links, and it has programs, which are Go functions that stand in
// for the operating system's tools. Any other command gets the answer that its owner has scripted.
package pretend

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/system"
	"agentd/converger/internal/web"
)

// Program stands in for a tool. It is given the whole command, whose first argument is its own name.
type Program func(m *Machine, p system.Process) command.Result

// Machine is a system.System. Its exported fields are set before a run uses it.
type Machine struct {
	// Answer, if set, is asked first about each command. It returns false to leave the command to the programs.
	Answer func(p system.Process) (result command.Result, answered bool)
	// Web answers every HTTP request, whatever its address. Without it, there is no network.
	Web    func(*http.Request) *http.Response
	Env    map[string]string
	Kernel system.Uname
	// Disks says how full the file system at each mount point is.
	Disks map[string]unix.Statfs_t
	// Ran lists the commands so far.
	Ran []system.Process

	// script is Options.Answer.
	script func(command.Command) (*command.Result, error)
	// assumes is nil unless the machine takes for granted what it cannot know.
	assumes *assumptions

	// mutex guards the files and the clock, which a Host also uses from its background goroutines.
	mutex    sync.Mutex
	root     *node
	inodes   uint64
	working  string
	now      time.Time
	programs map[string]Program
	devices  []networkDevice
	// lines holds the stand-ins for the few shell lines that a resource type itself writes.
	lines map[string]Program

	// databases has the installed packages, by the name of their database.
	databases map[string]*Packages
}

const (
	umask               = 0o022
	rootUser, rootGroup = "root:x:0:0:root:/root:/bin/sh", "root:x:0:"
)

// New returns a machine that has root's account, the usual top folders, and no programs.
func New() *Machine {
	m := &Machine{
		Env:     map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"},
		Kernel:  system.Uname{Name: "Linux", Hostname: "pretend", Release: "6.1.0", Version: "#1 SMP", Machine: "x86_64"},
		working: "/", now: time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC), programs: map[string]Program{}, lines: map[string]Program{},
	}
	m.root = m.newNode(nil, unix.S_IFDIR|0o755)
	for _, folder := range []string{"/etc", "/home", "/opt", "/proc", "/root", "/run", "/srv", "/sys", "/tmp", "/usr/bin", "/usr/sbin", "/var/lib"} {
		_ = m.MkdirAll(folder, 0o755) // nothing is in the way yet
	}
	m.root.children["tmp"].Mode = unix.S_IFDIR | 0o1777
	m.root.children["root"].Mode = unix.S_IFDIR | 0o700
	_ = m.Put("/etc/passwd", rootUser+"\n", 0o644) // likewise
	_ = m.Put("/etc/group", rootGroup+"\n", 0o644)
	return m
}

// Put writes a file, and makes the folders that lead to it.
func (m *Machine) Put(path, text string, mode fs.FileMode) error {
	if err := m.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return m.ReplaceFile(path, []byte(text), mode)
}

// Install gives the machine a program, which is found by its name in any PATH.
func (m *Machine) Install(name string, program Program) { m.programs[name] = program }

// FindProgram implements system.Programs.
func (m *Machine) FindProgram(name, _ string) (string, bool) {
	if m.programs[name] == nil {
		return name, false
	}
	return "/usr/bin/" + name, true
}

// ToolPath implements system.Programs.
func (m *Machine) ToolPath() string { return m.Env["PATH"] }

// SSHOptions implements system.Programs. There is no OpenSSH.
func (*Machine) SSHOptions() []string { return nil }

// Run implements system.Programs. There is no shell, so a command line needs an Answer.
func (m *Machine) Run(_ context.Context, p system.Process) (command.Result, error) {
	if m.script != nil {
		if result, err := m.script(p.Command); err != nil {
			return command.Result{}, err
		} else if result != nil {
			return *result, nil
		}
	}
	if m.assumes != nil {
		return m.runAssuming(p)
	}
	m.Ran = append(m.Ran, p)
	if m.Answer != nil {
		if result, answered := m.Answer(p); answered {
			return result, nil
		}
	}
	return m.runStandIn(p)
}

func (m *Machine) runStandIn(p system.Process) (command.Result, error) {
	if program := m.lines[p.Line]; program != nil {
		return program(m, p), nil
	} else if len(p.Args) == 0 {
		return command.Result{}, noAnswer(p)
	}
	program := m.programs[path.Base(p.Args[0])]
	if program == nil {
		return command.Result{}, system.Missing(fmt.Sprintf("there is no program %q on the pretend host, and no answer for the command %q", p.Args[0], strings.Join(p.Args, " ")))
	}
	return program(m, p), nil
}

func noAnswer(p system.Process) error {
	return fmt.Errorf("the pretend host has no answer for the command %q", cmp.Or(p.Line, strings.Join(p.Args, " ")))
}

// Self implements system.System.
func (*Machine) Self() system.Self { return system.Self{PID: 2, Umask: umask} }

// LookupEnv implements system.System.
func (m *Machine) LookupEnv(name string) (string, bool) {
	value, set := m.Env[name]
	return value, set
}

// Environ implements system.System.
func (m *Machine) Environ() (variables []string) {
	for _, name := range slices.Sorted(maps.Keys(m.Env)) {
		variables = append(variables, name+"="+m.Env[name])
	}
	return variables
}

// Uname implements system.Kernel.
func (m *Machine) Uname() (system.Uname, error) { return m.Kernel, nil }

// SetHostname implements system.Kernel.
func (m *Machine) SetHostname(name string) error {
	m.Kernel.Hostname = name
	return nil
}

// ClockTick implements system.Kernel. Debian's kernels tick 250 times a second.
func (*Machine) ClockTick() time.Duration { return time.Second / 250 }

// LockHolder implements system.Kernel. There is no other process that could hold a lock.
func (*Machine) LockHolder(string) (pid int, locked bool, err error) { return 0, false, nil }

// Now implements system.System. The clock starts at the same time on every machine, and does not follow the real one.
func (m *Machine) Now() time.Time {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.tick()
}

// tick moves the clock on, so that no two events have the same time.
func (m *Machine) tick() time.Time {
	m.now = m.now.Add(time.Microsecond)
	return m.now
}

// Sleep moves the clock on, and returns at once.
func (m *Machine) Sleep(ctx context.Context, span time.Duration) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.now = m.now.Add(span)
	return context.Cause(ctx)
}

// HTTP implements system.System.
func (m *Machine) HTTP(options web.Options) web.Client {
	return web.NewClientOver(network(m.Web), options)
}

type network func(*http.Request) *http.Response

func (n network) RoundTrip(request *http.Request) (*http.Response, error) {
	if n == nil {
		return nil, fmt.Errorf("the pretend host has no network: %w", unix.ENETUNREACH)
	}
	response := n(request)
	response.Request = request
	return response, nil
}
