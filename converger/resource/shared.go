package resource

import (
	"agentd/converger/internal/git"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/internal/web"
)

// This file lets the compiler and the agent reach files and servers by the same rules as resources.

// System is a machine that recipes run against. Only this module can implement one.
type System = system.System

// Process is a command as a System runs it.
type Process = system.Process

// LocalSystem returns the machine that the agent runs on.
func LocalSystem() System { return system.Local() }

// LocalSystemWith is LocalSystem with more variables in its environment.
func LocalSystemWith(variables map[string]string) (System, error) { return system.LocalWith(variables) }

// HTTPOptions configure the client that a System's HTTP returns.
type HTTPOptions = web.Options

// Git runs the git program by the same rules as the git resource.
type Git = git.Runner

// OpenOnHost opens a file or folder for reading, and refuses a link that another user controls.
// flag is os.O_RDONLY, unix.O_DIRECTORY to list a folder, or unix.O_PATH only to call Stat.
func OpenOnHost(on System, path string, flag int) (system.File, error) {
	return host.Open(on, path, flag)
}

// IsSetAside reports whether a name in a folder is that of a transaction's backup, which recipes are not to see.
func IsSetAside(name string) bool { return host.IsSetAside(name) }
